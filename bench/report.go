package main

import (
	"fmt"
	"math"
	"strings"
)

// report is the results that share their settings.
type report struct {
	settings
	Results []result
}

type result struct {
	Case     string        `json:"case"`
	Group    string        `json:"group"`
	InputMiB float64       `json:"input_mib"`
	Tools    []measurement `json:"tools"` // Sluice first
	// MiBPerSecond is Sluice's rate over the stored input. A compressed one has its rate as text too.
	MiBPerSecond     float64 `json:"mib_per_second,omitempty"`
	TextMiBPerSecond float64 `json:"text_mib_per_second,omitempty"`
	// Against is the faster peer. Speedup is its wall time over Sluice's, and SizeRatio is Sluice's
	// output size over its. They are absent unless Sluice and a peer both gave the right rows.
	Against   string  `json:"against,omitempty"`
	Speedup   float64 `json:"speedup,omitempty"`
	SizeRatio float64 `json:"size_ratio,omitempty"`
}

func newResult(c benchCase, inputMiB float64, runs [][]measurement) result {
	r := result{Case: c.name, Group: c.group, InputMiB: inputMiB}
	for _, tool := range runs {
		r.Tools = append(r.Tools, summarize(tool))
	}
	sluice := r.Tools[0]
	if sluice.Error == "" {
		r.MiBPerSecond = inputMiB / sluice.WallSeconds
	}
	for _, peer := range r.Tools[1:] {
		speedup := peer.WallSeconds / sluice.WallSeconds
		if sluice.Error == "" && peer.Error == "" && (r.Against == "" || speedup < r.Speedup) {
			r.Against, r.Speedup = peer.Tool, speedup
			if c.command == "run" {
				r.SizeRatio = sluice.OutputMiB / peer.OutputMiB
			}
		}
	}
	return r
}

func meanSpeedup(results []result) (mean float64, count int) {
	var logs float64
	for _, r := range results {
		if r.Against != "" {
			logs += math.Log(r.Speedup)
			count++
		}
	}
	if count == 0 {
		return 0, 0
	}
	return math.Exp(logs / float64(count)), count
}

func (r report) heading() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%g MiB, seed %d, median of %d", r.MiB, r.Seed, r.Runs)
	if r.PeerRuns != r.Runs {
		fmt.Fprintf(&text, " (peers: %d)", r.PeerRuns)
	}
	text.WriteString(map[string]string{onFolder: ", on a folder", onS3: ", on local S3", onWorker: ", on one core against local S3"}[r.Target])
	if r.LatencyMS > 0 {
		fmt.Fprintf(&text, " with %d ms added to each request", r.LatencyMS)
	}
	if r.MemoryMB > 0 {
		fmt.Fprintf(&text, ", with deploy.memory %d", r.MemoryMB)
	}
	fmt.Fprintf(&text, ". %s. %s.\n\n", r.Machine, r.Peers)
	return text.String()
}

// markdown gives every figure of every tool.
func (r report) markdown() string {
	var text strings.Builder
	text.WriteString(r.heading())
	if r.Target != onFolder {
		text.WriteString("DuckDB only checks the rows here: it needs its httpfs extension for S3, and refuses conda-forge's unsigned build.\n\n")
	}
	text.WriteString("| Case | Tool | Wall s | CPU s | Peak MiB | Output MiB | Rows | Speed against the faster peer | Size against it |\n")
	text.WriteString("|---|---|--:|--:|--:|--:|---|--:|--:|\n")
	for _, result := range r.Results {
		name, speed, size := result.Case, "", ""
		if result.Against != "" {
			speed = fmt.Sprintf("**%.2fx** %s", result.Speedup, result.Against)
		}
		if result.SizeRatio > 0 {
			size = fmt.Sprintf("%+.1f%%", 100*(result.SizeRatio-1))
		}
		for _, m := range result.Tools {
			figures := fmt.Sprintf("%.2f | %.2f | %.0f | %.1f", m.WallSeconds, m.CPUSeconds, m.PeakMiB, m.OutputMiB)
			switch {
			case m.Error != "":
				figures = "| | | | FAILED"
			case m.Rows == "":
				figures += " | not compared"
			default:
				figures += " | agree"
			}
			fmt.Fprintf(&text, "| %s | %s | %s | %s | %s |\n", name, m.Tool, figures, speed, size)
			name, speed, size = "", "", ""
		}
	}
	text.WriteString(r.verdict())
	if r.Target == onWorker {
		text.WriteString("\n" + r.workerTable())
	}
	return text.String()
}
