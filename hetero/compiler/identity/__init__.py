"""What a kernel is: one account of all that it read, and the keys that derive from that."""
