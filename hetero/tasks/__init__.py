"""Sequential code that runs as a graph of tasks across devices."""

from hetero.tasks.accumulation import accumulating
from hetero.tasks.alternatives import alternatives
from hetero.tasks.buffer import SharedBuffer
from hetero.tasks.graph import TaskGraph
from hetero.tasks.host import host_task
from hetero.tasks.native import native

__all__ = ["SharedBuffer", "TaskGraph", "accumulating", "alternatives", "host_task", "native"]
