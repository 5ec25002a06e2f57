package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/spec"
)

func TestEveryCaseIsAValidPipeline(t *testing.T) {
	for _, c := range allCases() {
		if c.command != "run" {
			continue
		}
		if _, err := spec.Parse([]byte(newJob(c, "in", "out").pipeline()), c.name+".yaml"); err != nil {
			t.Error(err)
		}
	}
}

func TestTheCheckSeesOneChangedValue(t *testing.T) {
	b := bench{
		settings: settings{MiB: 0.01, Seed: 1}, timeout: time.Minute,
		dir: t.TempDir(), scratch: t.TempDir(), tools: filepath.Dir(testenv.Tool(t, "readers")),
	}
	must := func(text string, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	cases, _ := chooseCases("group-csv")
	j := newJob(cases[0], must(b.prepare(t.Context(), cases[0].input)), filepath.Join(b.scratch, "table"))
	if _, err := b.measureRun(t.Context(), "polars", j, j.Output); err != nil {
		t.Fatal(err)
	}
	want := must(b.digest(t.Context(), "expect", j))
	if got := must(b.digest(t.Context(), "digest", j)); got != want {
		t.Fatalf("Polars gave %s, want %s", got, want)
	}

	path := filepath.Join(j.Output, "printed.csv")
	printed, err := os.ReadFile(path)
	must("", err)
	must("", os.WriteFile(path, []byte(strings.Replace(string(printed), "F,", "M,", 1)), 0o600))
	if must(b.digest(t.Context(), "digest", j)) == want {
		t.Error("the checksum did not change")
	}
}

func TestRatiosAreAgainstTheFasterSoundPeer(t *testing.T) {
	runs := func(tool string, outputMiB float64, walls ...float64) (all []measurement) {
		for _, wall := range walls {
			all = append(all, measurement{Tool: tool, WallSeconds: wall, OutputMiB: outputMiB})
		}
		return all
	}
	c, failed := benchCase{command: "run"}, []measurement{{Error: "wrong rows"}}
	results := []result{
		newResult(c, 1, [][]measurement{runs("sluice", 5, 9, 1, 2), runs("duckdb", 1, 5), runs("polars", 4, 3, 5)}),
		newResult(c, 1, [][]measurement{runs("sluice", 1, 1), runs("duckdb", 1, 8), failed}),
		newResult(c, 1, [][]measurement{failed, runs("duckdb", 1, 8)}),
	}
	if r := results[0]; r.Against != "polars" || r.Speedup != 2 || r.SizeRatio != 1.25 {
		t.Errorf("got %+v", r)
	}
	if text := (report{Results: results}).markdown(); !strings.Contains(text, "over 2 of 3 cases: **4.00x**") {
		t.Errorf("got %s", text)
	}
}
