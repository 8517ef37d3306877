"""The workloads: a job, its options and inputs, the equivalent query of the peers, and the target speedup."""

from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from comparisons import (
    ApproximateWordCounts,
    OutputReader,
    SortedCsvReader,
    hash_bytes,
    hash_sorted_lines,
    read_grouped_csv,
    read_grouped_tsv,
)
from datasets import Dataset
from peers import OutputFormat


class Combiner(Enum):
    """The value of the `baseline.combine` property of Baseline.java."""

    ENABLED = "true"
    DISABLED = "false"


@dataclass(frozen=True)
class JavaBaseline:
    """How Baseline.java runs a workload."""

    combiners: tuple[Combiner, ...] = (Combiner.DISABLED,)
    """The variants to run. The fastest one counts."""
    read_output: OutputReader = hash_bytes
    target_speedup: float = 3
    """For `mapline submit`."""


@dataclass(frozen=True)
class Workload:
    name: str
    job: str
    input_names: tuple[str, ...]
    job_options: str = ""
    """Shell syntax."""
    input_options: tuple[str, ...] = ()
    """The option that precedes each input. If empty, the inputs are operands."""
    shared_query_name: str | None = None
    """The name of the peers' query, if it is not `name`."""
    peers: tuple[str, ...] = ("ClickHouse", "Polars", "DuckDB")
    target_speedup: float = 2
    """For `mapline run`, over the fastest peer."""
    output_format: OutputFormat = OutputFormat.TSV
    read_output: OutputReader = hash_bytes
    java: JavaBaseline | None = None

    def get_inputs(self, dataset: Dataset) -> list[Path]:
        return [dataset.get_path(name) for name in self.input_names]

    def format_options(self, dataset: Dataset) -> str:
        named_inputs = zip(self.input_options, self.get_inputs(dataset), strict=False)
        return " ".join([self.job_options, *(f"{option} {path}" for option, path in named_inputs)])

    def format_operands(self, dataset: Dataset) -> str:
        return "" if self.input_options else " ".join(map(str, self.get_inputs(dataset)))

    def format_arguments(self, dataset: Dataset) -> str:
        """Returns the arguments of `mapline run` or `mapline submit`."""
        return f"{self.job} {self.format_options(dataset)} {self.format_operands(dataset)}"

    def with_gzip_inputs(self) -> "Workload":
        return replace(self, input_names=tuple(f"{name}.gz" for name in self.input_names))


def define_classic(name: str, job: str, query_name: str, java: JavaBaseline, *input_names: str) -> Workload:
    return Workload(name, job, input_names, shared_query_name=query_name, target_speedup=3, java=java)


def define_csv_aggregate(name: str, input_name: str, options: str) -> Workload:
    csv = OutputFormat.CSV
    return Workload(name, "aggregate", (input_name,), options, output_format=csv, read_output=read_grouped_csv)


def define_tsv_aggregate(name: str, input_name: str, options: str) -> Workload:
    options += r" --output-delimiter '\t'"
    return Workload(name, "aggregate", (input_name,), options, read_output=read_grouped_tsv)


def define_csv_sort(name: str, input_name: str, options: str, key_indices: tuple[int, ...]) -> Workload:
    reader = SortedCsvReader(key_indices)
    return Workload(name, "sort", (input_name,), options, output_format=OutputFormat.CSV, read_output=reader)


def define_csv_join(name: str, left_input_name: str, right_input_name: str, options: str) -> Workload:
    return Workload(
        name,
        "join",
        (left_input_name, right_input_name),
        options,
        input_options=("--left", "--right"),
        output_format=OutputFormat.CSV,
        read_output=SortedCsvReader(key_indices=(0,)),
    )


JAVA_WITH_COMBINER = JavaBaseline((Combiner.ENABLED,))
JAVA_BEST_VARIANT = JavaBaseline((Combiner.DISABLED, Combiner.ENABLED))
JAVA_UNORDERED = JavaBaseline(read_output=hash_sorted_lines)

CLASSIC_WORKLOADS = [
    define_classic(
        "words-prose", "wordcount", "words", replace(JAVA_WITH_COMBINER, target_speedup=6), "words-prose.txt"
    ),
    define_classic("words-ids", "wordcount", "words", JAVA_BEST_VARIANT, "words-ids.txt"),
    define_classic("dedup-few", "dedup", "dedup", JAVA_BEST_VARIANT, "dedup-few.txt"),
    define_classic("dedup-many", "dedup", "dedup", JavaBaseline(), "dedup-many.txt"),
    define_classic("join", "join", "join", JAVA_UNORDERED, "join-factory.txt", "join-address.txt"),
    define_classic("mutual", "mutual", "mutual", JavaBaseline(), "mutual.txt"),
]

ZONE_TOTALS = "--by PULocationID --count --sum total_amount --mean trip_distance"
TRIPS = replace(
    define_csv_aggregate("trips", "trips.csv", ZONE_TOTALS),
    java=replace(JAVA_WITH_COMBINER, read_output=read_grouped_csv),
)

TABLE_WORKLOADS = [
    TRIPS,
    replace(define_csv_aggregate("trips-quoted", "trips-quoted.csv", ZONE_TOTALS), shared_query_name="trips"),
    define_csv_aggregate("trips-na", "trips-na.csv", ZONE_TOTALS),
    define_csv_aggregate(
        "trips-distinct", "trips.csv", "--by PULocationID --count --distinct tpep_pickup_datetime --sum total_amount"
    ),
    define_csv_sort("trips-top", "trips.csv", "--by total_amount:nr --top 10", key_indices=(16,)),
    define_csv_aggregate("groupby-two-keys", "groupby.csv", "--by id1,id2 --sum v1"),
    define_csv_aggregate("groupby-three-aggregates", "groupby.csv", "--by id3 --sum v1 --max v2 --mean v3"),
    define_tsv_aggregate("stations", "stations.txt", "--delimiter ';' --by 1 --min 2 --mean 2 --max 2"),
    define_csv_aggregate("doubles", "doubles.csv", "--by sensor --mean value --sum value"),
    define_csv_sort("doubles-sort", "doubles.csv", "--by value:n", key_indices=(2,)),
    define_tsv_aggregate("access-log", "access.log", "--delimiter ' ' --by 7 --count --sum 10"),
]

EXPRESSION_WORKLOADS = [
    define_csv_aggregate(
        "where",
        "trips.csv",
        "--where 'payment_type = 1 and trip_distance > 2' --by PULocationID --count --sum tip_amount",
    ),
    define_csv_aggregate(
        "let",
        "trips.csv",
        """--let "day=date_format(tpep_pickup_datetime, '%Y-%m-%d')" --let 'income=fare_amount * 0.8 + tip_amount'"""
        " --by day --sum income",
    ),
    define_csv_aggregate("median", "groupby.csv", "--by id4,id5 --median v3"),
    define_csv_aggregate("json-lines", "events.jsonl", "--by user.country --count --sum amount --mean latency_ms"),
]

OTHER_WORKLOADS = [
    define_csv_sort("trips-sort", "trips.csv", "--by DOLocationID:n,tpep_dropoff_datetime", key_indices=(8, 2)),
    define_csv_join("trips-join", "trips.csv", "zones.csv", "--left-key PULocationID --right-key LocationID"),
    define_csv_join("csv-join", "orders.csv", "customers.csv", "--left-key customer --right-key customer"),
    Workload("aggregate-many", "aggregate", ("aggregate-many.txt",), "--by 1 --count --sum 2 --min 2 --max 2"),
    define_csv_aggregate("multiline", "reviews.csv", "--by shop --count --sum price"),
    Workload("sort-per", "sort", ("scores.txt",), "--by 3:nr --per 2 --top 3"),
    Workload("common", "common", ("circles.txt",)),
    Workload(
        "chinese",
        "wordcount",
        ("chinese.txt",),
        "--words",
        peers=("jieba",),
        target_speedup=10,
        read_output=ApproximateWordCounts,
    ),
]

WORKLOAD_GROUPS = {
    "classic": CLASSIC_WORKLOADS,
    "tables": TABLE_WORKLOADS,
    "expressions": EXPRESSION_WORKLOADS,
    "other": OTHER_WORKLOADS,
}
RUN_WORKLOADS = [workload for group in WORKLOAD_GROUPS.values() for workload in group]

ENGLISH = Workload("english", "wordcount", ("words-prose.txt",), "--words --lowercase", peers=())
SMALL_FILES = Workload("small-files", "wordcount", ("short-prose.txt.split",), peers=(), java=JAVA_WITH_COMBINER)
