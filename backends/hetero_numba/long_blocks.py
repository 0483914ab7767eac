"""Cuts long runs of straight code, on which LLVM's code generator takes more than linear time."""

import itertools
import re
from collections.abc import Iterator

_LONG = 1000
"""Instructions. Shorter blocks stay whole, and are scheduled as one."""
_PIECE = 250
# No pass merges blocks across an `asm goto`, and an empty one costs nothing when it runs.
_CUT = '  callbr void asm sideeffect "", ""() to label %{0} []\n{0}:'
_BLOCK = re.compile(r"^([\w.\-]+):.*\n((?:  .*\n)+)", re.MULTILINE)
_MOVABLE = re.compile(r"  (%\S+ = (?!phi |alloca )|store )")
"""What can start a piece: not what must lead its block, nor a line of a `switch`."""
_PREDECESSOR = re.compile(r", %([\w.\-]+) \]")


def cut_long_blocks(text: str) -> str:
    """An optimised module's text, with its long blocks in pieces."""
    names = (f"piece.{k}" for k in itertools.count())
    return "\ndefine ".join(_in_function(part, names) for part in text.split("\ndefine "))


def _in_function(text: str, names: Iterator[str]) -> str:
    last_pieces: dict[str, str] = {}

    def cut(block: re.Match[str]) -> str:
        label, lines = block[1], block[2].splitlines()
        if len(lines) <= _LONG:
            return block[0]
        for k in range(_PIECE, len(lines), _PIECE):
            if _MOVABLE.match(lines[k]):
                last_pieces[label] = next(names)
                lines[k] = f"{_CUT.format(last_pieces[label])}\n{lines[k]}"
        return "\n".join([f"{label}:", *lines, ""])

    text = _BLOCK.sub(cut, text)
    return _PREDECESSOR.sub(lambda phi: f", %{last_pieces.get(phi[1], phi[1])} ]", text)
