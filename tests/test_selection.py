"""Choosing a device: by argument, environment and file, in that order."""

import os

import pytest

import hetero as ht
from hetero.selection.specs import parse_specs, spelled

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
        ([], "list of preferences"),
        ("numba|", "BACKEND"),
        ("numba:threads=0|serial", "threads=0"),
        ("numba:fast=yes", "true or false"),
        ("numba:fast,serial", "one mode"),
        ('numba:cpu="native', "closing quote"),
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
        (b"fast = true\ndevice =\xc2\xa0'numba'", r"line 2: .*\\xa0.* plain spaces"),
        (b"threads = 2", r"\[backends.numba\]"),
        (b"[numba]\nthreads = 2", r"\[backends.numba\]"),
        (b"device = 3", "must be a string"),
        (b"backends = 3", "must be a table"),
        (b"device = []", "must be a string or a list"),
        (b'fast = "no"', "true or false"),
        (b"[backends]\nthreads = 2", r"\[backends.numba\]"),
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


def test_the_nearest_file_above_counts(folder, monkeypatch):
    (below := folder / "package" / "tests").mkdir(parents=True)
    monkeypatch.chdir(below)
    (folder / "hetero.toml").write_text('device = "serial"')
    (folder / "package" / "pyproject.toml").write_text('[project]\ndependencies = ["hetero"]')
    (below / "pyproject.toml").write_text("not ours, and not TOML")
    assert ht.device().spec == "serial"
    (folder / "package" / "pyproject.toml").write_text('[tool.hetero]\ndevice = "numba:lanes=2"')
    assert ht.device().spec == "numba:lanes=2"


def test_another_users_file_is_passed_over(folder, monkeypatch):
    (below := folder / "mine").mkdir()
    monkeypatch.chdir(below)
    (path := folder / "hetero.toml").write_text('device = "serial"')
    if os.geteuid():
        monkeypatch.setattr(os, "geteuid", lambda: 54321)
    else:
        os.chown(path, 54321, -1)
    with pytest.warns(UserWarning, match="another user"):
        assert ht.device().spec != "serial"


def test_one_file_serves_machines_with_different_plugins(folder, recwarn):
    (folder / "hetero.toml").write_text(SETTINGS + '[backends.hip]\narch = "gfx90a"')
    assert ht.device().spec == "numba:threads=1"
    assert not recwarn
    (folder / "hetero.toml").write_text('device = "serial"\n[backends.nmba]\nthreads = 1')
    with pytest.warns(UserWarning, match="Did you mean 'numba'"):
        ht.device()


@pytest.mark.parametrize("choose", [ht.device, ht.cluster])
def test_preferences_say_which_was_taken(folder, choose, recwarn):
    assert choose("serial | hip").spec == "serial"
    assert not recwarn
    (folder / "hetero.toml").write_text('device = ["hip", "numba:7", "serial", "numba"]')
    for named in (None, "hip|numba:7|serial", ["hip", "numba:7", "serial"]):
        with pytest.warns(UserWarning, match="Using serial, and not hip: .* Nor numba:7: "):
            assert choose(named).spec == "serial"
    with pytest.raises(ht.DeviceUnavailableError, match=r"None of these.*\n  hip: .*\n  numba:7"):
        choose("hip|numba:7")


def test_fast_from_an_argument_a_spec_or_a_file(folder):
    exact, fast = ht.device("numba"), ht.device("numba", fast=True)
    assert ht.device("numba:FAST") is ht.device("numba:cpu:fast=true") is fast
    assert ht.device("auto:fast").fast
    assert ht.cluster("numba:fast").fast
    (folder / "hetero.toml").write_text('device = "numba"\nfast = true')
    assert ht.device() is ht.device("numba") is fast
    assert ht.device(fast=False) is ht.device("numba:fast=false") is ht.device(exact) is exact


@pytest.mark.parametrize("value", ["-O2,-g", "C:\\a b|c", 'it\'s "so"', "k=v", "'", " "])
def test_any_value_can_be_quoted(value):
    first, second = parse_specs(spelled("x:0", {"flags": value, "n": "1"}) + ", y:flags='a,b'")
    assert (first.options, second.options) == ({"flags": value, "n": "1"}, {"flags": "a,b"})


def test_keywords_listings_and_devices_choose_too():
    one = ht.device("numba:threads=1")
    assert ht.device("numba", threads=1, lanes=None) is ht.device(one) is one
    assert ht.device(one.info, threads=1) is ht.device(ht.device("numba"), threads=1) is one
    assert ht.device(one, fast=True) is ht.device("numba:threads=1:fast")
    with pytest.raises(ht.InputError, match="Did you mean 'threads'"):
        ht.device("numba", thread=1)


def test_the_listing_says_who_chose(cli, folder, monkeypatch):
    (folder / "hetero.toml").write_text('device = "serial"')
    assert "The default is serial, from hetero.toml." in cli("devices").out
    monkeypatch.setenv("HETERO_DEVICE", "numba:fast")
    assert "numba:fast, from HETERO_DEVICE. Other settings come from het" in cli("devices").out
