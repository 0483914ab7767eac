"""OpenCL C 1.2."""

from dataclasses import replace

from hetero.backend import Dialect, Program

_EXTENSIONS = """\
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#ifdef __clang__
#define RARE(condition) __builtin_expect(condition, 0)
#else
#define RARE(condition) (condition)
#endif
"""

# NVIDIA's assembler takes the 16-bit −(−32768) to be positive, so no such negation may reach it.
_SHORTS = """\
#ifdef __NV_CL_C_VERSION
uint wide(uint x) { asm("mov.b32 %0, %0;" : "+r"(x)); return x; }
#else
#define wide(x) (x)
#endif
"""

# Every OpenCL for CPUs is built on clang. PoCL's own convert, any, floor and rint take several
# times the instructions of clang's built-ins, which are used where they map to the host's own.
_VECTORS = """\
#if __clang_major__ >= 14 && (defined(__SSE4_1__) || defined(__aarch64__))
#define CONVERT(T, x) __builtin_convertvector(x, T)
#define ANY(mask) (__builtin_reduce_or(mask) < 0)
#define ALL(mask) (__builtin_reduce_and(mask) < 0)
#define ROUND(standard, builtin) __builtin_elementwise_##builtin
#else
#define CONVERT(T, x) convert_##T(x)
#define ANY any
#define ALL all
#define ROUND(standard, builtin) standard
#endif
#define UNALIGNED(space, T, cell) \\
  ((space struct __attribute__((packed, may_alias)) { T all; } *)&cell)->all
#define EACH(lanes) _Pragma("unroll") for (int lane = 0; lane < lanes; ++lane)
#define GATHER(T, lanes, value) ({ T all = 0; EACH(lanes) all[lane] = value; all; })
/* The loop vectoriser makes masked instructions of this, where the processor has them. */
#define MASKED(T, lanes, mask, value, statement) ({ \\
  union { int##lanes all; int each[lanes]; } active = {mask}; \\
  union { T all; __typeof__(((T)0).s0) each[lanes]; } cells = {(T)(value)}; \\
  _Pragma("clang loop vectorize(assume_safety) unroll(disable)") \\
  for (int lane = 0; lane < lanes; ++lane) if (active.each[lane]) statement; \\
  cells.all; })
"""

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_ATOMICS = {"add": "add", "min": "min", "max": "max", "exchange": "xchg", "cas": "cmpxchg"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<="}
_ROUNDINGS = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "rint": "roundeven"}


def _atomic(function: str) -> str:
    values = "{2}, {3}" if function.endswith("cmpxchg") else "{2}"
    return function + "((volatile {space} {type} *)&{0}[{1}], " + values + ")"


_KERNEL = "__kernel __attribute__((reqd_work_group_size({items}, 1, 1)))\nvoid {name}({parameters})"

_FOR_THREADS = Dialect(
    entry=_KERNEL,
    types={
        "b8": "bool",
        "f32": "float",
        "f64": "double",
        **{f"i{bits}": name for bits, name in _INTEGERS.items()},
        **{f"u{bits}": f"u{name}" for bits, name in _INTEGERS.items()},
    },
    spaces={"global": "__global", "local": "__local"},
    float32_suffix="",
    rare="RARE({0})",
    barrier="barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    operations={
        "group": "get_group_id(0)",
        "item": "get_local_id(0)",
        "neg.u16": "wide(0u - {0})",
        "add.u16": "wide({0} + {1})",
        "sub.u16": "wide({0} - {1})",
        "mul.u16": "wide(1u * {0} * {1})",
        "bitcast": "as_{type}({0})",
        **{f"atomic_{op}": _atomic(f"atom_{name}") for op, name in _ATOMICS.items()},
        **{
            f"atomic_{op}.{sign}32": _atomic(f"atomic_{name}")
            for op, name in _ATOMICS.items()
            for sign in "iu"
        },
    },
    # A true lane is −1, and `?:` wants a mask as wide as what it selects.
    vector_operations={
        "broadcast": "({type})({0})",
        "broadcast.b": "({type})(-(int){0})",
        "iota": "({type})({lane_numbers})",
        "any": "ANY({0})",
        "all": "ALL({0})",
        "neg": "-{0}",
        "add": "{0} + {1}",
        "sub": "{0} - {1}",
        "mul": "{0} * {1}",
        "not": "~{0}",
        **{op: "CONVERT({type}, {0} " + sign + " {1})" for op, sign in _COMPARISONS.items()},
        "lt.b": "~{0} & {1}",
        "le.b": "~{0} | {1}",
        "select": "CONVERT({signed}, {0}) ? {1} : {2}",
        "cast": "CONVERT({type}, {0})",
        "cast.b": "CONVERT({type}, -{0})",
        "change_sign": "as_{type}({0})",
        "abs": "ROUND(fabs, abs)({0})",
        **{op: f"ROUND({op}, {builtin})({{0}})" for op, builtin in _ROUNDINGS.items()},
        "load": "UNALIGNED({space}, {type}, {0}[{1}])",
        "load_masked": "MASKED({type}, {lanes}, {2}, 0, cells.each[lane] = {0}[{1} + lane])",
        "gather": "GATHER({type}, {lanes}, {0}[{1}[lane]])",
        "gather_masked": "GATHER({type}, {lanes}, {0}[{1}[lane] & {2}[lane]])",
        "store": "UNALIGNED({space}, {type}, {0}[{1}]) = {2}",
        "store_masked": "MASKED({type}, {lanes}, {3}, {2}, {0}[{1} + lane] = cells.each[lane])",
        "scatter": "EACH({lanes}) {0}[{1}[lane]] = {2}[lane]",
        "scatter_masked": "EACH({lanes}) if ({3}[lane]) {0}[{1}[lane]] = {2}[lane]",
    },
)


# PoCL compiles a kernel's body three times over, and a function that it calls only once.
_FOR_GROUPS = replace(
    _FOR_THREADS,
    entry="__attribute__((noinline)) void run_group(ulong group, {parameters})",
    epilogue="\n" + _KERNEL + " {{ run_group(get_group_id(0), {names}); }}\n",
    operations={**_FOR_THREADS.operations, "group": "group"},
)


def dialect_for(program: Program) -> Dialect:
    """OpenCL C with the prelude that a program needs."""
    # The standard pragma would contract within an expression only, and each operation has its own.
    rounding = "clang fp contract(fast)" if program.fast else "OPENCL FP_CONTRACT OFF"
    vectors = _VECTORS if program.target.lanes > 1 else ""
    language = _FOR_THREADS if program.target.work_items else _FOR_GROUPS
    return replace(language, prelude=f"#pragma {rounding}\n{_EXTENSIONS}{_SHORTS}{vectors}")
