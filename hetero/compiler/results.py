"""The form of what a call returns, which a reduction must know before it can be compiled."""

import json
from functools import partial
from typing import Any

from hetero.compiler.frontend import Call, trace
from hetero.compiler.identity.recall import Recall
from hetero.compiler.identity.texts import Catalogue
from hetero.compiler.premises import Oracle
from hetero.compiler.signature import TupleType
from hetero.language.promotion import KINDS
from hetero.language.trees import ArrayRows

_PLAIN = {f"{x.__module__}.{x.__name__}": x for x in (*KINDS.values(), tuple, list, ArrayRows)}
_NAMES = {kind: name for name, kind in _PLAIN.items()}


def result_of(call: Call, oracle: Oracle | None = None) -> Any:
    return guarded_result_of(call, oracle)[0]


def guarded_result_of(call: Call, oracle: Oracle | None) -> tuple[Any, Any]:
    """With the guards that it holds under."""
    recall = Recall(call, (), oracle)
    if stored := recall.memo.load("result"):
        account = recall.memo.account
        return _decoded(json.loads(stored), account.catalogue), account.guards
    traced = recall.traced(partial(trace, checked=False))
    try:
        stored = json.dumps(_encoded(traced.result, traced.account.catalogue)).encode()
    except (KeyError, TypeError):  # it is not made of numbers, or has one of hetero's own classes
        return traced.result, traced.account.guards
    recall.memo.store(stored, "result")
    return traced.result, traced.account.guards


def _encoded(form: Any, catalogue: Catalogue) -> Any:
    if not isinstance(form, TupleType):
        return _NAMES[form]
    kind = _NAMES.get(form.kind) or catalogue.number(form.kind)
    return [kind, *(_encoded(field, catalogue) for field in form.fields)]


def _decoded(form: Any, catalogue: Catalogue) -> Any:
    if isinstance(form, str):
        return _PLAIN[form]
    kind = _PLAIN.get(form[0]) or catalogue.objects[form[0]]
    return TupleType(kind, tuple(_decoded(field, catalogue) for field in form[1:]))
