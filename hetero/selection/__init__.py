"""From settings and a spec to open devices."""
