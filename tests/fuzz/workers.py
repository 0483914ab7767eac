"""Processes that each take one seed at a time, so that a crash or a hang has a name."""

import multiprocessing
import os
import signal
import sys
import time
from multiprocessing.connection import wait

import hetero as ht

from . import reach, thrift

_LIFETIME = 1000
"""The seeds after which a process is replaced, since drivers never free all that they compile."""
_TICK = 0.25


def _serve(connection, campaign):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        campaign.devices()
    except ht.HeteroError as error:
        connection.send(str(error))
        return
    thrift.economise()
    reach.watch_ir()
    if tracker := campaign.coverage and reach.tracker(campaign.coverage, data_suffix=True):
        tracker.start()
    connection.send("")
    while True:
        try:
            seed, start = connection.recv(), sum(os.times()[:4])
        except EOFError:
            return
        counts, complaint = campaign.outcome(seed)
        thrift.tidy()
        counts.update(reach.REACHED + part for part in reach.found)
        reach.found.clear()
        if tracker:
            tracker.save()
        counts["seconds"] = sum(os.times()[:4]) - start
        connection.send((counts, complaint))


class _Worker:
    def __init__(self, campaign):
        spawn = multiprocessing.get_context("spawn")
        self.connection, theirs = spawn.Pipe()
        self.process = spawn.Process(target=_serve, args=(theirs, campaign), daemon=True)
        self.process.start()
        theirs.close()
        self.seed, self.since, self.served = None, None, 0

    def give(self, seed):
        self.seed, self.since, self.served = seed, time.monotonic(), self.served + 1
        self.connection.send(seed)

    def end(self):
        self.process.kill()
        self.process.join()
        self.connection.close()


def outcomes(campaign, seeds, jobs, patience):
    """Each seed with its counts and complaint, as they come, and None when nothing has for a while.

    Closing it ends the processes.
    """
    workers = [_Worker(campaign) for _ in range(jobs)]
    try:
        while workers:
            ready = wait([worker.connection for worker in workers], _TICK)
            for worker in list(workers):
                is_late = worker.since and time.monotonic() > worker.since + patience
                if worker.connection not in ready and not is_late:
                    continue
                answer, is_sound = _answer(worker, patience)
                if worker.seed is not None:
                    yield worker.seed, *answer
                if not is_sound or worker.served >= _LIFETIME:
                    worker.end()
                    workers[workers.index(worker)] = _Worker(campaign)
                elif (seed := next(seeds, None)) is None:
                    worker.end()
                    workers.remove(worker)
                else:
                    worker.give(seed)
            yield None
    finally:
        for worker in workers:
            worker.process.kill()
        for worker in workers:
            worker.end()


def _answer(worker, patience):
    """And whether the process can go on. After a failure its devices may be broken."""
    try:
        if not worker.connection.poll():
            return ({}, f"hangs: no answer in {patience:g} s"), False
        answer = worker.connection.recv()
    except (EOFError, ConnectionError):
        worker.process.join()
        answer = {}, f"crashes, with the status {worker.process.exitcode}"
    if worker.seed is None and answer:
        sys.exit(answer if isinstance(answer, str) else f"Opening the devices {answer[1]}.")
    return answer, not (answer and " raises " in answer[1]) and worker.process.is_alive()
