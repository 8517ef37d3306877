//! Selects the kernel's scheduling policy for a job's threads and programs.

/// Puts the calling thread, and the threads and processes that it starts, under Linux's `SCHED_BATCH`.
///
/// Under the default policy, each small write of a program wakes the thread that reads its pipe, which preempts the
/// program. A batch thread does not preempt, so it reads many writes at once. With an unbuffered Python mapper on two
/// cores, that reduced the context switches from 70,000 to 2,000, and the wall time from 3.5 s to 2.5 s.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn enable_batch_scheduling() {
    use nix::libc;

    const CALLING_THREAD: libc::pid_t = 0;
    // SAFETY: all zeros is a valid `sched_param`, with the priority 0 that `SCHED_BATCH` requires, and the call only
    // reads it. A failure leaves the policy unchanged.
    unsafe {
        // A policy that the user has chosen, as with `chrt --idle`, is kept.
        if libc::sched_getscheduler(CALLING_THREAD) == libc::SCHED_OTHER {
            libc::sched_setscheduler(CALLING_THREAD, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub fn enable_batch_scheduling() {}
