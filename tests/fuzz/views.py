"""Lays a sample's arrays out as random views of one allocation."""

import numpy as np

GAP = 0xA5


def laid_out(arguments, seed):
    """The arguments with such views for their arrays, and a test that the gaps are untouched."""
    random = np.random.default_rng(seed)
    arrays = {name: x for name, x in arguments.items() if isinstance(x, np.ndarray)}
    places, end = {}, 0
    for name, array in arrays.items():
        steps = random.choice([1, 1, 1, 1, 2, -1, -3], array.ndim)
        order = random.permutation(array.ndim) if random.random() < 0.2 else np.arange(array.ndim)
        start = -(-end // 16) * 16 + array.itemsize * int(random.integers(4))
        end = start + array.nbytes * int(np.prod(abs(steps)))
        places[name] = start, end, steps, order

    def view(allocation, name):
        array, (start, end, steps, order) = arrays[name], places[name]
        block = allocation[start:end].view(array.dtype).reshape((array.shape * abs(steps))[order])
        return block.transpose(np.argsort(order))[tuple(slice(None, None, k) for k in steps)]

    allocation, is_gap = np.full(end + 16, GAP, np.uint8), np.ones(end + 16, np.uint8)
    views = {name: view(allocation, name) for name in arrays}
    for name, array in arrays.items():
        views[name][...], view(is_gap, name)[...] = array, 0
    return arguments | views, lambda: bool((allocation[is_gap == 1] == GAP).all())
