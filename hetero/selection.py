"""From a spec to a device, a pool or a cluster."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal

from hetero.backend import DeviceInfo
from hetero.config import Settings, Spec, parse_specs, settings
from hetero.dispatch import ranks
from hetero.dispatch.cluster import Cluster
from hetero.dispatch.mailbox import wait_for
from hetero.dispatch.placement import Claim, allot, own_cores
from hetero.dispatch.pool import Pool
from hetero.errors import DeviceUnavailableError, InputError
from hetero.opening import listed_by, listed_by_all, open_device, shared_device, survey
from hetero.plugins import backend_names, load_backend
from hetero.runtime.device import Device

__all__ = ["cluster", "device", "devices", "one_device", "open_device", "survey"]

_HOST = "host"
_KINDS = "cpu", "gpu", "accelerator"
_THREADS = "threads"
"""The option by which a CPU backend is kept to its share of the cores."""

_pools: dict[tuple[str, bool], Pool] = {}
_pooling = threading.Lock()
os.register_at_fork(after_in_child=_pools.clear)


@dataclass(frozen=True)
class _Choice:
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


def device(spec: str | None = None, *, fast: bool = False) -> Device | Pool:
    """The device that `spec` names, or else `HETERO_DEVICE`, `hetero.toml` or `auto`.

    Several specs joined by commas, or "all", give a pool. `fast` gives up the same bits and the
    checks, for contraction and the device's own math. Asking twice gives the same device.
    """
    with _wanted(spec) as (specs, configured):
        choices = [choice for each in specs for choice in _choices(each, configured)]
        if len(specs) == 1 and specs[0].backend != "all":
            return _opened(choices, shared_device, fast)[0]
        return _pool(_sharing(choices, len(own_cores())), fast)


def one_device(spec: str | None = None, *, fast: bool = False) -> Device:
    """Like `device`, for work that a pool can't do."""
    if isinstance(found := device(spec, fast=fast), Pool):
        raise InputError(f"This needs a single device, not the pool {found.spec}. Name just one.")
    return found


def cluster(spec: str | None = None, *, fast: bool = False) -> Cluster:
    """The devices of all MPI ranks, each chosen as by `device`. Every rank must call it.

    The ranks on one machine share out its GPUs and cores. A single process needs no MPI.
    """
    world = ranks.world()
    with _wanted(spec) as (specs, configured):
        if world:
            choices = _among_ranks(specs, configured, world.node)
        else:
            choices = [choice for each in specs for choice in _choices(each, configured)]
            choices = _sharing(choices, len(own_cores()))
        own = _pool(choices, fast).devices if choices[1:] else _opened(choices, shared_device, fast)
    return Cluster(own, _host_opener(fast), world)


def devices() -> list[DeviceInfo]:
    """Every usable device."""
    return [info for info in survey() if not info.problem]


@contextmanager
def _wanted(spec: str | None) -> Iterator[tuple[list[Spec], Settings]]:
    """What is asked for. An error inside names the settings, which the caller may not know of."""
    configured = settings()
    try:
        yield parse_specs(configured.device if spec is None else spec), configured
    except InputError as error:
        text = str(error)
        if configured.backends and not isinstance(error, DeviceUnavailableError):
            text += f" Options also come from {configured.file}."
        if spec is None and configured.chosen_by:
            text = f"{configured.chosen_by} asks for {configured.device!r}. {text}"
        error.args = (text,)
        raise


def _choices(spec: Spec, configured: Settings) -> list[_Choice]:
    if spec.backend not in ("auto", "all"):
        return [_Choice(_by_priority(_matches(spec)), spec.options, configured.backends)]
    if spec != Spec(spec.backend):
        raise InputError(
            f"`{spec.backend}` takes no options. Name a backend, or set them in hetero.toml."
        )
    usable = _by_priority([info for info in listed_by_all() if not info.problem])
    if spec.backend == "auto":
        return [_Choice(usable, {}, configured.backends, optional=True)]
    hardware = [info.hardware for info in usable if info.priority >= 0] or [_HOST]
    return [
        _Choice([x for x in usable if x.hardware == name], {}, configured.backends, optional=True)
        for name in dict.fromkeys(hardware)
    ]


def _matches(spec: Spec) -> list[DeviceInfo]:
    if spec.backend in _KINDS and spec.backend not in backend_names():
        raise _not_a_backend(spec.backend)
    listed = listed_by(spec.backend)
    matches = [info for info in listed if spec.which in ("", info.which or "0", info.kind)]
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
    """Best first. Those with a problem are left out, unless all have one."""
    if not infos:
        raise _no_device()
    usable = [info for info in infos if not info.problem] or infos[:1]
    return sorted(usable, key=lambda info: -info.priority)


def _among_ranks(specs: Sequence[Spec], configured: Settings, node: Any) -> list[_Choice]:
    """This rank's devices, given what the others on its machine ask for."""
    is_auto = list(specs) == [Spec("auto")]
    choices = [
        x for each in ([Spec("all")] if is_auto else specs) for x in _choices(each, configured)
    ]
    cards = [x for x in choices if x.optional and not x.is_cpu]
    cpu: Literal["always", "never"] = "always" if any(x.is_cpu for x in choices) else "never"
    hardware = frozenset(choice.candidates[0].hardware for choice in cards)
    claim = Claim(own_cores(), hardware, "without a card" if is_auto else cpu)
    wait_for(node.Ibarrier().Test)
    cores, allotted = allot(node.allgather(claim))[node.rank]
    kept = [
        _taking_turns(choice, node.rank)
        for choice in choices
        if choice not in cards or choice.candidates[0].hardware in allotted
    ]
    return _sharing([x for x in kept if not (is_auto and allotted and x.is_cpu)], cores)


def _taking_turns(choice: _Choice, turn: int) -> _Choice:
    """Where a spec fits several equal cards, each rank of a machine prefers another."""
    best, *others = choice.candidates
    equals = [best, *(x for x in others if (x.priority, x.kind) == (best.priority, best.kind))]
    own = equals[turn % len(equals)] if not (choice.is_cpu or choice.optional) else best
    return replace(choice, candidates=[own, *(x for x in choice.candidates if x is not own)])


def _sharing(choices: Sequence[_Choice], cores: int) -> list[_Choice]:
    """Give each card a core to feed it, and split the rest among the CPU devices."""
    cpus = [k for k, choice in enumerate(choices) if choice.is_cpu]
    spare, shared = cores - (len(choices) - len(cpus)), list(choices)
    for turn, k in enumerate(cpus):
        threads = max(1, len(range(turn, spare, len(cpus))))
        shared[k] = replace(choices[k], threads=threads if threads < len(own_cores()) else None)
    return shared


def _pool(choices: Sequence[_Choice], fast: bool) -> Pool:
    key = repr([(x.candidates[0].spec, x.options_for(x.candidates[0])) for x in choices]), fast
    with _pooling:
        if key not in _pools:
            _pools[key] = Pool(_opened(choices, open_device, fast), _host_opener(fast))
        return _pools[key]


def _host_opener(fast: bool) -> Callable[[], Device]:
    return cache(partial(_host, fast))


def _host(fast: bool) -> Device:
    """A device for merging results, with a queue of its own, where no chunk is ahead of them."""
    (anything,) = _choices(Spec("auto"), Settings())
    nearest = sorted(anything.candidates, key=lambda x: (x.hardware != _HOST, x.priority < 0))
    return _opened([replace(anything, candidates=nearest, threads=1)], open_device, fast)[0]


def _opened(choices: Iterable[_Choice], opener: Callable[..., Device], fast: bool) -> list[Device]:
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
