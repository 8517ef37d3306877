"""Measures a process's serial fraction from outside, with `perf record`.

perf samples every thread's kernel stack at a fixed interval of CPU time, and logs every context switch. A sample is
serial if no other thread was runnable, or if it is inside a system call that excludes other threads:

- `read` advances the file offset, so the reads of one file cannot overlap. `pread` is parallel.
- Every buffered write to a file, `pwrite` included, holds that file's inode lock.

The result is a lower bound. A critical section in user space is visible only while another thread is blocked on it,
which is rare on few cores.
"""

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto

from timing import CommandError, allocate_output_path, run_script

SAMPLE_PERIOD_NANOSECONDS = 250_000
# A record is a line that starts with the thread id. A sample's stack follows on lines that start with a tab.
RECORD = re.compile(r"^ *(?P<thread_id>\d+) (?P<event>.*)(?P<stack>(?:\n\t.*)*)", re.MULTILINE)
READ_SYMBOL = re.compile(r"sys_readv?$", re.MULTILINE)
WRITE_SYMBOL = re.compile(r"sys_p?write(64|v)?$", re.MULTILINE)


class SampleClass(Enum):
    READ = auto()
    WRITE = auto()
    SINGLE_THREAD = auto()
    PARALLEL = auto()


@dataclass(frozen=True)
class SerialFraction:
    """Disjoint fractions of the process's CPU time."""

    read: float
    write: float
    single_thread: float
    """Outside `read` and `write`, while no other thread was runnable."""

    @property
    def total(self) -> float:
        return self.read + self.write + self.single_thread


def record_profile(arguments: list[str]) -> str:
    """Runs `arguments` with standard output redirected to a file, and returns the output of `perf script`."""
    record_options = f"--event cpu-clock --count {SAMPLE_PERIOD_NANOSECONDS} -g --kernel-callchains --switch-events"
    script_options = "--show-switch-events --show-task-events --fields tid,event,ip,sym"
    script = f"""perf record --quiet --no-buildid {record_options} --output $OUT.perf -- {shlex.join(arguments)} > $OUT
        perf script {script_options} --input $OUT.perf"""
    with allocate_output_path() as output:
        return run_script(script, output=output)


def classify_sample(stack: str, runnable_thread_count: int) -> SampleClass:
    if READ_SYMBOL.search(stack):
        return SampleClass.READ
    if WRITE_SYMBOL.search(stack):
        return SampleClass.WRITE
    return SampleClass.SINGLE_THREAD if runnable_thread_count == 1 else SampleClass.PARALLEL


def count_samples(profile: str) -> Counter[SampleClass]:
    sample_counts: Counter[SampleClass] = Counter()
    runnable_thread_ids: set[str] = set()
    for record in RECORD.finditer(profile):
        thread_id, event, stack = record["thread_id"], record["event"].strip(), record["stack"]
        # A preempted thread is logged as `OUT preempt`, and remains runnable.
        if event == "PERF_RECORD_SWITCH OUT" or event.startswith("PERF_RECORD_EXIT"):
            runnable_thread_ids.discard(thread_id)
        elif event == "PERF_RECORD_SWITCH IN":
            runnable_thread_ids.add(thread_id)
        elif event.startswith("cpu-clock"):
            # The main thread is already running when the profile starts.
            runnable_thread_ids.add(thread_id)
            sample_counts[classify_sample(stack, len(runnable_thread_ids))] += 1
    return sample_counts


def measure_serial_fraction(arguments: list[str]) -> SerialFraction:
    profile = record_profile(arguments)
    if "sys_" not in profile:
        raise CommandError("perf recorded no system call: kernel stacks require root, and a large enough --scale")
    sample_counts = count_samples(profile)
    total_count = sample_counts.total()
    return SerialFraction(
        read=sample_counts[SampleClass.READ] / total_count,
        write=sample_counts[SampleClass.WRITE] / total_count,
        single_thread=sample_counts[SampleClass.SINGLE_THREAD] / total_count,
    )
