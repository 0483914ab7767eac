"""Dr.Jit's CUDA backend."""

from functools import partial

import drjit as dr

from peers import drjit_events

if not dr.has_backend(dr.JitBackend.CUDA):
    raise ImportError("it found no CUDA device")

JOBS = dict.fromkeys(("threephoton", "compile"), partial(drjit_events.threephoton, dr.cuda, 2**22))
