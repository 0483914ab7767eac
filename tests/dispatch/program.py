"""A user's program, for one process or many: `program.py SCENARIO COUNT SPECS [CHECKPOINT]`.

SPECS has one for each rank, joined by semicolons. Each rank prints its result as a line of JSON.
"""

import json
import os
import signal
import sys
import time

import numpy as np
from jobs import before_launch, collect, collected, collectors, fall_off_the_bus, lookup, noise

import hetero as ht
from hetero.clusters import ranks
from hetero.pool.chunks import dealer
from hetero.runtime.reductions import running

scenario, count, specs, *path = sys.argv[1:]
count, specs = int(count), specs.split(";")
running.CHUNK_SECONDS = dealer.CHUNK_SECONDS = 0.002  # many chunks, though the job is short
cluster = ht.cluster(specs[ranks.rank() % len(specs)])
is_last = cluster.rank == cluster.size - 1
queue, seed, progress, notes = cluster.device.stream.queue, 1, None, {}


def say(line):
    os.write(sys.stdout.fileno(), f"{line}\n".encode())


def crawl(done, total):
    say("working")
    time.sleep(0.005)


def pause_at_half(done, total):
    if 2 * done > total:
        say(f"half {done}")
        time.sleep(600)


match scenario:
    case "crawl":
        progress = crawl
    case "pause":
        progress = pause_at_half
    case "broken device" if is_last:
        queue.launch = before_launch(cluster.device, 2, fall_off_the_bus)
    case "stopped rank" if is_last:
        queue.launch = before_launch(cluster.device, 1, lambda: signal.raise_signal(signal.SIGSTOP))
    case "slow rank" if is_last:
        queue.launch = before_launch(cluster.device, 1, lambda: time.sleep(1.5))
    case "other seed" if is_last:
        seed = 2
    case "other setting":
        settings = {"scale": 2 + cluster.rank}
        cluster.reduce(lambda i: settings["scale"] * i, count)
    case "exception" if is_last:
        raise ZeroDivisionError("on purpose")
    case "early exit" if is_last:
        sys.exit(0)
    case "one fails" if is_last:
        ranks.fail(2, "Error: on purpose")
    case "all fail":
        ranks.fail(2, "Error: on purpose")
    case "fault":
        try:
            cluster.reduce(lookup, count, np.ones(count // 2000))
        except ht.OutOfRangeError as error:
            notes["error"] = str(error)
    case "late master":
        cluster.reduce(noise, 1, seed)
        spent = time.process_time()
        time.sleep(0 if cluster.rank else 1)
        notes["gathered"] = cluster.allgather(cluster.rank)
        time.sleep(0 if cluster.rank else 1)
        cluster.reduce(noise, 1, seed)
        notes["waiting"] = time.process_time() - spent
    case "collectors":
        notes["collected"] = collected(cluster.partial(collect, count, *collectors()))

checkpoint = ht.Checkpoint(*path, interval=0 if scenario == "crawl" else 600) if path else None
result = cluster.partial(noise, count, seed, progress=progress, checkpoint=checkpoint)
assert cluster.partial(noise, count, seed, checkpoint=checkpoint).digest == result.digest
notes |= {"rank": cluster.rank, "spec": cluster.spec, "mpi": "mpi4py" in sys.modules}
say(json.dumps({"digest": result.digest, "shares": result.shares, **notes}))
