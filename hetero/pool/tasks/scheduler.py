"""Runs tasks on the members' threads, each once its predecessors have finished."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from heapq import heappop, heappush
from typing import Any

import numpy as np

from hetero.errors import DeviceError, HeteroError, InputError
from hetero.host.signals import SIGNAL_SECONDS
from hetero.pool.tasks import placement
from hetero.pool.tasks.members import Member, NoRoomError, Use
from hetero.pool.tasks.placement import Job, Timings
from hetero.pool.tasks.runners import KernelRunner
from hetero.pool.tasks.storage import Storage
from hetero.pool.tasks.task import Task
from hetero.runtime.commands import ending
from hetero.runtime.commands.observers import in_pool_task
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.sections import IN

_WINDOW = 8192
"""The most unfinished tasks. A launch beyond them waits until half have finished."""
_POLL_SECONDS = 5.0
"""How often an idle thread checks whether its pool is gone."""
_MOST_FRESH_BYTES = 1 << 30
"""Tasks keep their buffers alive, so only so much is allocated before they are waited for."""


class Scheduler:
    """One lock guards the graph and the queues. Only a brief task runs while it is held."""

    def __init__(self, members: Sequence[Member], host: Member) -> None:
        self._members, self._host = members, host
        self._lock = threading.Lock()
        self._progress = threading.Condition(self._lock)
        self._waiters: list[Callable[[], bool]] = []
        self._alarms: dict[Member, threading.Condition] = {}
        """For each member whose threads have been started, what wakes one."""
        self._threads: list[threading.Thread] = []
        self._pending: set[Task] = set()
        self._lengthy: set[Task] = set()
        """Those of them that are not known to be brief."""
        self._ready: list[tuple[float, int, Task]] = []
        """A heap. Tasks are placed only when some member needs work, so as late as can be."""
        self._count = self._fresh_bytes = 0
        self._failures = ending.Failures()
        self._closed = False
        ending.busy[self] = 1

    def submit(self, task: Task, buffers: Sequence[Buffer], after: Sequence[Task] = ()) -> None:
        member = task.job.timings.brief_on
        if member and not (self._lengthy or after or task.record):
            if self._pending:
                self._block(lambda: not self._pending or bool(self._lengthy))
            if self._run_at_once(member, task, buffers):
                return
        if len(self._pending) >= _WINDOW or self._fresh_bytes > _MOST_FRESH_BYTES:
            self._make_room()
        with self._lock:
            self._enter(task, buffers)
            if not member:
                self._lengthy.add(task)
            for earlier in after:
                task.depend_on(earlier)
            if not task.waiting:
                self._advance([task], None)

    @contextmanager
    def turn(self, buffers: Sequence[Buffer], mode: int) -> Iterator[list[Use]]:
        """Use some buffers in the caller's thread, as a task at this point of the program would."""
        self._require_outside_task()
        reads = range(len(buffers) if mode == IN else 0)
        task = Task(self, Job("", {}, [mode] * len(buffers), reads, Timings(0)))
        with self._lock:
            self._enter(task, buffers)
            self._lengthy.add(task)
        try:
            self._block(lambda: not task.waiting or task.finished)
            if not task.error:
                yield task.uses
        finally:
            with self._lock:
                self._advance(self._finish(task), None)
        self.wait(task)

    def wait(self, task: Task | None = None) -> None:
        """Wait for one task or for all. After a failure, wait for all and raise its error."""
        self._require_outside_task()
        if not (task and task.finished):
            self._block((lambda: task.finished) if task else lambda: not self._pending)
        error = task.error if task else None
        if error or threading.current_thread() in self._failures:
            self.settle()
        if error or self._failures:
            with self._lock:
                error = self._failures.take(error, of_all=task is None)
        if error:
            raise error

    def settle(self) -> None:
        self._block(lambda: not self._pending)

    def finish(self) -> None:
        """End the threads too: what a daemon refers to is never freed, so no file is flushed."""
        self.settle()
        with self._lock:
            self._closed = True
            for alarm in self._alarms.values():
                alarm.notify_all()
        while self._threads:
            self._threads.pop().join(_POLL_SECONDS)
        self._alarms, self._closed = {}, False

    def new_storage(self, size: int, dtype: np.dtype[Any], *, zeros: bool = False) -> Storage:
        storage = Storage(size, dtype, zeros=zeros)
        self._fresh_bytes += storage.cells.nbytes
        return storage

    def close(self) -> None:
        """Have the threads end once the tasks have. The garbage collector may call, anywhere."""
        self._closed = True

    def _require_outside_task(self) -> None:
        if in_pool_task.get():
            raise InputError("A host task can't wait for a pool. Pass it the buffers as arguments.")

    def _enter(self, task: Task, buffers: Sequence[Buffer]) -> None:
        task.number = self._count = self._count + 1
        task.link(buffers)
        self._pending.add(task)

    def _make_room(self) -> None:
        if not in_pool_task.get():
            allowed = 0 if self._fresh_bytes > _MOST_FRESH_BYTES else _WINDOW // 2
            self._block(lambda: len(self._pending) <= allowed)
            if not allowed:
                self._fresh_bytes = 0

    def _run_at_once(self, member: Member, task: Task, buffers: Sequence[Buffer]) -> bool:
        """With nothing else to do, a brief task needs no place in the graph and no other thread."""
        runner, device = task.job.runners.get(member), member.device
        if not (isinstance(runner, KernelRunner) and runner.steady and device):
            return False
        with self._lock:
            if self._pending or member.load:
                return False
            views = []
            for buffer in buffers:
                storage = task.versions_of(buffer).storage
                if storage.copies or storage.flawed:
                    return False
                storage.blank = False
                views.append(storage.view(device, buffer))
            try:
                runner.launch(views, task.scalars)
            except HeteroError as error:
                self._enter(task, buffers)
                task.fail(error)
                self._finish(task)
            else:
                task.release()
        return True

    def _block(self, is_over: Callable[[], bool]) -> None:
        if device := self._members[0].device:
            device.heap.require_own_process()
        try:
            with self._lock:
                self._waiters.append(is_over)
                try:
                    while not self._progress.wait_for(is_over, SIGNAL_SECONDS):
                        pass
                finally:
                    self._waiters.remove(is_over)
        except KeyboardInterrupt:
            self.abandon()
            raise

    def abandon(self) -> None:
        """After Ctrl-C, give up the tasks rather than leave the devices busy."""
        with self._lock:
            error = DeviceError("This launch was interrupted. Launch it again.")
            for task in self._pending:
                task.error, task.finished = error, True
                for storage, _, _ in task.uses:
                    storage.flawed = True
            self._pending.clear()
            self._lengthy.clear()
            self._ready.clear()
            for member in (*self._members, self._host):
                while member.queue:
                    self._take_back(member)
            self._progress.notify_all()
        for member in self._members:
            if member.load and member.device:
                member.device.stream.queue.interrupt()

    def _advance(self, unblocked: list[Task], awake: Member | None) -> None:
        """Cancel or queue the tasks that wait for nothing more, and feed the members."""
        ready = self._ready
        while unblocked:
            task = unblocked.pop()
            if not task.job.runners:
                continue
            if task.error:
                unblocked += self._finish(task)
            elif self._host in task.job.runners:
                self._assign(task, self._host, awake)
            else:
                heappush(ready, (-task.priority, task.number, task))
        while ready:
            for member in self._members:
                if member.load < member.threads or (member.queue and ready[0] < member.queue[0]):
                    task = heappop(ready)[2]
                    self._assign(task, placement.choose(task.job, task.uses, awake), awake)
                    break
            else:
                break
        for is_over in self._waiters:
            if is_over():
                self._progress.notify_all()

    def _assign(self, task: Task, member: Member, awake: Member | None) -> None:
        task.backlog = placement.expected_seconds(task.job, member)
        member.load += 1
        member.backlog += task.backlog
        heappush(member.queue, (-task.priority, task.number, task))
        if member.load <= member.threads and (member is not awake or len(member.queue) > 1):
            self._wake(member)

    def _take_back(self, member: Member) -> Task:
        task: Task = heappop(member.queue)[2]
        self._unload(member, task)
        return task

    def _unload(self, member: Member, task: Task) -> None:
        member.load -= 1
        member.backlog = member.backlog - task.backlog if member.load else 0.0

    def _wake(self, member: Member) -> None:
        if member not in self._alarms:
            self._alarms[member] = threading.Condition(self._lock)
            for _ in range(member.threads):
                thread = threading.Thread(
                    target=self._serve, args=[member], name="hetero", daemon=True
                )
                self._threads.append(thread)
                thread.start()
        self._alarms[member].notify()

    def _serve(self, member: Member) -> None:
        in_pool_task.set(True)
        task: Task | None = None
        outcome: float | BaseException = 0.0
        while True:
            with self._lock:
                if task:
                    self._complete(member, task, outcome)
                    task, outcome = None, 0.0
                while not member.queue or member.load - len(member.queue) >= member.threads:
                    if self._closed and not self._pending:
                        return
                    self._alarms[member].wait(_POLL_SECONDS)
                task = heappop(member.queue)[2]
            outcome = task.run(member)

    def _complete(self, member: Member, task: Task, outcome: float | BaseException) -> None:
        self._unload(member, task)
        job = task.job
        if task.finished:
            unblocked = []
        elif isinstance(outcome, NoRoomError) and len(job.runners) > 1:
            others = {x: runner for x, runner in job.runners.items() if x is not member}
            task.job, unblocked = job._replace(runners=others), [task]
        else:
            if isinstance(outcome, BaseException):
                task.fail(outcome)
            else:
                job.timings.observe(member, outcome, job.runners[member].steady)
            unblocked = self._finish(task)
        if not member.load and member.device and not (unblocked or self._ready):
            # Estimates can be wrong, so an idle member gets another look at the others' work.
            unblocked = [self._take_back(other) for other in self._members if other.queue]
        self._advance(unblocked, member)

    def _finish(self, task: Task) -> list[Task]:
        """Take a task out of the graph, and return those that waited for it alone."""
        if task.finished:
            return []
        self._pending.remove(task)
        self._lengthy.discard(task)
        if task.error:
            self._failures.note(task.thread, task.number, task.error)
            for storage, _, mode in task.uses:
                storage.flawed |= mode != IN
            for later in task.dependants:
                later.error = later.error or task.error
        unblocked = []
        for later in task.dependants + task.followers:
            later.waiting -= 1
            if not later.waiting:
                unblocked.append(later)
        task.release()
        return unblocked
