"""A GPU with sub-groups, in C. Each thread runs on alone to its next barrier, so none is spare."""

import ctypes
import subprocess

import hetero as ht
from hetero.backend import FINISHED, Dialect, Queue, Target, render_c

THREADS = """
#include <ucontext.h>
static ucontext_t scheduler, threads[1024];
static int64_t item;
#define MEET swapcontext(&threads[item], &scheduler)
"""
RUN = """
static void **memories;
static const struct scalars *scalars;
static int64_t group;
static char ended[{items}], stacks[{items}][1 << 17];
static void thread(void) {{ {name}(group, {arguments}); ended[item] = 1; }}
void run(int groups, void **given, const struct scalars *packed) {{
  memories = given, scalars = packed;
  for (group = 0; group < groups; group++) {{
    for (item = 0; item < {items}; item++) {{
      getcontext(&threads[item]);
      threads[item].uc_stack = (stack_t){{.ss_sp = stacks[item], .ss_size = sizeof *stacks}};
      threads[item].uc_link = &scheduler;
      makecontext(&threads[item], thread, ended[item] = 0);
    }}
    for (int alive = 1; alive;)
      for (int k = alive = 0; k < {items}; k++)
        if (!ended[item = group % 2 ? k : {items} - 1 - k])
          alive = 1, swapcontext(&scheduler, &threads[item]);
  }}
}}
"""
DIALECT = Dialect(
    prelude=Dialect().prelude + THREADS,
    epilogue=RUN,
    spaces={"local": "static"},
    barrier="MEET",
    sub_group_barrier="MEET",
    operations={"item": "item"},
)


class SimulatedQueue(Queue):
    target = Target(work_items=True, sub_group=32, group_size=32, local_bytes=48 << 10)

    def __init__(self, folder):
        self.folder = folder

    def wrap(self, host):
        return host

    def copy_in(self, memory, offset, host):
        memory[offset : offset + len(host)] = host
        return FINISHED

    def copy_out(self, memory, offset, host):
        host[:] = memory[offset : offset + len(host)]
        return FINISHED

    def compile(self, program):
        library = self.folder / f"kernel{len(list(self.folder.iterdir()))}.so"
        command = ["cc", "-ffp-contract=off", "-shared", "-fPIC", "-xc", "-", "-lm", "-o", library]
        subprocess.run(command, input=render_c(program, DIALECT).encode(), check=True)
        return ctypes.CDLL(library)

    def launch(self, executable, groups, memories, scalars):
        pointers = (ctypes.c_void_p * len(memories))(*(x.ctypes.data for x in memories))
        executable.run(groups, pointers, scalars.ljust(8, b"\0"))
        return FINISHED


def simulated_gpu(folder):
    return ht.Device(ht.device("numba").info, SimulatedQueue(folder), spec="simulated", fast=False)
