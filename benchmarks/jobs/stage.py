"""What the jobs share: a device, the libraries that compete with it, and their data."""

import importlib
import importlib.util
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import hetero as ht

Work: TypeAlias = Callable[[], Any]
"""It returns its result, which may still be under way."""

_FRESH = 4_000_037
"""So many random numbers are drawn, and then repeated."""


class Case(NamedTuple):
    shape: str
    ours: Work
    peers: Mapping[str, Work]
    tolerance: float = 1e-9
    """For the greatest difference, as a share of the greatest magnitude."""


class Stage:
    def __init__(self, device: ht.Device, size: int, dtypes: list[str]) -> None:
        self.device, self.size, self.dtypes = device, size, dtypes
        self.on_gpu = device.kind == "gpu"
        self.xp: Any = importlib.import_module("cupy") if self.on_gpu else np
        self.library = "CuPy" if self.on_gpu else "NumPy"
        has_torch = self.on_gpu and importlib.util.find_spec("torch")
        self.torch: Any = importlib.import_module("torch") if has_torch else None
        self._numbers = cache(self._draw)

    def wait(self) -> None:
        self.device.wait()
        if self.on_gpu:
            self.xp.cuda.runtime.deviceSynchronize()

    def numbers(self, shape: tuple[int, ...], dtype: str, pool: int = 0) -> tuple[ht.Buffer, Any]:
        """Normal deviates, as a buffer and as the peers' array. A `pool` is one array's memory."""
        count = math.prod(shape)
        ours, theirs = self._numbers(dtype, pool)
        return ours[:count].reshape(shape), theirs[:count].reshape(shape)

    def both(self, host: Any) -> tuple[ht.Buffer, Any]:
        return self.device.array(host), self.xp.array(host)

    def matrices(self) -> Iterator[tuple[str, tuple[int, int], str]]:
        """A label, a shape and a type: from many short rows to a few long ones."""
        for dtype in self.dtypes:
            for columns in (8, 100, 4096, self.size // 256 - 3):
                rows = max(1, self.size // columns)
                yield f"{rows:,} × {columns:,}, {dtype}", (rows, columns), dtype

    def on_host(self, result: Any) -> Any:
        if self.torch and isinstance(result, self.torch.Tensor):
            return result.cpu().numpy()
        return result.get() if hasattr(result, "get") else np.asarray(result)

    def _draw(self, dtype: str, pool: int) -> tuple[ht.Buffer, Any]:
        count = max(self.size, 4096)
        fresh = np.random.default_rng(pool).standard_normal(min(count, _FRESH), dtype)
        theirs = self.xp.tile(self.xp.asarray(fresh), -(-count // len(fresh)))[:count]
        is_apart = self.on_gpu and self.device.backend != "cuda"
        return self.device.array(theirs.get() if is_apart else theirs), theirs


def tolerance_for(dtype: str) -> float:
    """Some peers keep one running sum, which in float32 is far from the right one."""
    return 1e-2 if dtype == "float32" else 1e-9


def launched(device: ht.Device, kernel: Any, space: Any, *arguments: Any) -> Work:
    """The last argument is the result."""

    def work() -> Any:
        device.launch(kernel, space, *arguments)
        return arguments[-1]

    return work


def called(function: Callable[..., Any], *arguments: Any) -> Work:
    """The same for a peer."""

    def work() -> Any:
        function(*arguments)
        return arguments[-1]

    return work
