"""Benchmarks mapline against its peers on seeded inputs.

The exit status is 1 if a command fails, if two outputs differ, or if a target is missed.
"""

import argparse
import os
import sys
from pathlib import Path

from commands import PROJECT_ROOT
from datasets import Dataset
from page import update_page
from results import (
    Row,
    describe_environment,
    format_markdown_header,
    format_markdown_row,
    format_value,
    has_missed_target,
    save_row,
)
from suites import ALL_WORKLOADS, SUITES
from suites.context import SuiteContext
from timing import CommandError
from workloads import WORKLOAD_GROUPS

LEGEND = """\
A measurement is the fastest run's seconds and peak resident memory. A pipeline's memory is that of its largest process.
A peer's memory includes Python, but its time does not. A speedup is the fastest peer's time divided by mapline's."""
SUITE_GROUPS = {
    "headline": ["run", "gzip-output", "serial", "hadoop", "hadoop-table", "docs"],
    "all": list(SUITES),
}


def create_argument_parser() -> argparse.ArgumentParser:
    descriptions = {name: suite.__doc__ for name, suite in SUITES.items()} | {
        "all": "All of the above.",
        "docs": "Rewrites the tables and the chart of docs/performance.md from the saved results.",
        "headline": f"The suites of that page: {', '.join(SUITE_GROUPS['headline'])}.",
    }
    parser = argparse.ArgumentParser(
        prog="bench/run.sh",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:14}{description}" for name, description in descriptions.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", default=["run"], metavar="SUITE", help="default: run")
    parser.add_argument("--only", metavar="NAME,...", help=f"workloads, or their groups: {', '.join(WORKLOAD_GROUPS)}")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="runs per command; slow suites use fewer")
    parser.add_argument("--scale", type=float, default=1, metavar="F", help="multiply the input sizes by F")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="generate other data of the same shapes")
    parser.add_argument("--no-peers", action="store_true", help="time only mapline, and save no results")
    parser.add_argument("--baseline", type=Path, metavar="DIR", help="in run and gzip-input, also time DIR/mapline")
    parser.add_argument(
        "--work-dir",
        type=Path,
        default=PROJECT_ROOT / "target/bench",
        metavar="DIR",
        help="the directory for inputs, outputs and saved results; default: target/bench",
    )
    return parser


def expand_names(kind: str, names: list[str], groups: dict[str, list[str]], known_names: set[str]) -> set[str]:
    """Replaces the names of `groups` with their members. `kind` is used in the error message."""
    expanded = {member for name in names for member in groups.get(name, [name])}
    if unknown_names := expanded - known_names:
        choices = ", ".join(sorted(known_names | set(groups)))
        raise ValueError(f"unknown {kind} {min(unknown_names)!r}; the choices are {choices}")
    return expanded


def create_context(arguments: argparse.Namespace) -> SuiteContext:
    if arguments.rounds < 1 or arguments.scale <= 0 or arguments.seed < 0:
        raise ValueError("--rounds and --scale must be positive, and --seed must not be negative")
    baseline_executable = (arguments.baseline / "mapline").resolve() if arguments.baseline else None
    if baseline_executable and not baseline_executable.is_file():
        raise ValueError(f"--baseline must be a directory of executables, but {baseline_executable} does not exist")
    selected_names = expand_names(
        "workload",
        arguments.only.split(",") if arguments.only else [],
        groups={name: [workload.name for workload in group] for name, group in WORKLOAD_GROUPS.items()},
        known_names={workload.name for workload in ALL_WORKLOADS},
    )
    return SuiteContext(
        dataset=Dataset(arguments.seed, arguments.scale),
        round_count=arguments.rounds,
        selected_names=selected_names,
        includes_peers=not arguments.no_peers,
        baseline_executable=baseline_executable,
    )


def add_executables_to_path() -> None:
    directory = Path(os.environ.get("MAPLINE_BIN") or PROJECT_ROOT / "target/release").resolve()
    if not (directory / "mapline").is_file():
        raise ValueError(f"MAPLINE_BIN must be a directory of executables, but {directory}/mapline does not exist")
    os.environ["MAPLINE_BIN"] = str(directory)
    os.environ["PATH"] = f"{directory}{os.pathsep}{os.environ['PATH']}"


def run_suite(suite_name: str, context: SuiteContext) -> list[Row]:
    """Prints and saves each row as soon as it is measured."""
    environment = describe_environment(context.dataset)
    rows: list[Row] = []
    for row in SUITES[suite_name](context):
        if not rows:
            print(f"\n## {suite_name}")
        if not rows or list(row) != list(rows[-1]):
            print("\n" + format_markdown_header(list(row)), end="")
        print(format_markdown_row(map(format_value, row.values())), end="", flush=True)
        if context.includes_peers:
            save_row(suite_name, environment, row)
        rows.append(row)
    return rows


def run_suites(suite_names: list[str], context: SuiteContext) -> list[Row]:
    print(f"{describe_environment(context.dataset)}\n{LEGEND}", flush=True)
    try:
        rows = [row for suite_name in suite_names for row in run_suite(suite_name, context)]
    except CommandError as error:
        sys.exit(f"error: {error}")
    if not rows:
        sys.exit("error: --only names no workload of these suites")
    return rows


def main() -> None:
    parser = create_argument_parser()
    arguments = parser.parse_intermixed_args()
    try:
        selected_suites = expand_names("suite", arguments.suites, SUITE_GROUPS, known_names={*SUITES, "docs"})
        context = create_context(arguments)
        add_executables_to_path()
    except ValueError as error:
        parser.error(str(error))

    # All data paths are relative to this directory, so no script or query has to quote them.
    arguments.work_dir.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.work_dir)
    suite_names = [name for name in SUITES if name in selected_suites]
    rows = run_suites(suite_names, context) if suite_names else []
    if "docs" in selected_suites:
        update_page(PROJECT_ROOT / "docs/performance.md")
    if missed_workloads := {str(row["workload"]) for row in rows if has_missed_target(row)}:
        sys.exit(f"missed targets: {', '.join(sorted(missed_workloads))}")


if __name__ == "__main__":
    main()
