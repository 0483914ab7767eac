"""Arrays in a device's memory."""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hetero.compiler.faults import MAX_KEY
from hetero.compiler.signature import array_type
from hetero.display import html_text
from hetero.errors import InputError
from hetero.language.arrays.engine import MAX_AXES
from hetero.language.groups import axes
from hetero.language.kernel import built_in
from hetero.language.promotion import KINDS
from hetero.language.types import Array, Index
from hetero.runtime.memory import exchange
from hetero.runtime.memory.heap import Allocation
from hetero.runtime.memory.sections import repeats_cells

built_in(globals())

_MOST_SHOWN, _CORNER = 1 << 16, 4
"""A notebook gets a buffer of up to so many cells whole, and else so many along each axis."""


class Home(ABC):
    """Where buffers live and kernels are launched: a device, or a pool."""

    spec: str
    """The text that selects it."""
    fast: bool
    """Whether it gives up the same bits and the checks."""

    @abstractmethod
    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        """A new buffer with undefined contents, of up to six axes."""

    @abstractmethod
    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer:
        """A new buffer of zeros."""

    @abstractmethod
    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        """A new buffer with a copy of `values`. A structured dtype gives one for each field."""

    def empty_like(self, model: Any, dtype: DTypeLike | None = None) -> Buffer:
        """A new buffer with undefined contents, and the shape and type of an array or buffer."""
        return self.empty(*_layout(model, dtype))

    def zeros_like(self, model: Any, dtype: DTypeLike | None = None) -> Buffer:
        """A new buffer of zeros, with the shape and type of an array or buffer."""
        return self.zeros(*_layout(model, dtype))

    @abstractmethod
    def shared(self, shape: int | tuple[int, ...], dtype: DTypeLike = "float64") -> Buffer: ...

    @abstractmethod
    def from_dlpack(self, array: Any) -> Buffer: ...

    @abstractmethod
    def launch(self, kernel: Any, space: Any, *arguments: Any, **keywords: Any) -> Any: ...

    @abstractmethod
    def wait(self) -> None:
        """Wait for all launches, and raise the error of any that failed."""

    @abstractmethod
    def record(self) -> Any: ...

    def before_export(self) -> None:
        """What comes before a buffer is handed to another library."""
        self.wait()

    @abstractmethod
    def read_cells(self, buffer: Buffer, *, wait: bool = True) -> NDArray[Any]:
        """What `Buffer.numpy` does. Without `wait`, it is filled before later commands end."""

    @abstractmethod
    def write_cells(self, buffer: Buffer, host: NDArray[Any]) -> None:
        """What `Buffer.write` does, given values of the buffer's shape and type."""


class Buffer:
    """An array on a device, from `Device.array`, `zeros` or `empty`.

    A subscript of ints and slices is a view, and `buffer[key] = values` writes to a part. `len` and
    `np.asarray` work, and so do DLPack and `__cuda_array_interface__` where the memory can be
    shared. In a notebook, a buffer shows its contents.
    """

    __slots__ = (
        *("allocation", "array_type", "device", "dtype"),
        *("extents", "read_only", "repeats", "shape"),
    )

    device: Home
    """The device or the pool that holds it."""
    shape: tuple[int, ...]
    """The length of each axis."""
    dtype: np.dtype[Any]
    """The type of its cells."""

    def __init__(
        self,
        device: Home,
        allocation: Allocation,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None = None,
        offset: int = 0,
        read_only: str = "",
    ) -> None:
        """`strides` and `offset` count elements; `read_only` is a reason, if there is one."""
        strides = strides or _packed(shape)
        self.device, self.allocation, self.read_only = device, allocation, read_only
        self.dtype, self.shape, self.extents = dtype, shape, (offset, *shape, *strides)
        is_contiguous = not shape or strides[-1] == 1 or shape[-1] <= 1
        self.array_type = array_type(dtype.type, len(shape), is_contiguous)
        self.repeats = repeats_cells(shape, strides)
        """Whether it may overlap itself, as another library's array can."""
        if self.repeats and max(shape) > MAX_KEY:  # the compiler counts on it
            raise InputError(f"The shape {shape} is too large: the limit of an axis is 2**47.")

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the cells take."""
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> Buffer:
        """A view with the axes in reverse order."""
        return self.restrided(self.shape[::-1], self.strides()[::-1])

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A buffer with no axes has no length.")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{self.dtype} buffer of shape {self.shape} on {self.device.spec}>"

    def _repr_html_(self) -> str:
        return contents_html(
            self, f"{self.dtype} buffer of shape {self.shape} on {self.device.spec}"
        )

    def numpy(self) -> NDArray[Any]:
        """A copy of the contents, once the launches that write them have ended."""
        return self.device.read_cells(self)

    def copy(self) -> Buffer:
        """A new buffer on the same device, with the contents after the launches so far."""
        packed = self.device.empty(self.shape, self.dtype)
        copy_cells(packed, self)
        return packed

    def write(self, values: ArrayLike) -> None:
        """Replace the contents, as `array[...] = values` would, after the launches so far."""
        if self.read_only:
            raise InputError(f"This buffer can't be written: {self.read_only}.")
        host = as_array(values, self.dtype)
        try:
            host = np.broadcast_to(host, self.shape)
        except ValueError:
            raise InputError(f"Values of shape {host.shape} don't fit {self!r}.") from None
        self.device.write_cells(self, host)

    def reshape(self, *shape: Any) -> Buffer:
        """A view of the same elements in another shape."""
        try:
            lengths = np.broadcast_to(0, self.size).reshape(*shape).shape
        except (TypeError, ValueError) as error:
            raise InputError(f"{self!r} can't take that shape: {error}.") from None
        if not self.is_packed():
            raise InputError("A view with gaps can't be reshaped. Reshape the whole buffer first.")
        return self._view(checked_shape(lengths), None, self.extents[0])

    def __getitem__(self, key: Any) -> Buffer:
        """A view, by ints and slices."""
        keys = key if isinstance(key, tuple) else (key,)
        if sum(isinstance(k, int | np.integer) for k in keys) == self.ndim:
            raise InputError("A view needs an axis. For one element, slice it and call `.numpy()`.")
        return self._selected(key)

    def _selected(self, key: Any) -> Buffer:
        """A single element comes as a view of length 1."""
        keys, ndim = key if isinstance(key, tuple) else (key,), len(self.shape)
        if not all(k is ... or isinstance(k, slice | int | np.integer) for k in keys):
            raise InputError("A buffer takes ints and slices. For more, index its `.numpy()`.")
        cut = keys.index(...) if ... in keys else len(keys)
        before, after = keys[:cut], keys[cut + 1 :]
        if len(before) + len(after) > ndim or ... in after:
            raise IndexError(f"{key!r} is too many subscripts for {self!r}.")
        keys = (*before, *[slice(None)] * (ndim - len(before) - len(after)), *after)
        offset, shape, strides = self.extents[0], [], []
        for k, length, stride in zip(keys, self.shape, self.strides(), strict=True):
            chosen = range(length)[k]
            if isinstance(chosen, int):
                offset += chosen * stride
            else:
                offset += chosen.start * stride if chosen else 0
                shape.append(len(chosen))
                strides.append(chosen.step * stride if len(chosen) > 1 else stride)
        return self._view(tuple(shape) or (1,), tuple(strides), offset)

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        """`self[key].write(values)`, for a single element too."""
        self._selected(key).write(values)

    def __copy__(self) -> Buffer:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Buffer:
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise InputError(f"{self!r} belongs to this process, so can't be pickled. Send `.numpy()`.")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """A copy, on every device alike; with `copy=False`, the buffer itself or an error."""
        if copy is False:
            return np.asarray(exchange.host_view(self), dtype, copy=False)
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return exchange.to_dlpack(self, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return exchange.dlpack_device(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return exchange.cuda_interface(self)

    def interface(self, address: int) -> dict[str, Any]:
        """NumPy's array interface for an allocation at `address`, once all launches have ended."""
        self.device.before_export()
        if self.allocation.flaws:
            self.numpy()  # which raises the error of a launch that was to write this view
        size = self.dtype.itemsize
        return {
            "version": 3,
            "data": (address + self.first_byte * bool(self.size), bool(self.read_only)),
            "typestr": self.dtype.str,
            "shape": self.shape,
            "strides": None if self.is_packed() else tuple(size * x for x in self.strides()),
        }

    def moved_to(self, allocation: Allocation) -> Buffer:
        """The same view of other memory."""
        view = self.shape, self.strides(), self.extents[0], self.read_only
        return Buffer(self.device, allocation, self.dtype, *view)

    def restrided(self, shape: tuple[int, ...], strides: tuple[int, ...]) -> Buffer:
        """A view from the same first cell."""
        return self._view(shape, strides, self.extents[0])

    def _view(self, shape: tuple[int, ...], strides: tuple[int, ...] | None, offset: int) -> Buffer:
        return Buffer(
            self.device, self.allocation, self.dtype, shape, strides, offset, self.read_only
        )

    def strides(self) -> tuple[int, ...]:
        return self.extents[1 + self.ndim :]

    def is_packed(self) -> bool:
        layout = zip(self.shape, self.strides(), _packed(self.shape), strict=True)
        return not self.size or all(n == 1 or stride == packed for n, stride, packed in layout)

    @property
    def first_byte(self) -> int:
        return self.extents[0] * self.dtype.itemsize


def contents_html(buffer: Any, title: str) -> str:
    """What a notebook shows of a buffer. Little is copied to the host, however large that is."""
    if buffer.size > _MOST_SHOWN:
        buffer = buffer[(slice(_CORNER),) * buffer.ndim]
        title += f"; its first {' × '.join(map(str, buffer.shape))} cells"
    return html_text(title, np.array2string(buffer.numpy()))


def _layout(model: Any, dtype: DTypeLike | None) -> tuple[tuple[int, ...], DTypeLike]:
    known = model if isinstance(getattr(model, "dtype", None), np.dtype) else as_array(model)
    return known.shape, known.dtype if dtype is None else dtype


def _packed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def require_unmasked(values: object) -> None:
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        raise InputError("A kernel would ignore a masked array's mask. Pass `.filled(…)`.")


def as_array(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    require_unmasked(values)
    try:
        return np.asarray(values, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"These values make no array: {error}") from None


def foreign(buffer: Buffer) -> InputError:
    return InputError(
        f"{buffer!r} belongs to another device (or another `fast` setting). "
        "Copy it with `device.array(buffer)`."
    )


def as_bytes(packed: NDArray[Any]) -> NDArray[np.uint8]:
    return packed.reshape(-1).view(np.uint8)


def checked_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """The native form of a dtype that kernels can use."""
    try:
        return np.dtype(KINDS[np.dtype(dtype).type])
    except (TypeError, KeyError):
        raise InputError(
            f"A device's array can't hold {dtype}. Use bool, an integer type, float32, float64, "
            "complex64 or complex128."
        ) from None


def checked_shape(shape: Any) -> tuple[int, ...]:
    try:
        lengths = tuple(map(operator.index, axes(shape)))
    except TypeError:
        lengths = (-1,)
    if len(lengths) > MAX_AXES or min(lengths, default=0) < 0:
        raise InputError(f"An array's shape is up to six ints from 0 up, not {shape!r}.")
    return lengths


def copy_cells(target: Buffer, source: Buffer) -> None:
    """Queue a copy between two buffers of one shape, on one device."""
    if not target.shape:
        target, source = target.reshape(1), source.reshape(1)
    target.device.launch(_copy_cell, target.shape, target, source)


def _copy_cell(index: Index, target: Array, source: Array) -> None:
    target[index] = source[index]
