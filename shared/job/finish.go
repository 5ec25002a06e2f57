package job

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// cleanUpTime bounds the work that goes on after a run is interrupted.
const cleanUpTime = 10 * time.Second

// Finish runs all of a load's steps in this process. An error that stops the load is recorded as
// the file's failure where that can be done. If ctx ends first, the load is abandoned.
func (j *Job) Finish(ctx context.Context, l *Load) (Report, error) {
	var results []Result
	for {
		var report *Report
		var err error
		results, report, err = j.round(ctx, l, results)
		if err != nil && ctx.Err() != nil {
			cleanUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
			defer cancel()
			return Report{}, errors.Join(ctx.Err(), j.ledger.Abandon(cleanUp, l.Claim))
		}
		if cause := err; cause != nil {
			if report, err = j.Fail(ctx, l, cause); err != nil {
				return Report{}, cause
			}
		}
		if report != nil {
			return *report, nil
		}
	}
}

// round advances a load once, and runs the tasks that this gives.
func (j *Job) round(ctx context.Context, l *Load, results []Result) ([]Result, *Report, error) {
	if err := l.lease.fit(ctx, l); err != nil {
		return nil, nil, err
	}
	tasks, report, err := j.Advance(ctx, l, results)
	if err != nil || len(tasks) == 0 {
		return nil, report, err
	}
	if err := l.lease.fit(ctx, l); err != nil {
		return nil, nil, err
	}
	var announcing sync.WaitGroup
	defer announcing.Wait()
	announcing.Go(func() { _ = j.ledger.Announce(ctx, l.Claim) }) // the commit tries again
	results, err = j.workAll(ctx, tasks, j.resourcesOf(l))
	return results, nil, err
}

func (j *Job) resourcesOf(l *Load) Resources {
	if l.lease == nil {
		return j.options.Resources
	}
	return l.lease.held
}

// workAll shares the resources among as many tasks at once as there are workers.
func (j *Job) workAll(ctx context.Context, tasks []Task, r Resources) ([]Result, error) {
	atOnce := max(min(len(tasks), r.Workers), 1)
	share := Resources{Workers: (r.Workers + atOnce - 1) / atOnce, Memory: r.Memory / int64(atOnce)}
	results := make([]Result, len(tasks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, task := range tasks {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = j.work(ctx, task, share)
			}
			return err
		})
	}
	return results, group.Wait()
}
