"""Each dialect's spelling of each operation, on hand-built IR and against NumPy."""

import ctypes
import itertools
import operator
import struct
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

import hetero as ht
from hetero.backend import Dialect, Program, Target, render_c
from hetero.compiler import ir
from hetero.compiler.ir import BOOL, F32, F64, I64, Type, Value
from hetero.selection.opening import open_device
from hetero.testing import kit
from hetero_apps.threephoton import Parameters, generate
from hetero_cuda.devices import target_for
from hetero_cuda.nvrtc import architectures, compile_cubin
from hetero_opencl import OpenCLBackend

COUNT = 64
INTEGERS = [Type(kind, bits) for kind in "iu" for bits in (8, 16, 32, 64)]
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le")}
ARITHMETIC = {name: getattr(operator, name) for name in ("add", "sub", "mul")}
LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


def constant(number, type_=I64):
    return Value("constant", type_, detail=type_.dtype.type(number))


def program(memories, body, scalars=(), lanes=1):
    function = ir.Function(tuple(memories), tuple(scalars), tuple(body))
    made = SimpleNamespace(
        name="probe", fast=False, target=Target(lanes=lanes), items=1, function=function
    )
    made.memories, made.layout = len(memories), SimpleNamespace(size=8 * len(scalars))
    made.generated = lambda generate, *settings: generate(made, *settings)
    return made


class Table:
    """A program that stores many results, and what NumPy says they are."""

    def __init__(self, lanes):
        self.lanes, self.body, self.arrays, self.expected = lanes, [], {}, []
        self.rows = {}
        self.first = self.emit("mul", I64, self.emit("group", I64), constant(lanes))

    def emit(self, op, type_, *arguments, detail=None):
        self.body.append(Value(op, type_, arguments, detail))
        return self.body[-1]

    def each(self, op, type_, *arguments, detail=None):
        return self.emit(op, type_.with_lanes(self.lanes), *arguments, detail=detail)

    def splat(self, value):
        return self.each("broadcast", value.type, value) if self.lanes > 1 else value

    def row(self, array):
        """The memory and offset of a new row, in one array for each type."""
        type_ = Type.of(array.dtype)
        memory = self.rows.setdefault(type_, ir.Memory("global", type_))
        start = len(self.arrays.setdefault(memory, array[:0]))
        self.arrays[memory] = np.concatenate([self.arrays[memory], array])
        return memory, start, self.emit("add", I64, self.first, constant(start))

    def load(self, array):
        memory, _, offset = self.row(array)
        return self.each("load", memory.type, offset, detail=memory)

    def offsets(self, offset):
        if self.lanes == 1:
            return offset
        return self.each("add", I64, self.splat(offset), self.each("iota", I64))

    def expect(self, name, value, expected, mask=None, scatter=False):
        if expected.dtype == bool:
            value, expected = self.each("cast", Type("u", 8), value), expected.astype("u1")
        memory, start, offset = self.row(np.zeros_like(expected))
        self.body.append(ir.Store(memory, self.offsets(offset) if scatter else offset, value, mask))
        self.expected.append((name, memory, start, expected))

    def check(self, op, expected, *arguments):
        value = self.each(op, Type.of(expected.dtype), *arguments)
        self.expect(f"{op} of {arguments[-1].type} to {expected.dtype}", value, expected)

    def program(self):
        return program(self.arrays, self.body, lanes=self.lanes)

    def verify(self, run):
        run(self.program(), COUNT // self.lanes, list(self.arrays.values()), b"")
        for name, memory, start, expected in self.expected:
            np.testing.assert_array_equal(self.arrays[memory][start:][:COUNT], expected, name)


def pairs(values, dtype):
    return np.array(list(itertools.product(values, values)), dtype).T.copy()


def add_integers(table, type_):
    limits, dtype = np.iinfo(type_.dtype), type_.dtype
    a, b = pairs([limits.min, limits.min + 9, 0, 1, 4, 100, limits.max - 1, limits.max], dtype)
    x, y = table.load(a), table.load(b)
    for op, function in (ARITHMETIC | LOGIC | COMPARISONS).items():
        table.check(op, function(a, b), x, y)
    table.check("neg", -a, x)
    table.check("not", ~a, x)
    count = np.arange(COUNT).astype(dtype) % type_.bits
    table.check("shl", a << count, x, table.load(count))
    table.check("shr", a >> count, x, table.load(count))
    divisor = np.where(b == 0, 7, b)
    table.check("rem", np.fmod(a, divisor), x, table.load(divisor))
    table.check("quot", (a - np.fmod(a, divisor)) // divisor, x, table.load(divisor))
    table.check("select", np.minimum(a, b), table.each("lt", BOOL, x, y), x, y)
    for to in (Type("i", 8), Type("u", 64), F32, F64):
        table.check("cast", a.astype(to.dtype), x)


def add_floats(table, type_):
    dtype = type_.dtype
    tiny = np.finfo(dtype).smallest_subnormal
    a, b = pairs([-np.inf, -2.5, -0.0, 3 * tiny, 0.1, 3.5, 1e30, np.nan], dtype)
    x, y = table.load(a), table.load(b)
    for op, function in (ARITHMETIC | COMPARISONS | {"div": np.divide}).items():
        table.check(op, function(a, b), x, y)
    for op in ("sqrt", "abs", "floor", "ceil", "trunc", "rint"):
        table.check(op, getattr(np, op)(a), x)
    table.check("bitcast", a.view(f"i{dtype.itemsize}"), x)
    table.check("cast", a.astype("f4"), x)
    small = np.linspace(-100, 100, COUNT, dtype=dtype)
    table.check("cast", small.astype("i1"), table.load(small))
    for number in (-np.inf, np.nan, -0.0, tiny, 0.1, -1e30):
        value = table.splat(constant(number, type_))
        table.check("bitcast", np.full(COUNT, number, dtype).view(f"u{dtype.itemsize}"), value)
    # (1 + ε)(1 − ε) − 1 is −ε² if fused, and 0 if not.
    epsilon = np.full(COUNT, np.finfo(dtype).eps)
    up, down, minus = table.load(1 + epsilon), table.load(1 - epsilon), table.load(0 * epsilon - 1)
    table.check("fma", -(epsilon**2), up, down, minus)
    table.check("add", 0 * epsilon, table.each("mul", type_, up, down), minus)


def add_masks(table):
    numbers = np.arange(COUNT, dtype="f8")
    a, b = numbers % 3 > 0, numbers > 20
    zero = table.splat(constant(0, Type("u", 8)))
    p, q = (table.each("ne", BOOL, table.load(flags.astype("u1")), zero) for flags in (a, b))
    for op, function in (LOGIC | COMPARISONS).items():
        table.check(op, function(a, b), p, q)
    table.check("not", ~a, p)
    table.check("select", a | b, p, table.splat(constant(True, BOOL)), q)
    table.check("cast", a.astype("f8"), p)
    memory, _, offset = table.row(numbers)
    for (mask, flags), scatter in itertools.product([(p, a), (q, b)], [False, True]):
        place = table.offsets(offset) if scatter else offset
        value = table.each("load", F64, place, mask, detail=memory)
        table.expect(f"masked, {scatter=}", value, numbers * flags, mask, scatter)
    if table.lanes > 1:
        for op in ("any", "all"):
            expected = getattr(np, op)(b.reshape(-1, table.lanes), axis=1).repeat(table.lanes)
            table.expect(op, table.splat(table.emit(op, BOOL, q)), expected)


def every_operation(lanes):
    table = Table(lanes)
    with np.errstate(all="ignore"):
        for type_ in INTEGERS:
            add_integers(table, type_)
        for type_ in (F32, F64):
            add_floats(table, type_)
    add_masks(table)
    return table


def atomics():
    """Each group g offers g − 5 to a cell for each atomic, and swaps 0 for 9 in the last."""
    group = Value("group", I64)
    offer = Value("sub", I64, (group, constant(5)))
    body, arrays, expected = [group, offer], {}, []
    for type_ in (Type(kind, bits) for kind in "iu" for bits in (32, 64)):
        memory, value = ir.Memory("global", type_), Value("cast", type_, (offer,))
        nine, offers = constant(9, type_), (np.arange(COUNT) - 5).astype(type_.dtype)
        operands = {"add": [value], "min": [value], "max": [value], "exchange": [nine]}
        body.append(value)
        for cell, (op, values) in enumerate(
            (operands | {"cas": [constant(0, type_), nine]}).items()
        ):
            body.append(Value(f"atomic_{op}", type_, (constant(cell), *values), memory))
        arrays[memory] = np.zeros(5, type_.dtype)
        expected.append([offers.sum(dtype=type_.dtype), offers.min(), offers.max(), 9, 9])
    return program(arrays, body), list(arrays.values()), expected


@pytest.fixture
def run_c(tmp_path):
    caller = """void run(int64_t groups, void **memories, const struct scalars *scalars) {{
      for (int64_t group = 0; group < groups; ++group) {name}(group, {arguments});
    }}"""

    def run(program, groups, arrays, scalars):
        source = render_c(program, Dialect(epilogue=caller), python_lines=True)
        flags = "-std=c11 -pedantic-errors -ffp-contract=off -shared -fPIC -xc - -lm"
        sanitize = "-fsanitize=undefined -fsanitize-undefined-trap-on-error"
        command = ["cc", *f"{flags} {sanitize}".split(), "-o", tmp_path / "probe.so"]
        subprocess.run(command, input=source.encode(), check=True)
        memories = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        library = ctypes.CDLL(tmp_path / "probe.so")
        library.run(ctypes.c_int64(groups), memories, scalars or bytes(8))

    return run


@pytest.fixture
def run_opencl():
    def run(program, groups, arrays, scalars):
        backend = OpenCLBackend()
        device = min(backend.devices(), key=lambda device: device.kind)
        queue = backend.open(device)
        memories = [queue.allocate(array.nbytes) for array in arrays]
        for memory, array in zip(memories, arrays, strict=True):
            queue.copy_in(memory, 0, array.view("u1"))
        queue.launch(queue.compile(program), groups, memories, scalars)
        for memory, array in zip(memories, arrays, strict=True):
            queue.copy_out(memory, 0, array.view("u1")).wait()

    return run


@pytest.fixture(params=["run_c", "run_opencl"])
def run(request):
    return request.getfixturevalue(request.param)


def test_scalar_operations(run):
    every_operation(1).verify(run)


def test_vector_operations(run_opencl):
    every_operation(4).verify(run_opencl)


def test_atomics(run):
    probe, arrays, expected = atomics()
    run(probe, COUNT, arrays, b"")
    assert [array.tolist() for array in arrays] == expected


def test_nvrtc_accepts_every_operation():
    for probe in (every_operation(1).program(), atomics()[0]):
        assert compile_cubin(probe, min(architectures())).startswith(b"\x7fELF")


def test_loops_variables_and_packed_scalars(run):
    memory, label = ir.Memory("global", F32), ir.Label()
    step, count = Value("scalar", F32, detail=0), Value("scalar", I64, detail=1)
    index_variable, total_variable = ir.Variable(I64), ir.Variable(F32)
    index = Value("read", I64, detail=index_variable)
    total = Value("read", F32, detail=total_variable)
    finished = Value("le", BOOL, (count, index))
    more, following = Value("add", F32, (total, step)), Value("add", I64, (index, constant(1)))
    loop = (
        *(index, finished, ir.If(finished, (ir.Exit(label),), rare=True), total, more, following),
        ir.Store(memory, index, more),
        ir.Assign(total_variable, more),
        ir.Assign(index_variable, following),
    )
    sums = np.zeros(4, "f4")
    probe = program([memory], [ir.Block(label, (ir.Loop(loop),))], [F32, I64])
    run(probe, 1, [sums], struct.pack("f4xq", 1.5, 3))
    assert sums.tolist() == [1.5, 3, 4.5, 0]
    assert "double" not in render_c(probe, Dialect())


def test_quoted_python_stays_a_comment(run_c, tmp_path):
    script = tmp_path / "größe.py"
    script.write_text("x[0] = 7  # */ #error /*/ ??/ \\\n")
    memory = ir.Memory("global", I64)
    store = ir.Store(memory, constant(0), constant(7), span=ir.Span(str(script), 1, 0, 4))
    cells = np.zeros(1, "i8")
    run_c(program([memory], [store]), 1, [cells], b"")
    assert cells[0] == 7
    assert "größe.py:1: x[0] = 7" in render_c(
        program([memory], [store]), Dialect(), python_lines=True
    )


def test_nvrtc_compiles_the_generator_and_the_kits_kernels(monkeypatch):
    """A CPU runs them, and each is lowered and compiled for a card too."""
    names, device = [], open_device(ht.device("numba").info, {}, fast=False)
    compile_for_cpu = device.stream.queue.compile

    def compile_for_both(program):
        for_card = Program(program.call, target_for(registers=128), fast=program.fast)
        assert compile_cubin(for_card, 90).startswith(b"\x7fELF")
        names.append(program.name)
        return compile_for_cpu(program)

    monkeypatch.setattr(device.stream.queue, "compile", compile_for_both)
    generate(Parameters(events=10), device)
    for case in kit.cases("control", "atomics", "groups"):
        assert case.run(device).status == "passed"
    assert len(names) > 10
