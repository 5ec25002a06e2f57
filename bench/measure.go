package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// measurement is what one tool took for one case. Each figure is the median of the runs.
type measurement struct {
	Tool        string  `json:"tool"`
	WallSeconds float64 `json:"wall_seconds"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	PeakMiB     float64 `json:"peak_mib"`
	OutputMiB   float64 `json:"output_mib"`
	// Rows is the number and checksum of the rows, which equal those that DuckDB computes from the
	// input. It is empty for describe, where each tool gives figures of its own.
	Rows  string `json:"rows,omitempty"`
	Error string `json:"error,omitempty"`
}

// measureCase lets the tools take turns, so that a slow spell of the machine falls on all of them.
func (b *bench) measureCase(ctx context.Context, c benchCase) (result, error) {
	source, err := b.prepare(ctx, c.input)
	if err != nil {
		return result{}, err
	}
	size, err := bytesUnder(source)
	if err != nil {
		return result{}, err
	}
	root := filepath.Join(b.scratch, "out")
	local := newJob(c, source, filepath.Join(root, "table"))
	timed := local
	if b.s3 != nil {
		if timed, err = b.s3.stage(ctx, local); err != nil {
			return result{}, err
		}
		root = b.s3.outputRoot()
		local.Output = filepath.Join(root, "table")
		if c.command != "run" {
			timed.Output = local.Output
		}
	}
	want, err := b.digest(ctx, "expect", local)
	if err != nil {
		return result{}, err
	}

	runs := make([][]measurement, len(b.contestants))
	for round := range b.Runs {
		for i, tool := range b.contestants {
			if round > 0 && runs[i][len(runs[i])-1].Error != "" {
				continue
			}
			if err := errors.Join(ctx.Err(), os.RemoveAll(root), os.MkdirAll(root, 0o755)); err != nil {
				return result{}, err
			}
			m, err := b.measureRun(ctx, tool, timed, local.Output)
			if err == nil && round == 0 {
				if m.Rows, err = b.digest(ctx, "digest", local); err == nil && m.Rows != want {
					err = fmt.Errorf("wrong rows: %s, want %s", m.Rows, want)
				}
			}
			if err != nil {
				m.Error = err.Error()
			}
			log.Printf("%s: %s %.2f s %s", c.name, tool, m.WallSeconds, m.Error)
			runs[i] = append(runs[i], m)
		}
	}
	return newResult(c, mebibytes(size), runs), nil
}

func (b *bench) digest(ctx context.Context, action string, j job) (string, error) {
	if j.Command == "describe" {
		return "", nil
	}
	out, err := b.python(ctx, action, j).Output()
	return strings.TrimSpace(string(out)), explain(err)
}

// measureRun times one process, start-up included. Its output lands in the folder table.
func (b *bench) measureRun(ctx context.Context, tool string, j job, table string) (m measurement, err error) {
	m.Tool = tool
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	cmd := b.python(ctx, tool, j)
	if tool == "sluice" {
		if cmd, err = b.sluiceCommand(ctx, j); err != nil {
			return m, err
		}
	}
	if j.Command != "run" {
		if err := os.Mkdir(table, 0o755); err != nil {
			return m, err
		}
		printed, err := os.Create(filepath.Join(table, "printed.csv"))
		if err != nil {
			return m, err
		}
		defer printed.Close()
		cmd.Stdout = printed
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return m, fmt.Errorf("%w: %s", errors.Join(ctx.Err(), err), bytes.TrimSpace(stderr.Bytes()))
	}
	m.WallSeconds = time.Since(start).Seconds()
	m.CPUSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	m.PeakMiB = mebibytes(peakMemory(cmd.ProcessState))
	size, err := bytesUnder(table)
	m.OutputMiB = mebibytes(size)
	return m, err
}

func mebibytes(n int64) float64 { return float64(n) / (1 << 20) }

func summarize(runs []measurement) measurement {
	if last := runs[len(runs)-1]; last.Error != "" {
		return measurement{Tool: last.Tool, Error: last.Error}
	}
	median := func(figure func(measurement) float64) float64 {
		var values []float64
		for _, m := range runs {
			values = append(values, figure(m))
		}
		slices.Sort(values)
		return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
	}
	return measurement{
		Tool: runs[0].Tool, Rows: runs[0].Rows,
		WallSeconds: median(func(m measurement) float64 { return m.WallSeconds }),
		CPUSeconds:  median(func(m measurement) float64 { return m.CPUSeconds }),
		PeakMiB:     median(func(m measurement) float64 { return m.PeakMiB }),
		OutputMiB:   median(func(m measurement) float64 { return m.OutputMiB }),
	}
}
