"""The tour runs in a real IPython kernel, and results show themselves there."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import hetero as ht
from hetero.display import html_facts, with_error
from hetero_apps.threephoton import Parameters, generate
from hetero_kernels import Integral

TOUR = Path(__file__).parents[1] / "examples" / "tour.ipynb"
EDITED = """
def squares(i):
    return i * i

print(device.reduce(squares, 4))
"""


def parsed(markup):
    """Being XML, it has no stray `<` or `&`."""
    return ElementTree.fromstring(f"<body>{markup}</body>")


def words(markup):
    return " ".join(parsed(markup).itertext())


def test_the_tour(tmp_path, monkeypatch):
    notebook = nbformat.read(TOUR, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells.append(nbformat.v4.new_code_cell(EDITED))
    for name in "IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [x for x in outputs if x.output_type == "error"] == []
    shown = [words(x.data["text/html"]) for x in outputs if x.output_type == "execute_result"]
    devices, device, buffer, partial, histogram, integral, profile = shown
    assert "serial" in devices and "numba" in devices and "same bits" in device
    assert "[0.125 0.375 0.5  ]" in buffer
    assert "1,000,000 indices" in partial and "32 × 32 bins" in partial and "60 bins" in histogram
    assert "value[1] 1.77" in integral and "serial kernel squares" in profile
    printed = "".join(x.text for x in outputs if x.get("name") == "stdout")
    assert "at index 2, subscript 2 is out of range" in printed and "scores[i].max()" in printed
    assert printed.endswith("\n14\n")


def test_text_stays_text():
    text, device = "<b>a</b> & $x$", ht.device("serial")

    def kernel(i):
        return i

    kernel.__name__ = text
    with ht.profile() as profile:
        device.reduce(kernel, 1)
    fields, integral = device.zeros(1, [(text, "f8")]), Integral(1.0, 0.1, 1.0, 9, False, (text,))
    for markup in (
        html_facts(text, {text: text}),
        *(x._repr_html_() for x in (profile, fields, integral)),
    ):
        assert text in words(markup) and parsed(markup).find(".//b") is None


def test_a_large_buffer_shows_its_corner():
    device = ht.device("numba")
    buffer = device.array(np.arange(10**6).reshape(1000, 1000))
    with ht.profile() as profile:
        shown = words(buffer._repr_html_())
    assert "first 4 × 4 cells" in shown and "3003]]" in shown
    assert sum(record.nbytes for record in profile.records) == 16 * 8


def test_pools_clusters_and_results_show_themselves():
    assert words(ht.device("serial,serial")._repr_html_()).count("serial") >= 2
    assert "rank 0 of 1" in words(ht.cluster("serial")._repr_html_())
    empty = ht.device("serial").partial(lambda i: i, 0, op="min")
    assert "over 0 indices" in words(empty._repr_html_())
    result = generate(Parameters(events=10**6), ht.device("numba"))
    assert "708,602 selected" in words(result._repr_html_())


def test_bars_have_the_heights_of_the_sums():
    sums = np.array([7.0, 3.0, -1.0, 1.0, 0.5])
    markup = ht.Histogram((np.array([1.0, 10, 100, 1000]),), sums, sums)._repr_html_()
    zero, *tops, _ = map(float, re.findall(r"(?:M0 |V)([\d.]+)", markup))
    assert (zero - np.array(tops)) / (zero - tops[0]) == pytest.approx(sums[1:-1] / 3)
    assert "in range 3 outside, or NaN 7.5" in words(markup)
    assert words(markup).endswith("3 -1 1 10 100 1000")


@pytest.mark.parametrize("weights", [(), (9,)])
@pytest.mark.parametrize("bins", [(1,), (10**5,), (300, 7), (3, 4, 5)])
@pytest.mark.parametrize("value", [0.0, -2.0, math.inf])
def test_any_histogram_is_a_small_picture(weights, bins, value):
    sums = np.full((*weights, *(count + 2 for count in bins)), value)
    edges = tuple(np.arange(count + 1.0) for count in bins)
    markup = ht.Histogram(edges, sums, sums)._repr_html_()
    pictures = parsed(markup).findall("{*}svg")
    assert len(pictures) == (4 if weights else 1) and len(markup) < 200_000
    assert not any("nan" in text for x in pictures for y in x.iter() for text in y.attrib.values())


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1.23456, 0.0561, "1.235 ± 0.056"),
        (-0.0, 0.0, "0"),
        (math.nan, 1.0, "undefined"),
        (1.0, math.inf, "1 ± inf"),
        (1.2345678901234, 3e-12, "1.2345678901234 ± 3e-12"),
    ],
)
def test_a_value_has_the_digits_of_its_error(value, error, text):
    assert with_error(value, error) == text
