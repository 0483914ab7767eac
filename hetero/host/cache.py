"""The on-disk cache of compiled code.

An entry is named by a hash of all that went into it, so it can't be stale; begins with a hash of
its contents, so damage is seen; and appears by a rename, so processes need no lock. A cache that
can't be read or written only costs time.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from hetero.errors import InputError
from hetero.host.files import replacing

_SUFFIX = ".hetero1"  # the digit is the version of the entries' layout
_CHECKSUM_BYTES = 32
_DEFAULT_MEGABYTES = 512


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
    path = _path(key)
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    checksum, contents = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    with suppress(OSError):
        os.utime(path)  # eviction goes by last use
    return contents if hashlib.sha256(contents).digest() == checksum else None


def store(key: Sequence[str], contents: bytes) -> None:
    """Make or replace the entry for `key`, and evict the least recently used ones over the cap."""
    path, cap = _path(key), _cap_bytes()
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(hashlib.sha256(contents).digest() + contents)
        _evict(path.parent, cap)


def _path(key: Sequence[str]) -> Path:
    return directory() / (hashlib.sha256(ascii(tuple(key)).encode()).hexdigest()[:40] + _SUFFIX)


def _cap_bytes() -> float:
    text = os.environ.get("HETERO_CACHE_MB") or _DEFAULT_MEGABYTES
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e6
    raise InputError(f"HETERO_CACHE_MB is {text!r}. Set it to a number of megabytes.")


def _evict(folder: Path, cap: float) -> None:
    entries = []
    for entry in os.scandir(folder):
        if entry.name.endswith(_SUFFIX):
            with suppress(FileNotFoundError):  # another process may be evicting too
                entries.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries):
        if total <= cap:
            break
        Path(path).unlink(missing_ok=True)
        total -= size
