"""Sequential code that runs as a graph of tasks across devices."""

from hetero.pool.tasks.accumulation import accumulating
from hetero.pool.tasks.alternatives import alternatives
from hetero.pool.tasks.graph import TaskGraph
from hetero.pool.tasks.host import host_task
from hetero.pool.tasks.native import native

__all__ = ["TaskGraph", "accumulating", "alternatives", "host_task", "native"]
