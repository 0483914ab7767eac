"""The Himeno benchmark: Jacobi iterations for a pressure Poisson equation. See docs/himeno.md."""

from hetero_apps.himeno.solver import SIZES, Himeno, Result

__all__ = ["SIZES", "Himeno", "Result"]
