"""Tables as plain text."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeAlias

Table: TypeAlias = tuple[Sequence[str], Iterable[Sequence[str]]]
"""A header, and rows."""

_UNWRAPPED_COLUMNS = 10_000


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, labels: int = 1) -> str:
    """A table whose first `labels` columns align left, and the others, numbers, right."""
    from rich.console import Console
    from rich.table import Table as RichTable

    table = RichTable(box=None, pad_edge=False, show_header=any(header))
    for column, title in enumerate(header):
        table.add_column(title, justify="left" if column < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else _UNWRAPPED_COLUMNS
    console = Console(markup=False, emoji=False, highlight=False, color_system=None, width=width)
    with console.capture() as captured:
        console.print(table)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
