"""No module imports itself through others, even for types alone or within a function."""

import tomllib
from pathlib import Path

import grimp
import numpy as np
from scipy.sparse.csgraph import connected_components

PROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
FRONT_END = "hetero.compiler.frontend."


def is_recursive_descent(cycle):
    """Expressions hold calls, which hold statements. The tracer and its values stay below that."""
    return (
        all(module.startswith(FRONT_END) for module in cycle)
        and f"{FRONT_END}expressions" in cycle
        and not cycle & {f"{FRONT_END}tracer", f"{FRONT_END}values"}
    )


def test_the_only_cycle_is_the_recursive_descent():
    graph = grimp.build_graph(*PROJECT["tool"]["importlinter"]["root_packages"], cache_dir=None)
    modules = np.array(sorted(graph.modules))
    imports = [np.isin(modules, [*graph.find_modules_directly_imported_by(x)]) for x in modules]
    count, labels = connected_components(np.array(imports), connection="strong")
    parts = [set(modules[labels == k].tolist()) for k in range(count)]
    assert [part for part in parts if len(part) > 1 and not is_recursive_descent(part)] == []
