"""Short programs to read as examples. Each runs unchanged on any device or pool."""
