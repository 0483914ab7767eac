"""From a kernel, a space and arguments to a launch of work-groups."""
