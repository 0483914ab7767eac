"""Loads, stores, atomics and bounds checks for a vector of items.

Where subscripts run in step with the lanes, the range is tested once, with scalars, and the access
is a plain unmasked one. Masks are for the end of a row and for divergent code.
"""

from collections.abc import Callable
from functools import partial

from hetero.compiler import faults, ir
from hetero.compiler.ir import U64, Value
from hetero.compiler.lowering.lanes import Lanes


def access(v: Lanes, statement: Value | ir.Store, memory: ir.Memory) -> None:
    placed, strides = v.outer.memory(memory), list(map(v.stride, ir.operands(statement)))
    if isinstance(statement, Value) and ir.writes(statement):
        _atomic(v, statement, placed)
    elif memory.space in ("private", "item"):
        _own(v, statement, memory)
    elif all(stride == 0 for stride in strides):
        v.outer.copy_access(statement, placed)
    elif strides[0] == 1:
        _contiguous(v, statement, placed)
    else:
        _scattered(v, statement, placed, v.vector(ir.operands(statement)[0]))


def _contiguous(v: Lanes, statement: Value | ir.Store, memory: ir.Memory) -> None:
    builder, offset = v.ir, v.outer.value(ir.operands(statement)[0])
    if isinstance(statement, ir.Store):
        value = v.vector(statement.value)
        _by_fullness(v, partial(builder.store, memory, offset, value))
        return
    if v.always_masks and v.is_full().op != "constant":
        v.outer.values[statement] = builder.load(memory, offset, v.mask(), lanes=v.lanes)
        return
    loaded = ir.Variable(memory.type.with_lanes(v.lanes))
    _by_fullness(
        v, lambda *mask: builder.assign(loaded, builder.load(memory, offset, *mask, lanes=v.lanes))
    )
    v.outer.values[statement] = builder.read(loaded)


def _by_fullness(v: Lanes, emit: Callable[..., None]) -> None:
    """Emit an access without a mask for when all lanes are active, and with one for otherwise."""
    full = v.is_full()
    if full.op == "constant":
        emit()
        return
    if v.always_masks:
        emit(v.mask())
        return
    with v.ir.inside() as masked:
        emit(v.mask())
    with v.ir.inside() as plain:
        emit()
    v.ir.emit(ir.If(v.ir.op("not", full), masked, plain, rare=True))


def _scattered(v: Lanes, statement: Value | ir.Store, memory: ir.Memory, offsets: Value) -> None:
    builder = v.ir
    if isinstance(statement, ir.Store):
        builder.store(memory, offsets, v.vector(statement.value), v.mask())
    else:
        safe = builder.op("select", v.mask(), offsets, builder.constant(0, offsets.type))
        v.outer.values[statement] = builder.load(memory, safe, lanes=v.lanes)


def _own(v: Lanes, statement: Value | ir.Store, memory: ir.Memory) -> None:
    """An access to memory of which each item has a copy, the lanes' copies lying side by side."""
    builder, placed, offset = v.ir, v.outer.memory(memory), ir.operands(statement)[0]
    if v.stride(offset) != 0:
        offsets = builder.op("add", v.outer.locate(memory, v.vector(offset)), v.iota())
        _scattered(v, statement, placed, offsets)
        return
    first = v.outer.locate(memory, v.outer.value(offset))
    old = builder.load(placed, first, lanes=v.lanes)
    if isinstance(statement, ir.Store):
        builder.store(placed, first, builder.op("select", v.mask(), v.vector(statement.value), old))
    else:
        v.outer.values[statement] = old


def _atomic(v: Lanes, atomic: Value, memory: ir.Memory) -> None:
    """Atomics go lane by lane, through scratch memory."""
    builder, first = v.ir, v.ir.constant(0)
    columns = []
    for vector in (builder.cast(v.mask(), ir.Type("u", 32)), *map(v.vector, atomic.args)):
        columns.append(ir.Memory("private", vector.type.with_lanes(1), v.lanes))
        builder.store(columns[-1], first, vector)
    with builder.counting(0, v.lanes) as lane:
        active, offset, *operands = (builder.load(column, lane) for column in columns)
        with builder.when(builder.op("ne", active, 0)):
            builder.store(columns[-1], lane, v.outer.atomic(atomic, memory, offset, operands))
    v.outer.values[atomic] = builder.load(columns[-1], first, lanes=v.lanes)


def check(v: Lanes, check: ir.Check) -> None:
    """Retire the lanes that fail a check, noting their faults. The others go on."""
    builder, op, stride = v.ir, v.ir.op, v.stride(check.value)

    def failing() -> Value:
        value, limit = (builder.cast(v.vector(x), U64) for x in (check.value, check.limit))
        return op("and", v.mask(), op("le", limit, value))

    if stride is None or v.stride(check.limit) != 0:
        suspect = v.has_any(failing())
    else:
        first, limit = (builder.cast(v.outer.value(x), U64) for x in (check.value, check.limit))
        reach = abs(stride) * (v.lanes - 1)
        lowest = op("sub", first, reach) if stride < 0 else first
        suspect = op("le", limit, lowest)
        if stride:
            suspect = op("or", suspect, op("le", op("sub", limit, lowest), reach))
    with builder.when(suspect, rare=True):
        failed, any_failed = failing(), builder.constant(True, ir.BOOL)
        if check.when:
            failed = op("and", failed, v.vector(check.when))
            any_failed = v.has_any(failed)
        with builder.when(any_failed, rare=True):
            _retire(v, check, failed)


def _retire(v: Lanes, check: ir.Check, failed: Value) -> None:
    builder, op = v.ir, v.ir.op
    words = [builder.cast(v.vector(x), U64) for x in (check.value, check.limit)]
    words.insert(0, faults.headline(builder, v.vector(check.key), check.site))
    for row, word in enumerate(words):
        offset = builder.constant(row * v.lanes)
        earlier = builder.load(v.outer.report, offset, lanes=v.lanes)
        builder.store(v.outer.report, offset, op("select", failed, word, earlier))
    builder.assign(v.intact, False)
    v.narrow_to(op("xor", v.mask(), failed))


def stop_after_fault(v: Lanes) -> None:
    """At the end of a vector of items, end the group if one of them has faulted."""
    builder = v.ir
    with builder.when(builder.op("not", builder.read(v.intact)), rare=True):
        headlines = builder.load(v.outer.report, builder.constant(0), lanes=v.lanes)
        builder.exit_if(v.has_any(builder.op("ne", headlines, faults.CLEAN)), v.outer.abandon)
