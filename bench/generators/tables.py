"""Inputs for `aggregate`, `sort` and the table join, other than the taxi trips."""

import numpy as np
import polars as pl
from numpy.random import Generator

from generators.columns import (
    DISTRICTS,
    LineBatches,
    create_vocabulary,
    create_word_pairs,
    fill_template,
    format_cents,
    format_integers,
    format_timestamps,
    get_words,
    iter_row_indices,
    join_fields,
    sample_prices,
    sample_uniform_ids,
    sample_values,
    sample_zipf_ids,
    scale_count,
)

STATION_COUNT = 413
SENSOR_COUNT = 2000
URL_COUNT = 50_000
COUNTRY_COUNT = 200
USER_AGENTS = {
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/131.0": 0.45,
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1) Safari/604.1": 0.3,
    "Mozilla/5.0 (X11; Linux x86_64) Firefox/133.0": 0.1,
    "python-requests/2.32.3": 0.1,
    "curl/8.5.0": 0.05,
}


def generate_groupby_table(rng: Generator, scale: float) -> LineBatches:
    """As in the H2O group-by benchmark: four keys with 100 values, two with 100 rows per value, three numbers."""
    large_key_count = scale_count(60_000, scale)

    def sample_integers(maximum: int, row_count: int) -> pl.Series:
        return format_integers(rng.integers(1, maximum + 1, size=row_count))

    yield pl.Series(["id1,id2,id3,id4,id5,id6,v1,v2,v3"])
    for row_indices in iter_row_indices(6e6, scale):
        row_count = len(row_indices)
        columns = [
            "id" + sample_integers(100, row_count).str.zfill(3),
            "id" + sample_integers(100, row_count).str.zfill(3),
            "id" + sample_integers(large_key_count, row_count).str.zfill(10),
            *(sample_integers(maximum, row_count) for maximum in [100, 100, large_key_count, 5, 15]),
            pl.Series(rng.integers(100_000_000, size=row_count) / 1e6).cast(pl.String),
        ]
        yield join_fields(columns, ",")


def generate_temperatures(rng: Generator, scale: float) -> LineBatches:
    """The shape of the One Billion Row Challenge: `station;temperature`, with one decimal and no header."""
    prefixes = sample_values(rng, {"": 0.82, "San ": 0.06, "São ": 0.06, "Port-de-la-Grande-": 0.06}, STATION_COUNT)
    stations = prefixes + create_vocabulary(rng, 4, 10, STATION_COUNT).str.to_titlecase()
    mean_temperatures = rng.normal(18, 8, STATION_COUNT)
    for row_indices in iter_row_indices(20e6, scale):
        station_ids = rng.integers(STATION_COUNT, size=len(row_indices))
        tenths = (rng.normal(mean_temperatures[station_ids], 10) * 10).astype(np.int64)
        yield join_fields([stations.gather(station_ids), pl.Series(tenths / 10).cast(pl.String)], ";")


def generate_doubles(rng: Generator, scale: float) -> LineBatches:
    """Doubles in their shortest round-trip form: mostly 16 or 17 digits, of both signs, a few with an exponent."""
    sensors = "s-" + create_vocabulary(rng, 5, 10, SENSOR_COUNT)
    magnitudes = 10 ** rng.uniform(-3, 4, SENSOR_COUNT)
    yield pl.Series(["id,sensor,value"])
    for row_indices in iter_row_indices(8e6, scale):
        sensor_ids = rng.integers(SENSOR_COUNT, size=len(row_indices))
        values = pl.Series(rng.normal(1, 1, len(row_indices)) * magnitudes[sensor_ids]).cast(pl.String)
        yield join_fields([format_integers(row_indices), sensors.gather(sensor_ids), values], ",")


def create_urls(rng: Generator) -> pl.Series:
    sections = sample_values(rng, {"/products/": 0.4, "/blog/": 0.2, "/static/img/": 0.2, "/api/v1/": 0.2}, URL_COUNT)
    return sections + create_word_pairs(create_vocabulary(rng, 3, 9), np.arange(URL_COUNT), "-")


def generate_access_log(rng: Generator, scale: float) -> LineBatches:
    """Apache's combined log format. Split at spaces, field 7 is the URL and field 10 the response size."""
    urls = create_urls(rng)
    addresses = join_fields([format_integers(octets) for octets in rng.integers(1, 255, size=(4, 100_000))], ".")
    for row_indices in iter_row_indices(2e6, scale):
        row_count = len(row_indices)
        yield fill_template(
            '% - - [% +0000] "% % HTTP/1.1" % % "-" "%"',
            addresses.gather(sample_zipf_ids(rng, len(addresses), row_count)),
            format_timestamps(row_indices // 23, "%d/%b/%Y:%H:%M:%S"),
            sample_values(rng, {"GET": 0.9, "POST": 0.1}, row_count),
            urls.gather(sample_zipf_ids(rng, URL_COUNT, row_count)),
            sample_values(rng, {"200": 0.88, "301": 0.04, "404": 0.07, "500": 0.01}, row_count),
            format_integers(rng.lognormal(8.5, 1.5, row_count).astype(np.int64)),
            sample_values(rng, USER_AGENTS, row_count),
        )


def generate_json_events(rng: Generator, scale: float) -> LineBatches:
    """JSON Lines with a nested object, an array, escaped quotes, and an `amount` that is null in 10% of the rows."""
    urls = create_urls(rng)
    countries = create_vocabulary(rng, 4, 10, COUNTRY_COUNT).str.to_titlecase()
    tag_lists = {"": 0.4, '"mobile"': 0.3, '"mobile","promo"': 0.25, r'"12\" screen"': 0.05}
    for row_indices in iter_row_indices(1.5e6, scale):
        row_count = len(row_indices)
        amounts = format_cents(rng.lognormal(7.5, 1, row_count).astype(np.int64))
        yield fill_template(
            '{"id":%,"time":"%","event":"%","user":{"id":%,"country":"%"},"url":"%","tags":[%],'
            '"latency_ms":%,"amount":%,"cached":%}',
            format_integers(row_indices),
            format_timestamps(row_indices // 17, "%Y-%m-%dT%H:%M:%SZ"),
            sample_values(rng, {"view": 0.6, "click": 0.25, "add_to_cart": 0.1, "purchase": 0.05}, row_count),
            format_integers(rng.integers(1_000_000, size=row_count)),
            countries.gather(sample_zipf_ids(rng, COUNTRY_COUNT, row_count)),
            urls.gather(sample_zipf_ids(rng, URL_COUNT, row_count)),
            sample_values(rng, tag_lists, row_count),
            format_integers(rng.lognormal(4.5, 1, row_count).astype(np.int64)),
            amounts.set(pl.Series(rng.random(row_count) < 0.1), "null"),
            sample_values(rng, {"true": 0.3, "false": 0.7}, row_count),
        )


def sample_csv_names(rng: Generator, vocabulary: pl.Series, row_count: int) -> pl.Series:
    """Returns CSV fields, of which 5% contain a comma and 5% a quote."""
    names = get_words(vocabulary, rng.integers(len(vocabulary), size=row_count))
    variants = pl.Series(rng.integers(20, size=row_count))
    names_with_comma = '"' + names + ', large"'
    names_with_quote = '"12"" ' + names + '"'
    return names_with_comma.zip_with(variants == 0, names_with_quote.zip_with(variants == 1, names))


def generate_orders(rng: Generator, scale: float) -> LineBatches:
    """`order_id` is unique and has a fixed width, so it determines the byte order of a customer's rows."""
    vocabulary = create_vocabulary(rng, 5, 16)
    yield pl.Series(["order_id,customer,item,price"])
    for row_indices in iter_row_indices(6e6, scale):
        row_count = len(row_indices)
        columns = [
            format_integers(rng.permutation(row_indices)).str.zfill(10),
            "c" + format_integers(rng.integers(scale_count(1.1e6, scale), size=row_count)),
            sample_csv_names(rng, vocabulary, row_count),
            sample_prices(rng, row_count),
        ]
        yield join_fields(columns, ",")


def generate_customers(rng: Generator, scale: float) -> LineBatches:
    ids = rng.permutation(scale_count(1e6, scale))
    names = sample_csv_names(rng, create_vocabulary(rng, 5, 16), len(ids))
    yield pl.Series(["customer,name,city"])
    yield join_fields(["c" + format_integers(ids), names, get_words(DISTRICTS, ids)], ",")


def generate_sales(rng: Generator, scale: float) -> LineBatches:
    """`key<TAB>price`, with four rows per key."""
    vocabulary = create_vocabulary(rng, 3, 8)
    for ids in sample_uniform_ids(rng, scale, row_count=16e6, id_count=4e6):
        yield join_fields([create_word_pairs(vocabulary, ids), sample_prices(rng, len(ids))], "\t")


def generate_reviews(rng: Generator, scale: float) -> LineBatches:
    """Text fields are quoted. Of the comments, 5% contain a line break, 5% a quote and 20% a comma."""
    vocabulary = create_vocabulary(rng, 2, 9)
    shops = create_vocabulary(rng, 5, 14, word_count=1000)
    separators = pl.Series(["\n", ' 12"" '] + [", "] * 4 + [" "] * 14)
    yield pl.Series(['"id","shop","comment","price"'])
    for row_indices in iter_row_indices(4e6, scale):
        *phrase_ids, separator_ids, shop_ids = rng.integers(1 << 32, size=(6, len(row_indices)))
        phrases = [create_word_pairs(vocabulary, ids, " ") for ids in phrase_ids]
        yield fill_template(
            '%,"%","% %%% %",%',
            format_integers(row_indices),
            get_words(shops, shop_ids),
            *phrases[:2],
            get_words(separators, separator_ids),
            *phrases[2:],
            sample_prices(rng, len(row_indices)),
        )


def generate_scores(rng: Generator, scale: float) -> LineBatches:
    """`player<TAB>game<TAB>score`, with 100 rows per game and 10 rows per score."""
    vocabulary = create_vocabulary(rng, 3, 8)
    for game_ids in sample_uniform_ids(rng, scale, row_count=10e6, id_count=100e3):
        columns = [
            create_word_pairs(vocabulary, rng.integers(1 << 32, size=len(game_ids))),
            create_word_pairs(vocabulary, game_ids),
            format_integers(rng.integers(scale_count(1e6, scale), size=len(game_ids))),
        ]
        yield join_fields(columns, "\t")
