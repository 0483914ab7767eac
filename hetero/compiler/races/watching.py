"""Makes the variant of a function that a `Watch` describes: with atomics, and with claims."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.exactness.marks import may_fail
from hetero.compiler.ir import I64, U64, Value
from hetero.compiler.races import claims
from hetero.compiler.races.accesses import Access, Array, Guard, Kind, Region, Update, rewritten
from hetero.compiler.races.analysis import Analysis, Watch
from hetero.compiler.races.claims import Ledger, Scale, Site, Watched
from hetero.compiler.races.words import Word, where, word
from hetero.language.groups import ITEM_BITS, axes

_LOOPED_PHASE_BITS = 22
_FEW, _CLAIM = 2, 60
"""So many accesses compile quickly in any form; and the operations that one claim is worth."""
_CHEAP = 200
"""With so few statements to a store, a rehearsal costs less than the atomics that it spares."""


def watched(analysis: Analysis, watch: Watch, site: int) -> tuple[ir.Function, Ledger | None]:
    """With claims, the function takes more memories and scalars, and faults at `site`."""
    checked = [x for x in analysis.regions if x.number in watch.checked]
    ledger = _ledger(analysis, watch, checked) if checked else None
    return _Rewriter(analysis, watch, ledger, site).run(), ledger


def _ledger(analysis: Analysis, watch: Watch, regions: list[Region]) -> Ledger:
    survey = analysis.survey
    arrays = tuple(_describe(x, region, watch) for region in regions for x in region.arrays)
    sites = [dict.fromkeys(map(_site, region.accesses)) for region in regions]
    site_bits = (max(map(len, sites)) - 1).bit_length()
    item_bits = phase_bits = 0
    if watch.by_item:
        item_bits = sum((length - 1).bit_length() for length in axes(analysis.size))
        phase_bits = (2 * survey.barriers + 2).bit_length()
        phase_bits = _LOOPED_PHASE_BITS if survey.repeats_barriers else phase_bits
    every_site = tuple(site for some in sites for site in some)
    rehearses = not watch.atomic and _can_rehearse(analysis, regions)
    count = sum(len(region.accesses) for region in regions)
    crowded = count > _FEW and count * _CLAIM > sum(map(_is_work, survey.statements))
    return Ledger(arrays, every_site, site_bits, item_bits, phase_bits, rehearses, crowded)


def _is_work(statement: ir.Statement) -> bool:
    return isinstance(statement, Value) and statement.op != "mark"


def _describe(array: Array, region: Region, watch: Watch) -> Watched:
    if array.local:
        return Watched(array.number, region.number, 1, 0, array.name, array.local.shape, array.span)
    gaps = len(array.extents) - 1 if region.number in watch.sparse else 0
    words = array.dtype.itemsize // region.grain if region.grain else 1
    return Watched(array.number, region.number, words, gaps)


def _site(access: Access) -> Site:
    verb = claims.ATOMICALLY if access.writes else claims.READS
    if isinstance(access.statement, ir.Store):
        verb = claims.UPDATES if access.update else claims.WRITES
    by_item = access.place.items is not None
    return Site(access.array.number, verb, access.kind, access.statement.span, by_item)


def _can_rehearse(analysis: Analysis, regions: list[Region]) -> bool:
    """Whether a run that stores nothing touches the same cells, and is quick."""
    survey, dependence = analysis.survey, analysis.dependence
    stores = [x for region in regions for x in region.accesses if x.writes]
    if survey.in_groups or sum(map(_is_work, survey.statements)) > _CHEAP * len(stores):
        return False
    if any(isinstance(x, Value) and ir.writes(x) for x in survey.statements):
        return False
    read_first = _read_first(regions)
    if not all(x.writes or x in read_first for x in _leaders(regions)):
        return False
    sources = analysis.deciding(x for region in regions for x in region.accesses)
    for check in (x for x in survey.statements if isinstance(x, ir.Check) or may_fail(x)):
        sources |= dependence.of(*ir.operands(check)) | dependence.control[check]
    return not sources & dependence.contents(survey.changed)


def _leaders(regions: list[Region]) -> Iterator[Access]:
    """The accesses that are not sure to come after another to the same cell."""
    earlier: dict[Any, list[tuple[Guard, ...]]] = defaultdict(list)
    for access in (x for region in regions for x in region.accesses):
        guards, others = access.place.guards, earlier[access.array, access.offset]
        if not any(guards[: len(x)] == x for x in others):
            others.append(guards)
            yield access


def _read_first(regions: list[Region]) -> dict[Access, Access]:
    """The reads that are sure to be followed by a store to their cell, each with that."""
    pairs = {}
    for region in regions:
        later: dict[Any, Access] = {}
        for access in reversed(region.accesses):
            key = access.array, access.offset, access.place.guards
            if access.kind in (Kind.STORE, Kind.SOLE):
                later[key] = access
            elif access.kind == Kind.READ and key in later:
                pairs[access] = later[key]
    return pairs


class _Rewriter:
    def __init__(self, analysis: Analysis, watch: Watch, ledger: Ledger | None, site: int) -> None:
        self._function, self._size = analysis.survey.function, analysis.size
        self._in_groups, self._site, self._ledger = analysis.survey.in_groups, site, ledger
        self._shadow, self._phase = ir.Memory("global", U64), ir.Variable(U64)
        self._bytes = ir.Memory("global", ir.Type("u", 8))
        self._types = list(self._function.scalars)
        self._scale = [self._scalar() for _ in Scale._fields if ledger]
        self._arrays = {
            x.number: (x, [self._scalar() for _ in range(claims.scalars_of(x))])
            for x in (ledger.arrays if ledger else ())
        }
        atomic = [x for x in analysis.regions if x.number in watch.atomic]
        self._updates = {y.statement: y.update for x in atomic for y in x.accesses if y.update}
        self._moved = {y for x in self._updates.values() for y in (x.load, *x.derived)}
        checked = [x for x in analysis.regions if x.number in watch.checked]
        self._claims = {y.statement: (y, y.kind) for x in checked for y in x.accesses}
        self._leading = {access.statement for access in _leaders(checked)}
        for read, store in _read_first(checked).items():  # one claim will do for both
            self._claims.pop(store.statement, None)
            self._claims[read.statement] = store, Kind.SOLE

    def run(self) -> ir.Function:
        memories = (
            self._function.memories
            + (self._shadow, self._bytes)[: self._ledger.memories if self._ledger else 0]
        )
        return ir.Function(memories, tuple(self._types), rewritten(self._function.body, self._new))

    def _scalar(self) -> Value:
        self._types.append(U64)
        return Value("scalar", U64, (), len(self._types) - 1)

    def _new(self, statement: ir.Statement) -> ir.Body | None:
        if statement in self._moved:
            return ()
        ledger, memory = self._ledger, ir.accessed(statement)
        is_barrier = isinstance(statement, ir.Items) and statement.barrier
        if not memory and not (is_barrier and ledger and ledger.phase_bits):
            return None
        builder = Builder()
        builder.span = getattr(statement, "span", None)
        if isinstance(statement, ir.Items):
            builder.emit(replace(statement, body=rewritten(statement.body, self._new)))
            builder.assign(self._phase, builder.op("add", builder.read(self._phase), 1))
            return builder.body
        assert memory
        scale = [Word(builder, x) for x in self._scale]
        if ledger and statement in self._claims:
            self._claim(
                builder, ledger, Scale(*scale), *self._claims[statement], statement in self._leading
            )
        if isinstance(statement, ir.Store) and statement in self._updates:
            _update_atomically(builder, statement, self._updates[statement])
        elif ledger and ledger.rehearses and ir.writes(statement) and memory.space == "global":
            with builder.when((Scale(*scale).stage != claims.REHEARSING).value):
                builder.emit(statement)
        else:
            builder.emit(statement)
        return builder.body

    def _claim(
        self,
        builder: Builder,
        ledger: Ledger,
        scale: Scale,
        access: Access,
        kind: Kind,
        leads: bool,
    ) -> None:
        (array, scalars), place = self._arrays[access.array.number], access.place
        if array.shape and not place.items:
            return
        site, offset = _site(access), word(builder, access.offset)
        offset >>= int(access.array.dtype.kind == "c")
        first = claims.word_of(array, [Word(builder, x) for x in scalars], offset)
        if access.array.local:
            cells = access.array.memory.size >> (access.array.dtype.kind == "c")
            first += word(builder, builder.effect("group", I64)) * cells
        actor, key = self._actor(builder, ledger, scale, access)
        number = ledger.sites_with(site.array).index(site)
        among = "items" if array.shape else "all" if place.items else "groups"

        def own_claim() -> Word:
            bits = [word(builder, value) for value in access.values if kind == Kind.STORE]
            claim: Word = ledger.claim(scale, actor, number, kind, bits)
            return claim

        def merge(cell: Value, guess: Value, claim: Word) -> None:
            current = ir.Variable(U64)
            builder.assign(current, guess)
            with builder.block() as done:
                with builder.inside() as turn:
                    old = Word(builder, builder.read(current))
                    new, sound = ledger.merged(scale, old, claim, kind, among, where)
                    with builder.when(builder.op("not", sound.value), rare=True):
                        report = (old | claims.TOP).value, ledger.culprit(site, offset).value
                        builder.emit(ir.Check(*report, self._site, key))
                    if kind == Kind.STORE:  # the run then vouches for no other values
                        with builder.when(ledger.is_shared(new).value, rare=True):
                            flag = builder.constant(claims.SHARING)
                            builder.store(self._shadow, flag, scale.floor.value)
                    builder.exit_if((new == old).value, done)
                    swap = cell, old.value, new.value
                    found = builder.effect("atomic_cas", U64, *swap, detail=self._shadow)
                    builder.exit_if(builder.op("eq", found, old.value), done)
                    builder.assign(current, found)
                builder.emit(ir.Loop(turn))

        for k in builder.each(array.words):
            cell = builder.op("add", builder.cast(first.value, I64), k)
            if self._in_groups and not place.items:  # all its threads must see one word
                merge(cell, builder.constant(0, U64), own_claim())
                continue
            if ledger.rehearses and leads:
                self._rehearse(builder, scale, cell, key)
            with builder.when(self._is_due(builder, ledger, scale), rare=ledger.rehearses):
                guess = builder.load(self._shadow, cell)
                with builder.when(builder.op("ne", guess, (claim := own_claim()).value)):
                    merge(cell, guess, claim)

    def _is_due(self, builder: Builder, ledger: Ledger, scale: Scale) -> Value:
        """Whether this run makes claims."""
        if not ledger.rehearses:
            return builder.constant(True, ir.BOOL)
        balance = Word(builder, builder.load(self._shadow, builder.constant(claims.BALANCE)))
        is_due = (scale.stage == claims.CLAIMING) | (scale.stage == claims.REHEARSED) & (
            balance != 0
        )
        value: Value = is_due.value
        return value

    def _rehearse(self, builder: Builder, scale: Scale, cell: Value, key: Value) -> None:
        """Mark a cell, and count it. A count that wraps spoils the balance."""
        op, one = builder.op, builder.constant(1, self._bytes.type)
        with builder.when((scale.stage == claims.REHEARSING).value):
            builder.store(self._bytes, op("add", cell, 8 * claims.FIRST_WORD), one)
            own = op("add", builder.cast(scale.counts.value, I64), key)
            builder.store(self._bytes, own, count := op("add", builder.load(self._bytes, own), one))
            with builder.when(op("eq", count, 0), rare=True):
                spoilt = builder.constant(claims.TOP, U64)
                builder.store(self._shadow, builder.constant(claims.BALANCE), spoilt)

    def _actor(
        self, builder: Builder, ledger: Ledger, scale: Scale, access: Access
    ) -> tuple[Word, Value]:
        """The top of an access's claims, and the key that its faults are filed under."""
        mark, items, *_ = access.place
        assert mark
        key = word(builder, mark.args[0])
        if not self._in_groups:
            return ledger.actor(scale, key), mark.args[0]
        group, phase = key >> ITEM_BITS, Word(builder, builder.read(self._phase))
        if not items:  # the next items loop must find another phase here
            return ledger.actor(scale, group, phase - 1), mark.args[0]
        item = word(builder, items.row) * axes(self._size)[-1] + word(builder, items.column)
        key = group << ITEM_BITS | item
        return ledger.actor(scale, group, phase, item), builder.cast(key.value, I64)


def _update_atomically(builder: Builder, store: ir.Store, update: Update) -> None:
    """The atomic comes first, and its result takes the place of the load in any checks."""
    cell, memory = store.memory.type, store.memory
    operand = builder.cast(update.operand, cell)
    if update.op in ("add", "sub"):
        addend = builder.op("neg", operand) if update.op == "sub" else operand
        old = builder.effect("atomic_add", cell, store.offset, addend, detail=memory)
    else:
        current, result = ir.Variable(cell), ir.Variable(cell)
        builder.assign(current, 0)  # a wrong guess brings back the cell's contents
        with builder.inside() as turn:
            guess = builder.read(current)
            new = builder.op(update.op, guess, operand)
            found = builder.effect("atomic_cas", cell, store.offset, guess, new, detail=memory)
            with builder.when(builder.op("eq", found, guess)):
                builder.assign(result, found)
                builder.emit(ir.Exit(done := ir.Label()))
            builder.assign(current, found)
        builder.emit(ir.Block(done, [ir.Loop(turn)], (result,)))
        old = builder.read(result)
    values = {update.load: old}

    def moved(statement: ir.Statement) -> ir.Body:
        new = [values.get(x, x) for x in ir.operands(statement)]
        if isinstance(statement, Value):
            values[statement] = replace(statement, args=tuple(new))
            return [values[statement]]
        if isinstance(statement, ir.Check):
            return [replace(statement, value=new[0], limit=new[1])]
        assert isinstance(statement, ir.If)
        then, otherwise = (rewritten(arm, moved) for arm in ir.bodies(statement))
        return [replace(statement, condition=new[0], then=then, otherwise=otherwise)]

    builder.splice(list(rewritten(update.derived, moved)))
