package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// summary gives each report as a table with one row for each case.
func summary(reports []report) (string, error) {
	var tables []string
	for _, r := range reports {
		if r.Target == onWorker {
			tables = append(tables, r.heading()+r.workerTable())
		} else {
			tables = append(tables, r.heading()+r.compactTable()+r.verdict())
		}
	}
	return strings.Join(tables, "\n"), nil
}

func (r report) compactTable() string {
	var text strings.Builder
	text.WriteString("| Case | Sluice s | DuckDB s | Polars s | Speed-up | Size ratio | Peak MiB |\n|---|--:|--:|--:|--:|--:|--:|\n")
	for _, result := range r.Results {
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s | %s |\n", result.Case,
			result.seconds("sluice"), result.seconds("duckdb"), result.seconds("polars"),
			figure("**%.2fx**", result.Speedup), figure("%.2f", result.SizeRatio), figure("%.0f", result.Tools[0].PeakMiB))
	}
	return text.String()
}

func (r report) workerTable() string {
	var text strings.Builder
	text.WriteString("| Case | Input MiB/s | Wall s | CPU s | Peak MiB | Start-up ms | Requests | Polars s |\n|---|--:|--:|--:|--:|--:|---|--:|\n")
	for _, result := range r.Results {
		m, rate := result.Tools[0], figure("**%.0f**", result.MiBPerSecond)
		if result.TextMiBPerSecond > 0 {
			rate += fmt.Sprintf(" (%.0f as text)", result.TextMiBPerSecond)
		}
		var counts []string
		for _, kind := range slices.Sorted(maps.Keys(m.Requests)) {
			counts = append(counts, fmt.Sprint(m.Requests[kind], " ", kind))
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s | %s | %s |\n", result.Case, rate, result.seconds("sluice"),
			figure("%.2f", m.CPUSeconds), figure("%.0f", m.PeakMiB), figure("%.0f", m.StartupMS), strings.Join(counts, ", "), result.seconds("polars"))
	}
	return text.String()
}

// verdict gives the geometric mean of the speed-ups, and the least of them.
func (r report) verdict() string {
	mean, count := meanSpeedup(r.Results)
	if count == 0 {
		return ""
	}
	compared := slices.DeleteFunc(slices.Clone(r.Results), func(r result) bool { return r.Against == "" })
	worst := slices.MinFunc(compared, func(a, b result) int { return cmp.Compare(a.Speedup, b.Speedup) })
	return fmt.Sprintf("\nGeometric mean over %d of %d cases: **%.2fx** the faster peer. Worst: %s, %.2fx.\n",
		count, len(r.Results), mean, worst.Case, worst.Speedup)
}

func (r result) tool(name string) measurement {
	if at := slices.IndexFunc(r.Tools, func(m measurement) bool { return m.Tool == name }); at >= 0 {
		return r.Tools[at]
	}
	return measurement{}
}

func (r result) seconds(tool string) string {
	if r.tool(tool).Error != "" {
		return "FAILED"
	}
	return figure("%.2f", r.tool(tool).WallSeconds)
}

// figure leaves out what was not measured.
func figure(format string, value float64) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprintf(format, value)
}
