"""Calls: to helpers, which are inlined, and to everything else that is callable."""

import ast
import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from hetero.compiler import source
from hetero.compiler.frontend import (
    expressions,
    intrinsics,
    names,
    overloads,
    sharing,
    statements,
    templates,
)
from hetero.compiler.frontend.array_values import syntax
from hetero.compiler.frontend.joins import Join
from hetero.compiler.frontend.tracer import Frame, Tracer
from hetero.compiler.frontend.values import (
    Closure,
    Intrinsic,
    Keywords,
    NeedsUnrolling,
    Number,
    Refusal,
    Unusable,
    kind_of,
    noun,
    require_plain,
)
from hetero.compiler.notes import RESULT
from hetero.language import from_numba
from hetero.language.arrays.names import operation_for
from hetero.language.derivatives import duals, operations
from hetero.language.kernel import STATIC, Kernel, is_internal
from hetero.language.primitives import each_element
from hetero.language.promotion import KINDS
from hetero.language.standins import STANDINS

_ABOUT_TYPES = {np.dtype, np.finfo, np.iinfo}
_SIZED_BY_DATA = {"argwhere", "compress", "extract", "flatnonzero", "nonzero", "unique"}
_OPAQUE = "numpy.", "numba.", "scipy."
"""Their own functions are not for users to read about."""


def evaluate_call(t: Tracer, node: ast.Call) -> Any:
    callee = expressions.evaluate(t, node.func)
    is_helper = type(callee) is FunctionType and callee in t.helpers
    arguments = (
        expressions.spread(t, node.args) if is_helper else syntax.positional(t, callee, node.args)
    )
    keywords: dict[str, Any] = {}
    for keyword in node.keywords:
        value = expressions.evaluate(t, keyword.value)
        if keyword.arg is None and not isinstance(value, Keywords):
            raise Refusal("In a kernel, `**` only passes on a parameter. Name these one by one")
        keywords |= {keyword.arg: value} if keyword.arg else value.given
    t.visit(node)
    if is_helper:
        return _helper(t, callee, arguments, keywords)
    if (own := overloads.call(t, node, callee, arguments, keywords)) is not NotImplemented:
        return own
    try:
        return call(t, callee, arguments, keywords)
    except _Unknown as refusal:
        if refusal.callee is not callee or t.frame.internal:
            raise
        raise _outside_the_language(callee, ast.unparse(node.func)) from None


class _Unknown(Refusal):
    """A callee is outside the language. Where it is called directly, it gets its written name."""

    callee: Any


def call(
    t: Tracer, callee: Any, arguments: Sequence[Any], keywords: Mapping[str, Any] | None = None
) -> Any:
    """Trace a call, and return its result."""
    keywords = keywords or {}
    match callee := from_numba.as_called(callee, each_element):
        case Kernel():
            return call(t, callee.function, arguments, keywords)
        case MethodType() if _is_random(callee):
            raise _outside_the_language(callee)
        case MethodType():
            return call(t, callee.__func__, [callee.__self__, *arguments], keywords)
        case partial():
            if callee.keywords and t.account.catalogue.knows(callee):  # a dict, which may change
                for key in t.watch(t.watch(callee, "attribute", "keywords"), "contents"):
                    t.watch(callee.keywords, "item", key)
            given = {key: names.adopt(t, value) for key, value in callee.keywords.items()}
            return call(
                t, callee.func, [*names.adopt(t, callee.args), *arguments], given | {**keywords}
            )
        case Intrinsic(implementation, receiver):
            return _intrinsic(t, implementation, [receiver, *arguments], keywords)
        case Closure(node, parent, defaults, keyword_defaults):
            frame = _frame(t, parent.function, node, parent)
            return _inline(t, frame, _bind(node, arguments, keywords, defaults, keyword_defaults))
    if not callable(callee) or type(callee).__hash__ is None:
        raise Refusal(f"A kernel can't call {noun(callee)}")
    if _asks_about_types(callee, arguments):
        types = [kind_of(x) if type(x) is Number else x for x in map(duals.plain, arguments)]
        return evaluate_static(partial(callee, **keywords), *types)
    if operation := operation_for(t.arrays, callee, [*arguments, *keywords.values()]):
        return syntax.run(t, callee.__name__, operation, arguments, keywords)
    if operations.applies(callee, arguments) and not keywords:
        return evaluate_static(operations.call, callee, arguments)
    if built_in := intrinsics.find(t, callee, arguments):
        return _intrinsic(t, built_in, arguments, keywords)
    if is_record := isinstance(callee, type) and hasattr(callee, "_fields"):
        require_plain(callee)
    if is_record or callee in STATIC:
        return evaluate_static(partial(callee, **keywords), *arguments)
    called, callee = callee, STANDINS.get(callee, callee)
    if not isinstance(callee, FunctionType) or f"{callee.__module__}.".startswith(_OPAQUE):
        raise _outside_the_language(callee)
    if not keywords and templates.applies(callee, arguments):
        return templates.copied(t, callee, arguments, partial(_helper, t, callee, keywords={}))
    return _helper(t, callee, arguments, keywords, "" if called is callee else called.__name__)


def _asks_about_types(callee: Any, arguments: Sequence[Any]) -> bool:
    """Whether a call has nothing to compute, as `np.finfo(x.dtype)` or `float("inf")`."""
    reads_text = callee in KINDS or callee is ord
    return callee in _ABOUT_TYPES or (reads_text and [*map(type, arguments)] == [str])


def _outside_the_language(callee: Any, written: str = "") -> Refusal:
    name = getattr(callee, "__name__", type(callee).__name__)
    remedy = "Write it as a plain Python function"
    if _is_random(callee):
        remedy = "Draw numbers from `hetero_kernels.random.stream(seed, index)`"
    elif dataclasses.is_dataclass(callee):
        remedy = "Declare it with `frozen=True`, and call it directly"
    elif name in _SIZED_BY_DATA:
        remedy = "The size of its result depends on the data. Use `np.where(mask, a, b)`, or a loop"
    elif f"{getattr(callee, '__module__', '')}.".startswith(_OPAQUE):
        remedy += ", or compute a constant outside the kernel"
    refusal = _Unknown(f"`{written or name}` is not in the kernel language. {remedy}")
    refusal.callee = callee
    return refusal


def _is_random(callee: Any) -> bool:
    owner = type(getattr(callee, "__self__", None)).__module__
    homes = owner, getattr(callee, "__module__", None)
    return any(f"{home}.".startswith(("random.", "numpy.random.")) for home in homes)


def evaluate_static(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function now. What it objects to is refused."""
    try:
        return function(*arguments)
    except (TypeError, ValueError, LookupError) as error:
        raise Refusal(f"There is no {error}" if type(error) is KeyError else str(error)) from None


def closure(t: Tracer, node: source.Definition) -> Closure:
    parameters = node.args
    keyword_defaults = {
        parameter.arg: expressions.evaluate(t, default)
        for parameter, default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
        if default
    }
    return Closure(node, t.frame, (*expressions.spread(t, parameters.defaults),), keyword_defaults)


def unroll_loops_behind(t: Tracer, *values: Any) -> None:
    """If unrolling some loops would make all these values constants, start over at one of them."""
    pending = [part for value in values if isinstance(value, Number) for part in value.parts]
    seen, loops = set(pending), []
    while pending:
        value = pending.pop()
        if value in t.counters:
            loops.append(t.counters[value])
        elif value.op != "constant" and (not value.args or value.detail is not None):
            return
        pending += [arg for arg in value.args if arg not in seen]
        seen.update(value.args)
    if loops:
        raise NeedsUnrolling(loops[0])


def _intrinsic(
    t: Tracer, function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    _require_parameters(function, len(arguments), *keywords)
    return function(t, *arguments, **keywords)


@cache
def _require_parameters(function: Callable[..., Any], count: int, *keywords: str) -> None:
    try:
        inspect.signature(function).bind(*range(1 + count), **dict.fromkeys(keywords))
    except TypeError as error:
        raise Refusal(f"The arguments are wrong for a kernel: {error}") from None


def definition_of(function: FunctionType) -> source.Definition:
    try:
        return source.definition(function)
    except source.NoSourceError as error:
        raise Refusal(str(error)) from None


def is_library(callee: Any) -> bool:
    """Whether something is Python's, NumPy's or hetero's own, and no function or class of users."""
    if isinstance(callee, FunctionType) and callee not in STANDINS:
        return is_internal(callee) or f"{callee.__module__}.".startswith(_OPAQUE)
    is_record = isinstance(callee, type) and issubclass(callee, tuple)
    return not (is_record or isinstance(callee, Closure | MethodType | Kernel | partial))


def _helper(
    t: Tracer,
    function: FunctionType,
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
    stands_for: str = "",
) -> Any:
    if function.__code__.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
        raise Refusal(
            f"`{function.__name__}` is a generator or a coroutine. Return a tuple instead"
        )
    node = definition_of(function)
    frame = _frame(t, function, node, None)
    defaults, keyword_defaults = (), {}
    if function not in t.helpers:
        with t.entering(frame):  # so that a user's function is watched, whoever calls it
            t.watch(function, "code")
            defaults = names.outside(t, function, "default", None) if node.args.defaults else ()
            keyword_defaults = {
                name: names.outside(t, function, "default", name)
                for name in function.__kwdefaults__ or {}
            }
        if not (frame.internal or defaults or keyword_defaults):
            t.helpers.add(function)
    try:
        variables = _bind(node, arguments, keywords, defaults or (), keyword_defaults, stands_for)
    except Refusal as refusal:
        if t.user_frame or frame.internal:
            raise
        raise Refusal(
            f"{refusal}. A launch takes the space first, and the kernel's first parameter is the "
            "whole index: a tuple, in 2D and 3D"
        ) from None
    if function is t.kernel and arguments and all(x.function is not function for x in t.frames):
        sharing.actor(t, arguments[0])
    return _inline(t, frame, variables)


def _frame(
    t: Tracer, function: FunctionType, node: source.Definition, parent: Frame | None
) -> Frame:
    path = t.step(t.frame.node) if t.frames and t.frame.node else ()
    return Frame(function, node, is_internal(function), path, _locals(node), parent=parent)


@lru_cache(256)
def _locals(node: source.Definition) -> frozenset[str]:
    body = node.body if isinstance(node.body, list) else [node.body]
    parameters = (x.arg for x in ast.iter_child_nodes(node.args) if isinstance(x, ast.arg))
    return frozenset(parameters).union(*map(source.assigned_names, body))


def _inline(t: Tracer, frame: Frame, variables: dict[str, Any]) -> Any:
    node = frame.definition
    with t.entering(frame):
        frame.returns = Join(t, (source.position(node), "after"))
        frame.variables = variables
        if isinstance(node, ast.Lambda):
            frame.returns.arrive({RESULT: expressions.evaluate(t, node.body)})
        else:
            statements.run(t, node.body)
            frame.returns.arrive({RESULT: None})
        t.visit(node)
        if not frame.returns.edges:
            raise Refusal("This function never returns. Give its loop a way out")
        result = frame.returns.close()[RESULT]
        return Unusable(result.reason, t.ir.span) if isinstance(result, Unusable) else result


def _bind(
    node: source.Definition,
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
    defaults: Sequence[Any],
    keyword_defaults: Mapping[str, Any],
    name: str = "",
) -> dict[str, Any]:
    """The parameters' values, by Python's rules."""
    parameters, name = node.args, name or getattr(node, "name", "lambda")
    positional = [x.arg for x in (*parameters.posonlyargs, *parameters.args)]
    bound = dict(zip(positional, arguments, strict=False))
    has_more = keywords or parameters.vararg or parameters.kwarg or parameters.kwonlyargs
    if len(arguments) == len(positional) and not has_more:
        return bound
    named = [x.arg for x in (*parameters.args, *parameters.kwonlyargs)]
    if parameters.kwarg:
        bound[parameters.kwarg.arg] = Keywords({x: keywords[x] for x in keywords if x not in named})
        keywords = {x: keywords[x] for x in keywords if x in named}
    if parameters.vararg:
        bound[parameters.vararg.arg] = tuple(arguments[len(positional) :])
    elif len(arguments) > len(positional):
        raise Refusal(f"`{name}({', '.join(positional)})` is given {len(arguments)} arguments")
    for keyword in keywords:
        if keyword in bound or keyword not in named:
            raise Refusal(f"`{name}` takes no further argument `{keyword}`")
    fallback = dict(zip(reversed(positional), reversed(defaults), strict=False))
    bound = fallback | {**keyword_defaults} | bound | {**keywords}
    if missing := [x for x in dict.fromkeys(positional + named) if x not in bound]:
        raise Refusal(f"`{name}` lacks an argument for `{'`, `'.join(missing)}`")
    return bound
