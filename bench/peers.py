"""Does one job on DuckDB or Polars, or checks its output: python peers.py ACTION JOB

JOB is the JSON of job.go. Each peer gets the column types, all cores and its own default level of
compression, and imports only itself.
"""

import json
import os
import sys
from types import SimpleNamespace as Job

DUCKDB_TYPES = {"string": "VARCHAR", "int": "BIGINT"}  # the other types have the same names
# Text is read and written as CSV with a delimiter that no line holds.
DUCKDB_TEXT = "header=false, delim='\x01', quote='', escape=''"


def source_path(job: Job) -> str:
    return job.source + "*" if job.source.endswith("/") else job.source


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def nest(job: Job, leaf, struct) -> dict:
    """The input's schema, with a struct for each step of a dotted path."""
    tree = {}
    for column in job.columns:
        *parents, name = column["from"].split(".")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[name] = leaf(column)

    def fold(node: dict) -> dict:
        return {name: struct(fold(inner)) if isinstance(inner, dict) else inner for name, inner in node.items()}

    return fold(tree)


def connect():
    import duckdb

    db = duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    return db


def duckdb_source(job: Job) -> str:
    """A WITH clause that names the typed input `source`."""
    types = nest(
        job,
        lambda c: "BIGINT" if c["format"] == "epoch_s" else DUCKDB_TYPES.get(c["type"], c["type"]),
        lambda fields: "STRUCT(" + ", ".join(f'"{name}" {kind}' for name, kind in fields.items()) + ")",
    )
    path, options = quote(source_path(job)), f"columns={types}"
    for stamp in {c["format"] for c in job.columns if "%" in c["format"]}:
        options += f", timestampformat={quote(stamp)}"
    reader = {
        "csv": f"""read_csv({path}, auto_detect=false, header=true, quote='"', escape='"', {options})""",
        "tsv": f"read_csv({path}, auto_detect=false, header=false, delim='\t', {options})",
        "text": f"read_csv({path}, auto_detect=false, {DUCKDB_TEXT}, {options})",
        "jsonl": f"read_json({path}, format='newline_delimited', {options})",
        "parquet": f"read_parquet({path})",
    }[job.input_format]

    def select(column: dict) -> str:
        value = ".".join(f'"{step}"' for step in column["from"].split("."))
        if column["format"] == "epoch_s":
            value = f"make_timestamp({value} * 1000000)"
        return f'{value} AS "{column["name"]}"'

    return f"WITH source AS (SELECT {', '.join(map(select, job.columns))} FROM {reader}) "


def run_duckdb(job: Job) -> None:
    db, query = connect(), duckdb_source(job) + job.sql
    if job.command != "run":
        if job.command == "describe":
            query = f"FROM (SUMMARIZE {query})"
        db.execute(f"COPY ({query}) TO '/dev/stdout' (FORMAT csv, USE_TMP_FILE false)")
        return
    options = {
        "csv": "FORMAT csv, COMPRESSION gzip",
        "text": "FORMAT csv, COMPRESSION gzip, " + DUCKDB_TEXT.replace("=", " "),
        "jsonl": "FORMAT json, COMPRESSION gzip",
        "parquet": "FORMAT parquet, COMPRESSION snappy",
    }[job.format]
    layout = f"PARTITION_BY ({', '.join(job.partition_by)})" if job.partition_by else "PER_THREAD_OUTPUT"
    db.execute(f"COPY ({query}) TO {quote(job.output)} ({options}, {layout})")


def polars_source(pl, job: Job, storage: dict | None):
    path = source_path(job)
    if job.input_format == "parquet":
        return pl.scan_parquet(path, storage_options=storage)

    def read_as(column: dict):
        kind, _, digits = column["type"].rstrip(")").partition("(")
        if kind == "decimal":
            return pl.Decimal(*map(int, digits.split(",")))
        if kind == "int" or column["format"] == "epoch_s":
            return pl.Int64
        return {"double": pl.Float64, "bool": pl.Boolean, "date": pl.Date}.get(kind, pl.String)

    def select(column: dict):
        first, *steps = column["from"].split(".")
        value = pl.col(first)
        for step in steps:
            value = value.struct.field(step)
        if column["format"] == "epoch_s":
            value = pl.from_epoch(value)
        elif column["type"] == "timestamp":
            value = value.str.to_datetime(column["format"] or "%Y-%m-%d %H:%M:%S")
        return value.alias(column["name"])

    dialect = {"tsv": dict(separator="\t", has_header=False), "text": dict(separator="\x01", has_header=False, quote_char=None)}
    scan = pl.scan_ndjson if job.input_format == "jsonl" else pl.scan_csv
    rows = scan(path, schema=nest(job, read_as, pl.Struct), storage_options=storage, **dialect.get(job.input_format, {}))
    return rows.select(map(select, job.columns))


def polars_query(pl, rows, twin: str):
    """The twins of the SQL in cases.go."""
    col = pl.col
    match twin.split():
        case ["all"]:
            return rows
        case ["by_day"]:
            return rows.with_columns(day=col("start_timestamp").dt.date())
        case ["liked"]:
            return rows.filter(col("stars") >= 2)
        case ["emails"]:
            return rows.select("email")
        case ["bucket", n]:
            return rows.with_columns(bucket=col("id") % int(n))
        case ["well_paid"]:
            return rows.filter(col("gender") == "F", col("salary") > 8000).select("id", "email")
        case ["useful"]:
            return rows.filter(col("useful") > 5).select("review_id", "useful")
        case ["count", *keys]:
            return rows.group_by(keys).agg(n=pl.len())
        case ["heavy"]:
            salary = col("salary")
            return rows.filter(col("ip_address").str.starts_with("10.1") | (col("gender") == "F")).select(
                "id",
                name=col("last_name").str.to_uppercase() + ", " + col("first_name"),
                host=col("email").str.extract("@([a-z]+)"),
                band=pl.when(salary >= 7000).then(pl.lit("high")).when(salary >= 3000).then(pl.lit("middle")).otherwise(pl.lit("low")),
                born=col("dob").dt.year(),
                birthday=col("dob").dt.strftime("%d.%m.%Y"),
                yearly=salary * 12 + col("id") % 100,
                note_length=col("note").fill_null("").str.len_chars(),
            )
    raise ValueError(f"no Polars query named {twin!r}")


def run_polars(job: Job) -> None:
    import polars as pl

    storage = None
    if job.source.startswith("s3://"):
        names = ["AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"]
        storage = {name.lower(): os.environ[name] for name in names} | {"aws_allow_http": "true"}
    rows = polars_query(pl, polars_source(pl, job, storage), job.twin)
    if job.command == "describe":
        rows = rows.collect()
        print(rows.describe(percentiles=None), rows.select(pl.all().to_physical().approx_n_unique()))
        return
    if job.command == "query":
        rows.sink_csv(sys.stdout.buffer)
        return
    target = pl.PartitionBy(job.output, key=job.partition_by, include_key=False) if job.partition_by else f"{job.output}/part"
    common = dict(mkdir=storage is None, storage_options=storage)
    gzip = dict(compression="gzip", check_extension=False, **common)
    match job.format:
        case "csv":
            rows.sink_csv(target, datetime_format="%Y-%m-%d %H:%M:%S", **gzip)
        case "text":
            rows.sink_csv(target, include_header=False, quote_style="never", **gzip)
        case "jsonl":
            rows.sink_ndjson(target, **gzip)
        case "parquet":
            rows.sink_parquet(target, compression="snappy", **common)


def print_digest(db, rows: str, types: dict[str, str]) -> None:
    """Prints the number of rows, and a checksum that ignores their order."""
    values = ", ".join(f'"{name}"::{kind}' for name, kind in types.items())
    print("%d rows, checksum %s" % db.execute(f"SELECT count(*), sum(hash(row({values}))) FROM {rows}").fetchone())


def result_types(db, job: Job) -> dict[str, str]:
    return {name: kind for name, kind, *_ in db.execute(f"DESCRIBE {duckdb_source(job)}{job.sql}").fetchall()}


def expect(job: Job) -> None:
    db = connect()
    print_digest(db, f"({duckdb_source(job)}{job.sql})", result_types(db, job))


def digest(job: Job) -> None:
    db = connect()
    types = result_types(db, job)
    stored = {name: kind for name, kind in types.items() if name not in job.partition_by}
    files = f"{quote(job.output + '/**')}, hive_partitioning=true"
    text = f"{files}, columns={stored}, compression='{'gzip' if job.command == 'run' else 'none'}'"
    reader = {
        "csv": f"""read_csv({text}, auto_detect=false, header=true, quote='"', escape='"', allow_quoted_nulls=false)""",
        "text": f"read_csv({text}, auto_detect=false, {DUCKDB_TEXT})",
        "jsonl": f"read_json({text}, format='newline_delimited')",
        "parquet": f"read_parquet({files})",
    }[job.format]
    print_digest(db, reader, types)


def convert(job: Job) -> None:
    db = connect()
    db.execute("SET preserve_insertion_order = true")
    db.execute(f"COPY ({duckdb_source(job)} FROM source) TO {quote(job.output)} (FORMAT {job.format.replace('jsonl', 'json')})")


def versions(_: Job) -> None:
    import duckdb
    import polars

    print(f"DuckDB {duckdb.__version__}, Polars {polars.__version__}")


if __name__ == "__main__":
    actions = dict(duckdb=run_duckdb, polars=run_polars, expect=expect, digest=digest, convert=convert, versions=versions)
    actions[sys.argv[1]](Job(**json.loads(sys.argv[2])))
