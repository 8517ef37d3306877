"""A suite's result rows: their values, their Markdown form, and their JSON file in the working directory."""

import json
import os
import platform
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from datasets import Dataset
from timing import Measurement

Value = str | int | float | Measurement
Row = dict[str, Value]
"""Values by column name. Every row has the column `workload`."""

MISSED = "MISSED"
PEER_PACKAGES = {"ClickHouse": "chdb-core", "Polars": "polars", "DuckDB": "duckdb", "jieba": "jieba"}


@dataclass(frozen=True)
class SuiteResults:
    environment: str
    rows: list[Row]


def describe_environment(dataset: Dataset) -> str:
    cpu_match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu_model = cpu_match[1] if cpu_match else platform.machine()
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    machine = f"{cpu_model}, {len(os.sched_getaffinity(0))} cores, {memory_gib:.0f} GiB"
    peer_versions = ", ".join(f"{name} {version(package)}" for name, package in PEER_PACKAGES.items())
    return f"{machine}; {peer_versions}; seed {dataset.seed}, scale {dataset.scale:g}"


def check_minimum(column: str, value: float, minimum: float) -> Row:
    """Returns the columns `COLUMN` and `COLUMN target`."""
    return {column: value, f"{column} target": f"{minimum:g}: {'met' if value >= minimum else MISSED}"}


def check_maximum(column: str, value: float, maximum: float) -> Row:
    """Returns the columns `COLUMN` and `COLUMN target`."""
    return {column: value, f"{column} target": f"at most {maximum:g}: {'met' if value <= maximum else MISSED}"}


def has_missed_target(row: Row) -> bool:
    return any(isinstance(value, str) and value.endswith(MISSED) for value in row.values())


def format_value(value: Value) -> str:
    if isinstance(value, Measurement):
        return f"{value.seconds:.2f} s, {value.peak_mb:.0f} MB"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def format_markdown_row(fields: Iterable[str]) -> str:
    return f"| {' | '.join(fields)} |\n"


def format_markdown_header(columns: list[str]) -> str:
    return format_markdown_row(columns) + format_markdown_row(["---"] * len(columns))


def get_results_path(suite_name: str) -> Path:
    return Path(f"{suite_name}.json")


def load_results(suite_name: str) -> SuiteResults | None:
    def decode_object(fields: dict[str, float]) -> object:
        return Measurement(**fields) if "seconds" in fields else fields

    path = get_results_path(suite_name)
    return SuiteResults(**json.loads(path.read_text(), object_hook=decode_object)) if path.exists() else None


def save_row(suite_name: str, environment: str, row: Row) -> None:
    """Replaces the saved row of the same workload. Rows from another `environment` are discarded."""
    previous = load_results(suite_name)
    previous_rows = previous.rows if previous and previous.environment == environment else []
    rows_by_workload = {saved_row["workload"]: saved_row for saved_row in [*previous_rows, row]}
    results = SuiteResults(environment, list(rows_by_workload.values()))
    get_results_path(suite_name).write_text(json.dumps(asdict(results), indent=1))
