"""Keeps the tests apart from the user's compile cache and choice of device, and runs commands."""

from typing import NamedTuple

import pytest

from hetero.cli.application import main


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if hasattr(config, "workerinput"):  # an xdist worker inherits its controller's environment
        return
    environment = pytest.MonkeyPatch()
    # What one run compiles serves the next; `--cache-clear` starts cold.
    environment.setenv("HETERO_CACHE_DIR", str(config.cache.mkdir("compiled")))
    environment.setenv("HETERO_VERIFY_IR", "1")
    environment.delenv("HETERO_DEVICE", raising=False)
    config.add_cleanup(environment.undo)


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `hetero ARGUMENTS` in this process, with `tmp_path` as the working directory."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Finished(ended.value.code, *capsys.readouterr())

    return run
