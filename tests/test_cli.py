"""The `hetero` command: its plugins, its errors and `hetero devices`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import hetero as ht

SUMMARY = "Do a thing whose summary is far too long to fit on one line of the list of commands."
PLUGINS = {
    "greet": "def run(name: str): print('hello', name)",
    "careful": "import warnings\ndef run(): warnings.warn('[red]mind[/red] the gap')",
    "picky": "import hetero\ndef run(): raise hetero.InputError('too large')",
    "unlucky": "import hetero\ndef run(): raise hetero.DeviceError('it melted')",
    "stopped": "def run(): raise KeyboardInterrupt",
    "wordy": f"def run(): {SUMMARY!r}",
    "chatty": (
        "import pathlib, sys\n"
        "def run(lines: int):\n"
        "    for stream in lines * [sys.stdout, sys.stderr]: print('result', file=stream)\n"
        "    pathlib.Path('result').touch()"
    ),
    "broken": "import no_such_module",
    "quitter": "raise SystemExit(0)",
    "mistyped": "def run(value: 'NoSuchType'): pass",
}


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    metadata = tmp_path / "commands-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: commands\nVersion: 1\n")
    entries = "".join(f"{name} = plugin_{name}:run\n" for name in PLUGINS)
    (metadata / "entry_points.txt").write_text(f"[hetero.commands]\n{entries}")
    for name, source in PLUGINS.items():
        (tmp_path / f"plugin_{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in PLUGINS:
        sys.modules.pop(f"plugin_{name}", None)


def test_only_the_plugin_asked_for_is_imported(cli, plugins):
    assert cli("greet", "you") == (0, "hello you\n", "")
    assert [name for name in PLUGINS if f"plugin_{name}" in sys.modules] == ["greet"]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("careful", 0, "Warning: [red]mind[/red] the gap\n"),
        ("picky", 2, "Error: too large\n"),
        ("unlucky", 1, "Error: it melted\n"),
        ("stopped", 130, ""),
        ("gret", 2, "Error: Unknown command 'gret'. Did you mean 'greet'?\n"),
    ],
)
def test_exit_status_and_message(cli, plugins, command, status, message):
    assert cli(command) == (status, "", message)


@pytest.mark.parametrize("command", ["broken", "quitter", "mistyped"])
def test_a_plugin_that_fails_to_load_is_reported_and_harms_no_other(cli, plugins, command):
    alone, listing = cli(command), cli("--help")
    assert (alone.status, listing.status) == (1, 0)
    assert f"{command!r} (plugin_{command}:run) failed to load" in alone.err
    assert alone.err.removeprefix("Error") in listing.err
    assert all(name in listing.out for name in ("greet", "devices", "threephoton"))


def test_devices(cli):
    listed = json.loads(cli("devices", "--json").out)
    assert all({"spec", "backend", "name", "kind", "usable"} <= entry.keys() for entry in listed)
    usable = [entry["spec"] for entry in listed if entry["usable"]]
    assert sorted(usable) == sorted(found.spec for found in ht.devices())
    assert {"serial", "numba"} <= set(usable)
    table = cli("devices").out
    assert all(entry["spec"] in table and (entry["problem"] or "") in table for entry in listed)


def test_devices_names_the_default(cli, monkeypatch):
    Path("hetero.toml").write_text('device = "serial"')
    assert "The default is serial, from hetero.toml." in cli("devices").out
    monkeypatch.setenv("HETERO_DEVICE", "nmuba")
    status, out, _ = cli("devices")
    assert status == 0
    assert "There is no default: HETERO_DEVICE asks for 'nmuba'" in out


def test_help_lists_the_commands_without_loading_the_compiler():
    arguments = [sys.executable, "-X", "importtime", "-m", "hetero", "--help"]
    ended = subprocess.run(arguments, capture_output=True, encoding="utf-8", check=True)
    assert "Run the Himeno benchmark, a 19-point stencil." in ended.stdout
    assert "numpy" not in ended.stderr


def test_help_has_whole_summaries(cli, plugins):
    assert SUMMARY in " ".join(cli("--help").out.split())


@pytest.mark.parametrize("lines", ["1", "10000"])
def test_files_are_written_though_the_reader_has_gone(plugins, tmp_path, lines):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        status = subprocess.call(
            [sys.executable, "-m", "hetero", "chatty", lines],
            cwd=tmp_path,
            env=os.environ | {"PYTHONUNBUFFERED": ""},
            stdout=pipe,
            stderr=pipe,
        )
    assert status == 0
    assert (tmp_path / "result").exists()


def test_a_full_disk_under_stdout_is_one_error():
    with Path("/dev/full").open("wb") as full:
        ended = subprocess.run(
            [sys.executable, "-m", "hetero", "--version"],
            env=os.environ | {"PYTHONUNBUFFERED": ""},
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert (ended.returncode, ended.stderr.count("No space left")) == (1, 1)
