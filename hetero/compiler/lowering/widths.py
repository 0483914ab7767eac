"""Estimates whether a loop's items are better run as vectors or one by one.

Prices are in simple scalar operations. They are rough, and can change no result.
"""

from hetero.compiler import ir
from hetero.compiler.ir import Value
from hetero.compiler.lowering.divergence import Divergence

_PRICES = {"read": 0, "div": 8, "sqrt": 8, "quot": 16, "rem": 16, "native": 40}
_INDEXING = 0.5
"""A scalar's integer arithmetic mostly goes into addresses, or into a processor's idle ports."""
_MISPREDICTION = 4
_TURNS = 8
"""What a loop is taken to make."""
_IDLING = 2
"""How many times more turns the slowest lane makes than the average one."""
_REGISTERS = 2
_MASK = 6
"""To test a vector's condition, or to load or store under it."""
_GATHER, _ATOMIC = 6, 5
"""For each lane."""
_LATENCIES = {"load": 5, "div": 14, "sqrt": 14, "quot": 16, "rem": 16, "read": 0, "cast": 0}
_DOUBT = 0.85
_PER_CYCLE = 2
"""The operations that could have run in each cycle for which a chain of them waits."""


def break_even(loop: ir.Items, lanes: int) -> float:
    """How many items are sure to run one by one in the time of one vector."""
    scalar, vector = _Estimate(loop, lanes).of(loop.body, is_masked=False)
    return _DOUBT * vector / max(scalar, 1)


def gathers(loop: ir.Items) -> int:
    """How many accesses go to cells that are neither one for all lanes nor side by side."""
    stride = Divergence(loop).stride
    accesses = (x for x in ir.walk(loop.body) if ir.accessed(x))
    return sum(stride(ir.operands(x)[0]) not in (0, 1) for x in accesses)


class _Estimate:
    def __init__(self, loop: ir.Items, lanes: int) -> None:
        self._divergence, self._lanes = Divergence(loop), lanes
        self._stride = self._divergence.stride

    def of(self, body: ir.Body, *, is_masked: bool) -> tuple[float, float]:
        """The price of a body for one item, and for a vector."""
        prices = [self._statement(statement, is_masked) for statement in body]
        return sum(x for x, _ in prices), sum(x for _, x in prices)

    def _statement(self, statement: ir.Statement, is_masked: bool) -> tuple[float, float]:
        match statement:
            case Value() | ir.Store() if memory := ir.accessed(statement):
                return self._access(statement, memory, is_masked)
            case Value():
                return self._operation(statement)
            case ir.Check(value):
                return 1, _MASK if self._stride(value) is None else 1
            case ir.If(rare=True):
                return 1, _MASK if self._stride(statement.condition) != 0 else 1
            case ir.If(condition, then, otherwise):
                varies = self._stride(condition) != 0
                scalar, vector = self.of((*then, *otherwise), is_masked=is_masked or varies)
                if not varies:
                    return scalar / 2 + 1, vector / 2 + 1
                leaves = all(isinstance(x, ir.Assign | ir.Exit) for x in (*then, *otherwise))
                return scalar / 2 + (1 if leaves else _MISPREDICTION), vector + _MASK
            case ir.Block(label, body):
                return self.of(body, is_masked=is_masked or label in self._divergence.divergent)
            case ir.Loop(body):
                scalar, vector = self.of(body, is_masked=is_masked)
                idling = _IDLING if self._divergence.loses_lanes(statement) else 1
                wait = _PER_CYCLE * _latency(body)
                return _TURNS * max(scalar, wait), _TURNS * idling * (vector + wait)
        return 0, 0

    def _operation(self, value: Value) -> tuple[float, float]:
        price = _PRICES.get(value.op, 1 if value.type.kind == "f" else _INDEXING)
        if value.op in ("quot", "rem") and value.args[1].op == "constant":
            price = 4
        if self._stride(value) is not None:
            return price, price
        if value.op == "select":  # of which LLVM often makes a branch
            return _MISPREDICTION / 2, _REGISTERS
        return price, price * (self._lanes if value.op in ("quot", "rem") else _REGISTERS)

    def _access(
        self, access: Value | ir.Store, memory: ir.Memory, is_masked: bool
    ) -> tuple[float, float]:
        stride, is_store = self._stride(ir.operands(access)[0]), isinstance(access, ir.Store)
        if ir.writes(access) and not is_store:
            return _ATOMIC, (_ATOMIC + 1) * self._lanes
        if stride == 0:
            return 1, _REGISTERS if memory.space in ("private", "item") else 1
        if stride == 1 and memory.space not in ("private", "item"):
            return 1, _MASK if is_masked and is_store else _REGISTERS
        return 1, self._lanes * _GATHER


def _latency(turn: ir.Body) -> int:
    """The cycles of the longest chain from a variable or a memory back to itself, in one turn."""
    statements = list(ir.walk(turn))
    carriers = {x.variable for x in turn if isinstance(x, ir.Assign)}
    stored = {x.memory for x in statements if isinstance(x, ir.Store)}
    chains: dict[object, dict[object, int]] = {x: {x: 0} for x in (*carriers, *stored)}
    longest = 0
    for statement in statements:
        match statement:
            case Value(op, result, args, detail):
                own = _LATENCIES.get(op, 3 if result.kind == "f" else 1)
                found = chains.setdefault(statement, {})
                for source in (*args, detail) if op in ("read", "load") else args:
                    for start, cycles in chains.get(source, {}).items():
                        found[start] = max(found.get(start, 0), cycles + own)
            case ir.Assign(end, value) | ir.Store(end, _, value):
                longest = max(longest, chains.get(value, {}).get(end, 0))
                if end not in carriers and end not in stored:
                    chains[end] = chains.get(value, {})
    return longest
