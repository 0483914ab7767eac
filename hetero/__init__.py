"""Write a kernel once, in plain Python, and run it on any device with the same bits.

The names are in `hetero.api`, which is loaded when the first is used. So the command can see to
Ctrl-C before the slow imports, and a plugin loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hetero.api import *  # noqa: F403
else:

    def _loaded():
        api = import_module("hetero.api")
        globals().update({name: getattr(api, name) for name in api.__all__}, __all__=api.__all__)
        return globals()

    def __dir__():
        return list(_loaded())

    def __getattr__(name):
        if name not in _loaded():
            raise AttributeError(f"module 'hetero' has no attribute {name!r}")
        return globals()[name]
