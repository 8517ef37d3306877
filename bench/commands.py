"""The commands that run a workload without Hadoop: mapline's execution modes, and the peers."""

import shlex
import sys
from pathlib import Path

from datasets import Dataset
from timing import BenchmarkCommand, Role
from workloads import Workload

PROJECT_ROOT = Path(__file__).resolve().parent.parent


def quote_project_path(relative_path: str) -> str:
    return shlex.quote(str(PROJECT_ROOT / relative_path))


def build_run_command(arguments: str, name: str = "mapline") -> BenchmarkCommand:
    return BenchmarkCommand(name, f"mapline run {arguments} > $OUT")


def build_baseline_command(arguments: str, executable: Path) -> BenchmarkCommand:
    return BenchmarkCommand("baseline", f"{shlex.quote(str(executable))} run {arguments} > $OUT", Role.BASELINE)


def build_pipe_command(workload: Workload, dataset: Dataset) -> BenchmarkCommand:
    options = workload.format_options(dataset)
    mapper = f"{workload.job}-map {options} {workload.format_operands(dataset)}"
    return BenchmarkCommand("pipe", f"{mapper} | {workload.job}-reduce {options} > $OUT")


def build_harness_command(workload: Workload, dataset: Dataset) -> BenchmarkCommand:
    arguments = f"{workload.job} {workload.format_operands(dataset)} -- {workload.format_options(dataset)}"
    script = f"{quote_project_path('scripts/local.sh')} {arguments} > $OUT"
    return BenchmarkCommand("harness", script, is_repeated=False)


def build_peer_command(peer_name: str, workload: Workload, dataset: Dataset) -> BenchmarkCommand:
    runner = f"{shlex.quote(sys.executable)} {quote_project_path('bench/run_peer.py')}"
    query_name = workload.shared_query_name or workload.name
    inputs = " ".join(map(str, workload.get_inputs(dataset)))
    script = f"{runner} {peer_name} {query_name} {workload.output_format} $OUT {inputs}"
    return BenchmarkCommand(peer_name, script, Role.PEER, is_self_timed=True)
