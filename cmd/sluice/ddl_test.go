package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
)

// The S3 half of the sensors example, with DuckDB in Redshift's place as the manifest's reader.
func TestTheManifestOnS3ListsTheTable(t *testing.T) {
	server := testenv.S3(t)
	bucket, pipeline := server.Bucket(t), "../../examples/sensors/pipeline.yaml"
	load(t, server.Env(), pipeline, "--to", "s3://"+bucket+"/sensors/")
	sql, _ := callSluice(t, server.Env(), 0, "ddl", pipeline, "--to", "s3://"+bucket+"/sensors/", "--for", "redshift")
	wantAll(t, sql, "FROM 's3://"+bucket+"/_sluice/sensors/redshift.manifest'")
	if !strings.HasPrefix(sql, "CREATE TABLE") {
		t.Errorf("a table on S3 needs no warning:\n%s", sql)
	}

	text, err := os.ReadFile(filepath.Join(server.Dir, bucket, "_sluice/sensors/redshift.manifest"))
	check(t, err)
	var manifest struct {
		Entries []struct {
			URL  string
			Meta struct {
				Size int64 `json:"content_length"`
			}
		}
	}
	check(t, json.Unmarshal(text, &manifest))
	var paths []string
	for _, entry := range manifest.Entries {
		path := filepath.Join(server.Dir, strings.TrimPrefix(entry.URL, "s3://"))
		if info, err := os.Stat(path); err != nil || info.Size() != entry.Meta.Size {
			t.Errorf("%+v is not a file of that size: %v", entry, err)
		}
		paths = append(paths, path)
	}
	got := duckdb(t, "SELECT count(*), count(DISTINCT day) FROM read_csv(['%s'], hive_partitioning=false)", strings.Join(paths, "','"))
	if got != "6|3" {
		t.Errorf("rows and days are %s", got)
	}
}
