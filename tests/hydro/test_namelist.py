"""Input files, as the original has them and as people type them."""

import pytest

import hetero as ht
from hetero_apps.hydro import Settings, read_settings

CLEAN = "&RUN\ntend=0.001\n/\n\n&MESH\nnx=100\nny=50\n/\n\n&HYDRO\nscheme=plmde\n/\n"
EXPECTED = Settings(tend=0.001, nx=100, ny=50, scheme="plmde")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "in.nml").write_bytes(text.encode(encoding))
        return read_settings(tmp_path / "in.nml")

    return read


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " "),
        CLEAN.replace("\n", ",\n").replace("=", "\t= "),
        CLEAN.replace("\n", " ! nx=7\n"),
        CLEAN.replace("\n/", "/"),
        CLEAN.replace("/", "&END").replace("&", "$"),
        "\ufefftend=.001\nnx=100,ny=50;scheme = 'PLMDE'",
        "R&D's first try, with nx=3\n" + CLEAN,
        CLEAN + "#nx=7\n  # ny=7\n",
        "nx=7\n" + CLEAN + "nxystep=50\nprt=0",
        CLEAN + "tilesize=60, morton=1, on_output=.true., gamma=1.4d0, chkpt=0",
        "===== 2D blast, run 3 =====\n" + CLEAN + "/* nx=7\nny=7 */",
        CLEAN.replace("0.001", "1d-3").replace("100", "1e2").replace("plmde", '"plmde"'),
        CLEAN.replace("0.001", "'+1.D-03'").replace("100", "100 cells, twice ny=50"),
    ],
)
def test_spellings(read, text):
    assert read(text) == EXPECTED


def test_a_comment_in_another_encoding(read):
    assert read("! détonation\n" + CLEAN, "latin-1") == EXPECTED


def test_sods_tube_by_name(read):
    assert read("testcase='Sod'").testcase == 3


def test_an_unknown_key_is_refused_with_the_nearest(read):
    with pytest.raises(ht.InputError, match=r"line 13.*'boundary_rigth'.*mean 'boundary_right'"):
        read(CLEAN + "boundary_rigth=2")


def test_nothing_is_dropped_after_a_unit_a_hyphen_or_a_byte_order_mark(read):
    text = "nx=48, dx=0.05 m, ny=32\ncourant-factor=0.8\n\ufefftend=2"
    assert read(text) == Settings(nx=48, dx=0.05, ny=32, courant_factor=0.8, tend=2)


def test_a_key_that_asks_for_a_file_names_the_flag_to_use(read):
    with pytest.warns(UserWarning, match="--checkpoint"):
        assert read(CLEAN + "chkpt=1") == EXPECTED


@pytest.mark.parametrize(
    "line",
    [
        *("dx=0,05", "dx=1/20", "dx=1 / 20", "nx=1 000", "nx=2*50", "nx=2 * 50", "nx=1_000"),
        *("nx=", "nx=10.5", "nx=0", "nx=1e30", "nx=" + "9" * 5000, "nx 100", "nx: 100", "nx=ten"),
        *("tend=nan", "tend=1e999", "tend=-1", "dx=0", "scheme=ppm", "scheme=", "testcase=4"),
        *("boundary_up=0", "iorder=3", "courant_factor=0", "nx=5 ny=0"),
        *("nx=48, ny 32", "courant factor=0.8", "courant factor 0.8", "scheme muscl", "ny is 32"),
        *("boundary_left=3", "slope_type=5", "gamma=1.67", "dx=5 cm", "tend=1 e3", "nx=2 k"),
        *("nx=48 by 32", "ny=50 but was nx=7", ";nx=7", "nx(1)=7", "=7", "7", "nx=100 /* cells"),
    ],
    ids=lambda line: line[:20],
)
def test_a_bad_line_is_named(read, line):
    with pytest.raises(ht.InputError, match=r"in\.nml: line 13: "):
        read(CLEAN + line)


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [("", "ascii", "no settings"), (CLEAN, "utf-16", "UTF-8"), (" " * 2**20, "ascii", "1 MB")],
    ids=["empty", "utf-16", "huge"],
)
def test_a_file_of_another_kind(read, text, encoding, message):
    with pytest.raises(ht.InputError, match=message):
        read(text, encoding)


def test_settings_made_in_python_are_checked_too():
    with pytest.raises(ht.InputError, match=r"nx is -3\. It must be a whole number from 1"):
        Settings(nx=-3)
