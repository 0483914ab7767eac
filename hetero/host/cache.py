"""The on-disk cache of compiled code.

An entry is named by a hash of all that went into it, so it can't be stale; begins with a hash of
its name and contents, so damage is seen; and appears by a rename, so processes need no lock. A
cache that can't be read or written only costs time.

Entries are machine code, so one that another user could have written is never loaded.
"""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from hetero.errors import InputError

_SUFFIX = ".hetero1"
_CHECKSUM_BYTES = 32
_DEFAULT_MEGABYTES = 512
_TALLY = "tally"
"""A file with a byte for each `_UNIT` stored. Appending to it is atomic, so it needs no lock."""
_UNIT = 1000
_KEPT = 0.8
"""Eviction goes down to this share of the cap, so that it is seldom needed."""


def directory() -> Path:
    """Where the cache lies."""
    return Path(os.environ.get("HETERO_CACHE_DIR") or platformdirs.user_cache_dir("hetero"))


def cached(key: Sequence[str], build: Callable[[], bytes]) -> bytes:
    """What `build` returns, from the cache if it is there.

    `key` must hold everything that the result depends on: the generated source, the flags, the
    compiler's version and the device.
    """
    contents = load(key)
    if contents is None:
        contents = build()
        store(key, contents)
    return contents


def load(key: Sequence[str]) -> bytes | None:
    """The entry for `key`, if there is a sound one."""
    try:
        path = _own_folder() / _name(key)
        with path.open("rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                return None
            checksum, contents = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # eviction goes by last use
    return contents if _checksum(path.name, contents) == checksum else None


def store(key: Sequence[str], contents: bytes) -> None:
    """Make or replace the entry for `key`. Over the cap, evict the least recently used ones."""
    name, cap = _name(key), _cap_bytes() / _UNIT
    with suppress(OSError):
        folder, entry = _own_folder(), _checksum(name, contents) + contents
        # The scratch file is private, and has the suffix so that one left by a crash is evicted.
        descriptor, scratch = tempfile.mkstemp(_SUFFIX, ".", folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(entry)
            Path(scratch).replace(folder / name)
        finally:
            Path(scratch).unlink(missing_ok=True)
        with (folder / _TALLY).open("ab", buffering=0) as tally:
            is_new = tally.tell() == 0
            tally.write(bytes(_units(len(entry))))
            if is_new or tally.tell() > cap:
                tally.truncate(_evict(folder, _KEPT * cap))


def _own_folder() -> Path:
    """The cache's folder or, if others can write there, one of this user's own inside it."""
    folder = directory()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_private(folder.stat()):
        folder /= f"user-{os.geteuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.is_symlink() or not _is_private(folder.stat()):
            raise PermissionError(folder)
    return folder


def _is_private(status: os.stat_result) -> bool:
    """Whether only this user and root can write to something. Windows does not say."""
    if not hasattr(os, "geteuid"):
        return True
    shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid in (0, os.geteuid()) and not shared


def _name(key: Sequence[str]) -> str:
    return hashlib.sha256(ascii(tuple(key)).encode()).hexdigest()[:40] + _SUFFIX


def _checksum(name: str, contents: bytes) -> bytes:
    return hashlib.sha256(name.encode() + contents).digest()


def _units(size: int) -> int:
    return -(-size // _UNIT)


def _cap_bytes() -> float:
    text = os.environ.get("HETERO_CACHE_MB") or _DEFAULT_MEGABYTES
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e6
    raise InputError(f"HETERO_CACHE_MB is {text!r}. Set it to a number of megabytes.")


def _evict(folder: Path, room: float) -> int:
    """Remove entries until they take at most `room` units, and return how many they do take."""
    entries = []
    for entry in os.scandir(folder):
        if entry.name.endswith(_SUFFIX):
            with suppress(FileNotFoundError):  # another process may be evicting too
                entries.append((entry.stat().st_mtime, _units(entry.stat().st_size), entry.path))
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries):
        if total <= room:
            break
        Path(path).unlink(missing_ok=True)
        total -= size
    return total
