"""Suites that vary the input size and the thread count."""

import shlex
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from commands import build_run_command
from results import Row, check_maximum, check_minimum
from serial_fraction import measure_serial_fraction
from suites.context import SuiteContext, compute_max_peak_mb
from timing import CommandError, warm_page_cache
from workloads import CLASSIC_WORKLOADS, RUN_WORKLOADS, TRIPS

HIGH_THREAD_COUNT = 32
THREADS_MEMORY_MIB = 512
SCALE_10X_MEMORY_MIB = 128
THREAD_POLL_SECONDS = 0.001


def measure_peak_thread_count(arguments: list[str]) -> int:
    """Runs a process, and returns the largest number of threads that /proc listed for it."""
    peak_thread_count = 0
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        # The directory exists until `poll` reaps the process.
        task_directory = Path(f"/proc/{process.pid}/task")
        while process.poll() is None:
            peak_thread_count = max(peak_thread_count, len(list(task_directory.iterdir())))
            time.sleep(THREAD_POLL_SECONDS)
    if process.returncode:
        raise CommandError(f"exit status {process.returncode} from: {shlex.join(arguments)}")
    return peak_thread_count


def measure_threads(context: SuiteContext) -> Iterator[Row]:
    """--threads 32 against --threads 2, under --memory 512M: threads started, time and peak memory."""
    for workload in context.select_workloads(RUN_WORKLOADS, defaults=[*CLASSIC_WORKLOADS, TRIPS]):
        arguments = f"{workload.format_arguments(context.dataset)} --memory {THREADS_MEMORY_MIB}M"
        high_count_arguments = f"{arguments} --threads {HIGH_THREAD_COUNT}"
        commands = [
            build_run_command(f"{arguments} --threads 2", "2 threads"),
            build_run_command(high_count_arguments, f"{HIGH_THREAD_COUNT} threads"),
        ]
        measurements = context.measure_commands(commands, workload.get_inputs(context.dataset))
        low_count, high_count = measurements.values()
        # Without this check, a build that lowers the thread count would meet the other two targets.
        thread_count = measure_peak_thread_count(["mapline", "run", *shlex.split(high_count_arguments)])
        yield {
            "workload": workload.name,
            **measurements,
            **check_minimum("thread count", thread_count, HIGH_THREAD_COUNT),
            **check_maximum("slowdown", high_count.seconds / low_count.seconds, 2),
            **check_maximum("peak MB", round(high_count.peak_mb), compute_max_peak_mb(THREADS_MEMORY_MIB)),
        }


def measure_serial(context: SuiteContext) -> Iterator[Row]:
    """The percentage of mapline run's CPU time that more cores cannot share. Requires perf, as root."""
    for workload in context.select_workloads(RUN_WORKLOADS):
        warm_page_cache(workload.get_inputs(context.dataset))
        arguments = ["mapline", "run", *shlex.split(workload.format_arguments(context.dataset))]
        fractions = [measure_serial_fraction(arguments) for _ in range(context.round_count)]
        median = sorted(fractions, key=lambda fraction: fraction.total)[len(fractions) // 2]
        yield {
            "workload": workload.name,
            "single thread %": 100 * median.single_thread,
            "read %": 100 * median.read,
            "write %": 100 * median.write,
            **check_maximum("serial %", 100 * median.total, 3),
        }


def measure_scale_10x(context: SuiteContext) -> Iterator[Row]:
    """Ten times the input against the default size, both under --memory 128M."""
    for workload in context.select_workloads(RUN_WORKLOADS):
        with context.dataset.scale_10x() as large_dataset:
            commands, inputs = [], []
            for name, dataset in {"1x": context.dataset, "10x": large_dataset}.items():
                arguments = f"{workload.format_arguments(dataset)} --memory {SCALE_10X_MEMORY_MIB}M"
                commands.append(replace(build_run_command(arguments, name), is_output_compared=False))
                inputs += workload.get_inputs(dataset)
            measurements = context.with_max_rounds(2).measure_commands(commands, inputs)
        yield {
            "workload": workload.name,
            **measurements,
            **check_maximum("slowdown", measurements["10x"].seconds / measurements["1x"].seconds, 13),
            **check_maximum("peak MB", round(measurements["10x"].peak_mb), compute_max_peak_mb(SCALE_10X_MEMORY_MIB)),
        }
