"""Telling a remark after a value from more of the value, as in `1 / 128`, `1 e7` and `4559 MeV`."""

import re

from hetero import InputError

_SIGNS = r"""[^\w'"!#%‰°]*+"""
_FIGURE = r"[\d⁰¹²³⁴-⁹¼-¾π]"
_JOINS = "[edqx]|exp|times|over|by|per|plus|minus|or|to|and|fois|sur|ou"
_SCALES = (
    "[kmgt]?ev|[kmg]|[kcmµμun]m|[mµμun]s|[fnµμm]b|mio|kilo|mega|giga|mill[ei]|ppm|pi|squared|"
    "(?:hundred|thousand|million|billion|milliard|degree|degré|radian)s?|deg|rad|per ?cent"
)
_CONTINUATION = re.compile(
    rf"{_SIGNS}(?:[%‰°]|(?:(?:{_JOINS}){_SIGNS})?{_FIGURE}|(?:{_SCALES})\b)", re.IGNORECASE
)


def remark_after(name: str, value: str, rest: str, unit: str | None = None) -> str:
    """What follows a value, less its own unit, a pattern. Refuses what could change the value."""
    own = unit and re.match(rf"\s*[(\[]?(?:{unit})(?!\w)[)\]]?", rest, re.IGNORECASE)
    remark = rest[own.end() :] if own else rest
    if _CONTINUATION.match(remark):
        raise InputError(
            f"{name} is {(value + rest).strip()[:40]!r}, which is not one plain value. "
            "Write it out, with a decimal point, as in 0.9 or 1e7, and put any remark after a #."
        )
    return remark
