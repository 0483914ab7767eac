"""Buffers, the heap that they come from, and sharing them with other libraries."""
