"""From a backend's listing to an open device that is known to work."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from hetero.backend import DeviceInfo
from hetero.errors import DeviceError, DeviceUnavailableError, HeteroError, InputError, suggestion
from hetero.host.forks import after_fork
from hetero.language.kernel import built_in
from hetero.language.types import Array, Integer
from hetero.runtime.device import Device
from hetero.selection.plugins import backend_names, load_backend, mistake
from hetero.selection.specs import spelled

built_in(globals())

_open: dict[tuple[str, bool], Device] = {}
_opening = threading.RLock()
after_fork(_open.clear)


def survey() -> list[DeviceInfo]:
    """Every device, tried out, and an entry with a `problem` for each backend that has none."""
    found = []
    for info in listed_by_all():
        try:
            if not info.problem:
                shared_device(info, {}, fast=False)
            found.append(info)
        except HeteroError as error:
            found.append(replace(info, problem=str(error)))
    return found


def open_device(info: DeviceInfo, options: Mapping[str, str], *, fast: bool) -> Device:
    """A new device with a queue of its own, which has compiled and run a kernel."""
    opened = open_untried(info, options, fast=fast)
    with _explaining(info):
        answer = opened.zeros(2, "int64")
        opened.launch(_trial, 2, answer)
        found = answer.numpy().tolist()
    if found != [1, 2]:
        raise DeviceUnavailableError(
            f"The device {info.spec} computes wrong results: `out[i] = i + 1` over two indices "
            f"gave {found}, not [1, 2]. `hetero conformance {info.spec}` shows what else fails."
        )
    return opened


def open_untried(info: DeviceInfo, options: Mapping[str, str], *, fast: bool) -> Device:
    require_usable(info, fast)
    parsed = {key: _parse_option(info.backend, key, text) for key, text in options.items()}
    with _explaining(info):
        queue = load_backend(info.backend).open(info, **parsed)
        return Device(info, queue, spec=spelled(info.spec, options), fast=fast)


def require_usable(info: DeviceInfo, fast: bool) -> None:
    if lacks := info.problem or _shortcoming(info, fast):
        raise DeviceUnavailableError(f"The device {info.spec} can't be used. {lacks}")


@contextmanager
def _explaining(info: DeviceInfo) -> Iterator[None]:
    """A backend reports its device's failures as `DeviceError`s. All else is its own mistake."""
    try:
        yield
    except InputError:
        raise
    except DeviceError as error:
        raise DeviceUnavailableError(
            f"The device {info.spec} is listed, but can't compile and run a kernel. Check its "
            f"driver or runtime, or choose another device. The cause: {error}"
        ) from error
    except Exception as error:
        raise mistake(info.backend, "can't compile and run a kernel", error) from error


def _trial(i: Integer, out: Array) -> None:
    out[i] = i + 1


def _shortcoming(info: DeviceInfo, fast: bool) -> str:
    if not (info.capabilities.atomics or fast):
        return "It lacks the 64-bit atomics that report faults. Choose another, or use fast mode."
    return ""


def _parse_option(backend: str, key: str, text: str) -> Any:
    parsers = load_backend(backend).options
    if key not in parsers:
        raise InputError(f"The backend {backend} has no option {key!r}. {suggestion(key, parsers)}")
    try:
        return parsers[key](text)
    except ValueError as error:
        raise InputError(f"The option {key}={text} of {backend} is wrong: {error}.") from None


def shared_device(info: DeviceInfo, options: Mapping[str, str], *, fast: bool) -> Device:
    """The process's one device for these options."""
    key = spelled(info.spec, options), fast
    with _opening:
        if key not in _open:
            _open[key] = open_device(info, options, fast=fast)
        return _open[key]


def listed_by(backend: str) -> Sequence[DeviceInfo]:
    try:
        listed = load_backend(backend).devices()
    except DeviceUnavailableError:
        raise
    except Exception as error:
        raise mistake(backend, "failed to list its devices", error) from error
    if not listed:
        raise DeviceUnavailableError(f"The backend {backend} has no device. Install its driver.")
    return listed


def listed_by_all() -> Iterator[DeviceInfo]:
    """Every backend's devices, untried."""
    for name in backend_names():
        try:
            yield from listed_by(name)
        except DeviceUnavailableError as error:
            yield DeviceInfo(name, "", name, "accelerator", problem=str(error))
