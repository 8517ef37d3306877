"""The queries as Polars lazy frames, run on its streaming engine."""

import polars as pl
from polars import col

from peers import OutputFormat, PreparedQuery, QueryRequest, schemas
from peers.schemas import ColumnType, Schema

DATA_TYPES: dict[ColumnType, pl.DataType] = {
    ColumnType.TEXT: pl.String(),
    ColumnType.INTEGER: pl.Int32(),
    ColumnType.DOUBLE: pl.Float64(),
    # ISO timestamps order and group correctly as text, which Polars reads and writes faster than Datetime.
    ColumnType.TIMESTAMP: pl.String(),
}


def scan_unquoted(path: str, delimiter: str, **column_types: pl.DataType) -> pl.LazyFrame:
    return pl.scan_csv(path, separator=delimiter, has_header=False, quote_char=None, schema=column_types)


def scan_csv(path: str, schema: Schema, null_text: str | None = None) -> pl.LazyFrame:
    column_types = {name: DATA_TYPES[column_type] for name, column_type in schema.items()}
    return pl.scan_csv(path, schema=column_types, null_values=null_text)


def format_decimal(expression: pl.Expr) -> pl.Expr:
    """Prints a Decimal as mapline does, without trailing zeros."""
    return expression.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")


def aggregate(rows: pl.LazyFrame, keys: list[str], *aggregates: pl.Expr) -> pl.LazyFrame:
    """Returns one row per group, in the order of `keys`."""
    named_aggregates = {f"aggregate{index}": expression for index, expression in enumerate(aggregates)}
    return rows.group_by(keys).agg(**named_aggregates).sort(keys)


def build_classic_plans(path: str, right_path: str) -> dict[str, pl.LazyFrame]:
    lines = scan_unquoted(path, "\x01", line=pl.String())
    words = lines.select(word=col("line").str.split(" ")).explode("word").filter(col("word") != "")
    factories = scan_unquoted(path, "\t", name=pl.String(), id=pl.String())
    addresses = scan_unquoted(right_path, "\t", id=pl.String(), address=pl.String())

    source, target = col("source"), col("target")
    adjacency_lists = scan_unquoted(path, ":", source=pl.String(), target=pl.String())
    edges = adjacency_lists.with_columns(target.str.split(",")).explode("target")
    reversed_edges = edges.filter(source > target).select(source=target, target=source)
    mutual_edges = edges.filter(source < target).join(reversed_edges, on=["source", "target"], how="semi")
    edge_pairs = edges.join(edges.rename({"source": "other"}), on="target").filter(source < col("other"))
    common_targets = edge_pairs.select(pair=source + "-" + col("other"), target=target).sort("pair", "target")
    target_lists = common_targets.group_by("pair", maintain_order=True).agg(target)
    return {
        "words": aggregate(words, ["word"], pl.len()),
        "dedup": lines.unique().sort("line"),
        "join": factories.join(addresses, on="id").sort("id", "name").select("name", "address"),
        "mutual": mutual_edges.select(pair=source + "-" + target).unique().sort("pair"),
        "common": target_lists.with_columns(target.list.join(",")),
    }


def build_trip_plans(path: str, right_path: str) -> dict[str, pl.LazyFrame]:
    trips = scan_csv(path, schemas.TRIPS)
    zone = ["PULocationID"]
    pickup_time, total = col("tpep_pickup_datetime"), col("total_amount")
    zone_aggregates = [pl.len(), total.sum(), col("trip_distance").mean()]
    long_card_trips = trips.filter(col("payment_type") == 1, col("trip_distance") > 2)
    income = col("fare_amount") * 0.8 + col("tip_amount")
    # Only ten rows are written, so parsing the other columns would be wasted.
    schema_with_one_number = dict.fromkeys(schemas.TRIPS, ColumnType.TEXT) | {"total_amount": ColumnType.DOUBLE}
    zones = scan_csv(right_path, schemas.ZONES)
    joined = scan_csv(path, schemas.TRIPS_WITH_TEXT_KEY).join(zones, left_on=zone, right_on="LocationID")
    return {
        "trips": aggregate(trips, zone, *zone_aggregates),
        "trips-na": aggregate(scan_csv(path, schemas.TRIPS, null_text="NA"), zone, *zone_aggregates),
        "trips-distinct": aggregate(trips, zone, pl.len(), pickup_time.n_unique(), total.sum()),
        "trips-top": scan_csv(path, schema_with_one_number).sort(total, descending=True).head(10),
        "trips-sort": trips.sort("DOLocationID", "tpep_dropoff_datetime"),
        "trips-join": joined.sort(zone).select(*zone, pl.exclude(zone)),
        "where": aggregate(long_card_trips, zone, pl.len(), col("tip_amount").sum()),
        "let": aggregate(trips.with_columns(day=pickup_time.str.head(10)), ["day"], income.sum()),
    }


def build_table_plans(path: str, right_path: str) -> dict[str, pl.LazyFrame]:
    value, price, score = col("value"), col("price"), col("score")
    groupby = scan_csv(path, schemas.GROUPBY)
    doubles = scan_csv(path, schemas.DOUBLES)
    stations = scan_unquoted(path, ";", station=pl.String(), value=pl.Float64())

    log_schema: dict[str, pl.DataType] = {f"field{number}": pl.String() for number in range(1, 10)}
    log_schema["field10"] = pl.Int32()
    log = pl.scan_csv(
        path,
        separator=" ",
        has_header=False,
        quote_char=None,
        schema=log_schema,
        truncate_ragged_lines=True,
        extra_columns="ignore",
    )
    event_schema = {"user": pl.Struct({"country": pl.String()}), "amount": pl.Float64(), "latency_ms": pl.Int32()}
    events = pl.scan_ndjson(path, schema=event_schema).unnest("user")

    orders = pl.scan_csv(path, infer_schema=False).join(pl.scan_csv(right_path, infer_schema=False), on="customer")
    sales = scan_unquoted(path, "\t", item=pl.String(), price=pl.Decimal(18, 2))
    item_totals = aggregate(sales, ["item"], pl.len(), price.sum(), price.min(), price.max())

    scores = scan_unquoted(path, "\t", player=pl.String(), game=pl.String(), score=pl.Int32())
    top_candidates = scores.filter(score >= score.top_k(3).min().over("game"))
    sorted_candidates = top_candidates.sort("game", "score", "player", descending=[False, True, False])
    return {
        "groupby-two-keys": aggregate(groupby, ["id1", "id2"], col("v1").sum()),
        "groupby-three-aggregates": aggregate(groupby, ["id3"], col("v1").sum(), col("v2").max(), col("v3").mean()),
        "median": aggregate(groupby, ["id4", "id5"], col("v3").median()),
        "stations": aggregate(stations, ["station"], value.min(), value.mean(), value.max()),
        "doubles": aggregate(doubles, ["sensor"], value.mean(), value.sum()),
        "doubles-sort": doubles.sort(value),
        "access-log": aggregate(log, ["field7"], pl.len(), col("field10").cast(pl.Int64).sum()),
        "json-lines": aggregate(events, ["country"], pl.len(), col("amount").sum(), col("latency_ms").mean()),
        "csv-join": orders.sort("customer", "order_id").select("customer", pl.exclude("customer")),
        "aggregate-many": item_totals.with_columns(format_decimal(col(pl.Decimal))),
        "multiline": aggregate(scan_csv(path, schemas.REVIEWS), ["shop"], pl.len(), price.sum()),
        "sort-per": sorted_candidates.filter(pl.int_range(pl.len()).over("game") < 3),
    }


def prepare_query(request: QueryRequest) -> PreparedQuery:
    # A lazy frame reads nothing until it is executed, so the plans for other inputs are harmless.
    paths = (request.input_path, request.right_input_path)
    plan = (build_classic_plans(*paths) | build_trip_plans(*paths) | build_table_plans(*paths))[request.query_name]
    if request.output_format is OutputFormat.CSV:
        return lambda: plan.sink_csv(request.output_path, engine="streaming")
    return lambda: plan.sink_csv(
        request.output_path, separator="\t", include_header=False, quote_style="never", engine="streaming"
    )
