"""Pieces for `_repr_html_` methods. Whatever is passed in is shown as text, never as markup."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape

__all__ = ["html_facts", "html_table", "with_error"]


def html_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, labels: int = 1, title: str = ""
) -> str:
    """A table whose first `labels` columns align left, and the others, numbers, right."""

    def row(tag: str, cells: Sequence[object]) -> str:
        return "".join(
            f'<{tag} style="text-align:{"left" if k < labels else "right"};white-space:pre-wrap">'
            f"{escape(str(cell))}</{tag}>"
            for k, cell in enumerate(cells)
        )

    head = f"<thead><tr>{row('th', header)}</tr></thead>" if any(header) else ""
    body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in rows)
    return _titled(title, f'<table style="margin-left:0">{head}<tbody>{body}</tbody></table>')


def html_facts(title: str, facts: Mapping[str, object]) -> str:
    """A title, and a row for each named value."""
    return html_table((), facts.items(), labels=2, title=title)


def html_text(title: str, text: str) -> str:
    """A title, and some lines in a fixed width."""
    return _titled(title, f"<pre>{escape(text)}</pre>")


def with_error(value: float, error: float) -> str:
    """Plain text such as "1.234 ± 0.056": the value to the second digit of its error."""
    value += 0.0  # which drops the sign of −0
    if math.isnan(value):
        return "undefined"
    if not error > 0:
        return f"{value:.6g}"
    decimals = 1 - math.floor(math.log10(error)) if error < math.inf else -1
    if 0 <= decimals <= 10:
        return f"{value:.{decimals}f} ± {error:.{decimals}f}"
    digits = math.log10(abs(value) / error) + 2 if error < abs(value) < 1e17 * error else 6
    return f"{value:.{max(6, math.ceil(digits))}g} ± {error:.2g}"


def _titled(title: str, markup: str) -> str:
    # The classes keep Jupyter's typesetting of mathematics away from any `$` in the text.
    heading = f"<p><strong>{escape(title)}</strong></p>" if title else ""
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{markup}</div>'
