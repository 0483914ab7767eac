"""Portable math: elementary functions written in the kernel language, so the same bits everywhere.

The compiler inlines these functions, and `serial` calls them as they are, with NumPy's warnings
off. So each takes NumPy scalars of one type, returns that type on every path, and uses only
operations that IEEE 754 rounds exactly. Common arguments take no branch, and read no table.
"""

from hetero.language.mathlib import (
    angles,
    complex_plane,
    error_function,
    exponential,
    floats,
    hyperbolic,
    logarithm,
    powers,
    trigonometric,
)
from hetero.language.types import Function

__all__ = ["COMPLEX", "REAL"]

REAL: dict[str, Function] = {
    "exp": exponential.exp,
    "exp2": exponential.exp2,
    "expm1": exponential.expm1,
    "log": logarithm.log,
    "log2": logarithm.log2,
    "log10": logarithm.log10,
    "log1p": logarithm.log1p,
    "power": powers.power,
    "cbrt": powers.cbrt,
    "hypot": powers.hypot,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
    "tan": trigonometric.tan,
    "sincospi": trigonometric.sincospi,
    "degrees": trigonometric.degrees,
    "radians": trigonometric.radians,
    "arcsin": angles.arcsin,
    "arccos": angles.arccos,
    "arctan": angles.arctan,
    "arctan2": angles.arctan2,
    "sinh": hyperbolic.sinh,
    "cosh": hyperbolic.cosh,
    "tanh": hyperbolic.tanh,
    "arcsinh": hyperbolic.arcsinh,
    "arccosh": hyperbolic.arccosh,
    "arctanh": hyperbolic.arctanh,
    "erf": error_function.erf,
    "erfc": error_function.erfc,
    "copysign": floats.definite_copysign,
    "signbit": floats.definite_signbit,
    "isnan": floats.isnan,
    "isinf": floats.isinf,
    "isfinite": floats.isfinite,
}
"""Functions of float32 and float64, under NumPy's names."""

COMPLEX: dict[str, Function] = {
    "absolute": complex_plane.absolute,
    "angle": complex_plane.angle,
    "sqrt": complex_plane.sqrt,
    "exp": complex_plane.exp,
    "log": complex_plane.log,
    "log10": complex_plane.log10,
    "power": complex_plane.power,
    "sin": complex_plane.sin,
    "cos": complex_plane.cos,
    "tan": complex_plane.tan,
    "sinh": complex_plane.sinh,
    "cosh": complex_plane.cosh,
    "tanh": complex_plane.tanh,
    "arcsin": complex_plane.arcsin,
    "arccos": complex_plane.arccos,
    "arctan": complex_plane.arctan,
    "arcsinh": complex_plane.arcsinh,
    "arccosh": complex_plane.arccosh,
    "arctanh": complex_plane.arctanh,
    "isnan": complex_plane.isnan,
    "isinf": complex_plane.isinf,
    "isfinite": complex_plane.isfinite,
}
"""Functions of complex64 and complex128, likewise."""
