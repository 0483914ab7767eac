"""NumPy's operations on arrays, each written once over the primitives of `engine`.

To add one, write it in the module of its kind and name it in `names`. One that is mostly loops over
cells, such as a factorisation, is better written as kernel code, and named in `standins`.
"""

from hetero.language.primitives import each_element, require

__all__ = ["each_element", "require"]
