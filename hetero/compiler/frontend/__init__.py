"""Checks a Python function and turns it into IR, by running its syntax tree on symbolic values.

Whatever is known when compiling (tuples, functions, types, constants) is an ordinary Python object
and leaves no trace in the IR. So helpers inline, and loops over tuples unroll, by themselves.
"""

from hetero.compiler.frontend.entry import Call, Traced, trace

__all__ = ["Call", "Traced", "trace"]
