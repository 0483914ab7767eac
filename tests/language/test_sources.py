"""Kernels follow the Python objects that they were made from, wherever those were defined."""

import importlib
import linecache
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import hetero as ht

TEXT = "def kernel(i, out):\n    out[i] = {}\n"


def result(device, kernel, *arguments):
    out = np.zeros(1)
    device.launch(ht.kernel(kernel), 1, out, *arguments)
    return out[0]


@pytest.fixture
def importable(tmp_path, monkeypatch):
    """Writes and imports, or rewrites and reloads, the module `edited`."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(text):
        (tmp_path / "edited.py").write_text(text)
        importlib.invalidate_caches()
        loaded = sys.modules.get("edited")
        return importlib.reload(loaded) if loaded else importlib.import_module("edited")

    yield write
    sys.modules.pop("edited", None)


def test_global_changes(device, importable):
    module = importable("FACTOR = 1\n" + TEXT.format("1 / (FACTOR * 2)"))
    kernel = ht.kernel(module.kernel)
    for module.FACTOR, expected in [
        (2, 0.25),
        (0.0, np.inf),
        (-0.0, -np.inf),
        (np.int8(64), -1 / 128),
    ]:
        assert result(device, kernel) == expected


def test_closure_list_and_attribute_change(device):
    offset, table, settings = 1, [10, 20], SimpleNamespace(gain=100)

    def kernel(i, out):
        out[i] = offset + table[1] + settings.gain

    assert result(device, kernel) == 121
    offset = 2
    assert result(device, kernel) == 122
    table[1] = 30
    assert result(device, kernel) == 132
    settings.gain = 200
    assert result(device, kernel) == 232


def test_helper_in_another_file_changes(device, importable):
    helpers = importable("def helper(x=1):\n    return x + 1\n")

    def kernel(i, out):
        out[i] = helpers.helper()

    assert result(device, kernel) == 2
    importable("def helper(x=1):\n    return x + 2\n")
    assert result(device, kernel) == 3
    helpers.helper.__defaults__ = (5,)
    assert result(device, kernel) == 7


def test_builtin_becomes_shadowed(device, importable):
    module = importable(TEXT.format("abs(i - 4)"))
    assert result(device, module.kernel) == 4
    module.abs = float
    assert result(device, module.kernel) == -4


def test_closures_of_one_function_differ(device):
    def constant(value):
        return lambda: value

    def kernel(i, out, function):
        out[i] = function()

    assert [result(device, kernel, constant(value)) for value in (1, 2, 1)] == [1, 2, 1]


def test_file_edited_after_import_is_not_trusted(device, importable, tmp_path):
    module = importable(TEXT.format(1))
    (tmp_path / "edited.py").write_text(TEXT.format(2))
    with pytest.raises(ht.KernelError, match="changed"):
        result(device, module.kernel)


def test_notebook_cell(device, monkeypatch):
    """IPython files each cell's text with `linecache`, under a name that is no file's."""
    for value in (1, 2):
        name, text, names = f"<ipython-input-{value}-abc>", TEXT.format(value), {}
        monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
        exec(compile(text, name, "exec"), names)
        assert result(device, names["kernel"]) == value


def test_exec_is_refused_with_the_remedy(device):
    names = {}
    exec(TEXT.format(1), names)
    with pytest.raises(ht.KernelError, match="in a file"):
        result(device, names["kernel"])


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.format("len('é') + 6").replace("\n", "\r\n").encode("utf-8-sig"),
        ("# coding: latin-1\n" + TEXT.format("len('é') + 6")).encode("latin-1"),
        b"if True:\n\tdef kernel(i, out):\n# margin\n\t\tout[i] = \\\n7",
    ],
    ids=["BOM and CRLF", "latin-1", "tabs"],
)
def test_files_as_editors_save_them(device, importable, tmp_path, saved):
    module = importable("")
    (tmp_path / "edited.py").write_bytes(saved)
    assert result(device, importlib.reload(module).kernel) == 7
