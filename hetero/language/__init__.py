"""What kernels call. Everything here also runs as plain Python."""
