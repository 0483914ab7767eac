"""Saves the finished part of a reduction, and finds it again. docs/dispatch.md has the format."""

import base64
import hashlib
import json
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from hetero.errors import InputError
from hetero.host.files import replacing, require_writable
from hetero.runtime.reductions.fingerprint import fingerprint
from hetero.runtime.reductions.ledger import Ledger
from hetero.runtime.reductions.reduction import Reduction
from hetero.runtime.reductions.shares import Share

NUMERICS = 1
"""Raised by each release that changes any rounding, or the order of a reduction."""

_FORMAT, _VERSION = "hetero-checkpoint", 1
_MOST_RUNS, _ENOUGH_BYTES = 64, 1 << 24
"""Only the longest runs are saved. The others are recent chunks, among those still under way."""
_RESTS_PER_SAVE = 10
"""A slow disk stretches the interval to this many times what a save takes."""


@dataclass(frozen=True)
class Checkpoint:
    """A file for a reduction's finished work, saved every `interval` seconds.

    The file belongs to one kernel with one set of arguments. With a `key`, it belongs to that text
    instead, and takes any number of reductions; change the key when their kernels change.
    """

    path: str | os.PathLike[str]
    key: str | None = None
    interval: float = 5.0

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise InputError(f"A checkpoint needs a file's path, not {self.path!r}.")
        if not isinstance(self.key, str | None):
            raise InputError(f"A checkpoint's key must be a string, not {self.key!r}.")
        if not (isinstance(self.interval, int | float) and self.interval >= 0):
            raise InputError(f"A checkpoint's interval must be seconds, not {self.interval!r}.")


Where: TypeAlias = Checkpoint | str | os.PathLike[str] | None


@contextmanager
def keeping(
    where: Where, reduction: Reduction, ledger: Ledger, *, fast: bool
) -> Iterator[Callable[[], None]]:
    """Enter the saved work in the ledger, and save the ledger at the end, however that comes.

    Yields a function to call now and then, which saves if it is time to.
    """
    if where is None:
        yield lambda: None
        return
    checkpoint = where if isinstance(where, Checkpoint) else Checkpoint(where)
    keeper = _Keeper(checkpoint, reduction, ledger, fast)
    with terminable():
        try:
            yield keeper.save_if_due
        finally:
            keeper.save()


@contextmanager
def terminable() -> Iterator[None]:
    """Turn SIGTERM into `SystemExit`, so that `finally` runs, unless the program handles it."""

    def leave(number: int, _: object) -> NoReturn:
        signal.signal(number, signal.SIG_IGN)  # a launcher may pass on a second one
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


class _Keeper:
    """One reduction's part of a file."""

    def __init__(
        self, checkpoint: Checkpoint, reduction: Reduction, ledger: Ledger, fast: bool
    ) -> None:
        self._path, self._interval = Path(checkpoint.path), checkpoint.interval
        self._ledger = ledger
        # The first axis may grow from one run to the next, so its end names nothing.
        first, *others = reduction.space
        work = reduction.function, reduction.arguments, reduction.op, reduction.identity, others
        if checkpoint.key is None:
            job, self._name = fingerprint(work, first.step, fast), str(first.start)
        else:
            job = fingerprint(checkpoint.key, fast)
            self._name = fingerprint(work, first.start, first.step, sources=False)
        self._length = len(first)

        require_writable(self._path)
        self._contents = _read(self._path, job)
        if part := self._contents["parts"].get(self._name):
            self._resume(part)
        self._saved, self._due = ledger.count, time.monotonic() + self._interval

    def _resume(self, part: dict[str, Any]) -> None:
        ledger, length = self._ledger, part["length"]
        for text in part["runs"]:
            partial = ledger.nothing.restored(base64.b64decode(text))
            reaches_the_end = partial.units[-1].stop >= ledger.units.stop
            if length > self._length and reaches_the_end:
                raise InputError(
                    f"The checkpoint {self._path} has gone past the {self._length:,} asked for. "
                    f"Ask for {length:,} or more, or give another path."
                )
            if length != self._length:
                partial = partial.trimmed()
            for units in partial.units:  # one range, or none once trimmed
                ledger.enter(units, partial, Share(0, 0, "checkpoint", partial.count, 0.0))

    def save_if_due(self) -> None:
        if (start := time.monotonic()) >= self._due:
            self.save()
            end = time.monotonic()
            self._due = end + max(self._interval, _RESTS_PER_SAVE * (end - start))

    def save(self) -> None:
        if self._ledger.count == self._saved:
            return
        texts: list[str] = []
        for _, partial in sorted(self._ledger.runs(), key=lambda run: -len(run[0]))[:_MOST_RUNS]:
            if sum(map(len, texts)) < _ENOUGH_BYTES:
                texts.append(base64.b64encode(partial.to_bytes()).decode())
        self._contents["parts"][self._name] = {"length": self._length, "runs": texts}
        document = self._contents | {"checksum": _checksum(self._contents)}
        try:
            with replacing(self._path) as scratch:
                scratch.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
            self._saved = self._ledger.count
        except OSError as error:
            warnings.warn(
                f"Can't save the checkpoint {self._path}: {error.strerror}. The run goes on.",
                stacklevel=1,
            )


def _checksum(contents: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()


def _read(path: Path, job: str) -> dict[str, Any]:
    """The contents of a sound file for this job, or of a new one."""

    def refuse(reason: str, remedy: str = "Give another path, or delete it") -> NoReturn:
        raise InputError(f"The checkpoint {path} {reason}, and is left as it is. {remedy}.")

    header = {"format": _FORMAT, "version": _VERSION, "numerics": NUMERICS}
    try:
        with path.open("rb") as file:
            is_ours = _FORMAT.encode() in (beginning := file.read(4096))
            contents = json.loads(beginning + file.read()) if is_ours else None
    except FileNotFoundError:
        return header | {"job": job, "parts": {}}
    except OSError as error:
        refuse(f"can't be read ({error.strerror})")
    except (ValueError, RecursionError):
        refuse("is damaged")
    if not isinstance(contents, dict) or contents.get("format") != _FORMAT:
        refuse("is damaged, or is another kind of file")
    if contents.get("version") != _VERSION:
        refuse(f"has a format other than version {_VERSION}", "Use the release that wrote it")
    if contents.pop("checksum", None) != _checksum(contents):
        refuse("is damaged")
    if contents["job"] != job:
        refuse("is of another job (its kernel, parameters, seed or fast mode differ)")
    if contents["numerics"] != NUMERICS:
        warnings.warn(
            f"The checkpoint {path} is from a release that rounds differently, "
            "so the last bits will differ from those of a fresh run.",
            stacklevel=1,
        )
    return contents
