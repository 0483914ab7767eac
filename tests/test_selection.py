"""Choosing a device: by argument, environment and file, in that order."""

import pytest

import hetero as ht

SETTINGS = 'device = "numba"\n\n[backends.numba]\nthreads = 1\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_precedence(folder, monkeypatch):
    assert ht.device().spec == ht.device("auto").spec != "serial"
    (folder / "pyproject.toml").write_text('[tool.hetero]\ndevice = "serial"\n')
    assert ht.device().spec == "serial"
    (folder / "hetero.toml").write_text(SETTINGS)
    assert ht.device().spec == "numba:threads=1"
    monkeypatch.setenv("HETERO_DEVICE", "serial")
    assert ht.device().spec == "serial"
    assert ht.device("numba").spec == "numba:threads=1"
    assert ht.device("numba:threads=2").spec == "numba:threads=2"


def test_empty_variable_is_unset(folder, monkeypatch):
    (folder / "hetero.toml").write_text('device = "serial"')
    monkeypatch.setenv("HETERO_DEVICE", "")
    assert ht.device().spec == "serial"


def test_settings_as_editors_save_them(folder):
    text = f"# réglages\n\n{SETTINGS}".replace("\n", "\r\n")
    (folder / "hetero.toml").write_bytes(text.encode("utf-8-sig"))
    assert ht.device().spec == "numba:threads=1"


@pytest.mark.parametrize(
    "spec", ["Numba:Threads=1", " numba : threads = 1 ", "numba:cpu:threads=1"]
)
def test_spellings_of_one_device(spec):
    assert ht.device(spec) is ht.device("numba:threads=1")


def test_listed_specs_select_their_devices():
    assert {"serial", "numba"} <= {found.backend for found in ht.devices()}
    assert all(ht.device(found.spec).info == found for found in ht.devices())


@pytest.mark.parametrize(
    ("spec", "clue"),
    [
        ("nmuba", "Did you mean 'numba'"),
        ("CPU", "not a backend. Choose from: numba, .*serial"),
        ("accelerator", "not a backend. .*hetero devices"),
        ("numba:thread=1", "Did you mean 'threads'"),
        ("numba:threads=0", "threads=0"),
        ("numba:threads=1.5", "threads=1.5"),
        ("numba:lanes=3", "lanes=3"),
        ("numba:gpu", "no device 'gpu'"),
        ("numba:7", "no device '7'"),
        ("serial:threads=1", "no option 'threads'"),
        ("auto:threads=1", "no options"),
        ("numba:threads=1:threads=2", "each key once"),
        ("numba:", "BACKEND"),
        ("", "BACKEND"),
        (0, "string"),
    ],
)
def test_bad_spec(spec, clue):
    with pytest.raises(ht.InputError, match=clue):
        ht.device(spec)


@pytest.mark.parametrize(
    ("contents", "clue"),
    [
        (b'devise = "numba"', "Did you mean 'device'"),
        (b"device = numba", "hetero.toml.*line 1"),
        (b"threads = 2", r"\[backends.numba\]"),
        (b"[numba]\nthreads = 2", r"\[backends.numba\]"),
        (b"device = 3", "must be a string"),
        (b"backends = 3", "must be a table"),
        (b"[backends.nmba]", "Did you mean 'numba'"),
        (b'device = "numba"\n[backends.numba]\nthread = 1', "Did you mean 'threads'"),
        (b'device = "numba"\n[backends.numba]\nthreads = -1', "threads=-1.*hetero.toml"),
        (SETTINGS.encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_settings(folder, contents, clue):
    (folder / "hetero.toml").write_bytes(contents)
    with pytest.raises(ht.InputError, match=clue):
        ht.device()


@pytest.mark.parametrize("choose", [ht.device, ht.cluster])
def test_an_error_says_where_the_choice_came_from(folder, monkeypatch, choose):
    (folder / "hetero.toml").write_text('device = "numba:7"')
    with pytest.raises(ht.DeviceUnavailableError, match=r"^hetero.toml asks for 'numba:7'"):
        choose()
    monkeypatch.setenv("HETERO_DEVICE", "numba:")
    with pytest.raises(ht.InputError, match=r"^HETERO_DEVICE asks for 'numba:'"):
        choose()
    with pytest.raises(ht.InputError, match=r"^Unknown backend"):
        choose("nmuba")
