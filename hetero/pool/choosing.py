"""From a spec to a device or a pool."""

import threading
from collections.abc import Sequence

from hetero.errors import InputError
from hetero.host.cores import core_count
from hetero.host.forks import after_fork
from hetero.pool.pool import Pool
from hetero.runtime.device import Device
from hetero.selection.choices import Choice, choices_of, opened_from, sharing
from hetero.selection.opening import open_device, shared_device
from hetero.selection.requests import Named, Request, first_available, wanted

_pools: dict[tuple[str, bool], Pool] = {}
_pooling = threading.Lock()
after_fork(_pools.clear)


def device(
    spec: Named | Device | Pool = None, *, fast: bool | None = None, **options: object
) -> Device | Pool:
    """The device that `spec` names, or else `HETERO_DEVICE`, `hetero.toml` or `auto`.

    Several specs joined by commas, or "all", give a pool; a list gives the first that can be had.
    `options` are the backend's. `fast` gives up the same bits and the checks, for contraction and
    the device's own math. Asking twice gives the same device.
    """
    if isinstance(spec, Device | Pool):
        if not options and fast in (None, spec.fast):
            return spec
        fast = spec.fast if fast is None else fast
        spec = spec.spec
    with wanted(spec, fast, options) as requests:
        return first_available(requests, _opened)


def one_device(spec: str | None = None, *, fast: bool | None = None) -> Device:
    """Like `device`, for work that a pool can't do."""
    if isinstance(found := device(spec, fast=fast), Pool):
        raise InputError(f"This needs a single device, not the pool {found.spec}. Name just one.")
    return found


def _opened(request: Request) -> Device | Pool:
    choices = choices_of(request)
    if len(request.specs) == 1 and request.specs[0].backend != "all":
        return opened_from(choices, shared_device, request.fast)[0]
    return pool_of(sharing(choices, core_count()), request.fast)


def pool_of(choices: Sequence[Choice], fast: bool) -> Pool:
    key = repr([(x.candidates[0].spec, x.options_for(x.candidates[0])) for x in choices]), fast
    with _pooling:
        if key not in _pools:
            _pools[key] = Pool(opened_from(choices, open_device, fast))
        return _pools[key]
