"""Whether the machine has a card for this process, found out without NVIDIA's bindings."""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path

GET_PACKAGES = (
    'In a clone of hetero, run `pip install ".[cuda]"`, or `pip install ".[cuda12]"` if '
    "`nvidia-smi` shows CUDA 12."
)
_NO_DEVICE, _STUB_LIBRARY = 100, 34
_NVIDIA, _DISPLAY_CONTROLLER = b"0x10de", b"0x03"


def has_card() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1", "NoDevFiles"):
        return False
    with suppress(OSError):
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        if (status := driver.cuInit(0)) != _STUB_LIBRARY:
            return bool(status != _NO_DEVICE)
    with suppress(OSError):
        return any(
            (slot / "vendor").read_bytes().startswith(_NVIDIA)
            and (slot / "class").read_bytes().startswith(_DISPLAY_CONTROLLER)
            for slot in Path("/sys/bus/pci/devices").iterdir()
        )
    return False
