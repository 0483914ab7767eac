"""A list of launches as a CUDA graph."""

from collections.abc import Sequence
from typing import Any

from cuda.bindings import driver as cu

from hetero.backend import Launch
from hetero_cuda.driver import Context, check, release_with


class Graph:
    """It is built node by node: capturing a stream fails if a thread frees memory meanwhile."""

    def __init__(self, context: Context, launches: Sequence[Launch]) -> None:
        self._launches = launches
        with context:
            graph = check(cu.cuGraphCreate(0))
            try:
                last: list[Any] = []
                for launch in launches:
                    last = [check(cu.cuGraphAddKernelNode(graph, last, len(last), _node(launch)))]
                self.handle = check(cu.cuGraphInstantiate(graph, 0))
            finally:
                cu.cuGraphDestroy(graph)
        release_with(self, context, cu.cuGraphExecDestroy, self.handle)


def _node(launch: Launch) -> Any:
    """Adding it to a graph copies the parameters."""
    executable, groups, memories, scalars = launch
    executable.layout.pack_into(executable.parameters, 0, *memories, scalars)
    node = cu.CUDA_KERNEL_NODE_PARAMS()
    node.func, node.kernelParams = executable.kernel.loaded, executable.pointers
    node.gridDimX, node.gridDimY, node.gridDimZ = groups, 1, 1
    node.blockDimX, node.blockDimY, node.blockDimZ = executable.items, 1, 1
    return node
