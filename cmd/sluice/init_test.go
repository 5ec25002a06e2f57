package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
)

// initAndRun loads a source by the pipeline file that init prints, and returns the table's files.
func initAndRun(t *testing.T, source string) string {
	t.Helper()
	cmd := exec.Command("sluice", "init", source)
	cmd.Dir = t.TempDir()
	pipeline, err := cmd.Output()
	check(t, err)
	load(t, nil, writeSpec(t, "%s", pipeline))
	return filepath.Join(cmd.Dir, "lake", "*", "*.parquet")
}

func TestInitThenRunGivesTheKnownAnswers(t *testing.T) {
	for _, c := range []struct{ file, query, want string }{
		{"weather.csv", `SELECT count(*), count_if(origin = 'EWR'), count_if(origin = 'JFK'), count(DISTINCT (origin, month)), count(wind_gust),
			epoch(min(time_hour))::BIGINT, typeof(min(month)), typeof(min(wind_dir)), typeof(min(wind_gust))`,
			"26115|8703|8706|36|5337|1357020000|BIGINT|BIGINT|DOUBLE"},
		{"zipcodes.csv", `SELECT count(*), count(DISTINCT state), count_if(zip_code LIKE '0%'), typeof(min(latitude))`, "42049|59|3256|DOUBLE"},
	} {
		t.Run(c.file, func(t *testing.T) {
			t.Parallel()
			if got := duckdb(t, "%s FROM '%s'", c.query, initAndRun(t, testenv.Data(t, c.file))); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestInitRenamesParquetColumnsAndKeepsNestedTypes(t *testing.T) {
	source := filepath.Join(t.TempDir(), "orders.parquet")
	testenv.Python(t, `import sys, pyarrow as pa, pyarrow.parquet as pq
pq.write_table(pa.table({'Order "ID"': [7], "tags": [["a", "b"]]}), sys.argv[1])`, source)
	if got, want := duckdb(t, "SELECT order_id, tags[2], typeof(tags) FROM '%s'", initAndRun(t, source)), "7|b|VARCHAR[]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
