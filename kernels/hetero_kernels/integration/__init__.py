"""Adaptive Monte Carlo integration, after VEGAS+ (Lepage, J. Comput. Phys. 439, 110386)."""
