package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/store"
)

// load calls `sluice run`, which must succeed.
func load(t *testing.T, env []string, args ...string) []job.Report {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("sluice", append([]string{"run", "--json"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("sluice run %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	var result fileList
	check(t, json.Unmarshal(output, &result))
	return result.Files
}

func writeSpec(t *testing.T, text string, args ...any) string {
	path := filepath.Join(t.TempDir(), "pipeline.yaml")
	check(t, os.WriteFile(path, fmt.Appendf(nil, text, args...), 0o666))
	return path
}

func duckdb(t *testing.T, query string, args ...any) string {
	t.Helper()
	return strings.TrimSpace(string(testenv.Python(t, duckdbScript, fmt.Sprintf(query, args...))))
}

func upload(t *testing.T, server *testenv.S3Server, url string, data []byte) {
	at, err := store.ParseURL(url, "")
	check(t, err)
	client := s3.New(s3.Options{
		BaseEndpoint: &server.Endpoint, UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(testenv.AccessKey, testenv.SecretKey, ""),
	})
	_, err = client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String(at.Bucket), Key: aws.String(at.Key), Body: bytes.NewReader(data)})
	check(t, err)
}

// readBack has DuckDB and PyArrow each read a table, and DuckDB then compute the answer from both.
const readBack = `
import sys, duckdb, pyarrow as pa, pyarrow.csv, pyarrow.dataset as ds
table, form, answer = sys.argv[1:]
text = pa.csv.ConvertOptions(column_types={"zip_code": pa.string()})
arrow = ds.dataset(table, partitioning="hive", format={"csv": ds.CsvFileFormat(convert_options=text), "jsonl": "json", "parquet": "parquet"}[form]).to_table()
duck = duckdb.sql(f"FROM read_{form.removesuffix('l')}('{table}/**/*', hive_partitioning=true)")
for rows in ("arrow", "duck"):
    print(*duckdb.sql(f"SELECT {answer} FROM {rows}").fetchone())
`

func TestPublicFilesGiveTheirKnownAnswers(t *testing.T) {
	server := testenv.S3(t)
	for _, c := range []struct{ file, columns, partitionBy, answer, want string }{
		{"weather.csv", "{origin: string, year: int, month: int, day: int, hour: int, temp: double, dewp: double, humid: double, wind_dir: int, " +
			"wind_speed: double, wind_gust: double, precip: double, pressure: double, visib: double, time_hour: timestamp}", "[origin, month]",
			"count(*), count_if(origin='EWR'), count_if(origin='JFK'), count(DISTINCT (origin, month)), count(wind_gust), min(time_hour)::TIMESTAMP",
			"26115 8703 8706 36 5337 2013-01-01 06:00:00\n"},
		{"zipcodes.csv", "{zip_code: string, latitude: double, longitude: double, city: string, state: string, county: string}", "[state]",
			"count(*), count(DISTINCT state), count_if(zip_code LIKE '0%')", "42049 59 3256\n"},
	} {
		path, bucket, folder := testenv.Data(t, c.file), server.Bucket(t), t.TempDir()
		data, err := os.ReadFile(path)
		check(t, err)
		upload(t, server, "s3://"+bucket+"/in/"+c.file, data)
		for _, form := range []string{"csv", "jsonl", "parquet"} {
			for name, at := range map[string]struct{ from, to, dir string }{
				"folder": {path, folder, folder},
				"s3":     {"s3://" + bucket + "/in/", "s3://" + bucket, filepath.Join(server.Dir, bucket)},
			} {
				t.Run(c.file+"/"+form+"/"+name, func(t *testing.T) {
					load(t, server.Env(), writeSpec(t, "source: {url: %s}\ncolumns: %s\noutput: {url: %s/lake/%s, format: %[4]s, partition_by: %s}",
						at.from, c.columns, at.to, form, c.partitionBy), "--split-size", "700KB")
					if got := string(testenv.Python(t, readBack, filepath.Join(at.dir, "lake", form), form, c.answer)); got != c.want+c.want {
						t.Errorf("PyArrow and DuckDB read:\n%swant:\n%s", got, c.want)
					}
				})
			}
		}
	}
}

func TestCSVSpectrum(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Data(t, "csv-spectrum") + "/*.csv")
	for _, path := range paths {
		table := filepath.Join(t.TempDir(), "table")
		load(t, nil, writeSpec(t, "source: {url: %s}\noutput: {url: %s, format: jsonl}", path, table), "--split-size", "3")
		lines, err := tableLines(table)
		check(t, err)
		expected, err := os.ReadFile(strings.TrimSuffix(path, "csv") + "json")
		check(t, err)
		var got, want []map[string]string
		check(t, json.Unmarshal([]byte("["+strings.Join(lines, ",")+"]"), &got))
		check(t, json.Unmarshal(expected, &want))
		if len(want) == 0 || !slices.EqualFunc(got, want, maps.Equal) {
			t.Errorf("%s: got %v, want %v", filepath.Base(path), got, want)
		}
	}
}

func TestParquetFilesKeepTheirValues(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Data(t, "parquet-testing") + "/*.parquet")
	for _, path := range paths {
		if filepath.Base(path) == "int96_from_spark.parquet" {
			continue // holds a year that no timestamp column can; the reader's own tests cover it
		}
		table := filepath.Join(t.TempDir(), "table")
		rows := load(t, nil, "--from", path, "--to", table)[0].Written
		want := fmt.Sprintf("%d|0", rows)
		if got := duckdb(t, "SELECT (SELECT count(*) FROM '%s'), count(*) FROM (FROM '%[1]s' EXCEPT ALL FROM '%s/*.parquet')", path, table); got != want {
			t.Errorf("%s: rows and missing rows are %s, want %s", filepath.Base(path), got, want)
		}
	}
}

// rotating writes a CSV file whose rows take turns among the keys.
func rotating(t *testing.T, rows, keys, width int) string {
	var content bytes.Buffer
	content.WriteString("k,id,text\n")
	for i := range rows {
		fmt.Fprintf(&content, "k%d,%d,%0*x\n", i%keys, i, width, uint64(i)*0x9e3779b97f4a7c15)
	}
	path := filepath.Join(t.TempDir(), "in.csv")
	check(t, os.WriteFile(path, content.Bytes(), 0o666))
	return path
}

func TestRangesDoNotMultiplyFiles(t *testing.T) {
	for _, form := range []string{"csv", "parquet"} {
		spec := writeSpec(t, "source: {url: %s}\noutput: {url: table, format: %s, partition_by: [k]}", rotating(t, 60_000, 3, 16), form)
		load(t, nil, spec, "--split-size", "78KB")
		got := duckdb(t, "SELECT count(*), count(DISTINCT id), count(DISTINCT filename) FROM read_%s('%s/table/*/*', filename=true)", form, filepath.Dir(spec))
		if got != "60000|60000|3" {
			t.Errorf("%s: rows, ids and files are %s, want 60000|60000|3", form, got)
		}
	}
}
