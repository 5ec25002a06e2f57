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
	"time"
)

// measurement is what one tool took for one case. Each figure is the median of the runs.
type measurement struct {
	Tool        string  `json:"tool"`
	WallSeconds float64 `json:"wall_seconds"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	PeakMiB     float64 `json:"peak_mib"`
	OutputMiB   float64 `json:"output_mib"`
	// StartupMS and Requests are a worker's. Its start-up is not part of WallSeconds.
	StartupMS float64  `json:"startup_ms,omitempty"`
	Requests  requests `json:"requests,omitempty"`
	// Rows is the number and checksum of the rows, which equal those that DuckDB computes from the
	// input. It is empty for an unchecked peer, and for describe, where each tool gives figures of its own.
	Rows  string `json:"rows,omitempty"`
	Error string `json:"error,omitempty"`
}

// trial is a case with its input in place.
type trial struct {
	timed, local job    // as the tools see it, and on disk
	input        string // the copy on disk that the tools read
	root         string
	inputBytes   int64
	want         string
}

func (b *bench) newTrial(ctx context.Context, c benchCase) (t trial, err error) {
	source, err := b.prepare(ctx, c.input)
	if err != nil {
		return t, err
	}
	if t.inputBytes, err = bytesUnder(source); err != nil {
		return t, err
	}
	if t.input, t.root = source, filepath.Join(b.scratch, "out"); b.s3 != nil {
		t.input, t.root = b.s3.inputRoot(), b.s3.outputRoot()
	}
	t.local = newJob(c, source, filepath.Join(t.root, "table"))
	if t.timed = t.local; b.s3 != nil {
		if t.timed, err = b.s3.stage(ctx, t.local); err != nil {
			return t, err
		}
		if c.command != "run" {
			t.timed.Output = t.local.Output
		}
	}
	t.want, err = b.expected(ctx, t.local)
	return t, err
}

// clear removes the table and its state, and lets the disk finish what the run before left to it.
func (t trial) clear() error {
	defer settleDisk()
	return errors.Join(os.RemoveAll(t.root), os.MkdirAll(t.root, 0o755))
}

func (b *bench) prepareAll(ctx context.Context, cases []benchCase) error {
	for _, c := range cases {
		if _, err := b.newTrial(ctx, c); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

// measureCase lets the tools take turns, so that a slow spell of the machine falls on all of them.
func (b *bench) measureCase(ctx context.Context, c benchCase) (result, error) {
	t, err := b.newTrial(ctx, c)
	if err != nil {
		return result{}, err
	}
	runs := make([][]measurement, len(b.contestants))
	for round := range b.Runs {
		for i, tool := range b.contestants {
			isPeer := i > 0
			if round > 0 && runs[i][len(runs[i])-1].Error != "" || isPeer && round >= b.PeerRuns {
				continue
			}
			if err := errors.Join(t.clear(), warm(t.input)); err != nil {
				return result{}, err
			}
			m, err := b.measureRun(ctx, tool, t.timed, t.local.Output)
			if err == nil && round == 0 && (!isPeer || b.checkPeers) {
				m.Rows, err = b.checkRows(ctx, t.local, t.want)
			}
			if ctx.Err() != nil {
				return result{}, ctx.Err()
			} else if err != nil {
				m.Error = err.Error()
			}
			log.Printf("%s: %s %.2f s %s", c.name, tool, m.WallSeconds, m.Error)
			runs[i] = append(runs[i], m)
		}
	}
	r := newResult(c, mebibytes(t.inputBytes), runs)
	if c.input.suffix != "" {
		r.TextMiBPerSecond = r.MiBPerSecond * b.MiB / r.InputMiB
	}
	return r, nil
}

// measureRun times one run, whose output lands in the folder table.
func (b *bench) measureRun(ctx context.Context, tool string, j job, table string) (m measurement, err error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	if tool == "sluice" && b.Target == onWorker {
		m, err = b.measureWorker(ctx, j)
	} else {
		m, err = b.measureProcess(ctx, tool, j, table)
	}
	if m.Tool = tool; err != nil {
		return m, err
	}
	size, err := bytesUnder(table)
	m.OutputMiB = mebibytes(size)
	return m, err
}

// measureProcess times one process, start-up included.
func (b *bench) measureProcess(ctx context.Context, tool string, j job, table string) (m measurement, err error) {
	cmd := pin(b.command(ctx, b.peersArgs(tool, j)...), b.cores.worker)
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
	return m, nil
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
		Tool: runs[0].Tool, Rows: runs[0].Rows, Requests: runs[0].Requests,
		StartupMS:   median(func(m measurement) float64 { return m.StartupMS }),
		WallSeconds: median(func(m measurement) float64 { return m.WallSeconds }),
		CPUSeconds:  median(func(m measurement) float64 { return m.CPUSeconds }),
		PeakMiB:     median(func(m measurement) float64 { return m.PeakMiB }),
		OutputMiB:   median(func(m measurement) float64 { return m.OutputMiB }),
	}
}
