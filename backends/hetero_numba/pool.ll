; The native half of the thread pool; threads.py says how it is used.
; A job is {open, helpers, next, stop, grain, entry, arguments}, each on its own 64-bit word.

; Takes `grain` groups at a time until none are left.
define internal void @drain(ptr %job) nounwind {
start:
  %next = getelementptr i64, ptr %job, i64 2
  %stop.at = getelementptr i64, ptr %job, i64 3
  %grain.at = getelementptr i64, ptr %job, i64 4
  %entry.at = getelementptr i64, ptr %job, i64 5
  %arguments.at = getelementptr i64, ptr %job, i64 6
  %stop = load i64, ptr %stop.at
  %grain = load i64, ptr %grain.at
  %entry = load ptr, ptr %entry.at
  %arguments = load ptr, ptr %arguments.at
  br label %take
take:
  %first = atomicrmw add ptr %next, i64 %grain seq_cst
  %some = icmp slt i64 %first, %stop
  br i1 %some, label %run, label %done
run:
  %wanted = add i64 %first, %grain
  %end = call i64 @llvm.smin.i64(i64 %wanted, i64 %stop)
  call void %entry(i64 %first, i64 %end, ptr %arguments)
  br label %take
done:
  store atomic i64 0, ptr %job seq_cst, align 8
  ret void
}

; Opens a job and works on it. Returns how many helpers are still at it after `patience` spins.
define i64 @lead(ptr %job, ptr %entry, ptr %arguments, i64 %groups, i64 %grain, i64 %patience) nounwind {
start:
  %helpers = getelementptr i64, ptr %job, i64 1
  %next = getelementptr i64, ptr %job, i64 2
  %stop.at = getelementptr i64, ptr %job, i64 3
  %grain.at = getelementptr i64, ptr %job, i64 4
  %entry.at = getelementptr i64, ptr %job, i64 5
  %arguments.at = getelementptr i64, ptr %job, i64 6
  store i64 0, ptr %next
  store i64 %groups, ptr %stop.at
  store i64 %grain, ptr %grain.at
  store ptr %entry, ptr %entry.at
  store ptr %arguments, ptr %arguments.at
  store atomic i64 1, ptr %job seq_cst, align 8
  call void @drain(ptr %job)
  br label %wait
wait:
  %spins = phi i64 [0, %start], [%spun, %wait]
  %busy = load atomic i64, ptr %helpers seq_cst, align 8
  %spun = add i64 %spins, 1
  %finished = icmp eq i64 %busy, 0
  %tired = icmp sgt i64 %spun, %patience
  %leave = or i1 %finished, %tired
  call void @relax()
  br i1 %leave, label %done, label %wait
done:
  ret i64 %busy
}

; Helps with every job that opens, and returns after `patience` spins without one.
define void @help(ptr %job, i64 %patience) nounwind {
start:
  %helpers = getelementptr i64, ptr %job, i64 1
  br label %look
look:
  %spins = phi i64 [0, %start], [%spun, %idle], [0, %leave]
  %open = load atomic i64, ptr %job seq_cst, align 8
  %is.open = icmp ne i64 %open, 0
  br i1 %is.open, label %join, label %idle
idle:
  call void @relax()
  %spun = add i64 %spins, 1
  %tired = icmp sgt i64 %spun, %patience
  br i1 %tired, label %done, label %look
join:
  ; The leader waits for whoever is counted here, so a job that is still open now stays valid.
  %joined = atomicrmw add ptr %helpers, i64 1 seq_cst
  %still = load atomic i64, ptr %job seq_cst, align 8
  %is.still = icmp ne i64 %still, 0
  br i1 %is.still, label %work, label %leave
work:
  call void @drain(ptr %job)
  br label %leave
leave:
  %left = atomicrmw sub ptr %helpers, i64 1 seq_cst
  br label %look
done:
  ret void
}

declare i64 @llvm.smin.i64(i64, i64)
