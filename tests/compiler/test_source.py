"""Reading kernels' source."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

from hetero.compiler import source


def test_threads_can_parse_at_once_while_the_collector_switches_between_them():
    def parse_at_depth(depth):
        return parse_at_depth(depth - 1) if depth else len(source.parse("x = [1, 2]\n" * 500).body)

    def switch(phase, info):
        time.sleep(1e-4)

    gc.callbacks.append(switch)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(parse_at_depth, range(12))) == [500] * 12
    finally:
        gc.callbacks.remove(switch)
