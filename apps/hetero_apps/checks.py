"""What the applications refuse before any work is spent."""

import os
from importlib.util import find_spec

import hetero as ht
from hetero import InputError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse to start if one of these optional libraries is missing."""
    if missing := [module for module in modules if not find_spec(module)]:
        raise InputError(
            f"{purpose} needs {', '.join(missing)}. "
            f'In a clone of hetero, run `pip install ".[{extra}]"`.'
        )


def require_memory(device: ht.Device, nbytes: int, remedy: str) -> None:
    """A GPU refuses what it can't hold, but a host promises it and later kills the process."""
    if device.kind == "cpu":
        require_host_memory(nbytes, f"{remedy}, or spread it over more machines")


def require_host_memory(nbytes: int, remedy: str) -> None:
    if not hasattr(os, "sysconf"):
        return
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if nbytes > installed:
        raise InputError(
            f"This run needs {nbytes / 1e9:,.1f} GB on a machine that has {installed / 1e9:,.1f}. "
            f"{remedy}."
        )
