"""Seeded input generators, by file name.

A generator takes a random number generator and a scale factor for the row count. It yields batches of lines, so its
memory use hardly depends on the scale.
"""

from generators import tables, text, trips
from generators.columns import LineGenerator

GENERATORS: dict[str, LineGenerator] = {
    "trips.csv": trips.generate_plain_trips,
    "trips-quoted.csv": trips.generate_quoted_trips,
    "trips-na.csv": trips.generate_trips_with_na,
    "zones.csv": trips.generate_zones,
    "groupby.csv": tables.generate_groupby_table,
    "stations.txt": tables.generate_temperatures,
    "doubles.csv": tables.generate_doubles,
    "access.log": tables.generate_access_log,
    "events.jsonl": tables.generate_json_events,
    "orders.csv": tables.generate_orders,
    "customers.csv": tables.generate_customers,
    "aggregate-many.txt": tables.generate_sales,
    "reviews.csv": tables.generate_reviews,
    "scores.txt": tables.generate_scores,
    "words-prose.txt": text.generate_prose,
    "words-ids.txt": text.generate_tokens,
    "dedup-few.txt": text.generate_repeated_lines,
    "dedup-many.txt": text.generate_mostly_distinct_lines,
    "join-factory.txt": text.generate_factories,
    "join-address.txt": text.generate_addresses,
    "mutual.txt": text.generate_random_graph,
    "circles.txt": text.generate_clustered_graph,
    "chinese.txt": text.generate_chinese,
    "short-prose.txt": lambda rng, scale: text.generate_prose(rng, scale / 5),
    "ten-lines.txt": lambda rng, _scale: text.generate_tokens(rng, 100 / text.TOKEN_COUNT),
}
