"""Rewrites the tables and the chart of docs/performance.md from the saved results.

A table follows a comment that names its suite, optionally a workload group, and its columns:

    <!-- run/classic: workload | mapline | Polars, s | speedup -->

A measurement is printed as seconds and, in parentheses, peak memory. The suffix `, s` omits the memory. The table of
a group in `GROUPS_WITH_MEAN` ends with the geometric mean of `speedup`. The chart follows `<!-- chart -->`.
"""

import re
import statistics
from pathlib import Path

from chart import draw_chart
from results import Row, format_markdown_header, format_markdown_row, format_value, load_results
from timing import Measurement
from workloads import RUN_WORKLOADS, WORKLOAD_GROUPS, Workload

TABLE = re.compile(r"^(?P<comment><!-- (?P<suite>[-\w]+)(/(?P<group>\w+))?: (?P<columns>.*) -->\n)(\|.*\n)*", re.M)
CHART = re.compile(r"^(?P<comment><!-- chart -->\n)(.+\n)*", re.M)
SECONDS_SUFFIX = ", s"
GROUPS_WITH_MEAN = {"classic", "tables", "expressions"}


def select_rows(rows: list[Row], workloads: list[Workload]) -> list[Row]:
    rows_by_workload = {row["workload"]: row for row in rows}
    return [rows_by_workload[workload.name] for workload in workloads if workload.name in rows_by_workload]


def compute_mean_row(rows: list[Row]) -> Row:
    speedups = [speedup for row in rows if isinstance(speedup := row["speedup"], float)]
    return {"workload": "geometric mean", "speedup": statistics.geometric_mean(speedups)}


def format_field(row: Row, column: str) -> str:
    value = row.get(column.removesuffix(SECONDS_SUFFIX), "")
    if not isinstance(value, Measurement):
        return format_value(value)
    seconds = f"{value.seconds:.3f}" if value.seconds < 0.1 else f"{value.seconds:.2f}"
    return seconds if column.endswith(SECONDS_SUFFIX) else f"{seconds} ({value.peak_mb:.0f})"


def format_table(match: re.Match[str], environment: str) -> str:
    results = load_results(match["suite"])
    rows = results.rows if results and results.environment == environment else []
    if match["group"]:
        rows = select_rows(rows, WORKLOAD_GROUPS[match["group"]])
    if not rows:
        print(
            f"no saved results for this environment, so the table is unchanged: {match['suite']} {match['group'] or ''}"
        )
        return match[0]

    columns = match["columns"].split(" | ")
    for column in columns:
        if not any(column.removesuffix(SECONDS_SUFFIX) in row for row in rows):
            raise SystemExit(f"error: the results of {match['suite']} have no column {column!r}")
    if match["group"] in GROUPS_WITH_MEAN:
        rows.append(compute_mean_row(rows))
    body = "".join(format_markdown_row(format_field(row, column) for column in columns) for row in rows)
    return match["comment"] + format_markdown_header(columns) + body


def update_page(page_path: Path) -> None:
    """The page states one machine, seed and scale: those of the suite `run`. Results with others are ignored."""
    run_results = load_results("run")
    if run_results is None:
        raise SystemExit("error: there are no saved results; first run: bench/run.sh run")
    chart_path = page_path.with_suffix(".svg")
    draw_chart(select_rows(run_results.rows, RUN_WORKLOADS), chart_path)
    figure = f"![Seconds for each workload, for mapline and its peers]({chart_path.name})\n{run_results.environment}.\n"
    text = CHART.sub(lambda match: match["comment"] + figure, page_path.read_text())
    page_path.write_text(TABLE.sub(lambda match: format_table(match, run_results.environment), text))
    print(f"wrote {page_path} and {chart_path}")
