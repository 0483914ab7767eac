"""What to forget in a forked child, on the systems that have `fork`."""

import os
from collections.abc import Callable


def after_fork(action: Callable[[], object]) -> None:
    """Have each forked child call `action` first."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)
