"""Writes a lowered program as LLVM's text.

The entry point is `void NAME(i64 first, i64 stop, ptr arguments)`, which runs a range of groups.
`arguments` holds two words for each memory, and then the packed scalars. The words are the address,
and the bits that must be clear in an address for a store there to bypass the caches.
"""

import itertools
import struct
from typing import Any

from hetero.backend import Program
from hetero.compiler import ir
from hetero.compiler.ir import Type, Value

_INTEGER = {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "and": "and",
    "or": "or",
    "xor": "xor",
    "shl": "shl",
}
_BINARY = {
    "b": _INTEGER,
    "i": _INTEGER
    | {"quot": "sdiv", "rem": "srem", "shr": "ashr", "lt": "icmp slt", "le": "icmp sle"},
    "u": _INTEGER
    | {"quot": "udiv", "rem": "urem", "shr": "lshr", "lt": "icmp ult", "le": "icmp ule"},
    "f": {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
    | {"eq": "fcmp oeq", "ne": "fcmp une", "lt": "fcmp olt", "le": "fcmp ole"},
}
_INTRINSICS = {"abs": "fabs", "rint": "roundeven"} | {
    x: x for x in ("fma", "sqrt", "floor", "ceil", "trunc")
}
_ATOMICS = {"add": "add", "exchange": "xchg", "min": "min", "max": "max"}

CACHE_LINE = 64
_PREFETCH_BYTES, _LEAST_PREFETCH_BYTES = 4096, 512
"""How far ahead a kernel without loops, which streams through its arrays, asks for their data: all
of them together, and each at least."""
_STREAMS = 2
"""More outputs than this would overrun the processor's write-combining buffers."""

_MODULE = """\
define internal void @group(i64 %group, ptr noalias %arguments) #0 {{
{entry}
{body}
  ret void
}}

define void @{name}(i64 %first, i64 %stop, ptr %arguments) nounwind {{
start:
  br label %turn
turn:
  %group = phi i64 [%first, %start], [%next, %turn]
  call void @group(i64 %group, ptr %arguments)
  %next = add i64 %group, 1
  %more = icmp slt i64 %next, %stop
  br i1 %more, label %turn, label %end
end:
  {fence}
  ret void
}}

{declarations}
attributes #0 = {{ noinline nounwind "prefer-vector-width"="512" "min-legal-vector-width"="512" }}
!0 = !{{!"branch_weights", i32 1, i32 2000}}
!1 = !{{i32 1}}
"""


def emit_llvm(program: Program) -> str:
    emitter = _Emitter(program, streamed := _streamed(program))
    emitter.body(program.function.body)
    entry, body, declarations = map("\n".join, (emitter.entry, emitter.lines, emitter.declarations))
    pieces = {"entry": entry, "body": body, "declarations": declarations}
    return _MODULE.format(name=program.name, fence="fence seq_cst" if streamed else "", **pieces)


def _streamed(program: Program) -> list[ir.Memory]:
    """The outputs whose cache lines need not be read before they are overwritten."""
    outputs = [slot for slot in program.written if slot not in program.read]
    few = len(outputs) <= _STREAMS and program.bounded and program.call.group_size == 1
    return [program.function.memories[slot] for slot in outputs if few]


def _type(type_: Type) -> str:
    if type_.kind == "f":
        scalar = "float" if type_.bits == 32 else "double"
    else:
        scalar = "i1" if type_.kind == "b" else f"i{type_.bits}"
    return scalar if type_.lanes == 1 else f"<{type_.lanes} x {scalar}>"


def _mangled(type_: Type) -> str:
    scalar = "i1" if type_.kind == "b" else f"{'f' if type_.kind == 'f' else 'i'}{type_.bits}"
    return scalar if type_.lanes == 1 else f"v{type_.lanes}{scalar}"


def _literal(constant: Value) -> str:
    if constant.type.kind == "f":
        return "0x" + struct.pack(">d", constant.detail).hex()
    return str(int(constant.detail))


def _conversion(source: Type, target: Type) -> str:
    if source.kind == target.kind == "f":
        return "fpext" if target.bits > source.bits else "fptrunc"
    if source.kind == "f":
        return "fptosi" if target.kind == "i" else "fptoui"
    if target.kind == "f":
        return "sitofp" if source.kind == "i" else "uitofp"
    if source.kind == "b" or target.bits > source.bits:
        return "sext" if source.kind == "i" else "zext"
    return "trunc" if target.bits < source.bits else "bitcast"


class _Emitter:
    def __init__(self, program: Program, streamed: list[ir.Memory]) -> None:
        self._streamed, self._prefetches = streamed, program.bounded
        self._ahead = max(_LEAST_PREFETCH_BYTES, _PREFETCH_BYTES // max(2, len(program.read)))
        self._prefetched: set[tuple[ir.Memory, Value]] = set()
        self.entry: list[str] = []
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}
        self._function, self._contract = program.function, " contract" * program.fast
        self._names: dict[Any, str] = {}
        self._numbers = itertools.count()

    def body(self, body: ir.Body) -> None:
        for statement in body:
            self._statement(statement)

    def _statement(self, statement: ir.Statement) -> None:
        match statement:
            case Value():
                self._names[statement] = self._value(statement)
            case ir.Assign(variable, value):
                self._do(f"store {self._typed(value)}, ptr {self._name(variable)}")
            case ir.Store():
                self._store(statement)
            case ir.If(condition, then, otherwise, rare):
                yes, no, end = self._fresh(), self._fresh(), self._fresh()
                self._do(
                    f"br {self._typed(condition)}, label {yes}, label {no}" + ", !prof !0" * rare
                )
                for label, arm in ((yes, then), (no, otherwise)):
                    self._label(label)
                    self.body(arm)
                    self._do(f"br label {end}")
                self._label(end)
            case ir.Block(label, body):
                self._names[label] = end = self._fresh()
                self.body(body)
                self._jump(end, then=end)
            case ir.Loop(body):
                self._prefetched.clear()
                self._jump(head := self._fresh(), then=head)
                self.body(body)
                self._jump(head, then=self._fresh())
            case ir.Exit(label):
                self._jump(self._names[label], then=self._fresh())

    def _value(self, value: Value) -> str:
        op, args, result = value.op, value.args, _type(value.type)
        typed = [self._typed(arg) for arg in args]
        kind = args[0].type.kind if args else ""
        match op:
            case "group":
                return "%group"
            case "iota":
                return f"<{', '.join(f'i64 {lane}' for lane in range(value.type.lanes))}>"
            case "read":
                return self._let(f"load {result}, ptr {self._name(value.detail)}")
            case "load":
                return self._load(value)
            case "broadcast":
                first = self._let(f"insertelement {result} poison, {typed[0]}, i32 0")
                picks = f"<{value.type.lanes} x i32> zeroinitializer"
                return self._let(f"shufflevector {result} {first}, {result} poison, {picks}")
            case "any" | "all":
                name = f"vector.reduce.{'or' if op == 'any' else 'and'}.{_mangled(args[0].type)}"
                return self._call(name, result, typed)
            case "select":
                return self._let(f"select {', '.join(typed)}")
            case "cast" | "bitcast":
                how = op if op == "bitcast" else _conversion(args[0].type, value.type)
                return self._let(f"{how} {typed[0]} to {result}")
            case "neg" if kind == "f":
                return self._let(f"fneg {typed[0]}")
            case "neg":
                return self._let(f"sub {result} zeroinitializer, {self._name(args[0])}")
            case "not":
                ones = (
                    "-1"
                    if value.type.lanes == 1
                    else f"splat ({_type(value.type.with_lanes(1))} -1)"
                )
                return self._let(f"xor {typed[0]}, {ones}")
            case _ if op in _INTRINSICS:
                return self._call(f"{_INTRINSICS[op]}.{_mangled(value.type)}", result, typed)
            case _ if op.startswith("atomic_"):
                return self._atomic(value, typed[1:])
        instruction = _BINARY[kind].get(op) or f"icmp {op}"
        flags = self._contract if value.type.kind == "f" else ""
        return self._let(f"{instruction}{flags} {typed[0]}, {self._name(args[1])}")

    def _load(self, load: Value) -> str:
        offset, *mask = load.args
        result, align = _type(load.type), load.type.bits // 8
        if offset.type.lanes == 1 and not mask:
            address = self._address(load.detail, offset)
            if load.type.lanes > 1 and self._prefetches and load.detail.space == "global":
                self._prefetch(load.detail, offset, address)
            return self._let(f"load {result}, {address}, align {align}")
        name, operands = self._masked("load", load.detail, offset, load.type, *mask)
        return self._call(name, result, [*operands, f"{result} zeroinitializer"])

    def _prefetch(self, memory: ir.Memory, offset: Value, address: str) -> None:
        """Once for each row that a turn of a loop reads, however many of its cells."""
        row = memory, offset.args[0] if offset.op == "add" else offset
        if row not in self._prefetched:
            self._prefetched.add(row)
            ahead = self._let(f"getelementptr i8, {address}, i64 {self._ahead}")
            self._call("prefetch.p0", "void", [f"ptr {ahead}", "i32 0", "i32 3", "i32 1"])

    def _store(self, store: ir.Store) -> None:
        value, align = self._typed(store.value), store.value.type.bits // 8
        if store.offset.type.lanes == 1 and not store.mask:
            instruction = f"store {value}, {(address := self._address(store.memory, store.offset))}"
            if store.memory in self._streamed and align * store.value.type.lanes >= CACHE_LINE:
                self._stream_or_store(instruction, store.memory, address, align)
            else:
                self._do(f"{instruction}, align {align}")
        else:
            name, operands = self._masked(
                "store", store.memory, store.offset, store.value.type, store.mask
            )
            self._call(name, "void", [value, *operands])

    def _stream_or_store(self, store: str, memory: ir.Memory, address: str, align: int) -> None:
        bits, number = self._name(memory) + ".bits", self._let(f"ptrtoint {address} to i64")
        aligned = self._let(f"icmp eq i64 {self._let(f'and i64 {number}, {bits}')}, 0")
        bypass, plain, end = self._fresh(), self._fresh(), self._fresh()
        self._do(f"br i1 {aligned}, label {bypass}, label {plain}")
        self._label(bypass)
        self._do(f"{store}, align {CACHE_LINE}, !nontemporal !1")
        self._do('call void asm sideeffect "", ""()')  # or LLVM merges the two into a plain one
        self._jump(end, then=plain)
        self._do(f"{store}, align {align}")
        self._jump(end, then=end)

    def _masked(
        self, verb: str, memory: ir.Memory, offset: Value, type_: Type, mask: Value | None = None
    ) -> tuple[str, list[str]]:
        """The intrinsic for a masked or scattered access, and its address, alignment and mask."""
        lanes, pointer = type_.lanes, "p0"
        if offset.type.lanes > 1:
            verb, pointer = {"load": "gather", "store": "scatter"}[verb], f"v{lanes}p0"
        on = self._typed(mask) if mask else f"<{lanes} x i1> splat (i1 true)"
        operands = [self._address(memory, offset), f"i32 {type_.bits // 8}", on]
        return f"masked.{verb}.{_mangled(type_)}.{pointer}", operands

    def _atomic(self, atomic: Value, operands: list[str]) -> str:
        address, name = (
            self._address(atomic.detail, atomic.args[0]),
            atomic.op.removeprefix("atomic_"),
        )
        if name == "cas":
            pair = self._let(f"cmpxchg {address}, {', '.join(operands)} monotonic monotonic")
            return self._let(f"extractvalue {{{_type(atomic.type)}, i1}} {pair}, 0")
        sign = "u" if name in ("min", "max") and atomic.type.kind == "u" else ""
        return self._let(f"atomicrmw {sign}{_ATOMICS[name]} {address}, {operands[0]} monotonic")

    def _address(self, memory: ir.Memory, offset: Value) -> str:
        base, lanes = self._name(memory), offset.type.lanes
        address = self._let(
            f"getelementptr {_type(memory.type)}, ptr {base}, {self._typed(offset)}"
        )
        return f"ptr {address}" if lanes == 1 else f"<{lanes} x ptr> {address}"

    def _name(self, thing: Value | ir.Variable | ir.Memory) -> str:
        """How to refer to something. What the entry block sets up is set up on first use."""
        if thing in self._names:
            return self._names[thing]
        if isinstance(thing, Value) and thing.op == "constant":
            return _literal(thing)
        name = self._names[thing] = self._fresh()
        type_, memories = _type(thing.type), self._function.memories
        if isinstance(thing, ir.Variable):
            self.entry += [
                f"  {name} = alloca {type_}",
                f"  store {type_} zeroinitializer, ptr {name}",
            ]
        elif isinstance(thing, ir.Memory) and thing.space != "global":
            self.entry.append(f"  {name} = alloca [{thing.size} x {type_}], align 64")
        elif isinstance(thing, ir.Memory):
            self._argument(name, "ptr", 2 * memories.index(thing))
            self._argument(f"{name}.bits", "i64", 2 * memories.index(thing) + 1)
        else:
            self._argument(name, type_, 2 * len(memories) + thing.detail)
        return name

    def _argument(self, name: str, type_: str, word: int) -> None:
        self.entry.append(f"  {name}.at = getelementptr i64, ptr %arguments, i64 {word}")
        self.entry.append(f"  {name} = load {type_}, ptr {name}.at")

    def _typed(self, value: Value) -> str:
        return f"{_type(value.type)} {self._name(value)}"

    def _call(self, intrinsic: str, result: str, operands: list[str]) -> str:
        types = (x[: x.index(">") + 1] if x[0] == "<" else x.split()[0] for x in operands)
        self.declarations[f"declare {result} @llvm.{intrinsic}({', '.join(types)})"] = None
        call = f"call {result} @llvm.{intrinsic}({', '.join(operands)})"
        if result != "void":
            return self._let(call)
        self._do(call)
        return ""

    def _let(self, instruction: str) -> str:
        self._do(f"{(name := self._fresh())} = {instruction}")
        return name

    def _do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def _jump(self, target: str, *, then: str) -> None:
        self._do(f"br label {target}")
        self._label(then)

    def _label(self, name: str) -> None:
        self.lines.append(f"{name[1:]}:")

    def _fresh(self) -> str:
        return f"%v{next(self._numbers)}"
