"""What `Device.launch` takes in place of a kernel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hetero.runtime.commands.stream import Event
    from hetero.runtime.device import Device


class Launchable:
    """Work that is not one compiled kernel, such as a host task; see `hetero.pool.tasks`."""

    def launch_on(self, device: Device, space: Any, arguments: tuple[Any, ...]) -> Event:
        """Do the work, in order, on one device."""
        raise NotImplementedError
