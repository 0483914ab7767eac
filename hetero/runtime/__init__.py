"""Devices, buffers, launches and reductions, written once above the backend contract."""
