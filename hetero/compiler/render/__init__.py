"""One renderer for every language of the C family. A dialect is data."""

from hetero.compiler.render.dialect import Dialect
from hetero.compiler.render.source import render_c

__all__ = ["Dialect", "render_c"]
