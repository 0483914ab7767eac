"""A file for a long job's finished work. docs/dispatch.md has the format."""

import json
import mmap
import os
import re
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias

from numpy.typing import NDArray

from hetero.compiler.identity.jobs import differences
from hetero.compiler.identity.texts import shortened
from hetero.errors import InputError
from hetero.host.files import real, replacing, require_writable
from hetero.host.signals import terminable
from hetero.runtime.reductions import format_1, packing

NUMERICS = 1
"""Raised by each release that changes any rounding, or the order of a reduction."""

_FORMAT, _VERSION = "hetero-checkpoint", 2
_VERSION_FIELD = re.compile(rb'"version": (\d+)')
_RESTS_PER_SAVE = 10
"""A slow disk stretches the interval to this many times what a save takes."""


class Saved(NamedTuple):
    notes: Any
    """Whatever JSON holds."""
    arrays: Sequence[NDArray[Any]]


class Checkpoint:
    """A file for finished work, saved every `interval` seconds.

    The file belongs to one reduction, or to the sequence of those in one `with` block. With a
    `key`, it belongs to that text or those named values instead, and takes any reductions.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        key: str | Mapping[str, Any] | None = None,
        interval: float = 5.0,
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"A checkpoint needs a file's path, not {path!r}.")
        if not isinstance(key, str | Mapping | None):
            raise InputError(f"A checkpoint's key must be a string or a dict, not {key!r}.")
        if not (isinstance(interval, int | float) and interval >= 0):
            raise InputError(f"A checkpoint's interval must be seconds, not {interval!r}.")
        try:
            self._key = json.loads(json.dumps(key))
        except (TypeError, ValueError) as error:
            raise InputError(f"A checkpoint's key must fit in JSON: {error}.") from None
        self.path, self.key, self.interval = path, key, interval
        self.kept: Any = None
        """What the reductions of the `with` block have made of the file."""
        self.is_behind = False
        """Whether the latest save failed."""
        self._blocks, self._is_locked, self._exits = 0, False, ExitStack()
        self._due = time.monotonic() + interval

    def __repr__(self) -> str:
        return f"<checkpoint {self.path}>"

    def __enter__(self) -> Self:
        """From the block's first `load` or `save` to its end, no other run can have the file."""
        if not self._blocks:
            self._exits.enter_context(terminable())
            self._due = time.monotonic() + self.interval
        self._blocks += 1
        return self

    def __exit__(self, *error: object) -> None:
        self._blocks -= 1
        if not self._blocks:
            with self._exits:
                kept, self.kept, self._is_locked = self.kept, None, True
                if kept:
                    kept.save()
            self._is_locked = False

    def is_due(self) -> bool:
        """Whether it is time to save."""
        return time.monotonic() >= self._due

    def load(self) -> Saved | None:
        """What was saved last, as `(notes, arrays)`, or None. The arrays are read-only maps.

        Outside a `with` block, the file's checksum is left to whoever holds it.
        """
        self._lock()
        arrays: list[NDArray[Any]]
        try:
            with Path(self.path).open("rb") as file:
                if _FORMAT.encode() not in file.read(40):
                    self.refuse("is damaged, or is another kind of file")
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if (found := _VERSION_FIELD.search(data[:80])) and int(found[1]) > _VERSION:
                self.refuse("is from a later release", "Use the release that wrote it")
            if format_1.is_one(data):
                header, arrays = format_1.header_of(data[:]), []
            else:
                header, arrays = packing.unpack(data, verify=bool(self._blocks))
        except FileNotFoundError:
            return None
        except OSError as error:
            self.refuse(f"can't be read ({error.strerror})")
        except InputError:
            raise
        except (ValueError, LookupError, RecursionError):
            self.refuse("is damaged")
        if unlike := _key_differences(self._key, header.get("key", self._key)):
            self.refuse(f"is of another job ({unlike})")
        if header["numerics"] != NUMERICS:
            warnings.warn(
                f"The checkpoint {self.path} is from a release that rounds differently, "
                "so the last bits will differ from those of a fresh run.",
                stacklevel=1,
            )
        return Saved(header["notes"], arrays)

    def save(self, notes: Any, arrays: Sequence[NDArray[Any]] = ()) -> None:
        """Replace the file, atomically, or raise an `OSError`. `notes` is whatever JSON holds."""
        self._lock()
        start, self.is_behind = time.monotonic(), True
        header = {"format": _FORMAT, "version": _VERSION, "numerics": NUMERICS, "key": self._key}
        try:
            with replacing(Path(self.path)) as scratch, scratch.open("wb") as file:
                packing.pack(file.write, header | {"notes": notes}, arrays)
            self.is_behind = False
        finally:
            end = time.monotonic()
            self._due = end + (
                self.interval and max(self.interval, _RESTS_PER_SAVE * (end - start))
            )

    def refuse(self, reason: str, remedy: str = "Give another path, or delete it") -> NoReturn:
        raise InputError(f"The checkpoint {self.path} {reason}, and is left as it is. {remedy}.")

    def _lock(self) -> None:
        """The system lets go of such a lock when its process ends, however that comes."""
        if self._is_locked or not self._blocks:
            return
        import filelock

        require_writable(Path(self.path))
        target = real(Path(self.path))
        lock = target.with_name(f".{target.name[-50:]}.lock")
        try:
            self._exits.enter_context(filelock.FileLock(lock, blocking=False, thread_local=False))
        except filelock.Timeout:
            self.refuse("is in use by another run", "Wait for that to end, or give another path")
        except (OSError, NotImplementedError):
            pass  # the file system has no locks
        self._exits.callback(_remove, lock)
        self._is_locked = True


Where: TypeAlias = Checkpoint | str | os.PathLike[str] | None


def _remove(lock: Path) -> None:
    with suppress(OSError):
        lock.unlink()


def _key_differences(mine: Any, theirs: Any) -> str:
    def flat(key: Any, place: str) -> Iterator[tuple[str, str]]:
        if not (key and isinstance(key, dict | list)):
            yield place or "the key", shortened(repr(key))
        else:
            for name, value in key.items() if isinstance(key, dict) else enumerate(key):
                yield from flat(value, f"{place}[{name!r}]" if place else str(name))

    ours, others = dict(flat(mine, "")), dict(flat(theirs, ""))
    absent = dict.fromkeys([*ours, *others], "not set")
    return differences(absent | ours, absent | others, "in the file")
