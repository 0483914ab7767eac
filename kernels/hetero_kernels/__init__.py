"""Parallel building blocks, each written once in the kernel language."""

from hetero_kernels.histograms import histogram
from hetero_kernels.pipes import Pipe
from hetero_kernels.reductions import argmax, argmin, dot
from hetero_kernels.scans import compact, cumsum
from hetero_kernels.sorting import argsort, sort

__all__ = ["Pipe", "argmax", "argmin", "argsort", "compact", "cumsum", "dot", "histogram", "sort"]
