"""Names for annotating kernels.

A kernel's types come from its arguments at launch, and one function serves many of them, so these
names are for readers: a type checker accepts anything for them.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

__all__ = ["Array", "Bool", "Complex", "Function", "Index", "Integer", "Number", "Real"]

Bool: TypeAlias = Any
"""A truth value."""
Integer: TypeAlias = Any
"""An int, or any of NumPy's integers."""
Real: TypeAlias = Any
"""A float of either width."""
Complex: TypeAlias = Any
"""A complex number of either width."""
Number: TypeAlias = Any
"""Any of those."""
Array: TypeAlias = Any
"""An array: an argument, a view, or a value."""
Index: TypeAlias = Any
"""An int, or a tuple of them in a space of several axes."""
Function: TypeAlias = Callable[..., Any]
"""A helper or a kernel."""
