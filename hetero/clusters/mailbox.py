"""Messages between the master and the other ranks, with no call that blocks or spins.

MPI's own waits burn a core, and never return if the peer is stopped.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from hetero.errors import InputError
from hetero.pool.chunks.messages import Farewell, Receipt

_SHORTEST_NAP_SECONDS, _LONGEST_NAP_SECONDS = 100e-6, 10e-3
_SENDS_BETWEEN_SWEEPS = 64


def naps(seconds: float = math.inf, *, fraction: float = 0.25, least: float = 0) -> Iterator[float]:
    """How long to sleep between looks, until the time is up: a fraction of the wait so far."""
    start = time.perf_counter()
    while (waited := time.perf_counter() - start) < seconds:
        nap = min(max(waited * fraction, least, _SHORTEST_NAP_SECONDS), _LONGEST_NAP_SECONDS)
        yield min(nap, seconds - waited)


def wait_for(done: Callable[[], object], seconds: float = math.inf) -> bool:
    """Sleep until something is true, or the time is up. Returns whether it is true."""
    for nap in naps(seconds):
        if done():
            return True
        time.sleep(nap)
    return bool(done())


class Mailbox:
    """Each message belongs to a reduction, by number. Those of earlier ones are thrown away."""

    def __init__(self, communicator: Any, status: Any, grace_seconds: float) -> None:
        self._communicator, self._status, self.grace_seconds = communicator, status, grace_seconds
        self.rank: int = communicator.rank
        self.peers = range(1) if self.rank else range(1, communicator.size)
        self.departed: set[int] = set()
        """The peers whose programs have ended."""
        self._number = 0
        self._receipts = dict.fromkeys(self.peers, 0)
        """The last reduction that each peer has seen the end of."""
        self._early: list[tuple[int, Any]] = []
        self._inbox: deque[Any] = deque()
        self._arriving: dict[tuple[int, int], deque[Any]] = {}
        """Requests in order, by sender and tag."""
        self._sending: deque[tuple[int, Any]] = deque()
        self._sweep_at = _SENDS_BETWEEN_SWEEPS

    def begin(self) -> None:
        """Go on to the next reduction."""
        self._number += 1
        self._inbox = deque(message for number, message in self._early if number == self._number)
        self._early = [letter for letter in self._early if letter[0] > self._number]

    def send(self, rank: int, message: Any) -> None:
        tag = int(isinstance(message, Receipt))  # so that no unfinished transfer holds it up
        request = self._communicator.isend((self._number, message), rank, tag)
        self._sending.append((rank, request))
        if len(self._sending) > self._sweep_at:
            self._sweep_at = 2 * len(self.undelivered()) + _SENDS_BETWEEN_SWEEPS

    def undelivered(self) -> list[int]:
        """The receiver of each message that still needs this rank's help to arrive."""
        self._sending = deque(sent for sent in self._sending if not sent[1].Test())
        return [rank for rank, _ in self._sending]

    def receive(self) -> Any:
        """The next message, or None."""
        while not self._inbox and self.fetch():
            pass
        if self._inbox:
            return self._inbox.popleft()
        if self.departed:
            raise InputError(
                f"Rank {min(self.departed)} has ended, while rank {self.rank} is in a reduction. "
                "All ranks must make the same calls to `reduce` and `partial`."
            )
        return None

    @property
    def is_transferring(self) -> bool:
        """Whether a long message is under way. It moves only while both ranks call MPI."""
        return bool(self._arriving or self.undelivered())

    def fetch(self) -> bool:
        """Take one message from MPI, if one has arrived in full."""
        status = self._status
        probe = partial(self._communicator.improbe, status=status)
        # A probe that finds nothing is what makes some MPIs look for new arrivals.
        while found := probe() or probe():
            self._arriving.setdefault((status.source, status.tag), deque()).append(found.irecv())
        for lane, requests in self._arriving.items():
            complete, letter = requests[0].test()
            if complete:
                requests.popleft()
                del self._arriving[lane]
                if requests:
                    self._arriving[lane] = requests  # at the back, so that all take turns
                self._sort(lane[0], *letter)
                return True
        return False

    def _sort(self, sender: int, number: int, message: Any) -> None:
        if isinstance(message, Farewell):
            self.departed.add(sender)
        elif isinstance(message, Receipt):
            self._receipts[sender] = number
        elif number == self._number:
            self._inbox.append(message)
        elif number > self._number:
            self._early.append((number, message))

    def close(self) -> list[int]:
        """Wait for the peers' programs to end. Returns those that the master has given up on."""

        def staying() -> list[int]:
            while self.fetch():
                pass
            return [rank for rank in self.peers if rank not in self.departed]

        def silent() -> list[int]:
            return [rank for rank in staying() if self._receipts[rank] < self._number]

        for rank in self.peers:
            self.send(rank, Farewell())
        if not self.rank and not wait_for(lambda: not silent(), self.grace_seconds):
            return silent()
        wait_for(lambda: not staying() and not self.undelivered())
        return []
