import pytest

import hetero as ht
from hetero.pool.chunks import dealer
from hetero.runtime.reductions import running

from .jobs import noise
from .launching import COUNT


@pytest.fixture
def short_chunks(monkeypatch):
    monkeypatch.setattr(running, "CHUNK_SECONDS", 0.001)
    monkeypatch.setattr(dealer, "CHUNK_SECONDS", 0.001)


@pytest.fixture(scope="session")
def digest():
    """That of `program.py`'s job, on one device."""
    return ht.device("numba").partial(noise, COUNT, 1).digest
