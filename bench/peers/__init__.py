"""The workloads' queries for each peer. `run_peer.py` runs one.

Each module has a function `prepare_query(request)`, which does the untimed start-up and returns the timed operation.
Where a query has several natural forms, the module has the fastest of those that were tried.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

PreparedQuery = Callable[[], object]

PEER_MODULES = {
    "ClickHouse": "peers.clickhouse_queries",
    "Polars": "peers.polars_queries",
    "DuckDB": "peers.duckdb_queries",
    "jieba": "peers.jieba_queries",
}


class OutputFormat(StrEnum):
    TSV = "tsv"
    """Tab-separated fields, without a header and without quotes."""
    CSV = "csv"
    """CSV with a header."""


@dataclass(frozen=True)
class QueryRequest:
    query_name: str
    output_format: OutputFormat
    output_path: str
    input_path: str
    right_input_path: str = ""
    """The second table of a join."""
