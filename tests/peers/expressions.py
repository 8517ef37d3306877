"""Runs the DuckDB query in the file that the argument names, and prints the rows in mapline's tab-separated format."""

import sys
from decimal import Decimal
from pathlib import Path

import duckdb


def format_value(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal | float):
        # Adding zero removes the sign of a negative zero.
        return f"{Decimal(str(value)).normalize() + 0:f}"
    return str(value)


for row in duckdb.execute(Path(sys.argv[1]).read_text(encoding="utf-8")).fetchall():
    sys.stdout.buffer.write("\t".join(map(format_value, row)).encode() + b"\n")
