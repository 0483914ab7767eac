"""CUDA C++, with no headers."""

from hetero.backend import Dialect

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long long"}
_ATOMICS = {"add": "Add", "min": "Min", "max": "Max", "exchange": "Exch"}

_TYPEDEFS = "".join(
    f"typedef signed {name} int{bits}_t;\ntypedef unsigned {name} uint{bits}_t;\n"
    for bits, name in _INTEGERS.items()
)

# NVIDIA's assembler (13.0) does not wrap a 16-bit negation, so −(−32768) comes out positive. Hiding
# 32-bit results from the optimiser keeps it from narrowing any operation to such a negation.
_OPAQUE = """\
__device__ inline unsigned opaque(unsigned x) { asm("mov.b32 %0, %0;" : "+r"(x)); return x; }
"""

# In a graph, the next kernel may be started early, and then waits here for this one to end.
_IN_TURN = """\
__device__ inline void in_turn() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}
"""

CUDA = Dialect(
    prelude=_TYPEDEFS + _OPAQUE + _IN_TURN,
    opening=" in_turn();",
    spaces={"local": "__shared__"},
    rare="__builtin_expect({0}, 0)",
    barrier="__syncthreads()",
    sub_group_barrier="__syncwarp(0xffffffffu >> (32 - {width}) << (threadIdx.x & (32 - {width})))",
    operations={
        "group": "blockIdx.x",
        "item": "threadIdx.x",
        "neg.u16": "opaque(0u - {0})",
        "add.u16": "opaque({0} + {1})",
        "sub.u16": "opaque({0} - {1})",
        "mul.u16": "opaque(1u * {0} * {1})",
        "bitcast.f32": "__float_as_uint({0})",
        "bitcast.u32": "__uint_as_float({0})",
        "bitcast.f64": "__double_as_longlong({0})",
        "bitcast.u64": "__longlong_as_double({0})",
        **{
            f"atomic_{op}": "atomic" + name + "(({type} *)&{0}[{1}], {2})"
            for op, name in _ATOMICS.items()
        },
        "atomic_cas": "atomicCAS(({type} *)&{0}[{1}], {2}, {3})",
    },
)
