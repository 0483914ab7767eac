import pytest

import hetero as ht

from .pools import card, pool, worker


@pytest.fixture(scope="session")
def twins():
    return pool()


@pytest.fixture(scope="session", params=["device", "card", "twins", "mixed"])
def anywhere(request):
    """Where a user's program must mean the same."""
    make = {"device": lambda: ht.device("numba"), "card": card, "twins": pool}
    return make.get(request.param, lambda: pool(card(), worker()))()
