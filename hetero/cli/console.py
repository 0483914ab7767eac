"""How commands speak: results on stdout; notes and progress on stderr. Text is never markup."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from hetero.host.tables import format_table
from hetero.runtime.reductions.shares import Share, added, shares_table


def note(text: str) -> None:
    """Tell the user something that is not a result."""
    print(text, file=sys.stderr, flush=True)


def print_json(document: object) -> None:
    """Print a command's one JSON document."""
    print(json.dumps(document, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, labels: int = 1) -> None:
    """Print a table whose first `labels` columns align left, and the others, numbers, right."""
    print(format_table(header, rows, labels=labels))


def print_shares(shares: Iterable[Share], what: str = "indices") -> None:
    """Print how much each device did, over any number of reductions; `what` names the indices."""
    print_table(*shares_table(added(shares), what))


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a `progress(done, total)` that draws a bar with an ETA; None without a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
