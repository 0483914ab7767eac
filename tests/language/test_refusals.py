"""What is outside the language is refused, with the file, the line, a caret and the helpers."""

import re

import numpy as np
import pytest

import hetero as ht

# A kernel's body, with the part to be underlined between « and », and a word of the message.
REFUSED = [
    ("if i:\n    x = 1\nout[i] = «x»", "x"),
    ("while a[i] > 5:\n    x = 1\nout[i] = «x»", "x"),
    ("out[i] = «undefined»", "undefined"),
    ("x = np.float32(1)\nif i:\n    x = a[i]\nout[i] = «x»", "float32"),
    ("x = np.int32(0)\nwhile «x» < i:\n    x = x + a[i]", "int32"),
    ("out[i] = «np.int8(i) if i else a[i]»", "int8"),
    ("«out[i]» = 1j * a[i]", "complex"),
    ("out[i] = «a[0.5]»", "float"),
    ("out[i] = «a[i, i]»", "subscripts"),
    ("out[i] = «a[i] << 1»", "<<"),
    ("out[i] = «a[i] @ a»", "@"),
    ("out[i] = «(a[i], np.int8(1))[i]»", "type"),
    ("out[i] = «(1, 2)[2]»", "range"),
    ("«x, y» = 1, 2, 3", "3"),
    ("x = [1, 2]\n«x[0]» = 3", "change"),
    ("out[i] = «{1: 2}»[i]", ""),
    ("«try:»\n    out[i] = 1\nexcept ValueError:\n    pass", "try"),
    ("out[i] = «np.linalg.svd(a)»", "svd"),
    ("out[i] = «np.random.rand()»", "hetero_kernels.random"),
    ("out[i] = «np.random.default_rng(1)»", "hetero_kernels.random"),
    ("out[i] = «math.sqrt(1, 2)»", "argument"),
    ("out[i] = «a[i].size_of»", "size_of"),
    ("p = «ht.private(i, np.int8)»", "index"),
    ("out[i] = «np.float16(i)»", "float16"),
    ("«ht.atomic.add(ht.private(2, np.int8), 0, 1)»", "atomic"),
    ("σ = größe = 1; out[i] = σ + «missing»", "missing"),
]

REFUSED_IN_GROUPS = [
    ("for item in i.items():\n    «break»", "break"),
    ("for item in i.items():\n    «return»", "return"),
    ("x = 0\nfor item in i.items():\n    «x» = item\nout[0] = x", "x"),
    ("for item in i.items():\n    «for other in i.items():»\n        pass", "items"),
    ("tile = «i.local(len(a), np.int8)»", "constant"),
]


def refusal(device, kernel, space=3):
    out = np.zeros(3)
    with pytest.raises(ht.KernelError) as caught:
        device.launch(kernel, space, np.ones(3), out)
    assert not out.any()
    return str(caught.value)


def quotations(message):
    """The line number, the line, and the underlined columns of each place in a message."""
    pattern = r'File ".*module0.py", line (\d+).*\n    (.*)\n    ( *)(\^+)'
    return [
        (int(number), line, range(len(gap), len(gap + carets)))
        for number, line, gap, carets in re.findall(pattern, message)
    ]


@pytest.mark.parametrize(
    ("body", "word", "space"),
    [(*row, 3) for row in REFUSED] + [(*row, ht.groups(1, 3)) for row in REFUSED_IN_GROUPS],
)
def test_refusal_points_at_its_cause(device, kernel_of, body, word, space):
    kernel = kernel_of(re.sub("[«»]", "", body))
    message = refusal(device, kernel, space)
    offset, marked = next((k, s.strip()) for k, s in enumerate(body.splitlines()) if "«" in s)
    ((number, line, underlined),) = quotations(message)
    assert number == kernel.function.__code__.co_firstlineno + 2 + offset
    assert line == re.sub("[«»]", "", marked)
    assert set(underlined) & set(range(marked.index("«"), marked.index("»") - 1))
    assert re.search(word, re.sub(r"(?m)^  .*$", "", message))


def test_refusal_shows_the_chain_of_helpers(device, kernel_of):
    helpers = """
        def inner(x):
            return x + {x}

        def outer(x):
            return 2 * inner(x)
    """
    places = quotations(refusal(device, kernel_of("out[i] = outer(a[i])", helpers)))
    underlined = [line[columns.start : columns.stop] for _, line, columns in places]
    assert sorted(underlined) == ["inner(x)", "outer(a[i])", "{x}"]


@pytest.mark.parametrize("function", [len, np.sin, 3, Exception])
def test_only_functions_can_be_kernels(function):
    with pytest.raises(ht.KernelError, match="plain Python function"):
        ht.kernel(function)


@pytest.mark.parametrize(
    "argument",
    [np.ones(3, np.float16), np.ones((1,) * 7), np.array(["a"]), np.array([None]), {}, 2**64],
    ids=repr,
)
def test_arguments_outside_the_language(device, kernel_of, argument):
    with pytest.raises((ht.KernelError, ht.InputError)):
        device.launch(kernel_of("out[i] = 1"), 3, argument, np.zeros(3))


@pytest.mark.parametrize("space", [-1, 2.5, "3", None, (), (1,) * 7, (2, -1), 2**47 + 1])
def test_bad_spaces(device, kernel_of, space):
    with pytest.raises(ht.InputError):
        device.launch(kernel_of("pass"), space, np.ones(3), np.zeros(3))


def test_wrong_number_of_arguments(device, kernel_of):
    with pytest.raises(ht.HeteroError, match=r"`out`.*space first"):
        device.launch(kernel_of("pass"), 3, np.ones(3))


@pytest.mark.parametrize("draw", ["random.random()", "random.gauss(0, 1)"])
def test_pythons_random_numbers_point_to_ours(device, kernel_of, draw):
    assert "hetero_kernels.random" in refusal(
        device, kernel_of(f"out[i] = {draw}", "import random")
    )


def test_habits_from_other_libraries_get_a_remedy(device, kernel_of):
    with pytest.raises(ht.InputError, match="launch"):
        kernel_of("pass")[1, 4]
    with pytest.raises(ht.InputError, match="partial"):
        device.launch(kernel_of("pass"), 3, np.ones(3), ht.Histograms(ht.Bins(2, 0, 1)))


def test_a_wrong_keyword_is_blamed_on_the_function_as_written(device, kernel_of):
    with pytest.raises(ht.KernelError, match="`angle` takes no further argument `deg`"):
        device.launch(kernel_of("out[i] = np.angle(a[i], deg=True)"), 1, np.ones(1), np.ones(1))
