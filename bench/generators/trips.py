"""A table with the 18 columns of the New York City yellow taxi trip records, and its zone lookup table."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.random import Generator

from generators.columns import (
    Integers,
    LineBatches,
    create_vocabulary,
    format_cents,
    format_integers,
    format_timestamps,
    iter_row_indices,
    join_fields,
    sample_values,
)

TRIP_COUNT = 3e6
ZONE_COUNT = 265
SECONDS_PER_TRIP = 0.89
"""At scale 1, the trips span 31 days."""
TIMESTAMP_FORMAT = "%Y-%m-%d %H:%M:%S"
NA_PROBABILITY = 0.03
COLUMNS_WITH_NA = ["passenger_count", "trip_distance", "RatecodeID", "total_amount", "congestion_surcharge"]

Columns = dict[str, pl.Series]


def sample_distances(rng: Generator, row_count: int) -> Integers:
    """Returns hundredths of a mile. As in the real data, a few meter errors are orders of magnitude too large."""
    distances = rng.lognormal(5.2, 0.9, row_count).astype(np.int64)
    is_outlier = rng.random(row_count) < 1e-4
    return np.where(is_outlier, rng.integers(10_000, 10_000_000, size=row_count), distances)


def create_trip_columns(rng: Generator, row_indices: Integers, zone_probabilities: dict[str, float]) -> Columns:
    row_count = len(row_indices)
    # Rows are in time order only to within an hour.
    pickup_seconds = (row_indices * SECONDS_PER_TRIP).astype(np.int64) + rng.integers(3600, size=row_count)
    dropoff_seconds = pickup_seconds + rng.gamma(2, 450, row_count).astype(np.int64)
    distances = sample_distances(rng, row_count)
    payment_types = rng.choice([1, 2, 3, 4], row_count, p=[0.72, 0.25, 0.02, 0.01])

    # Amounts are in cents. Only card payments (type 1) record a tip, and refunds (type 4) are negative.
    signs = np.where(payment_types == 4, -1, 1)
    fares = 300 + distances * 250 // 100 // 50 * 50
    tips = (fares * rng.uniform(0.1, 0.3, row_count)).astype(np.int64) * (payment_types == 1)
    charges = {
        "fare_amount": fares,
        "extra": rng.choice([0, 50, 100, 250, 350], row_count),
        "mta_tax": np.full(row_count, 50),
        "tip_amount": tips,
        "tolls_amount": rng.choice([0, 655], row_count, p=[0.93, 0.07]),
        "improvement_surcharge": np.full(row_count, 30),
    }
    congestion_surcharges = rng.choice([0, 250], row_count, p=[0.1, 0.9])
    totals = np.sum([*charges.values(), congestion_surcharges], axis=0)

    return {
        "VendorID": sample_values(rng, {"1": 0.3, "2": 0.7}, row_count),
        "tpep_pickup_datetime": format_timestamps(pickup_seconds, TIMESTAMP_FORMAT),
        "tpep_dropoff_datetime": format_timestamps(dropoff_seconds, TIMESTAMP_FORMAT),
        "passenger_count": sample_values(rng, {"1": 0.73, "2": 0.15, "3": 0.05, "4": 0.03, "5": 0.04}, row_count),
        "trip_distance": format_cents(distances),
        "RatecodeID": sample_values(rng, {"1": 0.95, "2": 0.04, "99": 0.01}, row_count),
        "store_and_fwd_flag": sample_values(rng, {"N": 0.99, "Y": 0.01}, row_count),
        "PULocationID": sample_values(rng, zone_probabilities, row_count),
        "DOLocationID": sample_values(rng, zone_probabilities, row_count),
        "payment_type": format_integers(payment_types),
        **{name: format_cents(cents * signs) for name, cents in charges.items()},
        "total_amount": format_cents(totals * signs),
        "congestion_surcharge": format_cents(congestion_surcharges * signs),
    }


def iter_trip_columns(rng: Generator, scale: float) -> Iterator[Columns]:
    """Yields the header as a batch of one row, then the batches of trips."""
    # The 30 busiest zones have about 70% of the trips.
    zone_weights = 1 / (rng.permutation(ZONE_COUNT) + 20.0) ** 2
    zone_probabilities = {str(index + 1): weight for index, weight in enumerate(zone_weights / zone_weights.sum())}
    for row_indices in iter_row_indices(TRIP_COUNT, scale):
        columns = create_trip_columns(rng, row_indices, zone_probabilities)
        if row_indices[0] == 0:
            yield {name: pl.Series([name]) for name in columns}
        yield columns


def generate_plain_trips(rng: Generator, scale: float) -> LineBatches:
    for columns in iter_trip_columns(rng, scale):
        yield join_fields(list(columns.values()), ",")


def generate_quoted_trips(rng: Generator, scale: float) -> LineBatches:
    """Every field is quoted, and lines end in CRLF."""
    for columns in iter_trip_columns(rng, scale):
        yield '"' + join_fields(list(columns.values()), '","') + '"\r'


def generate_trips_with_na(rng: Generator, scale: float) -> LineBatches:
    """Missing values are written `NA`, as R writes them."""
    batches = iter_trip_columns(rng, scale)
    yield join_fields(list(next(batches).values()), ",")
    for columns in batches:
        for name in COLUMNS_WITH_NA:
            is_missing = rng.random(len(columns[name])) < NA_PROBABILITY
            columns[name] = columns[name].set(pl.Series(is_missing), "NA")
        yield join_fields(list(columns.values()), ",")


def generate_zones(rng: Generator, _scale: float) -> LineBatches:
    boroughs = {"Manhattan": 0.26, "Queens": 0.26, "Brooklyn": 0.23, "Bronx": 0.17, "Staten Island": 0.08}
    columns = [
        format_integers(np.arange(1, ZONE_COUNT + 1)),
        sample_values(rng, boroughs, ZONE_COUNT),
        create_vocabulary(rng, 6, 24, ZONE_COUNT).str.to_titlecase(),
        sample_values(rng, {"Boro Zone": 0.78, "Yellow Zone": 0.21, "Airports": 0.01}, ZONE_COUNT),
    ]
    yield pl.Series(["LocationID,Borough,Zone,service_zone"])
    yield join_fields(columns, ",")
