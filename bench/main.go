// Bench runs the same jobs on Sluice, DuckDB and Polars, checks that the rows agree, and prints
// what each took. From the repository's root:
//
//	go run ./bench                                  # the four standard jobs at 256 MiB
//	go run ./bench -cases all -mb 1 -json all.json  # see -list
//	go run ./bench -target s3 -latency 30
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// settings are the flags that a report repeats.
type settings struct {
	MiB       float64 `json:"mib"`
	Seed      int64   `json:"seed"`
	Runs      int     `json:"runs"`
	Target    string  `json:"target"`
	LatencyMS int     `json:"latency_ms"`
}

type bench struct {
	settings
	contestants []string
	timeout     time.Duration
	dir         string // keeps generated inputs between runs
	scratch     string
	tools       string
	sluice      string
	s3          *s3Server
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	var b bench
	flag.Float64Var(&b.MiB, "mb", 256, "size of each input in MiB, as text before any compression or conversion")
	flag.Int64Var(&b.Seed, "seed", 1, "seed of the inputs")
	flag.IntVar(&b.Runs, "runs", 3, "runs of each tool; the median counts")
	flag.StringVar(&b.Target, "target", "folder", "where inputs and outputs are: folder, or s3 (versitygw on loopback)")
	flag.IntVar(&b.LatencyMS, "latency", 0, "milliseconds added to each S3 request")
	flag.DurationVar(&b.timeout, "timeout", 10*time.Minute, "longest that one run may take")
	flag.StringVar(&b.dir, "dir", filepath.Join(os.TempDir(), "sluice-bench"), "folder for outputs, and for inputs, which are kept")
	flag.StringVar(&b.sluice, "sluice", "", "binary to measure (default: build ./cmd/sluice)")
	names := flag.String("cases", "standard", "comma-separated cases or groups, or all")
	peers := flag.String("peers", "duckdb,polars", "comma-separated peers; may be empty")
	jsonPath := flag.String("json", "", "also write the report to this file, as JSON")
	list := flag.Bool("list", false, "list the groups and cases")
	flag.Parse()
	if *list {
		for _, c := range allCases() {
			fmt.Printf("%-11s %s\n", c.group, c.name)
		}
		return nil
	}
	b.contestants = strings.Fields("sluice " + strings.ReplaceAll(*peers, ",", " "))
	if b.Target == "s3" {
		b.contestants = slices.DeleteFunc(b.contestants, func(tool string) bool { return tool == "duckdb" })
	}
	cases, err := chooseCases(*names)
	if err = errors.Join(err, b.check()); err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	defer b.tearDown()
	if err := b.setUp(ctx); err != nil {
		return err
	}
	r, err := b.measure(ctx, cases)
	fmt.Print(r.markdown())
	if *jsonPath != "" {
		text, jsonErr := json.MarshalIndent(r, "", "  ")
		err = errors.Join(err, jsonErr, os.WriteFile(*jsonPath, append(text, '\n'), 0o644))
	}
	return err
}

func (b *bench) check() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; choose cases with -cases", flag.Arg(0))
	case b.MiB < 0.01 || b.Runs < 1:
		return errors.New("-mb must be at least 0.01, and -runs at least 1")
	case b.Target != "folder" && b.Target != "s3":
		return errors.New("-target must be folder or s3")
	case b.LatencyMS != 0 && b.Target != "s3":
		return errors.New("-latency needs -target s3")
	case slices.ContainsFunc(b.contestants[1:], func(peer string) bool { return peer != "duckdb" && peer != "polars" }):
		return errors.New("-peers takes duckdb and polars")
	}
	return nil
}

func (b *bench) setUp(ctx context.Context) (err error) {
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if err = os.MkdirAll(b.dir, 0o755); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp(b.dir, "run-"); err != nil {
		return err
	}
	install := exec.CommandContext(ctx, "scripts/tools", "readers")
	if b.Target == "s3" {
		install.Args = append(install.Args, "s3")
	}
	install.Stderr = os.Stderr
	tools, err := install.Output()
	if err != nil {
		return fmt.Errorf("install the peers (run from the repository's root): %w", err)
	}
	b.tools = strings.TrimSpace(string(tools))
	if b.sluice == "" {
		b.sluice = filepath.Join(b.scratch, "sluice")
		if _, err := exec.CommandContext(ctx, "go", "build", "-o", b.sluice, "./cmd/sluice").Output(); err != nil {
			return explain(err)
		}
	}
	if b.Target == "s3" {
		b.s3, err = startS3(ctx, b.tools, filepath.Join(b.scratch, "s3"), time.Duration(b.LatencyMS)*time.Millisecond)
	}
	return err
}

func (b *bench) tearDown() {
	if b.s3 != nil {
		b.s3.stop()
	}
	_ = os.RemoveAll(b.scratch)
}

// measure returns what it has so far along with an error. A peer that fails is only reported.
func (b *bench) measure(ctx context.Context, cases []benchCase) (report, error) {
	r := report{settings: b.settings, Machine: fmt.Sprintf("%d cores, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())}
	versions, err := b.python(ctx, "versions", job{}).Output()
	if err != nil {
		return r, explain(err)
	}
	r.Peers = strings.TrimSpace(string(versions))
	var failed error
	for _, c := range cases {
		result, err := b.measureCase(ctx, c)
		if err != nil {
			return r, fmt.Errorf("%s: %w", c.name, err)
		}
		if result.Tools[0].Error != "" {
			failed = errors.Join(failed, fmt.Errorf("sluice failed on %s", c.name))
		}
		r.Results = append(r.Results, result)
		r.MeanSpeedup, _ = meanSpeedup(r.Results)
	}
	return r, failed
}
