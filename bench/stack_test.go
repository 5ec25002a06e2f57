package main

import (
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/sluice-data/sluice/internal/testenv"
)

func TestLoadsThroughTheFunctions(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the worker is measured on Linux only")
	}
	testenv.Tool(t, testenv.EmulatorTool)
	testenv.Tool(t, "bin/versitygw")
	t.Chdir("..")
	b := bench{
		settings: settings{MiB: 0.25, Seed: 1, Runs: 1, Target: onWorker}, contestants: []string{"sluice"}, timeout: time.Minute,
		dir: t.TempDir(), scratch: t.TempDir(), tools: filepath.Dir(testenv.Tool(t, "readers")),
	}
	err := b.build(t.Context())
	if err == nil {
		b.s3, err = startS3(t.Context(), b.tools, filepath.Join(b.scratch, "s3"))
	}
	if err != nil {
		t.Fatal(err)
	}
	defer b.tearDown()
	b.s3.addProxy(0)
	cases, _ := chooseCases("ratings")

	r, err := b.measureCase(t.Context(), cases[0])
	if err != nil {
		t.Fatal(err)
	}
	// Five partitions, and one result.
	if m := r.Tools[0]; m.Error != "" || m.Rows == "" || m.PeakMiB == 0 || m.Requests["create"] != 5 || m.Requests["part"] != 5 || m.Requests["put"] != 1 {
		t.Errorf("one range gave %+v", m)
	}

	counter := loadCounter{bench: b, benchCase: cases[0]}
	small, split := counter.count(t.Context(), b.MiB, 1), counter.count(t.Context(), b.MiB, 3)
	if counter.err != nil || small.Ranges != 0 || small.Steer.Puts < 15 {
		t.Fatalf("dispatch alone gave %+v, %v", small, counter.err)
	}
	if split.Ranges != 3 || split.Read.Fetched < split.Bytes || split.Merge.Puts != 11 {
		t.Errorf("three ranges gave %+v", split)
	}
}
