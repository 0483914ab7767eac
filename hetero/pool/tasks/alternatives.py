"""One task with several implementations, each for a backend or a kind of device."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hetero.errors import InputError, suggestion
from hetero.pool.tasks.accumulation import Accumulating
from hetero.runtime.commands.command import Event
from hetero.runtime.device import Device
from hetero.runtime.launching.wrapper import Wrapper, described
from hetero.selection.plugins import backend_names

_KINDS = ("cpu", "gpu", "accelerator")


class Alternatives(Wrapper):
    def __init__(self, default: Any, others: Mapping[str, Any]) -> None:
        choices = [work for work in (default, *others.values()) if work is not None]
        if not choices:
            raise InputError("These alternatives are empty. Give at least one implementation.")
        if any(isinstance(work, Accumulating | Alternatives) for work in choices):
            raise InputError(
                "An alternative is a kernel, a host task or native source. To accumulate, write "
                "`ht.accumulating(ht.alternatives(…), …)`."
            )
        known = [*_KINDS, *backend_names()]
        for key in others:
            if key not in known:
                hint = suggestion(key, known)
                raise InputError(f"{key!r} is no backend or kind of device. {hint}")
        descriptions = [described(work) for work in choices]  # refuses what can't be launched
        self.name, self.parameters = descriptions[0]
        self._default, self._others = default, others

    def choose(self, device: Device) -> Any:
        """The implementation for a device, or None."""
        return self._others.get(device.backend, self._others.get(device.kind, self._default))

    def none_for(self, spec: str) -> InputError:
        return InputError(f"`{self.name}` has no implementation for {spec}. Give it a default.")

    def launch_on(self, device: Device, space: Any, arguments: tuple[Any, ...]) -> Event:
        if (work := self.choose(device)) is None:
            raise self.none_for(device.spec)
        return device.launch(work, space, *arguments)


def alternatives(default: Any = None, /, **others: Any) -> Alternatives:
    """A task that runs `others[backend]`, or else `others[kind]`, or else `default`.

    Each is a kernel, a host task or native source, and all get the same space and arguments. None
    keeps the task off those devices of a pool.
    """
    return Alternatives(default, others)
