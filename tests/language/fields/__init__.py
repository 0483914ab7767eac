"""Kernels from many fields, written as NumPy users write and never adapted to the compiler."""

from . import continua, data, dynamics, particles, quanta
from .cases import CASES

__all__ = ["CASES", "continua", "data", "dynamics", "particles", "quanta"]
