"""Vectorized building blocks for the generators. A column is a Polars series with one element per row."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

Integers = NDArray[np.int64]
LineBatches = Iterator[pl.Series]
LineGenerator = Callable[[Generator, float], LineBatches]

BATCH_ROW_COUNT = 1_000_000
DISTRICTS = pl.Series(["北京市朝阳", "北京市海淀", "上海市浦东", "上海市徐汇", "广州市天河", "深圳市南山"])


def scale_count(count: float, scale: float) -> int:
    return max(1, int(count * scale))


def iter_row_indices(row_count: float, scale: float) -> Iterator[Integers]:
    """Yields the indices of `row_count * scale` rows, in batches."""
    scaled_count = scale_count(row_count, scale)
    for start in range(0, scaled_count, BATCH_ROW_COUNT):
        yield np.arange(start, min(start + BATCH_ROW_COUNT, scaled_count))


def sample_uniform_ids(rng: Generator, scale: float, row_count: float, id_count: float) -> Iterator[Integers]:
    """Yields batches of uniformly distributed ids. Both `row_count` and `id_count` are multiplied by `scale`."""
    for row_indices in iter_row_indices(row_count, scale):
        yield rng.integers(scale_count(id_count, scale), size=len(row_indices))


def sample_zipf_ids(rng: Generator, id_count: int, row_count: int) -> Integers:
    """Returns ids below `id_count`, where the frequency of id `i` is about proportional to `1 / (i + 1)`."""
    return ((id_count + 1) ** rng.random(row_count)).astype(np.int64) - 1


def sample_values(rng: Generator, probabilities: dict[str, float], row_count: int) -> pl.Series:
    """Returns a column of the keys of `probabilities`."""
    indices = rng.choice(len(probabilities), row_count, p=list(probabilities.values()))
    return pl.Series(list(probabilities)).gather(indices)


def create_vocabulary(rng: Generator, min_length: int, max_length: int, word_count: int = 65_521) -> pl.Series:
    """Returns random lowercase words. The default `word_count` is prime, which `create_word_pairs` relies on."""
    letters = rng.integers(ord("a"), ord("z") + 1, (word_count, max_length), dtype=np.uint8)
    lengths = rng.integers(min_length, max_length + 1, word_count)
    return pl.Series([row[:length].tobytes().decode() for row, length in zip(letters, lengths, strict=True)])


def get_words(vocabulary: pl.Series, ids: Integers) -> pl.Series:
    return vocabulary.gather(ids % len(vocabulary))


def create_word_pairs(vocabulary: pl.Series, ids: Integers, separator: str = "") -> pl.Series:
    """Maps each id to two words. Distinct ids almost always get distinct pairs."""
    second_ids = ids // len(vocabulary) + ids * 7919
    return get_words(vocabulary, ids) + separator + get_words(vocabulary, second_ids)


def format_integers(integers: Integers) -> pl.Series:
    return pl.Series(integers).cast(pl.String)


def format_cents(cents: Integers) -> pl.Series:
    """Formats amounts in their shortest decimal form: 700 as `7`, 50 as `0.5`."""
    return pl.Series(cents / 100).cast(pl.String).str.strip_suffix(".0")


def sample_prices(rng: Generator, row_count: int) -> pl.Series:
    """Returns amounts from `0.00` to `999.99`."""
    units = format_integers(rng.integers(1000, size=row_count))
    cents = format_integers(rng.integers(100, size=row_count)).str.zfill(2)
    return units + "." + cents


def format_timestamps(seconds: Integers, pattern: str) -> pl.Series:
    """Formats offsets in seconds from 2025-01-01 with a strftime `pattern`. Each distinct offset is formatted once."""
    first_second = int(seconds.min())
    offsets = np.arange(first_second, int(seconds.max()) + 1).astype("timedelta64[s]")
    timestamps = pl.Series(np.datetime64("2025-01-01", "ms") + offsets)
    return timestamps.dt.strftime(pattern).gather(seconds - first_second)


def join_fields(columns: list[pl.Series], delimiter: str) -> pl.Series:
    return pl.select(pl.concat_str([pl.lit(column) for column in columns], separator=delimiter)).to_series()


def fill_template(template: str, *columns: pl.Series) -> pl.Series:
    """Replaces each `%` in `template` with the next of `columns`."""
    prefix, *suffixes = template.split("%")
    parts = [pl.lit(prefix)]
    for column, suffix in zip(columns, suffixes, strict=True):
        parts += [pl.lit(column), pl.lit(suffix)]
    return pl.select(pl.concat_str(parts)).to_series()
