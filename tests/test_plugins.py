"""A faulty plugin gets a clear message, and harms no other."""

import json

import pytest

from .outside import install, python

PLUGINS = """
    from dataclasses import replace

    from hetero.backend import Backend, Capabilities, DeviceError, Queue
    from hetero_serial import SerialBackend, SerialQueue

    class Sound(SerialBackend):
        changes = {}

        def devices(self):
            name = type(self).__name__.lower()
            return [replace(info, backend=name, **self.changes) for info in super().devices()]

    class Old(Sound):
        contract = 0

    class New(Sound):
        contract = 99

    class Unversioned(Backend):
        pass

    class Incomplete(Backend):
        contract = 1

        def devices(self):
            return []

    class NoQueue(Sound):
        def open(self, device):
            return type("Lazy", (Queue,), {})()

    class Exits(Sound):
        def __init__(self):
            raise SystemExit("no licence")

    class Asserts(Sound):
        def devices(self):
            assert False, "no driver"

    class Empty(Sound):
        def devices(self):
            return []

    class Single(Sound):
        changes = {"capabilities": Capabilities(float64=True)}

    class Mute(SerialQueue):
        def compile(self, program):
            raise DeviceError("unknown target CPU 'generic'")

    class Listed(Sound):
        changes = {"priority": 1000}

        def open(self, device):
            return Mute()

    class Misspelt(SerialQueue):
        def compile(self, program):
            return program.nmae

    class Typo(Sound):
        def open(self, device):
            return Misspelt()

    class Short(SerialQueue):
        def launch(self, executable, groups, memories, scalars):
            return super().launch(executable, groups - 1, memories, scalars)

    class OffByOne(Sound):
        def open(self, device):
            return Short()

    Stranger = dict
"""

PROBLEMS = {
    "Old": "contract 0, and this is contract 1. Upgrade the backend's package",
    "New": "Upgrade hetero",
    "Unversioned": "contract = 1",
    "Incomplete": "Implement: open",
    "NoQueue": "copy_in",
    "Exits": "no licence",
    "Asserts": "no driver",
    "Empty": "no device",
    "Single": "lacks the 64-bit atomics",
    "Listed": "unknown target CPU",
    "Typo": "in compile\n    return program.nmae",
    "OffByOne": "gave [0, 0], not [1, 2]",
    "Stranger": "not a subclass",
    "Absent": "failed to load",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    entries = {name.lower(): name for name in ("Sound", *PROBLEMS)}
    install(site, "plugins", PLUGINS, entries | {"twice": "Sound"})
    install(site, "rival", "from plugins import Sound", {"twice": "Sound"})
    install(site, "crashing", "assert False, 'at import'", {"crashing": "Backend"})
    return site


@pytest.fixture(scope="module")
def listing(site):
    ended = python("-m", "hetero", "devices", "--json", path=[site])
    assert ended.returncode == 0, ended.stderr
    return {entry["backend"]: entry for entry in json.loads(ended.stdout)}


@pytest.mark.parametrize(
    ("name", "clue"), [*PROBLEMS.items(), ("twice", "plugins, rival"), ("crashing", "at import")]
)
def test_problem_is_named(listing, name, clue):
    assert not listing[name.lower()]["usable"]
    assert clue in listing[name.lower()]["problem"]


def test_the_others_are_unharmed(listing):
    assert all(listing[name]["usable"] for name in ("sound", "serial", "numba"))


def test_asking_for_a_broken_device_gets_no_substitute(site):
    ended = python("-m", "hetero", "threephoton", "--device", "listed", path=[site])
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "can't compile" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_auto_passes_over_a_broken_device_and_says_so(site):
    ended = python("-c", "import hetero; print(hetero.device('auto').info.backend)", path=[site])
    assert ended.stdout.strip() in ("numba", "opencl", "cuda")
    assert "listed" in ended.stderr


def test_only_the_backend_asked_for_is_imported(site):
    code = "import sys, hetero; hetero.device('serial'); print(*sys.modules)"
    imported = set(python("-c", code, path=[site]).stdout.split())
    assert "hetero_serial" in imported
    assert not imported & {"plugins", "hetero_numba", "hetero_opencl", "llvmlite", "pyopencl"}
    assert "numba" not in imported


@pytest.mark.parametrize(
    ("name", "clues"),
    [("typo", ["Traceback", "program.nmae"]), ("offbyone", ["failed  ", " is np.", ", not np."])],
)
def test_the_kit_shows_an_author_what_is_wrong(site, name, clues):
    ended = python("-m", "hetero", "conformance", name, "--only", "launches", path=[site])
    assert ended.returncode == 1, ended.stderr
    assert all(clue in ended.stdout for clue in clues), ended.stdout
