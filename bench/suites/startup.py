"""The suite for start-up time: every executable on a ten-line input."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from commands import build_run_command
from results import Row, check_maximum
from suites.context import SuiteContext
from timing import BenchmarkCommand, measure_spawn_seconds, run_script

SPAWN_COUNT = 100


@dataclass(frozen=True)
class TenLineWorkload:
    name: str
    job: str
    job_options: str
    line_templates: tuple[str, ...]
    """Used in rotation. `{0}` is the line's index, and `{1}` that index with its lowest bit flipped."""

    def format_input(self) -> str:
        templates = (self.line_templates * 10)[:10]
        return "".join(template.format(index, index ^ 1) + "\n" for index, template in enumerate(templates))


PRICES = ("tea\t{0}.50", "rice\t{0}")
ADJACENCY_LISTS = ("u{0}:u{1},v,w",)
DATED_LINES = ("2024-03-1{1}\ta",)

TEN_LINE_WORKLOADS = [
    TenLineWorkload("wordcount", "wordcount", "", ("to be or not to be {0}",)),
    TenLineWorkload("chinese", "wordcount", "--words", ("第{0}个软件包来自互联网。",)),
    TenLineWorkload("dedup", "dedup", "", DATED_LINES),
    TenLineWorkload("merge", "merge", "", DATED_LINES),
    TenLineWorkload("join", "join", "", ("Red Star\t{0}", "{1}\tBeijing")),
    TenLineWorkload("mutual", "mutual", "", ADJACENCY_LISTS),
    TenLineWorkload("common", "common", "", ADJACENCY_LISTS),
    TenLineWorkload("aggregate", "aggregate", "--by 1 --sum 2", PRICES),
    TenLineWorkload("distinct", "aggregate", "--by 1 --distinct 2", PRICES),
    TenLineWorkload("where", "aggregate", "--where \"field(1) rlike '^t'\" --by 1 --sum 2", PRICES),
    TenLineWorkload("median", "aggregate", "--by 1 --median 2", PRICES),
    TenLineWorkload("json-lines", "aggregate", "--by item --sum price", ('{{"item":"tea","price":{0}.5}}',)),
    TenLineWorkload("sort", "sort", "--by 2:nr", PRICES),
    TenLineWorkload("sort-dates", "sort", "--by 1:dr", DATED_LINES),
]


def compare_with_sort(command_line: str, stdin_path: Path) -> Row:
    mapline_seconds, sort_seconds = [], []
    for _ in range(SPAWN_COUNT):
        mapline_seconds.append(measure_spawn_seconds(shlex.split(command_line), stdin_path))
        sort_seconds.append(measure_spawn_seconds(["sort"], stdin_path))
    return {
        "workload": command_line.strip(),
        "mapline ms": min(mapline_seconds) * 1000,
        "sort ms": min(sort_seconds) * 1000,
        **check_maximum("slowdown", min(mapline_seconds) / min(sort_seconds), 3),
    }


def measure_ten_lines(context: SuiteContext) -> Iterator[Row]:
    """Every executable against sort, on ten lines."""
    input_path, records_path = Path("ten-lines.txt"), Path("ten-lines.records")
    for workload in context.select_workloads(TEN_LINE_WORKLOADS):
        input_path.write_text(workload.format_input(), encoding="utf-8")
        run_arguments = f"{workload.job} {workload.job_options}"
        mapper = f"{workload.job}-map {workload.job_options}"
        reducer = f"{workload.job}-reduce {workload.job_options}"

        # The timed runs discard their output, so it is compared once beforehand.
        run_script(f"{mapper} < {input_path} | sort > {records_path}")
        commands = [
            build_run_command(f"{run_arguments} {input_path}"),
            BenchmarkCommand("reducer", f"{reducer} < {records_path} > $OUT"),
        ]
        context.with_max_rounds(1).measure_commands(commands, [input_path])

        yield compare_with_sort(f"mapline run {run_arguments}", input_path)
        yield compare_with_sort(mapper, input_path)
        yield compare_with_sort(reducer, records_path)
