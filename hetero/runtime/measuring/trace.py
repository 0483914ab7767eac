"""A profile's records, as a table and as a timeline."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from hetero.host.files import replacing, require_writable
from hetero.host.tables import Table
from hetero.runtime.commands.observers import Record

_FORMAT = 1


def summary(records: Sequence[Record]) -> Table:
    """A row for each kind of work, the longest first. Three columns name it."""
    alike = defaultdict(list)
    for record in records:
        alike[record.device, record.kind, record.name].append(record)
    totals = {key: sum(record.seconds for record in group) for key, group in alike.items()}
    rows = []
    for key in sorted(totals, key=totals.__getitem__, reverse=True):
        calls, seconds = len(alike[key]), totals[key]
        nbytes = sum(record.nbytes for record in alike[key])
        rate = f"{1e-9 * nbytes / seconds:.2f}" if nbytes and seconds else ""
        rows.append(
            (*key, str(calls), f"{1e3 * seconds:.3f}", f"{1e6 * seconds / calls:.1f}", rate)
        )
    return ("device", "kind", "name", "calls", "total ms", "mean µs", "GB/s"), rows


def write_trace(records: Sequence[Record], path: Path) -> None:
    """Write Chrome's Trace Event Format, with a process for a device and a thread for a kind."""
    require_writable(path)
    processes: dict[str, int] = {}
    threads: dict[tuple[int, str], int] = {}
    events: list[dict[str, object]] = []
    for record in records:
        process = processes.setdefault(record.device, len(processes) + 1)
        thread = threads.setdefault((process, record.kind), len(threads) + 1)
        events.append(
            {"ph": "X", "pid": process, "tid": thread, "cat": record.kind, "name": record.name}
            | {"ts": 1e6 * record.start, "dur": 1e6 * record.seconds}
            | ({"args": {"bytes": record.nbytes}} if record.nbytes else {})
        )
    for device, process in processes.items():
        events.append({"ph": "M", "pid": process, "name": "process_name", "args": {"name": device}})
    for (process, kind), thread in threads.items():
        label = {"name": "thread_name", "args": {"name": kind}}
        events.append({"ph": "M", "pid": process, "tid": thread, **label})
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({"traceEvents": events, "otherData": {"format": _FORMAT}}))
