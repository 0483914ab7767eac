"""Spares a process what only pays when a kernel comes back. No generated code changes."""

import gc
from dataclasses import replace

from hetero.compiler import program
from hetero.compiler.identity import memo
from hetero.host import cache

_traces = {}


def economise():
    memo._package_hash = lambda name: None  # as for a package under edit: no program is kept
    cache.load = cache.store = lambda *_: None
    trace = program.trace

    def shared_trace(call, oracle, **options):
        """The devices that take a sample give it the same arguments."""
        key = replace(call, watch=None), *options.values()
        if key not in _traces:
            _traces[key] = trace(call, oracle, **options)
        return _traces[key]

    program.trace = shared_trace
    gc.disable()


def tidy():
    """After each sample. What has outlived one is seldom garbage, so it is not looked at again."""
    _traces.clear()
    gc.collect()
    gc.freeze()
