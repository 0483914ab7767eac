"""Writing a file so that a crash leaves either the old one or the new one, whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hetero.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it becomes `path` if the block succeeds."""
    path = path.resolve()
    scratch = _scratch_beside(path)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Refuse, before any work is spent, a path that `replacing` could not write."""
    if path.exists() and not path.is_file():
        raise InputError(f"Can't write {path}: it is not a regular file. Give a file's name.")
    scratch = _scratch_beside(path.resolve())
    try:
        scratch.touch()
        scratch.unlink()
    except OSError as error:
        raise InputError(
            f"Can't write {path}: {error.strerror}. Choose a folder that exists and is writable."
        ) from error


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(6)}-{path.name[-100:]}")
