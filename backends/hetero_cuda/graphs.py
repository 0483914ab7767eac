"""A list of launches as a CUDA graph."""

from collections.abc import Sequence
from typing import Any

from cuda.bindings import driver as cu

from hetero.backend import Launch
from hetero_cuda.driver import Context, check, release_with

_add_edges = getattr(cu, "cuGraphAddDependencies_v2", cu.cuGraphAddDependencies)  # CUDA 12, and 13


class Graph:
    """It is built node by node: capturing a stream fails if a thread frees memory meanwhile."""

    def __init__(self, context: Context, launches: Sequence[Launch], can_start_early: bool) -> None:
        self._launches = launches
        with context:
            graph = check(cu.cuGraphCreate(0))
            try:
                nodes: list[Any] = []
                for launch in launches:
                    after = [] if can_start_early else nodes[-1:]
                    nodes.append(
                        check(cu.cuGraphAddKernelNode(graph, after, len(after), _node(launch)))
                    )
                if can_start_early and (count := len(nodes) - 1):
                    edges = [_early_edge()] * count
                    check(_add_edges(graph, nodes[:-1], nodes[1:], edges, count))
                self.handle = check(cu.cuGraphInstantiate(graph, 0))
            finally:
                cu.cuGraphDestroy(graph)
        release_with(self, context, cu.cuGraphExecDestroy, self.handle)


def _early_edge() -> Any:
    """A kernel that starts early waits for the one before it, but has been loaded by then."""
    edge = cu.CUgraphEdgeData()
    edge.from_port = cu.CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
    edge.type = int(cu.CUgraphDependencyType.CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)
    return edge


def _node(launch: Launch) -> Any:
    """Adding it to a graph copies the parameters."""
    executable, groups, memories, scalars = launch
    executable.fill_parameters(*memories, scalars)
    node = cu.CUDA_KERNEL_NODE_PARAMS()
    node.func, node.kernelParams = executable.kernel.loaded, executable.pointers
    node.gridDimX, node.gridDimY, node.gridDimZ = groups, 1, 1
    node.blockDimX, node.blockDimY, node.blockDimZ = executable.items, 1, 1
    return node
