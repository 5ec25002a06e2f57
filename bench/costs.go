package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/sluice-data/sluice/bench/cost"
	"github.com/sluice-data/sluice/shared/spec"
)

const (
	fewRanges, manyRanges = 2, 8
	// Indexing has no cost that a larger file would dilute.
	mostGzipMiB = 256
)

// runCost takes the workers' rates from results, counts the requests of real loads, and prints the model.
func runCost(ctx context.Context, args []string) error {
	var b bench
	flags := b.commonFlags("bench cost [flags] RESULTS...")
	featured := flags.String("job", "sensors", "the standard job that is modelled at every size")
	raised := flags.Int("concurrency", 200, "the deploy.max_concurrency to show beside the default")
	_ = flags.Parse(args) // it exits on an error
	if b.MiB < 4 || *raised < 1 {
		return errors.New("-mb must be at least 4, and -concurrency at least 1")
	}
	reports, err := readReports(flags.Args())
	if err != nil {
		return err
	}
	rates, err := workerRates(reports, *featured)
	if err != nil {
		return err
	}
	b.Target, b.Seed, b.LatencyMS, b.MemoryMB = onWorker, rates.Seed, rates.LatencyMS, rates.MemoryMB
	defer b.tearDown()
	if err := b.setUp(ctx); err != nil {
		return err
	}
	var counter loadCounter
	var jobs []cost.Job
	for i, r := range rates.Results {
		cases, err := chooseCases(r.Case)
		if err != nil {
			return err
		}
		counter = loadCounter{bench: b, benchCase: cases[0]}
		if jobs = append(jobs, counter.profile(ctx, r, i == 0)); counter.err != nil {
			return fmt.Errorf("%s: %w", r.Case, counter.err)
		}
	}
	stack := cost.Stack{
		MemoryMB: int(counter.deployed.Memory), Concurrency: counter.deployed.MaxConcurrency,
		LatencySeconds: float64(b.LatencyMS) / 1000, Slowdown: 1,
	}
	fmt.Print(cost.Markdown(stack, *raised, jobs))
	fmt.Printf("- Rates are of one range of %g MiB, and counts of %d ranges of %g MiB. %s.\n", rates.MiB, fewRanges, b.MiB/fewRanges, rates.Machine)
	return nil
}

// workerRates picks the worker's results with the most latency, and puts the featured job first.
func workerRates(reports []report, featured string) (report, error) {
	isFeatured := func(r result) bool { return r.Case == featured && r.Against != "" }
	reports = slices.DeleteFunc(slices.Clone(reports), func(r report) bool {
		return r.Target != onWorker || !slices.ContainsFunc(r.standard().Results, isFeatured)
	})
	if len(reports) == 0 {
		return report{}, fmt.Errorf("the results lack the standard job %s beside a peer on -target worker", featured)
	}
	r := slices.MaxFunc(reports, func(a, b report) int { return cmp.Compare(a.LatencyMS, b.LatencyMS) }).standard()
	at := slices.IndexFunc(r.Results, isFeatured)
	r.Results = slices.Concat(r.Results[at:at+1], r.Results[:at], r.Results[at+1:])
	return r, nil
}

// loadCounter runs one case's loads through the functions. After an error it does nothing.
type loadCounter struct {
	bench
	benchCase benchCase
	deployed  spec.Deploy
	err       error
}

func (l *loadCounter) profile(ctx context.Context, r result, withGzip bool) cost.Job {
	const mebibyte, smallMiB = 1 << 20, cost.SmallBytes / (1 << 20)
	largeMiB := l.MiB
	j := cost.Job{
		Name: r.Case, Partitioned: len(l.benchCase.partitionBy) > 0, Parquet: l.benchCase.output == "parquet",
		Rate: r.MiBPerSecond * mebibyte, StartupSeconds: r.Tools[0].StartupMS / 1000,
		Small:  l.count(ctx, smallMiB, 1).Steer,
		Counts: cost.Fit(l.count(ctx, smallMiB, fewRanges), l.count(ctx, smallMiB, manyRanges), l.count(ctx, largeMiB, fewRanges)),
	}
	if withGzip {
		j.PeerRate = j.Rate / r.Speedup
		// The index is what planning a large gzip takes beyond planning a small one.
		l.benchCase.input.suffix = ".gz"
		gzipMiB := min(largeMiB, mostGzipMiB)
		small, large := l.planSeconds(ctx, smallMiB), l.planSeconds(ctx, gzipMiB)
		j.GzipRatio, j.IndexRate = large.stored/(gzipMiB*mebibyte), (gzipMiB-smallMiB)*mebibyte/(large.seconds-small.seconds)
		if l.err == nil && j.IndexRate <= 0 {
			l.err = errors.New("the gzip was too small to time its index: raise -mb")
		}
	}
	return j
}

type planned struct{ stored, seconds float64 }

// planSeconds times the first call of advance, which follows that of dispatch.
func (l *loadCounter) planSeconds(ctx context.Context, mib float64) planned {
	stored, calls := l.load(ctx, mib, fewRanges)
	if l.err != nil {
		return planned{}
	}
	return planned{stored, calls[1].seconds}
}

func (l *loadCounter) count(ctx context.Context, mib float64, ranges int) (load cost.Load) {
	var calls []call
	load.Bytes, calls = l.load(ctx, mib, ranges)
	phases := map[phase]*cost.Usage{steering: &load.Steer, reading: &load.Read, merging: &load.Merge}
	for _, c := range calls {
		*phases[c.phase] = phases[c.phase].Plus(1, c.usage())
		if c.phase == reading {
			load.Ranges++
		}
	}
	return load
}

// usage sorts the requests by their price. Deletes are free.
func (c call) usage() cost.Usage {
	r := c.requests
	return cost.Usage{
		Seconds: c.seconds, Fetched: float64(c.fetched), Sent: float64(c.put),
		Gets: float64(r["get"] + r["head"]), Puts: float64(r["put"] + r["list"] + r["create"] + r["part"] + r["complete"]),
	}
}

// load cuts an input into ranges, or leaves it to dispatch if that is one, and checks the rows.
func (l *loadCounter) load(ctx context.Context, mib float64, ranges int) (stored float64, calls []call) {
	if l.err != nil {
		return 0, nil
	}
	l.MiB = mib
	log.Printf("%s%s: counting %.3g MiB in %d ranges", l.benchCase.name, l.benchCase.input.suffix, mib, ranges)
	t, err := l.newTrial(ctx, l.benchCase)
	if err == nil {
		err = t.clear()
	}
	if l.err = err; err != nil {
		return 0, nil
	}
	split := asDeployed
	if ranges > 1 {
		split = cut{1, max(t.inputBytes, int64(mib*(1<<20)))/int64(ranges) + 1}
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	s, err := l.deploy(ctx, t.timed, split)
	defer s.stop()
	if err == nil {
		l.deployed, err = s.pipeline.Deploy, s.load()
	}
	if err == nil {
		_, err = l.checkRows(ctx, t.local, t.want)
	}
	l.err = err
	return float64(t.inputBytes), s.calls
}
