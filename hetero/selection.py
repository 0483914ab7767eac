"""From a spec to an open device that is known to work."""

import os
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hetero.backend import DeviceInfo
from hetero.config import Settings, Spec, parse_specs, settings
from hetero.errors import DeviceUnavailableError, HeteroError, InputError, suggestion
from hetero.language.types import Array, Integer
from hetero.plugins import backend_names, load_backend
from hetero.runtime.device import Device

_open: dict[tuple[str, bool], Device] = {}
_opening = threading.RLock()
os.register_at_fork(after_in_child=_open.clear)


def device(spec: str | None = None, *, fast: bool = False) -> Device:
    """The device that `spec` names, or else `HETERO_DEVICE`, `hetero.toml` or `auto`.

    `fast` gives up the same bits and the checks, for contraction and the device's own math.
    Asking twice gives the same device.
    """
    configured = settings()
    specs = parse_specs(configured.device if spec is None else spec)
    if len(specs) > 1 or specs[0].backend == "all":
        raise InputError("Pools of devices are not available. Name one device.")
    return (
        _best(configured, fast) if specs[0] == Spec("auto") else _named(specs[0], configured, fast)
    )


def devices() -> list[DeviceInfo]:
    """Every usable device."""
    return [info for info in survey() if not info.problem]


def survey() -> list[DeviceInfo]:
    """Every device, tried out, and an entry with a `problem` for each backend that has none."""
    found = []
    for info in _listed_by_all():
        try:
            if not info.problem:
                _shared(info, {}, fast=False)
            found.append(info)
        except HeteroError as error:
            found.append(replace(info, problem=str(error)))
    return found


def open_device(info: DeviceInfo, options: Mapping[str, str], *, fast: bool) -> Device:
    """A new device with a queue of its own, which has compiled and run a kernel."""
    backend, lacks = load_backend(info.backend), info.problem or _shortcoming(info, fast)
    if lacks:
        raise DeviceUnavailableError(f"The device {info.spec} can't be used. {lacks}")
    parsed = {key: _parse_option(info.backend, key, text) for key, text in options.items()}
    try:
        opened = Device(info, backend.open(info, **parsed), spec=_spec(info, options), fast=fast)
        answer = opened.zeros(2, "int64")
        opened.launch(_trial, 2, answer)
        if answer.numpy().tolist() != [1, 2]:
            raise DeviceUnavailableError(
                f"The device {info.spec} computes wrong results. Reinstall it."
            )
    except InputError:
        raise
    except Exception as error:
        raise DeviceUnavailableError(
            f"The device {info.spec} is listed, but can't compile and run a kernel. Update its "
            f"driver or runtime, or choose another device. The cause: {error}"
        ) from error
    return opened


def _trial(i: Integer, out: Array) -> None:
    out[i] = i + 1


def _shortcoming(info: DeviceInfo, fast: bool) -> str:
    if not info.capabilities.float64:
        return "It lacks float64. Choose another device."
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


def _spec(info: DeviceInfo, options: Mapping[str, str]) -> str:
    return ":".join([info.spec, *(f"{key}={text}" for key, text in sorted(options.items()))])


def _shared(info: DeviceInfo, options: Mapping[str, str], *, fast: bool) -> Device:
    key = _spec(info, options), fast
    with _opening:
        if key not in _open:
            _open[key] = open_device(info, options, fast=fast)
        return _open[key]


def _named(spec: Spec, configured: Settings, fast: bool) -> Device:
    if spec.backend == "auto":
        raise InputError("`auto` takes no options. Name a backend, or set them in hetero.toml.")
    listed = _listed(spec.backend)
    matches = [info for info in listed if spec.which in ("", info.which or "0", info.kind)]
    if not matches:
        choices = ", ".join(f"{info.spec} ({info.kind}, {info.name})" for info in listed)
        raise DeviceUnavailableError(
            f"The backend {spec.backend} has no device {spec.which!r}. It has {choices}. "
            "Choose one of those, or install the missing device's driver."
        )
    options = {**configured.backends.get(spec.backend, {}), **spec.options}
    *better, last = _by_priority(matches)
    for info in better:
        if opened := _try(info, options, fast):
            return opened
    return _shared(last, options, fast=fast)


def _best(configured: Settings, fast: bool) -> Device:
    for info in _by_priority(list(_listed_by_all())):
        if opened := _try(info, configured.backends.get(info.backend, {}), fast):
            return opened
    raise DeviceUnavailableError("No device can be used. `hetero devices` says why.")


def _try(info: DeviceInfo, options: Mapping[str, str], fast: bool) -> Device | None:
    """Open one of several devices that would do. Passing over a broken one is worth a warning."""
    try:
        return None if info.problem else _shared(info, options, fast=fast)
    except DeviceUnavailableError as error:
        warnings.warn(f"{error} Trying the next device.", stacklevel=4)
        return None


def _by_priority(infos: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    """Best first. Those with a problem are left out, unless all have one."""
    usable = [info for info in infos if not info.problem] or infos[:1]
    return sorted(usable, key=lambda info: -info.priority)


def _listed(backend: str) -> Sequence[DeviceInfo]:
    try:
        listed = load_backend(backend).devices()
    except DeviceUnavailableError:
        raise
    except Exception as error:
        raise DeviceUnavailableError(
            f"The backend {backend} failed to list its devices: {error!r}. Reinstall it."
        ) from error
    if not listed:
        raise DeviceUnavailableError(f"The backend {backend} has no device. Install its driver.")
    return listed


def _listed_by_all() -> Iterator[DeviceInfo]:
    for name in backend_names():
        try:
            yield from _listed(name)
        except DeviceUnavailableError as error:
            yield DeviceInfo(name, "", name, "accelerator", problem=str(error))
