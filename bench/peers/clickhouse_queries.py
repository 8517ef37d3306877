"""The queries in ClickHouse's SQL, run in process through chdb."""

import chdb

from peers import OutputFormat, PreparedQuery, QueryRequest, schemas
from peers.schemas import ColumnType, Schema

TYPE_NAMES = {
    ColumnType.TEXT: "String",
    ColumnType.INTEGER: "Int32",
    ColumnType.DOUBLE: "Float64",
    ColumnType.TIMESTAMP: "DateTime",
}
FORMAT_NAMES = {OutputFormat.CSV: "CSVWithNames", OutputFormat.TSV: "TabSeparatedRaw"}


def scan_lines(path: str) -> str:
    return f"file('{path}', LineAsString)"


def scan_tsv(path: str, structure: str) -> str:
    return f"file('{path}', TabSeparatedRaw, '{structure}')"


def scan_csv(path: str, schema: Schema, type_template: str = "{}") -> str:
    """Returns a table function for a file with a header. Columns that are not in `schema` are skipped."""
    columns = (f"{name} {type_template.format(TYPE_NAMES[column_type])}" for name, column_type in schema.items())
    return f"file('{path}', CSVWithNames, '{', '.join(columns)}')"


def build_classic_queries(path: str, right_path: str) -> dict[str, str]:
    lines = scan_lines(path)
    factories = scan_tsv(path, "name String, id String")
    addresses = scan_tsv(right_path, "id String, address String")
    edges = f"""(select splitByChar(':', line) fields, fields[1] source, arrayJoin(splitByChar(',', fields[2])) target
        from {lines})"""
    return {
        "words": f"select arrayJoin(splitByWhitespace(line)) word, count() from {lines} group by word order by word",
        "dedup": f"select line from {lines} group by line order by line",
        "join": f"select name, address from {factories} f join {addresses} a on f.id = a.id order by f.id, name",
        "mutual": f"""select concat(least(source, target), '-', greatest(source, target)) pair from {edges}
            group by pair having groupBitOr(if(source < target, 1, 2)) = 3 order by pair""",
        "common": f"""select concat(user1, '-', user2) pair, arrayStringConcat(arraySort(groupArray(target)), ',')
            from (select target, groupArray(source) followers from {edges} group by target)
            array join followers as user1 array join arrayFilter(follower -> follower > user1, followers) as user2
            group by pair order by pair""",
    }


def build_table_queries(path: str, right_path: str) -> dict[str, str]:
    trips = scan_csv(path, schemas.TRIPS)
    groupby = scan_csv(path, schemas.GROUPBY)
    doubles = scan_csv(path, schemas.DOUBLES)
    orders = scan_csv(path, dict.fromkeys(["order_id", "customer", "item", "price"], ColumnType.TEXT))
    customers = scan_csv(right_path, dict.fromkeys(["customer", "name", "city"], ColumnType.TEXT))
    scores = scan_tsv(path, "player String, game String, score Int32")
    zone_totals = "select PULocationID, count(), sum(total_amount), avg(trip_distance) from {} group by 1 order by 1"
    return {
        "trips": zone_totals.format(trips),
        "trips-na": zone_totals.format(scan_csv(path, schemas.TRIPS, type_template="Nullable({})"))
        + " settings format_csv_null_representation = 'NA'",
        "trips-distinct": f"""select PULocationID, count(), uniqExact(tpep_pickup_datetime), sum(total_amount)
            from {trips} group by 1 order by 1""",
        "trips-top": f"select * from {trips} order by total_amount desc limit 10",
        "trips-sort": f"select * from {trips} order by DOLocationID, tpep_dropoff_datetime",
        "trips-join": f"""select PULocationID, t.* except PULocationID, z.* except LocationID
            from {scan_csv(path, schemas.TRIPS_WITH_TEXT_KEY)} t join {scan_csv(right_path, schemas.ZONES)} z
            on PULocationID = LocationID order by PULocationID""",
        "groupby-two-keys": f"select id1, id2, sum(v1) from {groupby} group by 1, 2 order by 1, 2",
        "groupby-three-aggregates": f"select id3, sum(v1), max(v2), avg(v3) from {groupby} group by 1 order by 1",
        "stations": f"""select station, min(temperature), avg(temperature), max(temperature)
            from file('{path}', CSV, 'station String, temperature Float64') group by 1 order by 1
            settings format_csv_delimiter = ';'""",
        "doubles": f"select sensor, avg(value), sum(value) from {doubles} group by 1 order by 1",
        "doubles-sort": f"select * from {doubles} order by value",
        "access-log": f"""with splitByChar(' ', line, 10) as fields
            select fields[7], count(), sum(toInt32(fields[10])) from {scan_lines(path)} group by 1 order by 1""",
        "where": f"""select PULocationID, count(), sum(tip_amount) from {trips}
            where payment_type = 1 and trip_distance > 2 group by 1 order by 1""",
        "let": f"""select toDate(tpep_pickup_datetime), sum(fare_amount * 0.8 + tip_amount) from {trips}
            group by 1 order by 1""",
        "median": f"select id4, id5, quantileExactInclusive(0.5)(v3) from {groupby} group by 1, 2 order by 1, 2",
        "json-lines": f"""select user.country, count(), sum(amount), avg(latency_ms)
            from file('{path}', JSONEachRow, 'user Tuple(country String), amount Nullable(Float64), latency_ms Int32')
            group by 1 order by 1""",
        "csv-join": f"""select o.customer, order_id, item, price, name, city from {orders} o join {customers} c
            on o.customer = c.customer order by o.customer, order_id""",
        "aggregate-many": f"""select item, count(), sum(price), min(price), max(price)
            from {scan_tsv(path, "item String, price Decimal(18, 2)")} group by 1 order by 1""",
        "multiline": f"select shop, count(), sum(price) from {scan_csv(path, schemas.REVIEWS)} group by 1 order by 1",
        "sort-per": f"select * from {scores} order by game, score desc, player limit 3 by game",
    }


def prepare_query(request: QueryRequest) -> PreparedQuery:
    paths = (request.input_path, request.right_input_path)
    query = (build_classic_queries(*paths) | build_table_queries(*paths))[request.query_name]
    statement = f"insert into function file('{request.output_path}', {FORMAT_NAMES[request.output_format]}) {query}"
    # Without a session, each query would start the engine again.
    session = chdb.session.Session()
    session.query("set session_timezone = 'UTC'")
    return lambda: session.query(statement)
