"""From a spec to the devices that would do, and to the first of them that opens."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from hetero.backend import DeviceInfo
from hetero.display import html_table
from hetero.errors import DeviceUnavailableError, InputError
from hetero.host.cores import core_count
from hetero.runtime.device import Device
from hetero.selection.config import Settings
from hetero.selection.opening import listed_by, listed_by_all, open_device, survey
from hetero.selection.plugins import backend_names, load_backend
from hetero.selection.requests import Request
from hetero.selection.specs import Spec

_HOST = "host"
_KINDS = "cpu", "gpu", "accelerator"
_THREADS = "threads"
"""The option by which a CPU backend is kept to its share of the cores."""


@dataclass(frozen=True)
class Choice:
    """One device that is asked for."""

    candidates: Sequence[DeviceInfo]
    """Those that would do, best first."""
    options: Mapping[str, str]
    defaults: Mapping[str, Mapping[str, str]]
    """By backend."""
    optional: bool = False
    threads: int | None = None

    @property
    def is_cpu(self) -> bool:
        return self.candidates[0].kind == "cpu"

    def options_for(self, info: DeviceInfo) -> dict[str, str]:
        limited = self.threads and _THREADS in load_backend(info.backend).options
        share = {_THREADS: str(self.threads)} if limited else {}
        return {**share, **self.defaults.get(info.backend, {}), **self.options}


class DeviceList(list[DeviceInfo]):
    """It shows as a table in notebooks."""

    header = "spec", "kind", "name", "capabilities"

    def rows(self) -> list[tuple[str, ...]]:
        return [
            (x.spec, x.kind, x.name, ", ".join(k for k, has in vars(x.capabilities).items() if has))
            for x in self
        ]

    def _repr_html_(self) -> str:
        return html_table(self.header, self.rows(), labels=4)


def devices() -> list[DeviceInfo]:
    """Every usable device. `ht.device` takes any of them in place of a spec."""
    return DeviceList(info for info in survey() if not info.problem)


def choices_of(request: Request) -> list[Choice]:
    return [choice for spec in request.specs for choice in choices_for(spec, request.configured)]


def choices_for(spec: Spec, configured: Settings) -> list[Choice]:
    if spec.backend not in ("auto", "all"):
        return [Choice(_by_priority(_matches(spec)), spec.options, configured.backends)]
    if spec != Spec(spec.backend):
        raise InputError(
            f"`{spec.backend}` takes no options. Name a backend, or set them in hetero.toml."
        )
    listed = list(listed_by_all())
    usable = _by_priority([info for info in listed if not info.problem])
    _warn_of_idle_cards(listed, usable)
    if spec.backend == "auto":
        return [Choice(usable, {}, configured.backends, optional=True)]
    hardware = [info.hardware for info in usable if info.priority >= 0] or [_HOST]
    return [
        Choice([x for x in usable if x.hardware == name], {}, configured.backends, optional=True)
        for name in dict.fromkeys(hardware)
    ]


def _warn_of_idle_cards(listed: Sequence[DeviceInfo], usable: Sequence[DeviceInfo]) -> None:
    """A backend that knows only that there is a card leaves its `hardware` as the host."""
    served = {info.hardware for info in usable if info.kind == "gpu"}
    for info in listed:
        is_served = served if info.hardware == _HOST else info.hardware in served
        if info.kind == "gpu" and info.problem and not is_served:
            warnings.warn(f"{info.name} ({info.spec}) is not used. {info.problem}", stacklevel=1)


def _matches(spec: Spec) -> list[DeviceInfo]:
    if spec.backend in _KINDS and spec.backend not in backend_names():
        raise _not_a_backend(spec.backend)
    listed = listed_by(spec.backend)
    matches = [info for info in listed if spec.which in ("", info.which or "0", info.kind)]
    matches = matches or [info for info in listed if info.problem and not info.which]
    if not matches:
        choices = ", ".join(f"{info.spec} ({info.kind}, {info.name})" for info in listed)
        raise DeviceUnavailableError(
            f"The backend {spec.backend} has no device {spec.which!r}. It has {choices}. "
            "Choose one of those, or install the missing device's driver."
        )
    return matches


def _not_a_backend(kind: str) -> DeviceUnavailableError:
    fitting = [info for info in listed_by_all() if info.kind == kind and not info.problem]
    remedy = (
        f"Choose from: {', '.join(info.spec for info in _by_priority(fitting))}."
        if fitting
        else "None of that kind can be used here; `hetero devices` says what is missing."
    )
    return DeviceUnavailableError(f"{kind!r} is a kind of device, not a backend. {remedy}")


def _by_priority(infos: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    """Best first, so those without float64 last. Any with a problem is left out, unless all are."""
    if not infos:
        raise _no_device()
    usable = [info for info in infos if not info.problem] or infos[:1]
    return sorted(usable, key=lambda info: (not info.capabilities.float64, -info.priority))


def sharing(choices: Sequence[Choice], cores: int) -> list[Choice]:
    """Give each card a core to feed it, and split the rest among the CPU devices."""
    cpus = [k for k, choice in enumerate(choices) if choice.is_cpu]
    spare, shared = cores - (len(choices) - len(cpus)), list(choices)
    for turn, k in enumerate(cpus):
        threads = max(1, len(range(turn, spare, len(cpus))))
        shared[k] = replace(choices[k], threads=threads if threads < core_count() else None)
    return shared


def open_host(fast: bool) -> Device:
    """A device for merging results, with a queue of its own, where no chunk is ahead of them."""
    usable = _by_priority([info for info in listed_by_all() if not info.problem])
    nearest = sorted(usable, key=lambda x: (x.hardware != _HOST, x.priority < 0))
    return opened_from([Choice(nearest, {}, {}, optional=True, threads=1)], open_device, fast)[0]


def opened_from(
    choices: Iterable[Choice], opener: Callable[..., Device], fast: bool
) -> list[Device]:
    """The first candidate of each choice that works. Passing over one is worth a warning."""
    opened = []
    for choice in choices:
        for info in choice.candidates:
            try:
                opened.append(opener(info, choice.options_for(info), fast=fast))
                break
            except DeviceUnavailableError as error:
                if info is choice.candidates[-1] and not choice.optional:
                    raise
                warnings.warn(f"{error} Trying the next device.", stacklevel=3)
    if not opened:
        raise _no_device()
    return opened


def _no_device() -> DeviceUnavailableError:
    return DeviceUnavailableError("No device can be used. `hetero devices` says why.")
