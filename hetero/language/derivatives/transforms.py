"""Calls a function on duals. This is kernel code; `hetero.interpreter.derivatives` is its face."""

from typing import Any

from hetero.language.derivatives import duals, seeds
from hetero.language.kernel import built_in
from hetero.language.types import Function

built_in(globals())


def jvp(function: Function, has_aux: bool, primals: Any, tangents: Any) -> tuple[Any, ...]:
    level = seeds.new_level(duals.current_machine())
    arguments = seeds.along(level, primals, tangents)
    result, aux = seeds.with_aux(function(*arguments), has_aux)
    pair = seeds.values(level, result), seeds.tangents(level, result)
    return (*pair, seeds.values(level, aux)) if has_aux else pair


def derivative(
    function: Function, wanted: str, argnums: Any, has_aux: bool, /, *arguments: Any, **named: Any
) -> Any:
    """`wanted` is "grad", "value_and_grad" or "jacobian"."""
    level = seeds.new_level(duals.current_machine())
    places, inputs = seeds.along_axes(level, seeds.chosen(arguments, argnums))
    arguments = seeds.replaced(arguments, argnums, inputs)
    result, aux = seeds.with_aux(function(*arguments, **named), has_aux)
    if wanted != "jacobian":
        seeds.require_real(level, result)
    slopes, aux = seeds.slopes(level, result, places), seeds.values(level, aux)
    if wanted != "value_and_grad":
        return (slopes, aux) if has_aux else slopes
    value = seeds.values(level, result)
    return (value, aux) if has_aux else value, slopes
