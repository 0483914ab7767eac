"""Reductions in a fixed order, and the partial results that they are made of."""
