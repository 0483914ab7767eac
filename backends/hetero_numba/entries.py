"""The two native functions through which every kernel is entered.

Both give the thread IEEE 754's default rounding and its denormals for the time of the call, since
loading a library that was built with `-Ofast` makes a thread, and those it starts, flush them.
"""

from ctypes import CFUNCTYPE, c_char_p, c_void_p
from functools import cache

from hetero_numba import machine

ENTRY, GROUPS, ARGUMENTS, GRAIN, NEXT = 0, 1, 2, 3, 16
"""The words of a job. The last, for which threads contend, has a cache line to itself."""
JOB_WORDS = 32

_TEXT = """\
; Runs all the groups. `call` is the entry, the number of groups, and then the arguments.
define void @alone(ptr %call) nounwind {
  %entry = load ptr, ptr %call
  %groups.at = getelementptr i64, ptr %call, i64 1
  %groups = load i64, ptr %groups.at
  %arguments = getelementptr i64, ptr %call, i64 2
  %mode = call i64 @enter()
  call void %entry(i64 0, i64 %groups, ptr %arguments)
  call void @leave(i64 %mode)
  ret void
}

; Takes a job's groups, a grain at a time, until none are left. numba's layers call it so.
define void @drain(ptr %arrays, ptr %lengths, ptr %steps, ptr %job) nounwind {
start:
  %words = load [4 x i64], ptr %job
  %entry.word = extractvalue [4 x i64] %words, 0
  %groups = extractvalue [4 x i64] %words, 1
  %arguments.word = extractvalue [4 x i64] %words, 2
  %grain = extractvalue [4 x i64] %words, 3
  %entry = inttoptr i64 %entry.word to ptr
  %arguments = inttoptr i64 %arguments.word to ptr
  %next = getelementptr i64, ptr %job, i64 16
  %mode = call i64 @enter()
  br label %take
take:
  %first = atomicrmw add ptr %next, i64 %grain monotonic
  %some = icmp slt i64 %first, %groups
  br i1 %some, label %run, label %done
run:
  %wanted = add i64 %first, %grain
  %stop = call i64 @llvm.smin.i64(i64 %wanted, i64 %groups)
  call void %entry(i64 %first, i64 %stop, ptr %arguments)
  br label %take
done:
  call void @leave(i64 %mode)
  ret void
}
"""

_MODE = """
; Returns the thread's mode if it had to be changed, and else 0.
define internal i64 @enter() nounwind {
start:
  %mode = call i64 @get.mode()
  %odd = and i64 %mode, ODD_BITS
  %usual = icmp eq i64 %odd, 0
  br i1 %usual, label %keep, label %change
change:
  %plain = xor i64 %mode, %odd
  call void @set.mode(i64 %plain)
  ret i64 %mode
keep:
  ret i64 0
}

define internal void @leave(i64 %mode) nounwind {
start:
  %usual = icmp eq i64 %mode, 0
  br i1 %usual, label %done, label %change
change:
  call void @set.mode(i64 %mode)
  br label %done
done:
  ret void
}
"""

_X86 = """
define internal i64 @get.mode() nounwind {
  %cell = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %cell)
  %word = load i32, ptr %cell
  %mode = zext i32 %word to i64
  ret i64 %mode
}
define internal void @set.mode(i64 %mode) nounwind {
  %cell = alloca i64
  store i64 %mode, ptr %cell
  call void @llvm.x86.sse.ldmxcsr(ptr %cell)
  ret void
}
"""
_ARM = """
define internal i64 @get.mode() nounwind {
  %mode = call i64 @llvm.aarch64.get.fpcr()
  ret i64 %mode
}
define internal void @set.mode(i64 %mode) nounwind {
  call void @llvm.aarch64.set.fpcr(i64 %mode)
  ret void
}
"""
_OTHER = """
define internal i64 @get.mode() nounwind { ret i64 0 }
define internal void @set.mode(i64 %mode) nounwind { ret void }
"""
_MODES = {"x86_64": (_X86, 0xE040), "aarch64": (_ARM, 0x1C00001)}
"""For each architecture, the bits that flush denormals or choose another rounding."""


def text(triple: str) -> str:
    return _TEXT + mode_text(triple)


def mode_text(triple: str) -> str:
    """Defines `enter` and `leave`."""
    access, odd_bits = _MODES.get(machine.architecture(triple), (_OTHER, 0))
    return _MODE.replace("ODD_BITS", str(odd_bits)) + access


class Entries:
    def __init__(self) -> None:
        cpu = machine.Processor("generic", "", 2)
        self._library = machine.load(text(machine.TRIPLE), cpu, "alone", "drain")
        self.alone = CFUNCTYPE(None, c_char_p)(self._library.address("alone"))
        self.drain_address = self._library.address("drain")
        self.drain = CFUNCTYPE(None, *[c_void_p] * 4)(self.drain_address)


@cache
def entries() -> Entries:
    return Entries()
