"""How PoCL must be set up before it starts."""

import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hetero.backend import core_count


class _Folder:
    """A process's own. Kernels may be loaded from it until the last exit handler has run."""

    def __init__(self) -> None:
        self.path, self._pid = tempfile.mkdtemp(prefix="hetero-pocl-"), os.getpid()

    def __del__(self) -> None:
        with suppress(Exception):  # the interpreter is being taken apart
            if self._pid == os.getpid():
                shutil.rmtree(self.path, ignore_errors=True)


@functools.cache
def _own_cache() -> _Folder | None:
    with suppress(OSError):
        flags = os.statvfs(tempfile.gettempdir()).f_flag if hasattr(os, "ST_NOEXEC") else 0
        if not flags & getattr(os, "ST_NOEXEC", 0):
            return _Folder()
    return None


@contextmanager
def starting() -> Iterator[None]:
    """List the devices inside this: that is when PoCL reads most of its variables."""
    # Else it compiles each kernel again inside its first small launch, and its first large one.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    # Else it hides integer divisions by zero in the whole process. Our kernels make none.
    os.environ.setdefault("POCL_SIGFPE_HANDLER", "0")
    # It counts the machine's cores, whatever this process may use. Version 4 renamed the limit.
    cores = str(core_count())
    wanted = {"POCL_MAX_PTHREAD_COUNT": cores, "POCL_CPU_MAX_CU_COUNT": cores}
    if wanted.keys() & os.environ.keys():
        wanted = {}
    # Processes that share its cache overwrite what another is loading. Ours keeps the binaries.
    if "POCL_CACHE_DIR" not in os.environ and (folder := _own_cache()):
        wanted["POCL_CACHE_DIR"] = folder.path
    os.environ.update(wanted)
    try:
        yield
    finally:
        for name in wanted:
            del os.environ[name]  # they are not for this process's children
