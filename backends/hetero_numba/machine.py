"""From LLVM's text to code that this process can call, by way of the cache."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from hetero.backend import cached
from hetero_numba.long_blocks import cut_long_blocks

_LEVELS = {
    "x86-64": ("sse2",),
    "x86-64-v2": ("sse4.2", "popcnt"),
    "x86-64-v3": ("avx", "avx2", "fma", "bmi2"),
    "x86-64-v4": ("avx", "avx512f", "avx512bw", "avx512dq", "avx512vl"),
}
_SCHEDULING = {"enable-misched": ("false", "true"), "pre-RA-sched": ("list-ilp", "default")}
"""Our values on x86, and LLVM's. Its usual scheduler would pull apart the registers of one vector,
whose interleaving is what hides latency. This one keeps them together, and spills less than none
does. Other targets crash with it."""
_LANE_BY_LANE = "+prefer-no-gather,+prefer-no-scatter"
"""For AMD's processors, whose own gathers and scatters can take ten times as long."""
_HUGE = 25_000
"""Lines of LLVM's text. Above it only the passes of linear cost run, as the compiler has already
folded and shared what it can, and one turn of so long a loop gains little from the rest."""
_BRANCHY = 2000
"""Conditional branches. Combining instructions looks at all the tests on a value for each use, and
what is hoisted out of a loop lives through all its blocks. Above it neither is done."""
_NO_HOISTING = {"disable-machine-licm": ("true", "false"), "disable-lsr": ("true", "false")}
_PIPELINE = f"O2 to {_HUGE}, plain from {_BRANCHY}, no vectorisers, cut blocks, {_SCHEDULING}"
"""In the cache's key: change it with the code."""
TRIPLE: str = llvm.get_process_triple()
_LIBRARIES_PER_LINKER = 32
"""A linker keeps 9 kB for each library that it has had, until it is freed with the last of them."""
_numbers = itertools.count()


@dataclass(frozen=True)
class Processor:
    name: str
    features: str
    doubles: int
    """How many fit in a vector register."""


def architecture(triple: str) -> str:
    return triple.partition("-")[0].replace("arm64", "aarch64")


@cache
def _host_features() -> dict[str, bool]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        return dict(llvm.get_host_cpu_features())
    except RuntimeError:  # LLVM can't tell on every system
        return {}


def choices() -> list[str]:
    """What code can be generated for: "native", and the levels of x86-64 that this machine runs."""
    host = _host_features()
    return ["native", *(level for level, needs in _LEVELS.items() if all(map(host.get, needs)))]


def processor(choice: str) -> Processor:
    """One of the `choices`."""
    if choice not in choices():
        raise ValueError(f"this machine can run {', '.join(choices())}")
    if choice == "native":
        flags = ("-+"[has] + feature for feature, has in sorted(_host_features().items()))
        return described(None, ",".join(flags))
    return described(choice, ",".join(f"+{feature}" for feature in _LEVELS[choice]))


def described(name: str | None, features: str) -> Processor:
    """By LLVM's names. None is the host."""
    _host_features()
    has = features.split(",")
    doubles = 8 if "+avx512f" in has else 4 if "+avx" in has else 2
    name = name or llvm.get_host_cpu_name()
    if name.startswith("znver"):
        features = ",".join(filter(None, [features, _LANE_BY_LANE]))
    return Processor(name, features, doubles)


class Library:
    """Loaded code, which lasts as long as this object."""

    def __init__(self, object_code: bytes, exports: Sequence[str]) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process()
        for name in exports:
            builder.export_symbol(name)
        number = next(_numbers)
        self._loaded = builder.link(_linker(number // _LIBRARIES_PER_LINKER), f"library{number}")

    def address(self, name: str) -> int:
        return int(self._loaded[name])


@lru_cache(1)
def _linker(_generation: int) -> Any:
    # JITLink maps an object in one piece. MCJIT may put code and constants further apart than the
    # small code model reaches, and then aborts the process. llvmlite has no JITLink for Windows.
    return llvm.create_lljit_compiler(use_jit_link="windows" not in TRIPLE)


def load(text: str, cpu: Processor, *exports: str) -> Library:
    key = "numba", llvmlite.__version__, TRIPLE, repr(cpu), _PIPELINE, text
    return Library(cached(key, lambda: object_code(text, cpu)), exports)


def object_code(text: str, cpu: Processor, triple: str = TRIPLE) -> bytes:
    reloc, model = "pic", "small"
    if "windows" in triple:  # there the linker wants ELF, and puts sections anywhere
        triple, reloc, model = f"{triple}-elf", "static", "large"
    target = llvm.Target.from_triple(triple).create_target_machine(
        cpu.name, cpu.features, opt=2, reloc=reloc, codemodel=model, jit=True
    )
    module = optimised(text, target)
    options = _SCHEDULING if architecture(triple) == "x86_64" else {}
    if _is_branchy(text):
        options = options | _NO_HOISTING
    # The options are the whole process's, so numba's own compiler is kept out until they are back.
    with llvm.ffi.lib._lock:
        try:
            for option, (ours, _) in options.items():
                llvm.set_option("", f"-{option}={ours}")
            return bytes(target.emit_object(module))
        finally:
            for option, (_, usual) in options.items():
                llvm.set_option("", f"-{option}={usual}")


def _is_branchy(text: str) -> bool:
    return text.count("br i1 ") > _BRANCHY


def optimised(text: str, target: Any) -> Any:
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = False  # the code is vectors already
    builder = llvm.create_pass_builder(target, tuning)
    if text.count("\n") <= _HUGE:
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        combining = () if _is_branchy(text) else ("instruction_combine",)
        for name in ("simplify_cfg", "sroa", *combining, "simplify_cfg"):
            getattr(passes, f"add_{name}_pass")()
    passes.run(module, builder)
    # A pass manager's own `close` frees nothing, as `ObjectRef._dispose` hides the real one.
    llvm.newpassmanagers.NewPassManager._dispose(passes)
    passes.detach()
    pieces = cut_long_blocks(whole := str(module))
    return module if pieces == whole else llvm.parse_assembly(pieces, llvm.create_context())
