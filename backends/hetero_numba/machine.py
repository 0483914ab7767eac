"""From LLVM's text to code that this process can call, by way of the cache."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from hetero.backend import cached

_LEVELS = {
    "x86-64": ("sse2",),
    "x86-64-v2": ("sse4.2", "popcnt"),
    "x86-64-v3": ("avx", "avx2", "fma", "bmi2"),
    "x86-64-v4": ("avx", "avx512f", "avx512bw", "avx512dq", "avx512vl"),
}
_SCHEDULING = {"enable-misched": ("false", "true"), "pre-RA-sched": ("list-ilp", "default")}
"""Our values, and LLVM's. Its usual scheduler would pull apart the registers of one vector, whose
interleaving is what hides latency. This one keeps them together, and spills less than none does."""
_PIPELINE = f"O2, no vectorisers, {_SCHEDULING}"  # in the cache's key: change it with the code
_numbers = itertools.count()


@dataclass(frozen=True)
class Processor:
    name: str
    features: str
    doubles: int
    """How many fit in a vector register."""


def choices() -> list[str]:
    """What code can be generated for: "native", and the levels of x86-64 that this machine runs."""
    host = llvm.get_host_cpu_features()
    return ["native", *(level for level, needs in _LEVELS.items() if all(map(host.get, needs)))]


@cache
def processor(choice: str) -> Processor:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = llvm.get_host_cpu_features()
    if choice == "native":
        name, features, has = llvm.get_host_cpu_name(), host.flatten(), [x for x in host if host[x]]
    elif choice in choices():
        name, features, has = choice, "", list(_LEVELS[choice])
    else:
        raise ValueError(f"this machine can run {', '.join(choices())}")
    return Processor(name, features, 8 if "avx512f" in has else 4 if "avx" in has else 2)


class Library:
    """Loaded code, which lasts as long as this object."""

    def __init__(self, object_code: bytes, exports: Sequence[str]) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process()
        for name in exports:
            builder.export_symbol(name)
        self._loaded = builder.link(_linker(), f"library{next(_numbers)}")

    def address(self, name: str) -> int:
        return int(self._loaded[name])


@cache
def _linker() -> Any:
    # JITLink maps an object in one piece. MCJIT may put code and constants further apart than the
    # small code model reaches, and then aborts the process.
    return llvm.create_lljit_compiler(use_jit_link=True)


def load(text: str, cpu: Processor, *exports: str) -> Library:
    key = "numba", llvmlite.__version__, llvm.get_process_triple(), repr(cpu), _PIPELINE, text
    return Library(cached(key, lambda: object_code(text, cpu)), exports)


def object_code(text: str, cpu: Processor) -> bytes:
    target = _target_machine(cpu)
    module = optimised(text, target)
    # The options are the whole process's, so they are put back for numba's sake.
    for option, (ours, _) in _SCHEDULING.items():
        llvm.set_option("", f"-{option}={ours}")
    try:
        return bytes(target.emit_object(module))
    finally:
        for option, (_, usual) in _SCHEDULING.items():
            llvm.set_option("", f"-{option}={usual}")


def optimised(text: str, target: Any) -> Any:
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = False  # the code is vectors already
    builder = llvm.create_pass_builder(target, tuning)
    builder.getModulePassManager().run(module, builder)
    return module


def _target_machine(cpu: Processor) -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        cpu.name, cpu.features, opt=2, reloc="pic", codemodel="small", jit=True
    )
