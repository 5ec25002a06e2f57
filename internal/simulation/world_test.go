package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/memory"
)

const (
	sourceKey   = "in/file.csv"
	tablePrefix = "table/"
	statePrefix = "_sluice/table/"
)

// version is one content of the source file.
type version struct {
	name       string
	partitions int // with one row each
	rejects    int // the pipeline allows one
}

var (
	versionA    = version{"A", 2, 0}
	versionB    = version{"B", 2, 0}
	oneFile     = version{"C", 1, 0}
	withReject  = version{"R", 2, 1}
	badData     = version{"X", 1, 2}
	longList    = version{"L", 33, 0}
	allVersions = []version{versionA, versionB, oneFile, withReject, badData, longList}
)

func (v version) content() []byte {
	text := []byte("version,part\n")
	for part := range v.partitions {
		text = fmt.Appendf(text, "%s,%d\n", v.name, part)
	}
	return append(text, strings.Repeat(v.name+",oops\n", v.rejects)...)
}

// edition is a version of the pipeline. Every row says which one wrote it.
type edition int

const (
	older edition = iota
	newer
)

var pipelines = sync.OnceValue(func() (parsed [2]*spec.Pipeline) {
	for e := range parsed {
		parsed[e] = must(spec.Parse(fmt.Appendf(nil, `
source: {url: "s3://landing/in/", format: csv, delimiter: ",", header: true}
columns: {version: string, part: int}
query: SELECT version, %d AS edition, part FROM source
max_rejects: 1
output: {url: "s3://lake/table/", compression: none, partition_by: [part]}
`, e), "pipeline.yaml"))
	}
	return parsed
})

// must is for calls that no fault is injected into.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is one source file, one table, and the processes that race to load the one into the other.
type world struct {
	*scheduler
	ctx           context.Context
	landing, lake *memory.Store
	began         time.Time
	splitSize     int64
	deployed      edition
	retries       int
	history
}

func newWorld(ctx context.Context, seed uint64) *world {
	w := &world{ctx: ctx, landing: memory.New("landing"), lake: memory.New("lake"), began: time.Now()}
	w.scheduler = &scheduler{random: rand.New(rand.NewPCG(seed, 0)), afterStep: w.watch}
	return w
}

func (w *world) open(e edition, source, lake store.Store) *job.Job {
	return must(job.Open(w.ctx, pipelines()[e], job.Options{
		Epoch: w.began.Add(time.Duration(e-2) * time.Minute), Resources: job.Resources{Workers: 1, Memory: job.MinMemory},
		SplitSize: w.splitSize, Stores: &job.Stores{Source: source, Table: lake, State: lake},
	}))
}

func (w *world) jobOf(a *actor, e edition) *job.Job {
	return w.open(e, faultyStore{w.landing, w.scheduler, a}, faultyStore{w.lake, w.scheduler, a})
}

func (w *world) soon() int { return len(w.trace) + w.random.IntN(25) }

// upload replaces the source file. The caller sends the event.
func (w *world) upload(v version) {
	w.uploaded, w.forgetsSinceUpload, w.forgotten = v, w.forgetsRunning, false
	w.uploads++
	if err := w.landing.Put(w.ctx, sourceKey, v.content()); err != nil {
		panic(err)
	}
}

// deliver hands an event to a function until one deals with it, as a queue does.
func (w *world) deliver(wakeAt int, e edition, want job.Want) *actor {
	want.Event = true
	const maxRetries = 60
	again := func() {
		if w.retries++; w.retries > maxRetries {
			w.violate("an event cannot be dealt with")
			return
		}
		w.deliver(w.soon(), w.deployed, want)
	}
	inSteps := w.chance(0.3)
	a := w.spawn("event", wakeAt, func(a *actor) {
		j := w.jobOf(a, e)
		load, report, err := j.Begin(w.ctx, sourceKey, want)
		if load != nil && inSteps {
			report, err = w.finishInSteps(a, e, load, nil)
		} else if load != nil {
			report, err = j.Finish(w.ctx, load)
		}
		if w.heard(a, e, report, err); a.crashed || err != nil || report.State == ledger.Failed && !report.BadData {
			again()
		}
	})
	a.onStall = again
	return a
}

// finishInSteps is a state machine: all that passes between steps is JSON, a step that fails is
// run again, and one that timed out goes on beside its second run.
func (w *world) finishInSteps(a *actor, e edition, load *job.Load, results []job.Result) (job.Report, error) {
	j := w.jobOf(a, e)
	for errs := 0; ; {
		if len(results) > 0 && w.trouble(0.3) {
			load, results := viaJSON(load), viaJSON(results)
			w.spawn("twin of "+a.name, w.soon(), func(twin *actor) {
				if len(results) == 1 && w.chance(0.5) {
					results = nil // so it runs the task again
				}
				report, err := w.finishInSteps(twin, e, load, results)
				w.heard(twin, e, report, err)
			})
		}
		next := viaJSON(load)
		tasks, report, err := j.Advance(w.ctx, next, viaJSON(results))
		if err == nil {
			load, results = next, nil
		}
		for _, task := range tasks {
			if result, workErr := j.Work(w.ctx, viaJSON(task)); workErr == nil {
				results = append(results, result)
			} else {
				err = workErr
			}
		}
		if errs++; err == nil {
			errs = 0
		} else if errs > 1 {
			if report, err = j.Fail(w.ctx, load, err); err != nil {
				return job.Report{}, err
			}
		}
		if report != nil {
			return *report, nil
		}
	}
}

func viaJSON[T any](value T) (decoded T) {
	if err := json.Unmarshal(must(json.Marshal(value)), &decoded); err != nil {
		panic(err)
	}
	return decoded
}

// command is `sluice run`, which nobody retries.
func (w *world) command(wakeAt int, want job.Want) *actor {
	want.RetryFailed = true
	return w.spawn("run", wakeAt, func(a *actor) {
		reports, _ := w.jobOf(a, older).Run(w.ctx, job.Selection{}, want, nil)
		for _, report := range reports {
			w.heard(a, older, report, nil)
		}
	})
}

// sweep tidies, taking every attempt for dead, and sends an event for a file that is owed one.
func (w *world) sweep(wakeAt int) {
	w.spawn("sweep", wakeAt, func(a *actor) {
		if owed, _ := w.jobOf(a, w.deployed).Ledger().Tidy(w.ctx, ledger.TidyOptions{}); len(owed) > 0 {
			w.deliver(w.soon(), w.deployed, job.Want{})
		}
	})
}

func (w *world) forget(wakeAt int) *actor {
	return w.spawn("forget", wakeAt, func(a *actor) {
		uploads := w.uploads
		w.forgetsRunning, w.forgetsSinceUpload, w.everForgot = w.forgetsRunning+1, w.forgetsSinceUpload+1, true
		err := w.jobOf(a, w.deployed).Forget(w.ctx, store.Location{Bucket: "landing", Key: sourceKey})
		if err == nil || errors.Is(err, ledger.ErrUnknownSource) {
			w.forgetsRunning-- // after any other error, its write may land at any time
		}
		w.forgotten = w.forgotten || err == nil && uploads == w.uploads
	})
}

// expireUpload is a lifecycle rule.
func (w *world) expireUpload(wakeAt int) {
	w.spawn("lifecycle", wakeAt, func(*actor) {
		if pending := must(collect(w.lake.Pending(w.ctx, ""))); len(pending) > 0 {
			_ = w.lake.Abort(w.ctx, pending[w.random.IntN(len(pending))].Staged)
		}
	})
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) anyVersion() version {
	if w.chance(0.005) {
		return longList
	}
	return oneOf(w, versionA, versionA, versionA, versionB, versionB, oneFile, withReject, badData)
}

// play makes up a schedule from the seed, and runs it to its end.
func (w *world) play() {
	if w.chance(0.08) {
		w.splitSize = 18
	}
	if w.upload(w.anyVersion()); w.chance(0.6) {
		w.deliver(0, older, job.Want{})
		w.run()
	}
	some := func(p float64) float64 { return oneOf(w, 0, p, 3*p) }
	w.faultsLeft = w.random.IntN(8)
	w.odds = odds{
		yield: oneOf(w, 0.02, 0.1, 0.5), stall: some(0.015), crash: some(0.004), refuse: some(0.003),
		loseReply: some(0.004), delay: some(0.006), falseGone: some(0.06),
	}
	start := len(w.trace)
	sometime := func() int { return start + w.random.IntN(50) }
	w.deliver(sometime(), older, job.Want{})
	for range oneOf(w, 1, 2, 2) {
		v := w.anyVersion()
		w.spawn("upload "+v.name, sometime(), func(*actor) {
			w.upload(v)
			w.deliver(w.soon(), w.deployed, job.Want{})
		})
	}
	if w.chance(0.2) {
		w.spawn("deploy", sometime(), func(*actor) {
			w.deployed = newer
			w.deliver(w.soon(), newer, job.Want{Stale: w.chance(0.7)})
		})
	}
	if w.chance(0.3) {
		want := job.Want{Force: w.chance(0.5), Stale: w.chance(0.5)}
		w.forced = want.Force
		w.command(sometime(), want)
	}
	if w.chance(0.3) {
		w.sweep(sometime())
	}
	if w.chance(0.12) {
		w.forget(sometime())
	}
	for range oneOf(w, 0, 0, 1, 3) {
		w.expireUpload(sometime())
	}
	w.run()
	w.checkNoFalseFailure()
	w.calmDown()
}

// calmDown ends the faults and sweeps, as the deployed stack does every hour.
func (w *world) calmDown() {
	w.faultsLeft = 0
	w.sweep(0)
	w.run()
}
