"""The account of all that one run of a command reads and writes."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from hetero.cli.console import note
from hetero.cli.launchers import gathered
from hetero.errors import HeteroError, InputError
from hetero.host.files import is_same, real, replacing, require_writable


class Files:
    """A command gets one as its parameter `files`, and declares its files before it works."""

    def __init__(self, *, leads: bool = True) -> None:
        self.leads = leads
        """Whether this process writes. Among the ranks of a collective command, only 0 does."""
        self.failed = False
        """Whether the command is to end with status 1."""
        self._inputs: list[Path] = []
        self._outputs: list[tuple[str, Path]] = []
        self._reserved: list[Path] = []

    @property
    def named(self) -> list[Path]:
        """All that have been declared, as absolute paths without links."""
        return [real(path) for path in self._inputs + [path for _, path in self._outputs]]

    def reads(self, path: Path | None) -> None:
        """Declare an input."""
        if path:
            self._inputs.append(path)
            self._require_inputs_spared()

    def writes(self, flag: str, path: Path | None, *endings: str) -> None:
        """Declare an output. It is refused if it can't be written, or would replace another."""
        if not path:
            return
        if endings and not path.name.lower().endswith(endings):
            raise InputError(
                f"{flag} {path}: the name must end in {' or '.join(endings)}, "
                "which sets the format."
            )
        for other_flag, other in self._outputs:
            if is_same(path, other):
                raise InputError(
                    f"{flag} {path} and {other_flag} {other} are two outputs in one file. "
                    "Give each its own."
                )
        self._outputs.append((flag, path))
        self._require_inputs_spared()
        if self.leads:
            require_writable(path)
            if _is_printed_to(path):
                raise InputError(f"{flag} {path} is where the command prints. Name another file.")

    def reserve(self, path: Path, usable: Callable[[Path], bool] = lambda _: True) -> Path:
        """Take, for an output that the user did not name, a name that no file or other run has.

        It is the first of `name.x`, `name-2.x`, `name-3.x`… that is free and `usable`.
        """
        for number in count(1):
            candidate = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
            if real(candidate) not in self.named and usable(candidate) and _made(candidate):
                break
        self._reserved.append(candidate)
        return candidate

    def require_one_job(self, job: object) -> None:
        """Refuse ranks that were given different jobs, or outputs that rank 0 would not write."""
        outputs = {path.absolute(): f"{flag} {path}" for flag, path in self._outputs}
        (first_job, written), *others = gathered((job, outputs))
        for rank, (other_job, wanted) in enumerate(others, 1):
            differences = [text for path, text in wanted.items() if path not in written]
            if differences or other_job != first_job:
                raise InputError(
                    f"Rank {rank} was given {differences[0] if differences else 'other settings'}"
                    ", unlike rank 0, but the ranks of one launch do one job together. "
                    "Start independent runs one by one, or as a job array."
                )

    def write(self, path: Path | None, writer: Callable[[Path], object]) -> bool:
        """`attempt` to have `writer` fill a scratch file, which then replaces `path`."""
        if not (path and self.leads):
            return False

        def replace() -> None:
            with replacing(path) as scratch:
                writer(scratch)

        return self.attempt(path, replace)

    def attempt(self, path: Path, write: Callable[[], object]) -> bool:
        """Whether `write` succeeds. If not, the command goes on to its other outputs, and fails."""
        try:
            write()
        except OSError as error:
            self.fail(f"Can't write {path}: {error.strerror or error}.")
        except HeteroError as error:
            self.fail(str(error))
        except Exception as error:  # a fault in one format's library must not cost the others
            self.fail(f"Can't write {path}: {error!r}.")
        else:
            return True
        return False

    def fail(self, message: str) -> None:
        """Report an error now, and let the command end with status 1 once it has done the rest."""
        note(f"Error: {message}")
        self.failed = True

    def release(self) -> None:
        """Give back the names that were reserved and never written."""
        for path in self._reserved:
            with suppress(OSError):
                if not path.stat().st_size:
                    path.unlink()

    def _require_inputs_spared(self) -> None:
        for flag, path in self._outputs:
            for read in self._inputs:
                if is_same(path, read):
                    raise InputError(
                        f"{flag} {path} would replace the input {read}. Name another file."
                    )


def _made(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    except OSError as error:
        raise InputError(
            f"Can't write {path}: {error.strerror}. Choose a folder that exists and is writable."
        ) from None
    require_writable(path)
    return True


def _is_printed_to(path: Path) -> bool:
    for stream in sys.__stdout__, sys.__stderr__:
        with suppress(OSError, ValueError):
            if stream and os.path.samestat(os.fstat(stream.fileno()), path.stat()):
                return True
    return False
