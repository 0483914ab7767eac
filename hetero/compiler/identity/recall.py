"""A call's entries on disk, for the premises that one launch meets."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec

from hetero.compiler.frontend import Call, Traced
from hetero.compiler.identity.memo import Memo
from hetero.compiler.premises import Oracle, Premises, hold

_MOST_VARIANTS = 256


class Recall:
    """A call that states no premises has a list of those that earlier launches needed."""

    def __init__(self, call: Call, settings: Sequence[str], oracle: Oracle | None) -> None:
        self._given, self._settings, self._oracle = call, settings, oracle
        self._state(call)
        self._bare, self._known = self.memo, list[Premises]()
        if oracle and (stored := self.memo.load("premises")):
            self._known = msgspec.json.decode(stored, type=list[Premises])
            met = next((x for x in self._known if hold(x, oracle)), ())
            if met:
                self._state(replace(call, premises=met))

    def _state(self, call: Call) -> None:
        self.call, self.memo = call, Memo(call.constants(), [*call.context(), *self._settings])

    def traced(self, trace: Callable[[Call, Oracle | None], Traced]) -> Traced:
        """Run the front end. Afterwards `call` states its premises, and `memo` is for those.

        Recalled premises are not imposed on it: they may stem from other values of what it reads.
        """
        traced = trace(self._given, self._oracle)
        if traced.premises != self.call.premises:
            self._bare.keep(traced.account)
            others = [x for x in self._known if x not in (self.call.premises, traced.premises)]
            variants = [*others, traced.premises][-_MOST_VARIANTS:]
            self._bare.store(msgspec.json.encode(variants), "premises")
            self._state(replace(self.call, premises=traced.premises))
        self.memo.keep(traced.account)
        return traced
