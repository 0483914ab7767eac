"""From a spec to a device or a pool."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, partial

from hetero.errors import InputError
from hetero.host.cores import own_cores
from hetero.host.forks import after_fork
from hetero.pool.pool import Pool
from hetero.runtime.device import Device
from hetero.selection.choices import Choice, choices_for, open_host, opened_from, sharing, wanted
from hetero.selection.opening import open_device, shared_device

_pools: dict[tuple[str, bool], Pool] = {}
_pooling = threading.Lock()
after_fork(_pools.clear)


def device(spec: str | None = None, *, fast: bool = False) -> Device | Pool:
    """The device that `spec` names, or else `HETERO_DEVICE`, `hetero.toml` or `auto`.

    Several specs joined by commas, or "all", give a pool. `fast` gives up the same bits and the
    checks, for contraction and the device's own math. Asking twice gives the same device.
    """
    with wanted(spec) as (specs, configured):
        choices = [choice for each in specs for choice in choices_for(each, configured)]
        if len(specs) == 1 and specs[0].backend != "all":
            return opened_from(choices, shared_device, fast)[0]
        return pool_of(sharing(choices, len(own_cores())), fast)


def one_device(spec: str | None = None, *, fast: bool = False) -> Device:
    """Like `device`, for work that a pool can't do."""
    if isinstance(found := device(spec, fast=fast), Pool):
        raise InputError(f"This needs a single device, not the pool {found.spec}. Name just one.")
    return found


def pool_of(choices: Sequence[Choice], fast: bool) -> Pool:
    key = repr([(x.candidates[0].spec, x.options_for(x.candidates[0])) for x in choices]), fast
    with _pooling:
        if key not in _pools:
            _pools[key] = Pool(opened_from(choices, open_device, fast), host_opener(fast))
        return _pools[key]


def host_opener(fast: bool) -> Callable[[], Device]:
    return cache(partial(open_host, fast))
