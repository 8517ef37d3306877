"""The queries in DuckDB's SQL."""

import duckdb

from peers import OutputFormat, PreparedQuery, QueryRequest, schemas
from peers.schemas import ColumnType, Schema

TYPE_NAMES = {
    ColumnType.TEXT: "VARCHAR",
    ColumnType.INTEGER: "INTEGER",
    ColumnType.DOUBLE: "DOUBLE",
    ColumnType.TIMESTAMP: "TIMESTAMP",
}
COPY_OPTIONS = {OutputFormat.CSV: "header true", OutputFormat.TSV: "header false, delim '\t', quote '', escape ''"}


def scan_unquoted(path: str, delimiter: str, **column_types: str) -> str:
    """Returns a table function for a file without a header. Fields after `column_types` are ignored."""
    return f"""read_csv('{path}', columns={column_types}, delim='{delimiter}', header=false, quote='', escape='',
        auto_detect=false, strict_mode=false)"""


def scan_csv(path: str, schema: Schema, null_text: str = "") -> str:
    column_types = {name: TYPE_NAMES[column_type] for name, column_type in schema.items()}
    return f"""read_csv('{path}', columns={column_types}, header=true, auto_detect=false, quote='"', escape='"',
        nullstr='{null_text}')"""


def format_decimal(expression: str) -> str:
    """Returns an expression that prints a DECIMAL as mapline does, without trailing zeros."""
    return f"rtrim(rtrim({expression}::varchar, '0'), '.')"


def build_classic_queries(path: str, right_path: str) -> dict[str, str]:
    lines = scan_unquoted(path, "\x01", line="VARCHAR")
    factories = scan_unquoted(path, "\t", name="VARCHAR", id="VARCHAR")
    addresses = scan_unquoted(right_path, "\t", id="VARCHAR", address="VARCHAR")
    adjacency_lists = scan_unquoted(path, ":", source="VARCHAR", targets="VARCHAR")
    edges = f"(select source, unnest(string_split(targets, ',')) target from {adjacency_lists})"
    return {
        "words": f"""select word, count(*) from (select unnest(string_split(line, ' ')) word from {lines})
            where word <> '' group by word order by word""",
        "dedup": f"select distinct line from {lines} order by line",
        "join": f"select name, address from {factories} f join {addresses} a on f.id = a.id order by f.id, name",
        "mutual": f"""select least(source, target) || '-' || greatest(source, target) pair from {edges}
            group by least(source, target), greatest(source, target)
            having bit_or(if(source < target, 1, 2)) = 3 order by pair""",
        "common": f"""with edges as materialized {edges}
            select l.source || '-' || r.source pair, array_to_string(list_sort(list(l.target)), ',')
            from edges l join edges r on l.target = r.target and l.source < r.source group by pair order by pair""",
    }


def build_table_queries(path: str, right_path: str) -> dict[str, str]:
    trips = scan_csv(path, schemas.TRIPS)
    groupby = scan_csv(path, schemas.GROUPBY)
    doubles = scan_csv(path, schemas.DOUBLES)
    stations = scan_unquoted(path, ";", station="VARCHAR", temperature="DOUBLE")
    log_columns = {f"field{number}": "VARCHAR" for number in range(1, 10)} | {"field10": "INTEGER"}
    sales = scan_unquoted(path, "\t", item="VARCHAR", price="DECIMAL(9,2)")
    scores = scan_unquoted(path, "\t", player="VARCHAR", game="VARCHAR", score="INTEGER")
    zone_totals = "select PULocationID, count(*), sum(total_amount), avg(trip_distance) from {} group by 1 order by 1"
    return {
        "trips": zone_totals.format(trips),
        "trips-na": zone_totals.format(scan_csv(path, schemas.TRIPS, null_text="NA")),
        "trips-distinct": f"""select PULocationID, count(*), count(distinct tpep_pickup_datetime), sum(total_amount)
            from {trips} group by 1 order by 1""",
        "trips-top": f"from {trips} order by total_amount desc limit 10",
        "trips-sort": f"from {trips} order by DOLocationID, tpep_dropoff_datetime",
        "trips-join": f"""select PULocationID, t.* exclude PULocationID, z.* exclude LocationID
            from {scan_csv(path, schemas.TRIPS_WITH_TEXT_KEY)} t join {scan_csv(right_path, schemas.ZONES)} z
            on PULocationID = LocationID order by PULocationID""",
        "groupby-two-keys": f"select id1, id2, sum(v1) from {groupby} group by 1, 2 order by 1, 2",
        "groupby-three-aggregates": f"select id3, sum(v1), max(v2), avg(v3) from {groupby} group by 1 order by 1",
        "stations": f"""select station, min(temperature), avg(temperature), max(temperature) from {stations}
            group by 1 order by 1""",
        "doubles": f"select sensor, avg(value), sum(value) from {doubles} group by 1 order by 1",
        "doubles-sort": f"from {doubles} order by value",
        "access-log": f"""select field7, count(*), sum(field10) from {scan_unquoted(path, " ", **log_columns)}
            group by 1 order by 1""",
        "where": f"""select PULocationID, count(*), sum(tip_amount) from {trips}
            where payment_type = 1 and trip_distance > 2 group by 1 order by 1""",
        "let": f"""select tpep_pickup_datetime::date, sum(fare_amount * 0.8 + tip_amount) from {trips}
            group by 1 order by 1""",
        "median": f"select id4, id5, median(v3) from {groupby} group by 1, 2 order by 1, 2",
        "json-lines": f"""select "user".country, count(*), sum(amount), avg(latency_ms)
            from read_ndjson('{path}', columns={{"user": 'STRUCT(country VARCHAR)', amount: 'DOUBLE',
                latency_ms: 'INTEGER'}})
            group by 1 order by 1""",
        "csv-join": f"""select customer, order_id, item, price, name, city
            from read_csv('{path}', header=true, all_varchar=true) o
            join read_csv('{right_path}', header=true, all_varchar=true) c using (customer)
            order by customer, order_id""",
        "aggregate-many": f"""select item, count(*), {format_decimal("sum(price)")}, {format_decimal("min(price)")},
            {format_decimal("max(price)")} from {sales} group by 1 order by 1""",
        "multiline": f"select shop, count(*), sum(price) from {scan_csv(path, schemas.REVIEWS)} group by 1 order by 1",
        "sort-per": f"""select best.player, game, -best.negated_score score
            from (select game, unnest(min({{negated_score: -score, player: player}}, 3)) best
                from {scores} group by game)
            order by game, score desc, best.player""",
    }


def prepare_query(request: QueryRequest) -> PreparedQuery:
    paths = (request.input_path, request.right_input_path)
    query = (build_classic_queries(*paths) | build_table_queries(*paths))[request.query_name]
    statement = f"copy ({query}) to '{request.output_path}' (format csv, {COPY_OPTIONS[request.output_format]})"
    connection = duckdb.connect()
    connection.execute("set enable_progress_bar = false")
    return lambda: connection.execute(statement)
