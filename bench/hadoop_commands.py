"""The commands that run a workload on Hadoop."""

import os
import shlex
from functools import cache
from pathlib import Path

from commands import quote_project_path
from datasets import Dataset
from timing import BenchmarkCommand, Role, run_script
from workloads import Combiner, Workload

CORE_COUNT = len(os.sched_getaffinity(0))
STREAMING_JAR_COMMAND = 'hadoop jar "$HADOOP_STREAMING_JAR"'


def format_properties(properties: dict[str, object]) -> str:
    return " ".join(f"-D mapreduce.{name}={value}" for name, value in properties.items())


# Both sides of a comparison get the same properties. By default the local runner uses one core, and the client polls
# the job's status once a second.
ALL_CORES_PROPERTIES = format_properties(
    {
        "local.map.tasks.maximum": CORE_COUNT,
        "local.reduce.tasks.maximum": CORE_COUNT,
        "client.completion.pollinterval": 50,
        "client.progressmonitor.pollinterval": 50,
    }
)
HDFS_SPLIT_SIZE_PROPERTY = format_properties({"input.fileinputformat.split.minsize": 128 << 20})
LOCAL_RUNNER_PROPERTIES = f"{ALL_CORES_PROPERTIES} {HDFS_SPLIT_SIZE_PROPERTY}"
# These override the test cluster's JVM options, which disable the optimizing compiler and would penalize Java.
YARN_PROPERTIES = format_properties(
    {f"admin.{task_type}.child.java.opts": "-Djava.net.preferIPv4Stack=true" for task_type in ("map", "reduce")}
)


def wrap_in_hadoop(script: str, mode: str = "local") -> str:
    """`mode` is `local` or `cluster`, as in scripts/hadoop.sh."""
    return f"{quote_project_path('scripts/hadoop.sh')} {mode} bash -e -c {shlex.quote(script)}"


@cache
def prepare_hadoop() -> None:
    """Installs Hadoop if necessary, and compiles Baseline.java into baseline.jar."""
    run_script(wrap_in_hadoop(f'javac -cp "$(hadoop classpath)" -d java {quote_project_path("bench/Baseline.java")}'))
    run_script("jar cf baseline.jar -C java .")


def format_input_list(workload: Workload, dataset: Dataset) -> str:
    return ",".join(map(str, workload.get_inputs(dataset)))


def format_java_job(job: str, combiner: Combiner, properties: str, inputs: str, output: str) -> str:
    return f"hadoop jar baseline.jar Baseline {properties} -D baseline.combine={combiner.value} {job} {inputs} {output}"


def build_java_command(workload: Workload, dataset: Dataset, combiner: Combiner) -> BenchmarkCommand:
    inputs = format_input_list(workload, dataset)
    script = format_java_job(workload.job, combiner, LOCAL_RUNNER_PROPERTIES, inputs, "$OUT")
    return BenchmarkCommand(f"Java, combiner {combiner.name.lower()}", wrap_in_hadoop(script), Role.PEER)


def build_submit_command(workload: Workload, dataset: Dataset) -> BenchmarkCommand:
    script = f"mapline submit {workload.format_arguments(dataset)} -o $OUT {LOCAL_RUNNER_PROPERTIES}"
    return BenchmarkCommand("submit", wrap_in_hadoop(script))


def build_manual_command(workload: Workload, dataset: Dataset) -> BenchmarkCommand:
    """The Hadoop Streaming command that the README shows."""
    mapper, reducer = f"{workload.job}-map", f"{workload.job}-reduce"
    script = (
        f"{STREAMING_JAR_COMMAND} {LOCAL_RUNNER_PROPERTIES} -D stream.reduce.output=keyonlytext"
        f' -files "$MAPLINE_BIN/{mapper},$MAPLINE_BIN/{reducer}" -mapper {mapper} -reducer {reducer}'
        f" -input {format_input_list(workload, dataset)} -output $OUT"
    )
    return BenchmarkCommand("hadoop jar", wrap_in_hadoop(script))


def build_byte_count_command(workload: Workload, dataset: Dataset) -> BenchmarkCommand:
    """A Streaming job that only counts bytes. Its time is the overhead of the JVM and of Streaming's pipes."""
    script = (
        f"{STREAMING_JAR_COMMAND} {LOCAL_RUNNER_PROPERTIES} -mapper 'wc -c' -reducer cat"
        f" -input {format_input_list(workload, dataset)} -output $OUT"
    )
    return BenchmarkCommand("wc -c", wrap_in_hadoop(script), Role.PEER, is_output_compared=False)


def build_yarn_command(name: str, job_script: str, inputs: list[Path], role: Role) -> BenchmarkCommand:
    """Starts a cluster and times only `job_script`, which must read the HDFS directory `in` and write `out`."""
    # The redirections send the job's output to standard error, and the duration to standard output.
    script = f"""hadoop fs -mkdir in; hadoop fs -put {" ".join(map(str, inputs))} in
        TIMEFORMAT=%R; {{ time {job_script} >&3 2>&3; }} 3>&2 2>&1
        hadoop fs -get out $OUT"""
    return BenchmarkCommand(name, wrap_in_hadoop(script, "cluster"), role, is_self_timed=True)
