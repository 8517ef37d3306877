"""Output comparison. An `OutputReader` reduces an output to a value that is equal for equivalent outputs.

An output is a file or a directory of part files.
"""

import hashlib
import os
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

OutputReader = Callable[[Path], object]

RELATIVE_TOLERANCE = 1e-9
"""Covers the rounding error of a sum of millions of doubles."""
MAX_WORD_MISMATCH_RATE = 1e-5


def list_part_files(output: Path) -> list[Path]:
    return sorted(output.glob("part-*")) if output.is_dir() else [output]


def hash_filtered_output(filter_command: list[str], output: Path) -> str:
    command = [*filter_command, *map(str, list_part_files(output))]
    digest = hashlib.sha256()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"LC_ALL": "C"}) as process:
        while process.stdout and (block := process.stdout.read(1 << 20)):
            digest.update(block)
    if process.returncode:
        raise SystemExit(f"error: exit status {process.returncode} from: {' '.join(command)}")
    return digest.hexdigest()


def hash_bytes(output: Path) -> str:
    return hash_filtered_output(["cat"], output)


def hash_gunzipped_bytes(output: Path) -> str:
    return hash_filtered_output(["pigz", "--decompress", "--stdout"], output)


def hash_sorted_lines(output: Path) -> str:
    return hash_filtered_output(["sort"], output)


def read_table(output: Path, delimiter: str, header_line_count: int) -> pl.DataFrame:
    """Parses `output`. Columns are named by their index from 0, and all numbers become doubles."""
    table = pl.read_csv(
        list_part_files(output)[0],
        separator=delimiter,
        has_header=False,
        skip_rows=header_line_count,
        null_values=[r"\N", "NA"],
        infer_schema_length=10_000,
    )
    table.columns = [str(index) for index in range(table.width)]
    return table.cast({pl.Int64: pl.Float64})


@dataclass(frozen=True, eq=False)
class GroupedResult:
    """The result of a GROUP BY, in any row order. Numbers are equal within `RELATIVE_TOLERANCE`.

    mapline's arithmetic is exact and it orders groups by their bytes. The peers sum doubles and order by value.
    """

    table: pl.DataFrame

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GroupedResult):
            return NotImplemented
        if self.table.shape != other.table.shape or self.table.schema != other.table.schema:
            return False
        # The key columns come first and are unique, so they alone determine this order.
        left_table, right_table = (table.sort(pl.all()) for table in (self.table, other.table))
        return all(map(are_columns_close, left_table.iter_columns(), right_table.iter_columns()))


def are_columns_close(left: pl.Series, right: pl.Series) -> bool:
    if left.dtype != pl.Float64:
        return left.equals(right)
    # The sum of no values is 0 in Polars and NULL in SQL.
    return np.allclose(left.fill_null(0), right.fill_null(0), rtol=RELATIVE_TOLERANCE, atol=RELATIVE_TOLERANCE)


def read_grouped_csv(output: Path) -> GroupedResult:
    return GroupedResult(read_table(output, ",", header_line_count=1))


def read_grouped_tsv(output: Path) -> GroupedResult:
    return GroupedResult(read_table(output, "\t", header_line_count=0))


@dataclass(frozen=True)
class SortedRowsDigest:
    key_sequence_hash: str
    row_multiset_hash: int


@dataclass(frozen=True)
class SortedCsvReader:
    """Compares the parsed rows of a sorted CSV table. Rows with equal keys may be in any order."""

    key_indices: tuple[int, ...]

    def __call__(self, output: Path) -> SortedRowsDigest:
        table = read_table(output, ",", header_line_count=1)
        key_hashes = table.select(pl.nth(self.key_indices)).hash_rows().to_numpy()
        return SortedRowsDigest(
            key_sequence_hash=hashlib.sha256(key_hashes.tobytes()).hexdigest(),
            row_multiset_hash=int(table.hash_rows().to_numpy().sum()),
        )


class ApproximateWordCounts:
    """Word counts that are equal if they differ in at most `MAX_WORD_MISMATCH_RATE` of all occurrences.

    jieba-rs scores unknown words in single precision and Python's jieba in double, so near ties can differ.
    """

    def __init__(self, output: Path) -> None:
        rows = (line.split(b"\t") for path in list_part_files(output) for line in path.read_bytes().splitlines())
        self.counts = Counter({word: int(count) for word, count in rows})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ApproximateWordCounts):
            return NotImplemented
        mismatch_count = (self.counts - other.counts).total() + (other.counts - self.counts).total()
        return mismatch_count <= self.counts.total() * MAX_WORD_MISMATCH_RATE
