"""Buffers, the pool that they come from, and sharing them with other libraries."""
