"""Spares a process what only pays when a kernel comes back, or runs for long."""

import gc
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import llvmlite.binding as llvm

from hetero.compiler import program
from hetero.compiler.identity import memo
from hetero.host import cache
from hetero_numba import machine

_traces = {}


def economise():
    """No generated code changes."""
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


@contextmanager
def unoptimised():
    """All of hetero's own passes still run, but none of LLVM's, which take most of the time."""

    def as_written(text, cpu):
        target = llvm.Target.from_triple(machine.TRIPLE).create_target_machine(
            cpu.name, cpu.features, opt=0, reloc="pic", codemodel="small", jit=True
        )
        module = llvm.parse_assembly(text, llvm.create_context())
        module.triple, module.data_layout = target.triple, str(target.target_data)
        module.verify()
        return bytes(target.emit_object(module))

    with patch.multiple(machine, object_code=as_written, _PIPELINE="none"):
        yield


def tidy():
    """After each sample. What has outlived one is seldom garbage, so it is not looked at again."""
    _traces.clear()
    gc.collect()
    gc.freeze()
