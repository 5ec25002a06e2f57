package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/sluice-data/sluice/infra/blueprint"
)

// The targets.
const (
	onFolder = "folder"
	onS3     = "s3"
	onWorker = "worker"
)

// settings are what results must share to stand in one table.
type settings struct {
	MiB       float64 `json:"mib"`
	Seed      int64   `json:"seed"`
	Runs      int     `json:"runs"`
	PeerRuns  int     `json:"peer_runs"`
	Target    string  `json:"target"`
	LatencyMS int     `json:"latency_ms"`
	MemoryMB  int     `json:"memory_mb,omitempty"`
	Machine   string  `json:"machine"`
	Peers     string  `json:"peers"`
}

type bench struct {
	settings
	contestants []string
	checkPeers  bool
	timeout     time.Duration
	dir         string // keeps generated inputs between runs
	scratch     string
	tools       string
	sluice      string
	s3          *s3Server
	cores       cores
}

func (b *bench) commonFlags(name string) *flag.FlagSet {
	flags := flag.NewFlagSet(name, flag.ExitOnError)
	flags.Float64Var(&b.MiB, "mb", 256, "size of each input in MiB, as text before any compression or conversion")
	flags.DurationVar(&b.timeout, "timeout", 10*time.Minute, "longest that one run may take")
	flags.StringVar(&b.dir, "dir", filepath.Join(os.TempDir(), "sluice-bench"), "folder for outputs, and for inputs and their checksums, which are kept")
	return flags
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
	if err = errors.Join(b.install(ctx), b.build(ctx)); err != nil || b.Target == onFolder {
		return err
	}
	if b.Target == onWorker {
		if b.cores, err = reserveCore(ctx); err != nil {
			return err
		}
	}
	if b.s3, err = startS3(ctx, b.tools, filepath.Join(b.scratch, "s3")); err == nil && (b.LatencyMS > 0 || b.Target == onWorker) {
		b.s3.addProxy(time.Duration(b.LatencyMS) * time.Millisecond)
	}
	return err
}

func (b *bench) install(ctx context.Context) error {
	groups := map[string][]string{onFolder: {"readers"}, onS3: {"readers", "s3"}, onWorker: {"readers", "s3", "aws"}}
	install := exec.CommandContext(ctx, "scripts/tools", groups[b.Target]...)
	install.Stderr = os.Stderr
	tools, err := install.Output()
	if err != nil {
		return fmt.Errorf("install the peers (run from the repository's root): %w", err)
	}
	b.tools = strings.TrimSpace(string(tools))
	versions, err := b.python(ctx, "versions", job{}).Output()
	b.Peers = strings.TrimSpace(string(versions))
	b.Machine = fmt.Sprintf("%d cores, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	return explain(err)
}

func (b *bench) build(ctx context.Context) error {
	var args []string
	switch {
	case b.Target == onWorker:
		args = blueprint.BuildArgs(b.functionsDir())
	case b.sluice == "":
		b.sluice = filepath.Join(b.scratch, "sluice")
		args = []string{"build", "-o", b.sluice, "./cmd/sluice"}
	default:
		return nil
	}
	_, err := exec.CommandContext(ctx, "go", args...).Output()
	return explain(err)
}

func (b *bench) tearDown() {
	if b.s3 != nil {
		b.s3.stop()
	}
	_ = os.RemoveAll(b.scratch)
}

// measure returns what it has so far along with an error. A peer that fails is only reported.
func (b *bench) measure(ctx context.Context, cases []benchCase, jsonPath string) (report, error) {
	r := report{settings: b.settings}
	var failed error
	for _, c := range cases {
		if b.Target == onWorker && (c.command != "run" || c.input.scattered) {
			log.Printf("%s: skipped, since a worker only loads ranges of a large file", c.name)
			continue
		}
		result, err := b.measureCase(ctx, c)
		if err == nil && jsonPath != "" {
			err = appendResult(jsonPath, b.settings, result)
		}
		if err != nil {
			return r, fmt.Errorf("%s: %w", c.name, err)
		}
		if result.Tools[0].Error != "" {
			failed = errors.Join(failed, fmt.Errorf("sluice failed on %s", c.name))
		}
		r.Results = append(r.Results, result)
	}
	return r, failed
}
