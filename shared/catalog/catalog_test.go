package catalog_test

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/catalog"
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
)

func field(name string, kind record.Kind) record.Field {
	return record.Field{Name: name, Type: record.Of(kind)}
}

func sensors(change func(*catalog.Table)) catalog.Table {
	t := catalog.Table{
		Database: "lake", Name: "sensors", Location: store.Location{Bucket: "lake", Key: "sensors"},
		Schema:      record.Schema{field("Code", record.String), field("day", record.Date), field("at", record.Timestamp), field("value", record.Double)},
		PartitionBy: []string{"day"}, Format: format.Parquet, Codec: compress.Snappy,
	}
	if change != nil {
		change(&t)
	}
	return t
}

func asKeptCSV(t *catalog.Table) {
	t.Format, t.Codec, t.Delimiter, t.Header, t.KeepPartitionColumns = format.CSV, compress.Gzip, "\t", true, true
}

func withColumn(f record.Field) func(*catalog.Table) {
	return func(t *catalog.Table) { t.Schema = append(t.Schema, f) }
}

func structOf(name string, members ...record.Field) record.Field {
	return record.Field{Name: name, Type: record.ListOf(record.Type{Kind: record.Struct, Fields: members})}
}

func files(names ...string) []store.Object {
	objects := make([]store.Object, len(names))
	for i, name := range names {
		objects[i] = store.Object{Key: "sensors/" + name, Size: int64(len(name))}
	}
	return objects
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q in it", err, want)
	}
}

func TestCheck(t *testing.T) {
	for want, change := range map[string]func(*catalog.Table){
		`SELECT "Value (ppm)" AS value_ppm`: withColumn(field("Value (ppm)", record.Int)),
		`would take it for "Code"`:          withColumn(field("code", record.Int)),
		`column "tags.a:b"`:                 withColumn(structOf("tags", field("a:b", record.Int))),
		"columns are not known":             withColumn(record.Field{Name: "x", Type: record.Of(record.JSON), Spread: true}),
		"one ASCII character":               func(t *catalog.Table) { t.Format, t.Delimiter = format.CSV, "||" },
		"can be named":                      func(t *catalog.Table) { t.Name = "a`; DROP TABLE b" },
		"not a column":                      func(t *catalog.Table) { t.PartitionBy = []string{"dya"} },
		"underscore":                        func(t *catalog.Table) { t.Schema[1].Name, t.PartitionBy[0] = "_day", "_day" },
	} {
		wantError(t, sensors(change).Check(), want)
	}
}

func TestColumns(t *testing.T) {
	wide := record.Schema{
		field("day", record.Date), field("n", record.Int), field("ok", record.Bool), field("raw", record.Binary), field("j", record.JSON),
		{Name: "price", Type: record.DecimalOf(10, 2)}, structOf("l", field("At", record.Timestamp), field("d", record.Date)),
		{Name: "m", Type: record.Type{Kind: record.Map, Fields: []record.Field{field("key", record.String), field("value", record.Double)}}},
	}
	const nested = "price decimal(10,2); l array<struct<at:timestamp,d:date>>; m map<string,double>"
	for name, want := range map[format.Name]string{
		format.Parquet: "n bigint; ok boolean; raw binary; j string; " + nested,
		format.JSON:    "n bigint; ok boolean; raw string; j string; " + nested,
		format.CSV:     "day_in_file string; n string; ok string; raw string; j string; price string; l string; m string",
	} {
		input, err := sensors(func(t *catalog.Table) { t.Schema, t.Format, t.KeepPartitionColumns = wide, name, true }).GlueInput()
		if err != nil {
			t.Fatal(err)
		}
		if got := spell(input.StorageDescriptor.Columns); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestAthenaDDL(t *testing.T) {
	table := sensors(asKeptCSV)
	got, err := table.AthenaDDL(files("day=it%27s%5C/1", "day=2021-09-30/1", "day=2021-09-30/2"))
	want := strings.ReplaceAll(`CREATE EXTERNAL TABLE IF NOT EXISTS ~lake~.~sensors~ (
  ~code~ string,
  ~day_in_file~ string,
  ~at~ string,
  ~value~ string
)
PARTITIONED BY (
  ~day~ string
)
ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
WITH SERDEPROPERTIES (
  'escapeChar' = '\020',
  'quoteChar' = '"',
  'separatorChar' = '\011',
  'skip.header.line.count' = '1'
)
STORED AS INPUTFORMAT 'org.apache.hadoop.mapred.TextInputFormat'
OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
LOCATION 's3://lake/sensors/'
TBLPROPERTIES (
  'classification' = 'csv',
  'skip.header.line.count' = '1'
);

ALTER TABLE ~lake~.~sensors~ ADD IF NOT EXISTS
  PARTITION (~day~ = '2021-09-30') LOCATION 's3://lake/sensors/day=2021-09-30/'
  PARTITION (~day~ = 'it\'s\\') LOCATION 's3://lake/sensors/day=it%27s%5C/';
`, "~", "`")
	if err != nil || got != want {
		t.Fatalf("%v\n%s", err, got)
	}
	_, err = table.AthenaDDL(files("stray"))
	wantError(t, err, "is not a partition")

	got, err = sensors(withColumn(structOf("l", field("end", record.Int)))).AthenaDDL(nil)
	if err != nil || !strings.Contains(got, "`l` array<struct<`end`:bigint>>") {
		t.Fatalf("%v\n%s", err, got)
	}
}

func TestRedshift(t *testing.T) {
	table := sensors(asKeptCSV)
	table.Schema[0].Name = `a"b`
	manifestAt := store.Location{Bucket: "lake", Key: `o'brien\/manifest.json`}
	sql, manifest, err := table.Redshift(files("day=2/b", "day=1/a.gz", "day=2/b"), manifestAt)
	if err != nil {
		t.Fatal(err)
	}
	if want := `CREATE TABLE IF NOT EXISTS "sensors" (
  "a""b" VARCHAR(65535),
  "day" DATE,
  "at" TIMESTAMP,
  "value" DOUBLE PRECISION
);

-- Replaces every row of the table, so it is safe to repeat.
BEGIN;
LOCK "sensors";
DELETE FROM "sensors";
COPY "sensors"
FROM 's3://lake/o''brien\\/manifest.json'
IAM_ROLE default
FORMAT AS CSV DELIMITER '\011' EMPTYASNULL FILLRECORD IGNOREHEADER 1 GZIP
DATEFORMAT 'auto' TIMEFORMAT 'auto'
MANIFEST;
COMMIT;
`; sql != want {
		t.Error(sql)
	}
	if want := `{"entries":[{"url":"s3://lake/sensors/day=1/a.gz","mandatory":true,"meta":{"content_length":10}},` +
		`{"url":"s3://lake/sensors/day=2/b","mandatory":true,"meta":{"content_length":7}}]}`; string(manifest) != want {
		t.Errorf("%s", manifest)
	}
	if sql, _, _ = table.Redshift(nil, manifestAt); strings.Contains(sql, "COPY") || !strings.Contains(sql, "DELETE") {
		t.Errorf("a table without files must be emptied:\n%s", sql)
	}

	_, _, err = sensors(nil).Redshift(nil, manifestAt)
	wantError(t, err, "keep_partition_columns")
	table.Codec = compress.Snappy
	_, _, err = table.Redshift(nil, manifestAt)
	wantError(t, err, "gzip or zstd")
}
