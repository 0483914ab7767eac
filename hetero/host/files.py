"""Writing a file so that a crash leaves either the old one or the new one, whole.

The new one is written beside the old as a hidden *scratch* file, and then renamed. Its writer holds
a lock meanwhile, so a scratch file whose lock is free was left by a process that was killed.
"""

import math
import os
import platform
import re
import secrets
import shutil
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hetero.errors import InputError
from hetero.host.signals import terminable

_SCRATCH = re.compile(
    r"(?P<stem>\.hetero-(?P<host>[0-9a-f]{8})[0-9a-f]{12})(?:-(?P<name>.*)|\.lock)"
)
_NAME_CHARACTERS = 50  # at four bytes each, a scratch file's name stays within 255
_QUIET_SECONDS = 3600.0
_CLEANING_SECONDS = 1.0
"""How long a writer waits for a run that has taken its new lock for an abandoned one."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it becomes `path` if the block succeeds.

    The new file has the old one's permissions, and an `OSError` names `path`.
    """
    target = real(path)
    stem = _new_stem()
    scratch = target.with_name(f"{stem}-{target.name[-_NAME_CHARACTERS:]}")
    lock = target.with_name(f"{stem}.lock")
    try:
        with terminable(), _holding(lock, _CLEANING_SECONDS), ExitStack() as cleanup:
            cleanup.callback(scratch.unlink, missing_ok=True)
            scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            _inherit_access(scratch, target)
            scratch.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def require_writable(path: Path) -> None:
    """Refuse, before any work is spent, a path that `replacing` could not or should not write.

    This also clears its folder of the scratch files and locks of writers that were killed.
    """
    target = real(path)
    try:
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(path.stat().st_mode):
                raise InputError(f"Can't write {path}: it is not a regular file. Name one.")
            if not os.access(path, os.W_OK):
                raise InputError(f"Can't write {path}: it is read-only. Choose another name.")
        probe = target.with_name(f"{_new_stem()}.lock")  # which is cleared as any lock is
        probe.touch(exist_ok=False)
        probe.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Can't write {path}: {error.strerror}. Choose a folder that exists and is writable."
        ) from error
    _remove_abandoned(target)


def real(path: Path) -> Path:
    """The absolute path without links. `Path.resolve` would raise on a loop of them."""
    return Path(os.path.realpath(path))


def is_same(a: Path, b: Path) -> bool:
    """Whether two paths lead to one file, by links of either kind, or will once it is made."""
    with suppress(OSError):
        return a.samefile(b)
    return real(a) == real(b)


def _inherit_access(scratch: Path, target: Path) -> None:
    with suppress(OSError, AttributeError):  # a new file, a group that is not ours, or Windows
        shutil.chown(scratch, group=target.stat().st_gid)
    with suppress(OSError):  # a new file, or a file system without modes
        shutil.copymode(target, scratch)


def _host() -> str:
    return f"{zlib.crc32(platform.node().encode(errors='replace')):08x}"


def _new_stem() -> str:
    return f".hetero-{_host()}{secrets.token_hex(6)}"


@contextmanager
def _holding(lock: Path, seconds: float = 0) -> Iterator[bool]:
    """Yield whether the lock could be taken in time, and then remove its file if it was ours."""
    from filelock import FileLock

    is_ours, taken = not lock.exists(), False
    with ExitStack() as held:
        try:
            if is_ours:
                lock.touch()  # the library would make a missing folder
            with suppress(OSError, NotImplementedError):  # held, or the file system has no locks
                held.enter_context(FileLock(lock, timeout=seconds))
                is_ours = taken = True
            yield taken
        finally:
            if is_ours:
                with suppress(OSError):  # while it is held, or it could be the next holder's
                    lock.unlink()


def _remove_abandoned(target: Path) -> None:
    for left in target.parent.glob(".hetero-*"):
        if not (parts := _SCRATCH.fullmatch(left.name)):
            continue
        with suppress(OSError):
            # Some shared file systems keep each host's locks to itself.
            if (
                parts["host"] == _host()
                or parts["name"] == target.name[-_NAME_CHARACTERS:]
                or time.time() - _last_change(left.with_name(parts["stem"])) > _QUIET_SECONDS
            ):
                with _holding(left.with_name(f"{parts['stem']}.lock")) as is_abandoned:
                    if is_abandoned and parts["name"]:
                        left.unlink()


def _last_change(stem: Path) -> float:
    """Of a scratch file and its lock."""
    return max((x.stat().st_mtime for x in stem.parent.glob(f"{stem.name}*")), default=math.inf)
