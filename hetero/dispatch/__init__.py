"""Spreads a reduction over the devices of a pool and the ranks of a cluster."""
