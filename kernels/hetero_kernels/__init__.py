"""Parallel building blocks, each written once in the kernel language."""

from hetero_kernels.histograms import histogram
from hetero_kernels.integration.api import integrate, integrate_many
from hetero_kernels.integration.maps import Map, load_map
from hetero_kernels.integration.results import Integral
from hetero_kernels.pipes import Pipe
from hetero_kernels.reductions import argmax, argmin, dot
from hetero_kernels.scans import compact, cumsum
from hetero_kernels.sorting import argsort, sort

__all__ = [
    "Integral",
    "Map",
    "Pipe",
    "argmax",
    "argmin",
    "argsort",
    "compact",
    "cumsum",
    "dot",
    "histogram",
    "integrate",
    "integrate_many",
    "load_map",
    "sort",
]
