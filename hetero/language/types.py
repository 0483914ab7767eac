"""Names for annotating kernels.

A kernel's types come from its arguments at launch, and one function serves many of them, so these
names are for readers: a type checker accepts anything for them.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Bool: TypeAlias = Any
Integer: TypeAlias = Any
Real: TypeAlias = Any
Complex: TypeAlias = Any
Number: TypeAlias = Any
Array: TypeAlias = Any
Index: TypeAlias = Any
"""An int, or a tuple of them in a 2D or 3D space."""
Function: TypeAlias = Callable[..., Any]
