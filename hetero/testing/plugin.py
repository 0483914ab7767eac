"""The pytest plugin: a test that takes `hetero_device` is repeated over the devices."""

from __future__ import annotations

import os
from collections.abc import Iterator

import pytest

import hetero as ht

_SPECS = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("hetero").addoption(
        "--hetero-device",
        action="append",
        metavar="SPEC",
        help="run tests that take hetero_device on this device only; may be repeated",
    )


def pytest_configure(config: pytest.Config) -> None:
    for spec in config.getoption("hetero_device") or ():
        _require(spec, f"--hetero-device {spec}")


def _require(spec: str, origin: str) -> None:
    try:
        ht.device(spec)
    except ht.HeteroError as error:
        raise pytest.UsageError(f"{origin}: {error}") from None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "hetero_device" in metafunc.fixturenames:
        metafunc.parametrize("hetero_device", device_specs(metafunc.config), indirect=True)


def device_specs(config: pytest.Config) -> list[str]:
    """The devices of this run: those on the command line, `HETERO_DEVICE`, or all usable ones."""
    if _SPECS not in config.stash:
        chosen = config.getoption("hetero_device")
        if not chosen and (variable := os.environ.get("HETERO_DEVICE", "").strip()):
            _require(variable, f"HETERO_DEVICE={variable}")
            chosen = [variable]
        config.stash[_SPECS] = chosen or [found.spec for found in ht.devices()]
    return config.stash[_SPECS]


@pytest.fixture
def hetero_device(request: pytest.FixtureRequest) -> Iterator[ht.Device | ht.Pool]:
    """Each device in turn. A fault that the test never waited for is that test's error."""
    device = ht.device(request.param)
    yield device
    device.wait()
