"""Many types and sizes run where compiling is quick; each algorithm runs once on every device."""

import pytest

import hetero as ht
from hetero.testing.plugin import device_specs

from ..outside import required_device

GPU_STYLE = "opencl:cpu:work_items=true"
"""A thread for each item, so that the paths for GPUs run without one."""


def pytest_generate_tests(metafunc):
    specs = device_specs(metafunc.config)
    if "device" in metafunc.fixturenames:
        quick = [x for x in specs if x.startswith("numba") or ht.device(x).kind == "gpu"]
        metafunc.parametrize("device", quick, indirect=True)
    if "any_device" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("hetero_device")
        metafunc.parametrize("any_device", chosen or [*specs, GPU_STYLE], indirect=True)


@pytest.fixture
def device(request):
    return required_device(request.param)


@pytest.fixture
def any_device(request):
    return required_device(request.param)
