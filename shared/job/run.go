package job

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/store"
)

const (
	// filesPerWorker keeps the cores busy while small files wait on the store.
	filesPerWorker = 64
	// spareTime is how long a run leaves alone the attempts at files that it did not look at.
	spareTime = 24 * time.Hour
)

// Watcher follows a Run. Its methods are called from many goroutines.
type Watcher interface {
	// Listed gives the files that the run will look at.
	Listed([]store.Object)
	// Skipped gives one of them that will not be read.
	Skipped(store.Object)
}

// Run loads the selected files in this process, and tidies up after earlier runs. The reports are
// in key order. A file that fails is a report; an error means that the run as a whole did not
// finish, and comes with the reports so far. watcher may be nil.
func (j *Job) Run(ctx context.Context, s Selection, want Want, watcher Watcher) ([]Report, error) {
	files, err := j.list(ctx, s)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		if err := CheckSourceExists(j.pipeline.Source.URL); err != nil {
			return nil, err
		}
	}
	// A source with no files, such as a mistyped one, must not become the table's root.
	if err := j.ledger.Prepare(ctx, want.DryRun || len(files) == 0); err != nil {
		return nil, err
	}
	if !want.DryRun && !j.pipeline.Output.URL.IsS3() {
		// What a killed run left may fill the disk that this one needs. The Tidy at the end reports errors.
		_, _ = j.ledger.Tidy(ctx, ledger.TidyOptions{Spare: spareTime, Since: time.Now()})
	}
	if watcher != nil {
		watcher.Listed(files)
	}
	want.HasOutput = j.outputChecker(ctx)
	memory := semaphore.NewWeighted(j.options.Memory)
	reports := make([]Report, len(files))
	var group errgroup.Group
	group.SetLimit(j.options.Workers * filesPerWorker)
	for i, file := range files {
		group.Go(func() error {
			report, err := j.runFile(ctx, file, want, memory, watcher)
			if err != nil && ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				report = Report{Source: j.stores.Source.URL(file.Key), State: ledger.Failed, Outputs: []string{}, Error: err.Error()}
			}
			reports[i] = report
			return nil
		})
	}
	err = group.Wait()
	reports = slices.DeleteFunc(reports, func(r Report) bool {
		return r.State == "" || r.State == ledger.Gone || r.State == ledger.Skipped
	})
	if err == nil && !want.DryRun {
		err = j.tidy(ctx, reports)
	}
	return reports, err
}

func (j *Job) list(ctx context.Context, s Selection) (files []store.Object, err error) {
	for file, err := range j.Sources(ctx, s, "") {
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (j *Job) runFile(ctx context.Context, file store.Object, want Want, memory *semaphore.Weighted, watcher Watcher) (Report, error) {
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	want.Listed = &file
	load, report, err := j.Begin(ctx, file.Key, want)
	if load == nil {
		if watcher != nil {
			watcher.Skipped(file)
		}
		return report, err
	}
	load.Want.Listed, load.lease = nil, &lease{pool: memory, all: j.options.Resources}
	defer load.lease.shrink(0)
	return j.Finish(ctx, load)
}

// outputChecker lists the table once, when first asked. The ledger checks each miss itself, so a
// listing that fails only costs time.
func (j *Job) outputChecker(ctx context.Context) func(key string) bool {
	keys := sync.OnceValue(func() map[string]bool {
		keys := map[string]bool{}
		for object, err := range j.stores.Table.List(ctx, j.pipeline.Output.URL.Key, "") {
			if err != nil {
				break
			}
			keys[object.Key] = true
		}
		return keys
	})
	return func(key string) bool { return keys()[key] }
}

func (j *Job) tidy(ctx context.Context, reports []Report) error {
	o := ledger.TidyOptions{Spare: spareTime}
	for _, r := range reports {
		if r.State != ledger.Failed || r.BadData {
			o.Checked = append(o.Checked, r.Source)
		}
	}
	_, err := j.ledger.Tidy(ctx, o)
	return err
}
