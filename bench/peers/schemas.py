"""Column names and types of the CSV tables. Declaring them saves each peer its type inference."""

from enum import Enum, auto


class ColumnType(Enum):
    TEXT = auto()
    INTEGER = auto()
    DOUBLE = auto()
    TIMESTAMP = auto()


Schema = dict[str, ColumnType]

TRIPS: Schema = {
    "VendorID": ColumnType.INTEGER,
    "tpep_pickup_datetime": ColumnType.TIMESTAMP,
    "tpep_dropoff_datetime": ColumnType.TIMESTAMP,
    "passenger_count": ColumnType.INTEGER,
    "trip_distance": ColumnType.DOUBLE,
    "RatecodeID": ColumnType.INTEGER,
    "store_and_fwd_flag": ColumnType.TEXT,
    "PULocationID": ColumnType.INTEGER,
    "DOLocationID": ColumnType.INTEGER,
    "payment_type": ColumnType.INTEGER,
    "fare_amount": ColumnType.DOUBLE,
    "extra": ColumnType.DOUBLE,
    "mta_tax": ColumnType.DOUBLE,
    "tip_amount": ColumnType.DOUBLE,
    "tolls_amount": ColumnType.DOUBLE,
    "improvement_surcharge": ColumnType.DOUBLE,
    "total_amount": ColumnType.DOUBLE,
    "congestion_surcharge": ColumnType.DOUBLE,
}

GROUPBY: Schema = {
    **dict.fromkeys(["id1", "id2", "id3"], ColumnType.TEXT),
    **dict.fromkeys(["id4", "id5", "id6", "v1", "v2"], ColumnType.INTEGER),
    "v3": ColumnType.DOUBLE,
}

DOUBLES: Schema = {"id": ColumnType.INTEGER, "sensor": ColumnType.TEXT, "value": ColumnType.DOUBLE}

REVIEWS: Schema = dict.fromkeys(["id", "shop", "comment"], ColumnType.TEXT) | {"price": ColumnType.DOUBLE}

ZONES: Schema = dict.fromkeys(["LocationID", "Borough", "Zone", "service_zone"], ColumnType.TEXT)

# mapline orders a join's rows by the bytes of the key, so the peers read the key as text too.
TRIPS_WITH_TEXT_KEY: Schema = TRIPS | {"PULocationID": ColumnType.TEXT}
