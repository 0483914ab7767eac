"""CUDA C++, with no headers."""

from hetero.backend import Dialect

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long long"}
_ATOMICS = {"add": "Add", "min": "Min", "max": "Max", "exchange": "Exch"}

CUDA = Dialect(
    prelude="".join(
        f"typedef signed {name} int{bits}_t;\ntypedef unsigned {name} uint{bits}_t;\n"
        for bits, name in _INTEGERS.items()
    ),
    spaces={"local": "__shared__"},
    rare="__builtin_expect({0}, 0)",
    barrier="__syncthreads()",
    operations={
        "group": "blockIdx.x",
        "item": "threadIdx.x",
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
