package main

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"slices"
	"strings"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// The chart's measures, in pixels.
const (
	chartTop    = 64
	barPitch    = 22
	groupGap    = 18
	longestBar  = 430
	chartMargin = 4
)

type chartGroup struct {
	Y            int
	Name, Detail string
	Bars         []chartBar
}

type chartBar struct {
	Y, Width            int
	Tool, Label, Factor string
}

var (
	toolNames   = map[string]string{"sluice": "Sluice", "duckdb": "DuckDB", "polars": "Polars"}
	inputNames  = map[string]string{"csv": "CSV", "tsv": "TSV", "jsonl": "JSON"}
	outputNames = map[string]string{"csv": "gzip CSV", "jsonl": "gzip JSON", "parquet": "Parquet"}
)

// chart draws the standard jobs of the first report that has any, as SVG.
func chart(reports []report) (string, error) {
	at := slices.IndexFunc(reports, func(r report) bool { return len(r.standard().Results) > 0 })
	if at < 0 {
		return "", errors.New("the results have none of the standard jobs")
	}
	r, slowest := reports[at].standard(), 0.0
	for _, result := range r.Results {
		for _, m := range result.Tools {
			slowest = max(slowest, m.WallSeconds)
		}
	}
	page := struct {
		Title, Detail string
		Height        int
		Groups        []chartGroup
	}{
		Title:  fmt.Sprintf("Seconds to load %g MiB (shorter is better)", r.MiB),
		Detail: r.Machine + ". " + r.Peers + ".", Height: chartTop,
	}
	for _, result := range r.Results {
		group := newChartGroup(result, slowest)
		group.Y = page.Height
		page.Groups, page.Height = append(page.Groups, group), page.Height+max(len(group.Bars), 2)*barPitch+groupGap
	}
	page.Height += chartMargin - groupGap
	var svg strings.Builder
	err := template.Must(template.New("chart").Parse(chartTemplate)).Execute(&svg, page)
	return svg.String(), err
}

func newChartGroup(r result, slowest float64) chartGroup {
	group := chartGroup{Name: r.Case}
	if cases, err := chooseCases(r.Case); err == nil {
		group.Detail = inputNames[cases[0].input.format] + " to " + outputNames[cases[0].output]
	}
	for _, tool := range []string{"sluice", "polars", "duckdb"} {
		m := r.tool(tool)
		if m.WallSeconds == 0 {
			continue
		}
		bar := chartBar{
			Y: len(group.Bars) * barPitch, Width: max(int(m.WallSeconds/slowest*longestBar+0.5), 1),
			Tool: toolNames[tool], Label: fmt.Sprintf("%.2f", m.WallSeconds),
		}
		if tool == "sluice" && r.Against != "" {
			bar.Factor = fmt.Sprintf("%.1fx the speed of %s", r.Speedup, toolNames[r.Against])
		}
		group.Bars = append(group.Bars, bar)
	}
	return group
}
