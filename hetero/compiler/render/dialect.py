"""What differs between the languages of the C family, and the defaults: standard C11."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_TYPES = {
    "b8": "bool",
    "f32": "float",
    "f64": "double",
    **{f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}_t" for bits in (8, 16, 32, 64)},
}

_PRELUDE = """\
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define ATOMIC_CAS(T) \\
  static inline T cas_##T(void *cell, T old, T value) { \\
    atomic_compare_exchange_strong((_Atomic T *)cell, &old, value); \\
    return old; \\
  }
#define ATOMIC_EXTREME(name, beats, T) \\
  static inline T name##_##T(void *cell, T value) { \\
    T old = atomic_load((_Atomic T *)cell); \\
    while (value beats old && !atomic_compare_exchange_weak((_Atomic T *)cell, &old, value)) {} \\
    return old; \\
  }
#define ATOMICS(T) ATOMIC_CAS(T) ATOMIC_EXTREME(min, <, T) ATOMIC_EXTREME(max, >, T)
ATOMICS(int32_t) ATOMICS(uint32_t) ATOMICS(int64_t) ATOMICS(uint64_t)
"""

STANDARD_OPERATIONS = {
    "group": "group",
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "mul.u16": "1u * {0} * {1}",  # promoted to int, the product could overflow
    "neg": "-{0}",
    "div": "{0} / {1}",
    "quot": "{0} / {1}",
    "rem": "{0} % {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "not.b": "!{0}",
    "shl": "{0} << {1}",
    "shr": "{0} >> {1}",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "select": "{0} ? {1} : {2}",
    "cast": "({type}){0}",
    "change_sign": "({type})({0})",
    "bitcast": "((union {{ {source} from; {type} to; }}){{{0}}}).to",
    "abs": "fabs{f}({0})",
    **{
        function: function + "{f}({arguments})"
        for function in ("fma", "sqrt", "floor", "ceil", "trunc", "rint")
    },
    "native": "{function}{f}({arguments})",
    "load": "{0}[{1}]",
    "load_masked": "{2} ? {0}[{1}] : 0",
    "store": "{0}[{1}] = {2}",
    "store_masked": "if ({3}) {0}[{1}] = {2}",
    "atomic_add": "atomic_fetch_add((_Atomic {type} *)&{0}[{1}], {2})",
    "atomic_exchange": "atomic_exchange((_Atomic {type} *)&{0}[{1}], {2})",
    "atomic_min": "min_{type}(&{0}[{1}], {2})",
    "atomic_max": "max_{type}(&{0}[{1}], {2})",
    "atomic_cas": "cas_{type}(&{0}[{1}], {2}, {3})",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Dialect:
    """How one language of the C family spells a program. `Dialect()` is standard C11.

    That suits `Target()`. Compile it with `-ffp-contract=off` unless the program is `fast`, and
    with `-fno-strict-aliasing`, since two arguments may be views of one array.

    Every field but `prelude`, `opening`, `types`, `spaces`, `float32_suffix` and `barrier` holds
    templates for `str.format`, in which C's own braces are doubled.
    """

    prelude: str = _PRELUDE
    """The text that the source begins with."""

    entry: str = "void {name}(int64_t group, {parameters})"
    """The kernel's head, from its `{name}`, its `{parameters}` and the `{items}` in a group.

    The parameters are a pointer for each memory, then a `struct scalars` by value. That has the
    bytes given to `Queue.launch`, or 8 unused ones if there are none.
    """

    opening: str = ""
    """The kernel's first statement."""

    epilogue: str = ""
    """The text after the kernel, such as a caller with a fixed signature.

    It may use the fields of `entry`, the parameters' `{names}`, and `{arguments}`. That stands for
    `memories[0], memories[1], …, *scalars`: declare those as `void **memories` and
    `const struct scalars *scalars`.
    """

    types: Mapping[str, str] = field(default_factory=_TYPES.copy)
    """The name of each of `b8` (bool), `i8` to `i64`, `u8` to `u64`, `f32` and `f64`."""

    spaces: Mapping[str, str] = field(default_factory=dict)
    """The qualifier, if any, of `global`, `local` and `private` memory."""

    scalars_space: str | None = None
    """If set, the last parameter is a pointer to the `struct scalars`, with this qualifier."""

    float32_suffix: str = "f"
    """What tells `sqrtf` from `sqrt`; empty where functions are overloaded."""

    rare: str = "{0}"
    """A condition that seldom holds."""

    barrier: str = ""
    """With `Target.work_items`: the statement at which a group's threads meet."""

    sub_group_barrier: str = ""
    """With `Target.sub_group`: the same for each aligned run of `{width}` threads, a power of two.

    Other runs may be anywhere else in the kernel.
    """

    operations: Mapping[str, str] = field(default_factory=dict)
    """The expressions that differ from standard C's, by operation.

    The operations are those of `hetero.compiler.ir`, and `store`, `load_masked`, `store_masked`
    and `change_sign`, which reads an integer's bits as signed or unsigned. `group` is the
    parameter of that name; `item` has no default. A key may be narrowed to the type of the last
    argument, as in `sqrt.f32` or `not.b`. Integers are unsigned unless the sign matters.

    | field | is |
    |---|---|
    | `{0}`, `{1}`, … | the arguments; for an access: the memory, the offset, values, the mask |
    | `{arguments}` | all of those, with commas |
    | `{type}`, `{source}` | the type of the result or stored value; that of the last argument |
    | `{signed}` | the signed integer type as wide as `{type}` |
    | `{lanes}`, `{lane_numbers}` | the length of a vector; `0, 1, 2, …` |
    | `{space}` | the qualifier of the accessed memory |
    | `{f}`, `{function}` | `float32_suffix` where it applies; C's name of a `native` function |
    """

    vector: str = "{type}{lanes}"
    """With `Target.lanes` above 1: the name of a vector type. Bools are held as `i32` lanes."""

    vector_operations: Mapping[str, str] = field(default_factory=dict)
    """The expressions that differ again when a result or an argument is a vector.

    `broadcast`, `iota`, `any` and `all` have no default, nor have `gather`, `scatter`,
    `gather_masked` and `scatter_masked`, the accesses at a vector of offsets.
    """
