"""What hetero needs of the machine that Python runs on: files, a cache, cores and a terminal."""
