"""What `out=` takes."""

from typing import Any

import numpy as np

from hetero.errors import InputError
from hetero.runtime.memory.buffer import Buffer


def checked_out(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """`out`, if it can take a result. As in NumPy, it may round that but not change its kind."""
    if not isinstance(out, Buffer | np.ndarray):
        raise InputError(
            f"`out` is a buffer or a NumPy array, not {out!r:.60}. "
            "`Device.from_dlpack` makes a buffer of another library's array."
        )
    if out.shape != shape:
        raise InputError(f"The result has the shape {shape}, and `out` has {out.shape}.")
    if out.dtype != dtype and not np.can_cast(dtype, out.dtype, "same_kind"):
        raise InputError(f"The result is of {dtype}, which `out` of {out.dtype} can't hold.")
    if out.read_only if isinstance(out, Buffer) else not out.flags.writeable:
        raise InputError("`out` is read-only. Give an array that can be written.")
    return out
