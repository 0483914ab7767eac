"""The Himeno benchmark: Jacobi iterations for a pressure Poisson equation."""

from hetero_apps.himeno.solver import SIZES, Himeno, Result

__all__ = ["SIZES", "Himeno", "Result"]
