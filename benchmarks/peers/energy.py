"""The power that an NVIDIA GPU reports."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from harness import Contender, Sample

_WARMING_SECONDS, _METERED_SECONDS, _POLL_SECONDS = 0.5, 1.5, 0.002
SECONDS_NEEDED = _WARMING_SECONDS + _METERED_SECONDS + 0.5
"""How long the metered work must last."""


def energy_counter(hardware: str) -> Callable[[], float] | None:
    """What reads the joules used so far by the card at a PCI address; None if nothing can."""
    try:
        import pynvml
    except ImportError:
        return None
    try:
        pynvml.nvmlInit()
        card = pynvml.nvmlDeviceGetHandleByPciBusId(f"{hardware.removeprefix('pci:')}.0")
        pynvml.nvmlDeviceGetTotalEnergyConsumption(card)
    except pynvml.NVMLError:
        return None
    return lambda: 1e-3 * pynvml.nvmlDeviceGetTotalEnergyConsumption(card)


def watts_during(work: Contender, joules: Callable[[], float]) -> tuple[float, Sample]:
    """The mean power in the middle of some work, and its result.

    The counter moves only about ten times a second, so both readings are taken as it moves.
    """

    def next_reading() -> tuple[float, float]:
        stale = joules()
        while (fresh := joules()) == stale:
            time.sleep(_POLL_SECONDS)
        return time.perf_counter(), fresh

    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        time.sleep(_WARMING_SECONDS)
        began, before = next_reading()
        time.sleep(_METERED_SECONDS)
        ended, after = next_reading()
    return (after - before) / (ended - began), working.result()
