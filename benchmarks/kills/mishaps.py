"""What can befall a run. Each checks how the run took it, and leaves a folder to resume in."""

import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from . import folders
from .references import reference
from .runs import Ended, Place, Run, started

FILE_OPERATION = "file operation"
_LONGEST_STOP_SECONDS = 20
_TRIES = 8


class Case(NamedTuple):
    mishap: str
    job: str
    first: Place
    second: Place
    """Where it resumes."""
    moment: str
    """A phase, or `FILE_OPERATION`."""
    share: float
    """How far into that phase, or into all the run's file operations."""
    luck: float
    """From 0 to 1, for whatever else the mishap has to choose."""


class Struck(NamedTuple):
    phase: str
    """That in which the run was found."""
    how: str


class TooLate(Exception):
    """The run had ended, or left its phase."""


def survive(case: Case) -> tuple[Struck, bool]:
    """What befell the run, and whether its resume found work saved; or an `AssertionError`."""
    expected, plain = reference(case.job, case.first), reference(case.job, Place("numba"))
    assert expected[:2] == plain[:2], "Undisturbed runs differ."
    for attempt in range(1, _TRIES + 1):
        with (
            tempfile.TemporaryDirectory() as name,
            _small_disk(Path(name)) if case.mishap == "full-disk" else nullcontext(),
            suppress(TooLate),
        ):
            folders.prepare(folder := Path(name))
            struck = MISHAPS[case.mishap](case, folder)
            with started(case.job, case.second, folder) as run:
                ended = run.ended()
                assert ended.status == 0, f"The resume ended with {ended.status}."
                assert ended.digest == expected.digest, "The digest differs."
                folders.require_same(folder, expected.files)
            return struck, ended.used_saved_work
        case = case._replace(share=case.share * 0.6, luck=case.luck * 0.9)
        if attempt == _TRIES // 2 and case.moment == "outputs":  # Hydro's take milliseconds
            case = case._replace(moment="work", share=0.9)
    raise AssertionError("The mishap always came too late.")


def sigkill(case: Case, folder: Path) -> Struck:
    return _signalled(case, folder, signal.SIGKILL)


def sigterm(case: Case, folder: Path) -> Struck:
    return _signalled(case, folder, signal.SIGTERM)


def _signalled(case: Case, folder: Path, number: int) -> Struck:
    expected = reference(case.job, case.first)
    if case.moment == FILE_OPERATION:
        operation = 1 + int(case.share * expected.operations)
        running, how = (
            started(case.job, case.first, folder, number, operation),
            f"file operation {operation}",
        )
    else:
        running, how = _at_its_moment(case, folder), ""
    with running as run:
        if not how:
            victims = {f"rank {rank}": [process] for rank, process in sorted(run.ranks.items())}
            if case.first.ranks > 1:
                victims |= {"the launcher": [run.child], "all": [*run.ranks.values()]}
            how = list(victims)[int(case.luck * len(victims))]
            for process in victims[how]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
        ended = run.ended()
        phase = folders.phase(folder)
        if folders.contents(folder) == expected.files and not ended.status:
            assert case.moment != "start-up" or case.share > 0.5, "The signal was ignored."
            raise TooLate
        # A launcher sends SIGKILL to the ranks that it has lost patience with.
        is_tidy = number == signal.SIGTERM and case.first.ranks == 1
        folders.require_whole(folder, expected.files, allow_hidden=not is_tidy)
        assert "Traceback" not in ended.err, "There is a traceback."
    return Struck(phase, how)


def truncated(case: Case, folder: Path) -> Struck:
    """The file is refused and left alone. A copy of it from before then resumes."""
    with _at_its_moment(case, folder) as run:
        run.kill()
        run.ended()
    path, phase = folder / folders.CHECKPOINT, folders.phase(folder)
    whole = path.read_bytes()
    path.write_bytes(cut := whole[: int(case.luck**3 * len(whole))])
    with started(case.job, case.second, folder) as run:
        ended = run.ended()
        assert ended.status and "saved is damaged" in ended.err, "The file was not refused."
        assert path.read_bytes() == cut, "The file was changed."
        _require_plain_words(case, ended)
    path.write_bytes(whole)
    return Struck(phase, f"{len(cut)} of {len(whole)} bytes")


def full_disk(case: Case, folder: Path) -> Struck:
    """The folder is a small file system of its own, and another file takes nearly all of it."""
    ballast = folder / ".ballast"
    with _at_its_moment(case, folder) as run:
        phase, spare = folders.phase(folder), int(case.luck**4 * 2**22)
        with ballast.open("wb", buffering=0) as file:
            with suppress(OSError):
                while file.write(bytes(2**20)):
                    pass
            file.truncate(max(0, file.tell() - spare))
        ended = run.ended()
        ballast.unlink()
        _require_owned_up(case, run, ended, "No space left on device", allow_hidden=False)
    return Struck(phase, f"{spare} bytes free, status {ended.status}")


def read_only(case: Case, folder: Path) -> Struck:
    with _at_its_moment(case, folder) as run, ExitStack() as undo:
        phase = folders.phase(folder)
        for each in [folder, *folder.glob("Dep")]:
            undo.callback(each.chmod, each.stat().st_mode)
            each.chmod(0o555)
        ended = run.ended()
        _require_owned_up(case, run, ended, "Permission denied", allow_hidden=True)
    return Struck(phase, f"status {ended.status}")


def stopped(case: Case, folder: Path) -> Struck:
    """Either the others finish without the rank, or they wait until it goes on."""
    number = int(case.luck * case.first.ranks)
    with _at_its_moment(case, folder) as run:
        phase, rank = folders.phase(folder), run.ranks[number]
        deadline = time.monotonic() + _LONGEST_STOP_SECONDS
        with suppress(psutil.NoSuchProcess):
            rank.suspend()
            while run.child.poll() is None and time.monotonic() < deadline:
                time.sleep(0.1)
            rank.resume()
        ended = run.ended()
        is_left_out = f"Ranks [{number}] have not answered" in ended.err
        assert ended.status == 0 or is_left_out, f"The status is {ended.status}."
        folders.require_same(folder, reference(case.job, case.first).files)
    return Struck(phase, f"rank {number}, {'left out' if is_left_out else 'waited for'}")


@contextmanager
def _small_disk(folder: Path) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def _at_its_moment(case: Case, folder: Path) -> Iterator[Run]:
    wait = case.share * reference(case.job, case.first).seconds[case.moment]
    began = 0.0 if case.moment == "start-up" else None
    with started(case.job, case.first, folder) as run:
        for phase, now in run.watch():
            if phase == case.moment:
                began = now if began is None else began
                if now - began >= wait:
                    break
            elif began is not None:
                raise TooLate
        else:
            assert run.ended().status == 0, "The run failed before its mishap."
            raise TooLate
        yield run


def _require_owned_up(case: Case, run: Run, ended: Ended, cause: str, allow_hidden: bool) -> None:
    """A run that could not write must say why, and must not end as if all were well."""
    expected = reference(case.job, case.first).files
    if not ended.status and cause not in ended.err:
        raise TooLate
    assert cause in ended.err, "The cause is not named."
    _require_plain_words(case, ended)
    folders.require_whole(run.folder, expected, allow_hidden=allow_hidden)
    missing = expected.keys() - folders.contents(run.folder).keys() - {folders.CHECKPOINT}
    assert ended.status or not missing, f"The status is 0, without {missing}."


def _require_plain_words(case: Case, ended: Ended) -> None:
    """`integrate` is a function, which raises. The others are commands."""
    assert case.job == "integrate" or "Traceback" not in ended.err, "There is a traceback."
    assert "must make the same calls" not in ended.err, "The ranks fell out of step."


MISHAPS = {
    "SIGKILL": sigkill,
    "SIGTERM": sigterm,
    "full-disk": full_disk,
    "read-only": read_only,
    "truncated": truncated,
    "stopped": stopped,
}
