"""Suites that run on Hadoop."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import hadoop_commands as hadoop
from commands import build_harness_command, build_pipe_command, build_run_command, quote_project_path
from results import Row, check_maximum, has_missed_target
from suites.context import SuiteContext, compute_max_peak_mb, compute_speedup
from timing import BenchmarkCommand, Measurements, Role
from workloads import CLASSIC_WORKLOADS, RUN_WORKLOADS, SMALL_FILES, TRIPS, Workload

MAX_SLOWDOWN_OVER_BYTE_COUNT = 1.2
INTERFACES_MEMORY_MIB = 128


@dataclass(frozen=True)
class StreamingWorkload:
    name: str
    input_name: str
    arguments: str
    """Hadoop Streaming's arguments, with the placeholders `{python}` and `{programs}` (the directory)."""
    target_speedup: float


STREAMING_WORKLOADS = [
    # The first example in Hadoop's manual.
    StreamingWorkload("tiny", "ten-lines.txt", "-mapper cat -reducer wc", target_speedup=30),
    StreamingWorkload(
        "python-words",
        "short-prose.txt",
        "-files {programs}/count_map.py,{programs}/count_reduce.py"
        " -mapper '{python} count_map.py' -reducer '{python} count_reduce.py' -numReduceTasks 3",
        target_speedup=6,
    ),
    # The second sort key breaks all ties, whose order Hadoop does not define.
    StreamingWorkload(
        "key-fields",
        "scores.txt",
        "-D stream.num.map.output.key.fields=3 -D mapreduce.partition.keycomparator.options='-k3,3nr -k1,2'"
        " -D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
        " -mapper cat -reducer cat",
        target_speedup=15,
    ),
]


def measure_submit_and_java(
    context: SuiteContext, workload: Workload, *other_commands: BenchmarkCommand
) -> Measurements:
    """Returns the measurements `Java` (its fastest variant), `submit`, and those of `other_commands`."""
    assert workload.java
    hadoop.prepare_hadoop()
    dataset = context.dataset
    java_commands = [hadoop.build_java_command(workload, dataset, combiner) for combiner in workload.java.combiners]
    commands = [*java_commands, hadoop.build_submit_command(workload, dataset), *other_commands]
    inputs = workload.get_inputs(dataset)
    measurements = context.with_max_rounds(1).measure_commands(commands, inputs, workload.java.read_output)
    if not context.includes_peers:
        return measurements
    java_variants = [measurements.pop(command.name) for command in java_commands]
    return {"Java": min(java_variants, key=lambda variant: variant.seconds), **measurements}


def create_submit_row(workload: Workload, measurements: Measurements) -> Row:
    assert workload.java
    speedup = compute_speedup(measurements, "submit", ["Java"], workload.java.target_speedup)
    return {"workload": workload.name, **measurements, **speedup}


def measure_hadoop(context: SuiteContext) -> Iterator[Row]:
    """mapline submit and the README's hadoop jar command against Java, on Hadoop's local runner."""
    for workload in context.select_workloads(CLASSIC_WORKLOADS):
        measurements = measure_submit_and_java(
            context, workload, hadoop.build_manual_command(workload, context.dataset)
        )
        manual_speedup = compute_speedup(measurements, "hadoop jar", ["Java"], target=2, column="hadoop jar speedup")
        yield create_submit_row(workload, measurements) | manual_speedup


def measure_hadoop_table(context: SuiteContext) -> Iterator[Row]:
    """mapline submit aggregate against Java with a combiner, and against a job whose mapper is wc -c."""
    for workload in context.select_workloads([TRIPS]):
        byte_count_command = hadoop.build_byte_count_command(workload, context.dataset)
        measurements = measure_submit_and_java(context, workload, byte_count_command)
        row = create_submit_row(workload, measurements)
        if context.includes_peers:
            slowdown = measurements["submit"].seconds / measurements["wc -c"].seconds
            row["slowdown over wc -c"] = slowdown
            if has_missed_target(row) and slowdown <= MAX_SLOWDOWN_OVER_BYTE_COUNT:
                row["speedup target"] = f"within {MAX_SLOWDOWN_OVER_BYTE_COUNT} times wc -c: met"
        yield row


def measure_small_files(context: SuiteContext) -> Iterator[Row]:
    """mapline submit against Java, on 2,000 small files."""
    for workload in context.select_workloads([SMALL_FILES]):
        yield create_submit_row(workload, measure_submit_and_java(context, workload))


def measure_yarn(context: SuiteContext) -> Iterator[Row]:
    """mapline submit against Java on HDFS and YARN: words-prose, or the classic workloads that --only names."""
    for workload in context.select_workloads(CLASSIC_WORKLOADS, defaults=CLASSIC_WORKLOADS[:1]):
        assert workload.java
        hadoop.prepare_hadoop()
        inputs = workload.get_inputs(context.dataset)
        java_script = hadoop.format_java_job(
            workload.job, workload.java.combiners[0], hadoop.YARN_PROPERTIES, "in", "out"
        )
        submit_script = f"mapline submit {workload.job} in -o out {hadoop.YARN_PROPERTIES}"
        commands = [
            hadoop.build_yarn_command("Java", java_script, inputs, Role.PEER),
            hadoop.build_yarn_command("submit", submit_script, inputs, Role.MAPLINE),
        ]
        measurements = context.with_max_rounds(1).measure_commands(commands, inputs, workload.java.read_output)
        yield create_submit_row(workload, measurements)


def measure_streaming(context: SuiteContext) -> Iterator[Row]:
    """mapline streaming against Hadoop's local runner, with the same arguments."""
    for workload in context.select_workloads(STREAMING_WORKLOADS):
        hadoop.prepare_hadoop()
        input_path = context.dataset.get_path(workload.input_name)
        job_arguments = workload.arguments.format(python=sys.executable, programs=quote_project_path("bench/programs"))
        arguments = f"{hadoop.ALL_CORES_PROPERTIES} {job_arguments} -input {input_path} -output $OUT"
        commands = [
            BenchmarkCommand("mapline", f"mapline streaming {arguments}"),
            BenchmarkCommand("Hadoop", hadoop.wrap_in_hadoop(f"{hadoop.STREAMING_JAR_COMMAND} {arguments}"), Role.PEER),
        ]
        measurements = context.measure_commands(commands, [input_path])
        speedup = compute_speedup(measurements, "mapline", ["Hadoop"], workload.target_speedup)
        yield {"workload": workload.name, **measurements, **speedup}


def measure_interfaces(context: SuiteContext) -> Iterator[Row]:
    """Every execution mode: run, 16 part files, --memory 128M, the pipe, scripts/local.sh and submit."""
    dataset = context.dataset
    for workload in context.select_workloads(RUN_WORKLOADS):
        hadoop.prepare_hadoop()
        arguments = workload.format_arguments(dataset)
        commands = [
            build_run_command(arguments, "run"),
            BenchmarkCommand("16 parts", f"mapline run {arguments} -o $OUT -r 16", is_output_compared=False),
            build_run_command(f"{arguments} --memory {INTERFACES_MEMORY_MIB}M", "memory limit"),
            build_pipe_command(workload, dataset),
            build_harness_command(workload, dataset),
            replace(hadoop.build_submit_command(workload, dataset), is_repeated=False),
        ]
        measurements = context.measure_commands(commands, workload.get_inputs(dataset))
        peak_mb = round(measurements["memory limit"].peak_mb)
        peak_columns = check_maximum("peak MB", peak_mb, compute_max_peak_mb(INTERFACES_MEMORY_MIB))
        yield {"workload": workload.name, **measurements, **peak_columns}
