"""Keeps the tests apart from the user's compile cache and choice of device, and runs commands."""

import fnmatch
import re
import signal
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import pytest

from hetero.cli.application import main
from tests.fuzz.thrift import unoptimised

OF_MEANING = "tests/language/", "tests/arrays/test_meaning", "tests/arrays/test_operations"


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    if hasattr(config, "workerinput"):  # an xdist worker inherits its controller's environment
        return
    environment = pytest.MonkeyPatch()
    # What one run compiles serves the next; `--cache-clear` starts cold.
    environment.setenv("HETERO_CACHE_DIR", str(compile_cache(config)))
    environment.setenv("HETERO_VERIFY_IR", "1")
    environment.delenv("HETERO_DEVICE", raising=False)
    config.add_cleanup(environment.undo)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests in tests/long.txt")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("long"):
        lines = Path(__file__).with_name("long.txt").read_text().splitlines()
        patterns = [line for line in lines if not line.startswith("#")]
        is_long = re.compile("|".join(map(fnmatch.translate, patterns))).match
        config.hook.pytest_deselected(items=[item for item in items if is_long(item.nodeid)])
        items[:] = [item for item in items if not is_long(item.nodeid)]


@pytest.fixture(autouse=True)
def front_end_first(request):
    """Tests of what the language means skip LLVM's optimiser, which is half their time."""
    is_brief = request.node.nodeid.startswith(OF_MEANING) and not request.config.getoption("long")
    with unoptimised() if is_brief else nullcontext():
        yield


def compile_cache(config):
    if hasattr(config, "cache"):
        return config.cache.mkdir("compiled")
    folder = tempfile.TemporaryDirectory(prefix="hetero-cache-", ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    return folder.name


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
