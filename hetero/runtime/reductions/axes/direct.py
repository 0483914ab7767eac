"""A reduction along axes on one device, all at once: it is launches alone, and can be recorded."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hetero.errors import LaunchError
from hetero.language.trees import shaped_like
from hetero.runtime.launching.arguments import ForeignArrayError, shared_layouts
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.launching.variants import variants_of
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.loans import Loan
from hetero.runtime.reductions.array_results import in_arrays
from hetero.runtime.reductions.axes.folder import Folder, prepared_folder
from hetero.runtime.reductions.axes.lines import Along
from hetero.runtime.reductions.axes.operands import operands_of
from hetero.runtime.reductions.axes.outputs import arrays_for, require_exact
from hetero.runtime.reductions.reducers import check_operation
from hetero.runtime.reductions.results import store_cells

_MANY_CELLS = 1 << 16
"""A larger result is written straight into its NumPy array, by a device that can reach that."""


class Folding:
    """One call's arguments on a device, and the folder for them."""

    def __init__(self, device: Launcher, along: Along) -> None:
        kernel, space, folded, arguments, op, identity = along
        self.device, self.loan = device, None
        try:
            operands = operands_of(arguments, space)
        except ForeignArrayError:
            self.loan = Loan(device, device.heap, arguments)
            operands = operands_of(self.loan.arguments, space)
        self._given, (types, self.buffers, self.scalars) = operands[:2]
        if type(op) is not str:  # it is to be part of a key
            check_operation(op, identity)
        layouts = shared_layouts(self.buffers), operands[2:]
        # Unlike the identity itself, its `repr` tells 0 from 0.0 and -0.0.
        key = device.planner, folded, space, op, repr(identity), types, layouts
        variants = getattr(kernel, "hetero_variants", None) or variants_of(kernel)
        folder: Folder | None = variants.plans.get(key)
        if not (folder and folder.suits(self.buffers, self.scalars)):
            folder = variants.keep_plan(key, prepared_folder(device, along.lines(), operands))
        self.folder = folder

    @property
    def written(self) -> list[Buffer]:
        """The arrays among the arguments that the kernel writes to."""
        first, buffers = len(self.folder.reducer.dtypes), self._given.buffers
        return [buffers[slot - first] for slot in self.folder.plan.writes if slot >= first]

    def value(self) -> Any:
        """The result as NumPy arrays."""
        device, reducer, lines = self.device, self.folder.reducer, self.folder.lines
        is_lent = device.heap.in_place and lines.cells >= _MANY_CELLS
        if is_lent:
            arrays = [np.empty((1, lines.cells), dtype) for dtype in reducer.dtypes]
            fields = Loan(device, device.heap, tuple(arrays)).arguments
        else:
            fields = self.folder.new_fields(device, 1, lines.cells)
        try:
            self.folder.fold(device, fields, self.buffers, self.scalars)
            if is_lent:
                device.wait()
            else:
                arrays = [field.numpy() for field in fields]
        except LaunchError:
            self._find_first_fault()
            raise
        self.bring_back()
        require_exact(reducer, arrays)
        return in_arrays(shaped_like(reducer.identity, [x.reshape(lines.shape) for x in arrays]))

    def store(self, out: Any) -> None:
        device, folder, reducer = self.device, self.folder, self.folder.reducer
        arrays = arrays_for(out, reducer, folder.lines.shape)
        if fields := self._as_fields(arrays):
            folder.fold(device, fields, self.buffers, self.scalars)
        else:
            fields = folder.new_fields(device, 1, folder.lines.cells)
            folder.fold(device, fields, self.buffers, self.scalars)
            exact = tuple("exact" if k in reducer.exact else None for k in range(len(fields)))
            shaped = [field.reshape(folder.lines.shape) for field in fields]
            device.launch(store_cells, folder.lines.shape, shaped, exact, arrays)
        is_lent = self.loan or device.heap.has_imported([*self.buffers, *fields])
        if is_lent and not device.recording:
            device.wait()
            self.bring_back()

    def _as_fields(self, arrays: Sequence[Any]) -> tuple[Buffer, ...]:
        """Views for the folder to write, unless the result has to be converted or checked."""
        reducer, cells = self.folder.reducer, self.folder.lines.cells
        fields: list[Buffer] = []
        for x, dtype in zip(arrays, reducer.dtypes, strict=True):
            if type(x) is not Buffer or x.dtype != dtype or reducer.exact:
                return ()
            if not (x.array_type.contiguous if len(x.shape) == 1 else x.is_packed()):
                return ()
            own = x.allocation
            for other in (*self.buffers, *fields):
                if (rival := other.allocation).low < own.high and own.low < rival.high:
                    return ()
            fields.append(Buffer(x.device, own, dtype, (1, cells), (cells, 1), x.extents[0]))
        return tuple(fields)

    def _find_first_fault(self) -> None:
        """Strands don't take their indices in order, as a launch does."""
        if not self.written:
            lines, given = self.folder.lines, self._given
            plan = self.device.planner.plan(lines.function, lines.space, *given)
            try:
                self.device.lookouts.submit(plan, given.buffers, given.scalars).wait()
            except LaunchError as first:
                raise first from first.__cause__

    def bring_back(self) -> None:
        if self.loan:
            self.loan.bring_back(self.written)
