"""Suites that compare `mapline run` with other products."""

from collections.abc import Iterator
from dataclasses import replace

from commands import build_baseline_command, build_peer_command, build_run_command
from comparisons import hash_gunzipped_bytes
from results import Row, check_maximum
from suites.context import SuiteContext, compute_speedup
from timing import BenchmarkCommand, Role
from workloads import ENGLISH, RUN_WORKLOADS, Workload

LARGE_OUTPUT_WORKLOADS = [
    workload for workload in RUN_WORKLOADS if workload.name in {"words-ids", "dedup-many", "trips-sort"}
]


def compare_with_peers(context: SuiteContext, workload: Workload) -> Row:
    inputs = workload.get_inputs(context.dataset)
    arguments = workload.format_arguments(context.dataset)
    commands = [build_run_command(arguments)]
    if context.baseline_executable:
        commands.append(build_baseline_command(arguments, context.baseline_executable))
    commands += [build_peer_command(peer_name, workload, context.dataset) for peer_name in workload.peers]

    measurements = context.measure_commands(commands, inputs, workload.read_output)
    row: Row = {
        "workload": workload.name,
        "MB": round(sum(path.stat().st_size for path in inputs) / 1e6),
        **measurements,
        **compute_speedup(measurements, "mapline", workload.peers, workload.target_speedup),
    }
    if "baseline" in measurements:
        row["speedup over baseline"] = measurements["baseline"].seconds / measurements["mapline"].seconds
    return row


def measure_run(context: SuiteContext) -> Iterator[Row]:
    """mapline run against ClickHouse, Polars and DuckDB, and on Chinese against jieba."""
    # ENGLISH has no peer, so only a baseline gives it a comparison.
    defaults = [*RUN_WORKLOADS, ENGLISH] if context.baseline_executable else RUN_WORKLOADS
    for workload in context.select_workloads([*RUN_WORKLOADS, ENGLISH], defaults):
        yield compare_with_peers(context, workload)


def measure_gzip_input(context: SuiteContext) -> Iterator[Row]:
    """mapline run against ClickHouse, on gzip input."""
    for workload in context.select_workloads(RUN_WORKLOADS):
        if "ClickHouse" in workload.peers:
            gzip_workload = replace(workload.with_gzip_inputs(), peers=("ClickHouse",), target_speedup=1.5)
            yield compare_with_peers(context, gzip_workload)


def measure_gzip_output(context: SuiteContext) -> Iterator[Row]:
    """mapline run --compress gzip against mapline run | pigz, in time and size."""
    for workload in context.select_workloads(RUN_WORKLOADS, defaults=LARGE_OUTPUT_WORKLOADS):
        run_script = f"mapline run {workload.format_arguments(context.dataset)}"
        commands = [
            BenchmarkCommand("--compress gzip", f"{run_script} --compress gzip -o $OUT"),
            # A committed output directory is durable, so the pipeline syncs its file too.
            BenchmarkCommand("pigz", f"{run_script} | pigz > $OUT; sync $OUT", Role.PEER),
        ]
        measurements = context.measure_commands(commands, workload.get_inputs(context.dataset), hash_gunzipped_bytes)
        row: Row = {"workload": workload.name, **measurements}
        row |= compute_speedup(measurements, "--compress gzip", ["pigz"], target=1.5)
        row |= {f"{name} MB": measurement.output_mb for name, measurement in measurements.items()}
        if "pigz" in measurements:
            size_ratio = measurements["--compress gzip"].output_mb / measurements["pigz"].output_mb
            row |= check_maximum("size ratio", size_ratio, 1.1)
        yield row
