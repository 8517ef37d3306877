"""The benchmark suites. Each yields the rows of one table, and its docstring is its description in `--help`."""

from collections.abc import Callable, Iterator

from results import Row
from suites import hadoop, local, scaling, startup
from suites.context import HasName, SuiteContext
from workloads import ENGLISH, RUN_WORKLOADS, SMALL_FILES

SUITES: dict[str, Callable[[SuiteContext], Iterator[Row]]] = {
    "run": local.measure_run,
    "gzip-input": local.measure_gzip_input,
    "gzip-output": local.measure_gzip_output,
    "threads": scaling.measure_threads,
    "serial": scaling.measure_serial,
    "scale-10x": scaling.measure_scale_10x,
    "ten-lines": startup.measure_ten_lines,
    "hadoop": hadoop.measure_hadoop,
    "hadoop-table": hadoop.measure_hadoop_table,
    "small-files": hadoop.measure_small_files,
    "yarn": hadoop.measure_yarn,
    "streaming": hadoop.measure_streaming,
    "interfaces": hadoop.measure_interfaces,
}

ALL_WORKLOADS: list[HasName] = [
    *RUN_WORKLOADS,
    ENGLISH,
    SMALL_FILES,
    *hadoop.STREAMING_WORKLOADS,
    *startup.TEN_LINE_WORKLOADS,
]
