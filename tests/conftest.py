"""Keeps the tests apart from the user's compile cache and choice of device."""

import tempfile

import pytest


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # an xdist worker inherits its controller's environment
        return
    cache = tempfile.TemporaryDirectory(prefix="hetero-cache-", ignore_cleanup_errors=True)
    environment = pytest.MonkeyPatch()
    environment.setenv("HETERO_CACHE_DIR", cache.name)
    environment.delenv("HETERO_DEVICE", raising=False)
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(environment.undo)
