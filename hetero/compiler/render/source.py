"""The C for a whole program: declarations, control flow and accesses."""

from __future__ import annotations

import linecache
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

from hetero.compiler import ir
from hetero.compiler.render.dialect import Dialect
from hetero.compiler.render.expressions import Expressions, Operand, held_as

if TYPE_CHECKING:
    from hetero.compiler.program import Program

_NAMES_IN_A_LINE = 12
_POINTER = ir.U64
"""Stands for the type of a memory's name among operands, where only signs and lanes count."""


def render_c(program: Program, dialect: Dialect, *, python_lines: bool = False) -> str:
    """The source of a program. With `python_lines`, comments quote the lines that it came from."""
    return program.generated(_rendered, dialect, python_lines)


def _rendered(program: Program, dialect: Dialect, python_lines: bool) -> str:
    return _Renderer(program, dialect, python_lines).source()


class _Renderer:
    def __init__(self, program: Program, dialect: Dialect, python_lines: bool) -> None:
        self._program = program
        self._dialect = dialect
        self._python_lines = python_lines
        self._expressions = Expressions(dialect)
        self._names: dict[object, str] = {
            memory: f"memory{number}" for number, memory in enumerate(program.function.memories)
        }
        self._declarations: list[str] = []
        self._values: defaultdict[str, list[str]] = defaultdict(list)
        self._lines: list[str] = []
        self._quoted: tuple[str, int] | None = None

    def source(self) -> str:
        program, dialect = self._program, self._dialect
        memories = program.function.memories
        self._body(program.function.body, "  ")
        parameters = [f"{self._cell_type(memory)} *{self._names[memory]}" for memory in memories]
        scalars = "const struct scalars scalars"
        if dialect.scalars_space is not None:
            scalars = f"{dialect.scalars_space} const struct scalars *scalars"
        fields = {
            "name": program.name,
            "items": program.items,
            "parameters": ", ".join([*parameters, scalars]),
            "names": ", ".join([*(self._names[memory] for memory in memories), "scalars"]),
            "arguments": ", ".join([*map("memories[{}]".format, range(len(memories))), "*scalars"]),
        }
        head, epilogue = dialect.entry.format(**fields), dialect.epilogue.format(**fields)
        kernel = [
            head + " {" + dialect.opening,
            *self._declarations,
            *self._value_declarations(),
            *self._lines,
            "}",
        ]
        return "\n".join([dialect.prelude, *self._scalars(), "", *kernel, epilogue])

    def _scalars(self) -> list[str]:
        slots = [
            f"  {self._type(type_)} slot{slot}{f', padding{slot}' if type_.bits == 32 else ''};"
            for slot, type_ in enumerate(self._program.function.scalars or (ir.U64,))
        ]
        return ["struct scalars {", *slots, "};"]

    def _value_declarations(self) -> Iterator[str]:
        """These stand at the top, so that no `goto` leaves a scope.

        Clang would route such jumps through a shared switch, which makes paths past a barrier seem
        possible, and PoCL then sends items down the wrong branch.
        """
        for type_name, names in self._values.items():
            for first in range(0, len(names), _NAMES_IN_A_LINE):
                yield f"  {type_name} {', '.join(names[first : first + _NAMES_IN_A_LINE])};"

    def _body(self, body: ir.Body, indent: str) -> None:
        for statement in body:
            if self._python_lines:
                self._quote(getattr(statement, "span", None), indent)
            self._statement(statement, indent)

    def _statement(self, statement: ir.Statement, indent: str) -> None:
        def emit(text: str) -> None:
            self._lines.append(indent + text)

        def nest(head: str, body: ir.Body) -> None:
            emit(head + "{")
            self._body(body, indent + "  ")
            emit("}")

        match statement:
            case ir.Value():
                expression = self._expression(statement)
                name = self._names[statement] = f"v{len(self._names)}"
                self._values[self._type(statement.type)].append(name)
                emit(f"{name} = {expression};")
            case ir.Assign(variable, value):
                emit(f"{self._variable(variable)} = {self._operand(value)[0]};")
            case ir.Store(memory, offset, value, mask):
                emit(self._access(memory, value.type, offset, value, mask) + ";")
            case ir.If(condition, then, otherwise, rare):
                test = self._operand(condition)[0]
                nest(f"if ({self._dialect.rare.format(test) if rare else test}) ", then)
                if otherwise:
                    nest("else ", otherwise)
            case ir.Block(label, body):
                name = self._names[label] = f"end{len(self._names)}"
                self._body(body, indent)
                emit(f"{name}:;")
            case ir.Exit(label):
                emit(f"goto {self._names[label]};")
            case ir.Loop(body):
                nest("for (;;) ", body)
            case ir.Barrier(width) if width:
                emit(self._dialect.sub_group_barrier.format(width=width) + ";")
            case ir.Barrier():
                emit(self._dialect.barrier + ";")
            case _:
                raise TypeError(f"A lowered program can't hold {type(statement).__name__}.")

    def _expression(self, value: ir.Value) -> str:
        if value.op == "read":
            return self._variable(value.detail)
        if value.op == "load":
            mask = value.args[1] if len(value.args) > 1 else None
            return self._access(value.detail, value.type, value.args[0], None, mask)
        operands = [self._operand(argument) for argument in value.args]
        details = {}
        if value.op == "native":
            details["function"] = value.detail.replace("arc", "a").replace("power", "pow")
        elif value.op == "select" and value.args[0].type.lanes < value.type.lanes:
            return "{} ? {} : {}".format(*(text for text, _ in operands))
        elif isinstance(value.detail, ir.Memory):
            operands[:1] = self._place(value.detail, value.args[0])
            details["space"] = self._dialect.spaces.get(value.detail.space, "")
        return self._expressions.operation(value.op, value.type, operands, **details)

    def _access(
        self,
        memory: ir.Memory,
        type_: ir.Type,
        offset: ir.Value,
        stored: ir.Value | None,
        mask: ir.Value | None,
    ) -> str:
        if offset.type.lanes > 1:
            op = "scatter" if stored else "gather"
        else:
            op = "store" if stored else "load"
        operands = self._place(memory, offset)
        operands += [self._operand(value) for value in (stored, mask) if value]
        space = self._dialect.spaces.get(memory.space, "")
        return self._expressions.operation(
            f"{op}_masked" if mask else op, type_, operands, space=space
        )

    def _place(self, memory: ir.Memory, offset: ir.Value) -> list[Operand]:
        if memory not in self._names:
            name = self._names[memory] = f"{memory.space}{len(self._names)}"
            self._declarations.append(f"  {self._cell_type(memory)} {name}[{memory.size or 1}];")
        if offset.op == "constant" and offset.type.lanes == 1 and 0 <= offset.detail < 2**31:
            return [(self._names[memory], _POINTER), (str(offset.detail), ir.U64)]
        return [(self._names[memory], _POINTER), self._expressions.offset(self._operand(offset))]

    def _operand(self, value: ir.Value) -> Operand:
        if value.op == "constant":
            return self._expressions.constant(value.detail, value.type), value.type
        if value.op == "scalar":
            member = "." if self._dialect.scalars_space is None else "->"
            return f"scalars{member}slot{value.detail}", value.type
        return self._names[value], value.type

    def _variable(self, variable: ir.Variable) -> str:
        if variable not in self._names:
            name = self._names[variable] = f"variable{len(self._names)}"
            zero = self._expressions.constant(0, variable.type)
            self._declarations.append(f"  {self._type(variable.type)} {name} = {zero};")
        return self._names[variable]

    def _type(self, type_: ir.Type) -> str:
        return self._expressions.type_name(held_as(type_))

    def _cell_type(self, memory: ir.Memory) -> str:
        return f"{self._dialect.spaces.get(memory.space, '')} {self._type(memory.type)}".lstrip()

    def _quote(self, span: ir.Span | None, indent: str) -> None:
        if span is None or (span.file, span.line) == self._quoted:
            return
        self._quoted = span.file, span.line
        line = linecache.getline(span.file, span.line).strip()
        text = "".join(filter(str.isprintable, f"{PurePath(span.file).name}:{span.line}: {line}"))
        self._lines.append(f"{indent}/* {text.replace('*/', '* /').replace('/*', '/ *')} */")
