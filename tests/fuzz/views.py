"""Lays a sample's arrays out as random views of one allocation."""

import numpy as np

GAP = 0xA5


class Views:
    def __init__(self, arguments, seed):
        random = np.random.default_rng(seed or 0)
        arrays = {name: x for name, x in arguments.items() if isinstance(x, np.ndarray)}
        self._arguments, self._places, end = arguments, {}, 0
        for name, array in arrays.items():
            steps = random.choice([1, 1, 1, 1, 1, 1, 1, 2, -1, -3], array.ndim)
            order = np.arange(array.ndim)
            if random.random() < 0.15:
                random.shuffle(order)
            if seed is None:
                steps, order = np.ones(array.ndim, int), np.arange(array.ndim)
            start = -(-end // 16) * 16 + array.dtype.alignment * int(random.integers(4))
            end = start + array.nbytes * int(np.prod(abs(steps)))
            self._places[name] = start, end, steps, order

        self._start, cells = np.full(end + 16, GAP, np.uint8), np.ones(end + 16, np.uint8)
        for name, array in arrays.items():
            self._view(self._start, name)[...], self._view(cells, name)[...] = array, 0
        self._is_gap = cells == 1
        self._allocation = self._start.copy()
        self._views = {name: self._view(self._allocation, name) for name in arrays}

    def _view(self, allocation, name):
        array, (start, end, steps, order) = self._arguments[name], self._places[name]
        block = allocation[start:end].view(array.dtype).reshape((array.shape * abs(steps))[order])
        return block.transpose(np.argsort(order))[tuple(slice(None, None, k) for k in steps)]

    def fresh(self):
        """The arguments, with views that hold the arrays' first values again."""
        self._allocation[:] = self._start
        return self._arguments | self._views

    def gaps_are_intact(self):
        return not (self._is_gap & (self._allocation != self._start)).any()
