package main

import (
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"
)

func saved(t *testing.T) []report {
	path := filepath.Join(t.TempDir(), "results.jsonl")
	add := func(s settings, name string, sluice, polars float64) {
		r := newResult(benchCase{name: name, group: "standard", command: "run"}, 100, [][]measurement{
			{{Tool: "sluice", WallSeconds: sluice, OutputMiB: 3, PeakMiB: 70}}, {{Tool: "polars", WallSeconds: polars, OutputMiB: 2}},
		})
		if err := appendResult(path, s, r); err != nil {
			t.Fatal(err)
		}
	}
	folder := settings{Target: onFolder, Machine: "a <small> one"}
	add(folder, "sensors", 9, 9)
	add(settings{Target: onWorker}, "sensors", 1, 3)
	add(settings{Target: onWorker, LatencyMS: 30}, "people", 4, 5)
	add(settings{Target: onWorker, LatencyMS: 30}, "sensors", 2, 3)
	add(folder, "people", 2, 4)
	add(folder, "sensors", 1, 8)
	reports, err := readReports([]string{path})
	if err != nil {
		t.Fatal(err)
	}
	return reports
}

func TestSummaryKeepsTheLastResultOfEachSetting(t *testing.T) {
	text, _ := summary(saved(t))
	for _, want := range []string{
		"| sensors | 1.00 |  | 8.00 | **8.00x** | 1.50 | 70 |\n| people |",
		"over 2 of 2 cases: **4.00x** the faster peer. Worst: people, 2.00x.",
		"| sensors | **100** |", "| sensors | **50** |",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestChartBarsAreToScale(t *testing.T) {
	text, err := chart(saved(t))
	var svg struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>g>rect"`
	}
	if err != nil || xml.Unmarshal([]byte(text), &svg) != nil || len(svg.Bars) != 4 {
		t.Fatalf("got %v and\n%s", err, text)
	}
	for i, seconds := range []float64{1, 8, 2, 4} {
		if off := svg.Bars[i].Width - seconds/8*longestBar; off < -1 || off > 1 {
			t.Errorf("the bar of %g s is %g wide", seconds, svg.Bars[i].Width)
		}
	}
}

func TestTheModelTakesTheRatesWithLatency(t *testing.T) {
	r, err := workerRates(saved(t), "sensors")
	if err != nil || r.LatencyMS != 30 || len(r.Results) != 2 || r.Results[0].MiBPerSecond != 50 {
		t.Errorf("got %+v, %v", r, err)
	}
	if _, err := workerRates(saved(t), "ratings"); err == nil {
		t.Error("a job that was not measured was accepted")
	}
}
