package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
)

const writeWideParquet = `
import sys, duckdb
duckdb.sql(f"""COPY (SELECT i AS id, i % 8 AS part, md5(i::VARCHAR) AS a, sha256(i::VARCHAR) AS b FROM range(400000) t(i))
  TO '{sys.argv[1]}' (ROW_GROUP_SIZE 50000)""")
`

func TestQueriesReadOnlyWhatTheyNeed(t *testing.T) {
	server := testenv.S3(t)
	proxy, bucket, dir := testenv.NewProxy(t, server.Server), "s3://"+server.Bucket(t), t.TempDir()
	testenv.Python(t, writeWideParquet, filepath.Join(dir, "a.parquet"))
	upload(t, server, bucket+"/a.parquet", must(os.ReadFile(filepath.Join(dir, "a.parquet"))))
	load(t, server.Env(), writeSpec(t, "source: {url: %s/a.parquet}\noutput: {url: %[1]s/table/, partition_by: [part]}", bucket))
	callSluice(t, server.Env(), 0, "query", "SELECT * FROM source", bucket+"/a.parquet", "--to", bucket+"/a.csv")
	bytesOf := func(sql, key, want string) int64 {
		proxy.Reset()
		if got, _ := callSluice(t, proxy.Env(), 0, "query", sql, bucket+key, "--no-output-header"); got != want+"\n" {
			t.Errorf("%s: got %q, want %s", sql, got, want)
		}
		return proxy.Sent.Load()
	}
	const everything = "SELECT count(*) FROM source WHERE a <> b AND id + part >= 0"
	for _, c := range []struct {
		saving, key, sql, want string
		times                  int64
	}{
		{"columns", "/a.parquet", "SELECT sum(id) FROM source", "79999800000", 10},
		{"row groups", "/a.parquet", everything + " AND id < 100", "100", 6},
		{"LIMIT", "/a.csv", "SELECT id FROM source LIMIT 2", "0\n1", 10},
		{"partitions", "/table/", everything + " AND part = 3", "50000", 6},
	} {
		all, few := bytesOf(everything, c.key, "400000"), bytesOf(c.sql, c.key, c.want)
		if t.Logf("%s: %d bytes of %d", c.saving, few, all); few*c.times > all {
			t.Errorf("%s should cut the bytes %d-fold", c.saving, c.times)
		}
	}
	if others := proxy.Requests(func(r *http.Request) bool {
		return strings.Contains(r.URL.Path, "part=") && !strings.Contains(r.URL.Path, "part=3/")
	}); len(others) > 0 {
		t.Errorf("%s was read", others[0].URL)
	}
}

func TestAClosedPipeEndsQuietly(t *testing.T) {
	script := fmt.Sprintf("sluice query 'SELECT * FROM source' %q | head -1", rotating(t, 100_000, 3, 40))
	if output, err := exec.Command("bash", "-o", "pipefail", "-c", script).CombinedOutput(); err != nil || strings.Count(string(output), "\n") != 1 {
		t.Errorf("got %q (%v), want only the header", output, err)
	}
}
