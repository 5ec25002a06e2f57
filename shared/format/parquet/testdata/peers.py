"""Other people's Parquet writers and readers, for the tests: peers.py COMMAND PATH..."""

import base64
import datetime as dt
import decimal
import json
import math
import random
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

D = decimal.Decimal


def spell(v, t):
    """A value as Sluice prints it in JSON."""
    if isinstance(t, pa.BaseExtensionType) and not isinstance(v, uuid.UUID):
        t = t.storage_type
    if v is None or isinstance(v, (bool, int, str)):
        return json.dumps(v, ensure_ascii=False)
    if isinstance(v, float):
        return repr(v) if math.isfinite(v) else f'"{json.dumps(v)}"'
    if isinstance(v, D):
        return format(v, "f") if t.precision <= 38 else f'"{v:f}"'
    if isinstance(v, bytes):
        return f'"{base64.b64encode(v).decode()}"'
    if isinstance(v, (dt.datetime, dt.time)):
        text = str(v.replace(tzinfo=None))
        return f'"{text.rstrip("0") if v.microsecond else text}"'
    if isinstance(v, (dt.date, uuid.UUID)):
        return f'"{v}"'
    if pa.types.is_large_list(t) and pa.types.is_struct(t.value_type) and t.value_type.names == ["key", "value"]:
        # Polars has no maps.
        return spell([tuple(pair.values()) for pair in v], pa.map_(*(f.type for f in t.value_type)))
    if pa.types.is_map(t):
        keys = [spell(key, t.key_type) for key, _ in v]
        keys = [key if key[0] == '"' else json.dumps(key) for key in keys]
        return "{" + ",".join(f"{key}:{spell(item, t.item_type)}" for key, (_, item) in zip(keys, v)) + "}"
    if isinstance(v, dict):
        return "{" + ",".join(f"{json.dumps(f.name)}:{spell(v[f.name], f.type)}" for f in t) + "}"
    return "[" + ",".join(spell(item, t.value_type) for item in v) + "]"


def save_rows(table, path):
    columns = [[spell(v, column.type) for v in column.to_pylist()] for column in table.columns]
    with open(path, "w", encoding="utf-8") as out:
        out.writelines("[" + ",".join(row) + "]\n" for row in zip(*columns))


def read_with_pyarrow(path):
    return pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()


def rows(folder, *paths):
    """Saves what PyArrow reads from the nth path as folder/n."""
    for i, path in enumerate(paths):
        save_rows(read_with_pyarrow(path), f"{folder}/{i}")


def rows_by_all(*paths):
    import duckdb
    import polars

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    for path in paths:
        save_rows(read_with_pyarrow(path), path + ".pyarrow")
        save_rows(pa.table(db.execute("FROM read_parquet(?)", [path]).arrow()), path + ".duckdb")
        save_rows(polars.read_parquet(path).to_arrow(), path + ".polars")


def describe(path):
    file = pq.ParquetFile(path)
    for i, field in enumerate(file.schema_arrow):
        column, chunk = file.schema.column(i), file.metadata.row_group(0).column(i)
        s = chunk.statistics
        bounds = f"{s.min} {s.max}" if s.has_min_max else "unbounded"
        print(field.metadata[b"PARQUET:field_id"].decode(), field.name, column.physical_type, column.converted_type, s.null_count, bounds)


def sample(n):
    r = random.Random(1)

    def column(make, t):
        return pa.array([None if r.random() < 0.2 else make() for _ in range(n)], t)

    def word():
        return "".join(r.choices('abé"\n日', k=r.randrange(5)))

    def moment(step):
        return dt.datetime(1960, 1, 1) + dt.timedelta(microseconds=step * r.randrange(3 * 10**15 // step))

    def some(make):
        return None if r.random() < 0.1 else [None if r.random() < 0.2 else make() for _ in range(r.randrange(4))]

    def digits(precision, scale):
        return D(f"{r.randrange(1 - 10**precision, 10**precision)}e-{scale}")

    pair = pa.struct([("a", pa.int32()), ("b", pa.list_(pa.string()))])
    columns = {
        "id": pa.array(range(n)),
        "bool": column(lambda: r.random() < 0.5, pa.bool_()),
        "i8": column(lambda: r.randrange(-128, 128), pa.int8()),
        "i32": column(lambda: r.randrange(-(2**31), 2**31), pa.int32()),
        "i64": column(lambda: r.randrange(-(2**63), 2**63), pa.int64()),
        "u32": column(lambda: r.randrange(2**32), pa.uint32()),
        "u64": column(lambda: r.randrange(2**64), pa.uint64()),
        "f16": column(lambda: r.choice([0.0, 6e-8, -1.5, 65504.0, math.inf, math.nan]), pa.float32()).cast(pa.float16()),
        "f32": column(r.random, pa.float32()),
        "f64": column(lambda: r.choice([r.random(), math.nan, -math.inf, -0.0]), pa.float64()),
        "text": column(word, pa.string()),
        "long": column(lambda: word() * 40, pa.string()),
        "binary": column(lambda: r.randbytes(r.randrange(5)), pa.binary()),
        "fixed": column(lambda: r.randbytes(3), pa.binary(3)),
        "uuid": column(lambda: r.randbytes(16), pa.binary(16)).cast(pa.uuid()),
        "date": column(lambda: moment(1).date(), pa.date32()),
        "time_ms": column(lambda: moment(1000).time(), pa.time32("ms")),
        "time_us": column(lambda: moment(1).time(), pa.time64("us")),
        "at_ms": column(lambda: moment(1000), pa.timestamp("ms")),
        "at_us": column(lambda: moment(1), pa.timestamp("us")),
        "at_ns": column(lambda: moment(1), pa.timestamp("ns")),
        "d9": column(lambda: digits(9, 2), pa.decimal128(9, 2)),
        "d18": column(lambda: digits(18, 0), pa.decimal128(18, 0)),
        "d38": column(lambda: digits(38, 10), pa.decimal128(38, 10)),
        "d50": column(lambda: digits(50, 5), pa.decimal256(50, 5)),
        "nothing": pa.nulls(n),
        "lists": column(lambda: some(lambda: some(r.random)), pa.list_(pa.list_(pa.float64()))),
        "struct": column(lambda: {"a": r.choice([1, None]), "b": some(word)}, pair),
        "structs": column(lambda: some(lambda: {"a": 2, "b": some(word)}), pa.list_(pair)),
        "map": column(lambda: [(i, some(word)) for i in range(r.randrange(3))], pa.map_(pa.int32(), pa.list_(pa.string()))),
    }
    table = pa.table(columns)
    return table.cast(table.schema.set(0, pa.field("id", pa.int64(), nullable=False)))


def variants(folder):
    """Writes one table in every way that the peers can, and its rows as folder/rows."""
    import duckdb
    import polars

    table = sample(1500)
    save_rows(table, f"{folder}/rows")
    integers = ["id", "i8", "i32", "i64", "u32", "u64", "date", "at_us"]
    strings = ["text", "long", "binary"]

    def encoded(encoding, names):
        return {"use_dictionary": False, "column_encoding": dict.fromkeys(names, encoding)}

    ways = {codec: {"compression": codec} for codec in ["none", "snappy", "gzip", "zstd", "brotli", "lz4"]} | {
        "plain": {"use_dictionary": False, "write_page_checksum": True},
        "fallback": {"dictionary_pagesize_limit": 300},
        "v2": {"data_page_version": "2.0", "compression": "zstd"},
        "v2_plain": {"data_page_version": "2.0", "use_dictionary": False},
        "int96": {"use_deprecated_int96_timestamps": True},
        "integer_decimals": {"store_decimal_as_integer": True, "use_compliant_nested_type": False},
        "delta": encoded("DELTA_BINARY_PACKED", integers),
        "delta_length": encoded("DELTA_LENGTH_BYTE_ARRAY", strings),
        "delta_bytes": encoded("DELTA_BYTE_ARRAY", strings + ["fixed", "d38"]),
        "split": encoded("BYTE_STREAM_SPLIT", integers + ["f16", "f32", "f64", "fixed", "d38"]),
    }
    for name, way in ways.items():
        pq.write_table(table, f"{folder}/{name}.parquet", row_group_size=1100, data_page_size=700, write_batch_size=77, **way)
    common = table.drop_columns(["f16", "d50", "uuid", "nothing", "time_ms", "time_us"])
    save_rows(common, f"{folder}/common_rows")
    polars.from_arrow(common.drop_columns("map")).write_parquet(f"{folder}/by_polars", data_page_size=2000)
    save_rows(common.drop_columns("map"), f"{folder}/by_polars_rows")
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    for version in ["v1", "v2"]:
        db.execute(f"COPY common TO '{folder}/by_duckdb_{version}' (FORMAT parquet, PARQUET_VERSION {version})")


def awkward(path):
    """Writes values that fit no type of Sluice's, or only a declared one."""
    pq.write_table(pa.table({
        "ID": [1, 2, 3, 4],
        "nanos": pa.array([1000, 1001, None, 2000], pa.timestamp("ns", "UTC")),
        "local": pa.array([dt.datetime(2021, 10, 31, 2, 30), dt.datetime(2021, 1, 1), None, None], pa.timestamp("us")),
        "text": pa.array([b"a", None, b"\xff", b"12"]).view(pa.string()),
        "bytes": pa.array([b"a", None, None, b"\xff"]),
        "single": pa.array([1.1, 2.25, None, 0.125], pa.float32()),
        "doc": pa.array(['{"a": 1}', "null", None, "{"], pa.json_()),
        "user": [{"name": "x", "tags": ["p", "q"]}, None, {"name": None, "tags": []}, {"name": "y", "tags": None}],
    }), path)


def groups(path):
    """Writes ten row groups of ten ascending rows."""
    n = range(100)
    pq.write_table(pa.table({
        "n": n,
        "unsigned": pa.array([i << 25 for i in n], pa.uint32()),
        "text": [f"é{i:02}" if i >= 50 else f"a{i:02}" for i in n],
        "money": pa.array([D(i - 50) for i in n], pa.decimal128(20, 2)),
        "at": pa.array([i * 1000 for i in n], pa.timestamp("ms")),
        "real": [math.nan if i == 5 else float(i) for i in n],
        "late": [i if i >= 90 else None for i in n],
    }), path, row_group_size=10)


globals()[sys.argv[1]](*sys.argv[2:])
