package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/table"
)

// maxAttempts bounds how often a load starts over because the file or its entry changed.
const maxAttempts = 20

// Want says which files to load besides the new and the changed.
type Want = ledger.Want

// Load is one source file on its way into the table.
type Load struct {
	Key     string        `json:"key"`
	Want    Want          `json:"want"`
	Attempt int           `json:"attempt"`
	Claim   *ledger.Claim `json:"claim"`
	Began   time.Time     `json:"began"`

	Plan *scan.Plan `json:"plan,omitempty"`
	// Ranges collects the ranges, which become the Chain once they are all known.
	Ranges []scan.Range `json:"ranges,omitempty"`
	Chain  *scan.Chain  `json:"chain,omitempty"`
	// Depth is 0 while ranges are read, and then counts the rounds of Merges.
	Depth  int           `json:"depth,omitempty"`
	Merges []table.Merge `json:"merges,omitempty"`
	// Results has a place for each link of the chain, or for each merge.
	Results []*Result `json:"results,omitempty"`

	Counts ledger.Counts `json:"counts"`
	Files  []table.File  `json:"files,omitempty"`

	lease *lease // in this process
}

// Begin claims a source file. A nil Load means that there is nothing to do, and the report says why.
func (j *Job) Begin(ctx context.Context, key string, want Want) (*Load, Report, error) {
	claim, status, err := j.ledger.Begin(ctx, j.stores.Source.URL(key), j.stat(key), want)
	if claim == nil || err != nil {
		return nil, j.report(status), err
	}
	return &Load{Key: key, Want: want, Attempt: 1, Claim: claim, Began: time.Now()}, Report{}, nil
}

// Advance takes the results of the tasks that it last gave, and moves the load on. It returns more
// tasks, or the final report, or neither if it stopped short of ctx's deadline and must be called
// again. A task without a result is given again. After an error it may be called again with the
// load as it was, or the load may be ended with Fail.
func (j *Job) Advance(ctx context.Context, l *Load, results []Result) ([]Task, *Report, error) {
	tasks, status, err := j.advance(ctx, l, results)
	if bad, ok := errors.AsType[*format.FileError](err); ok {
		status, err = j.fail(ctx, l, bad, true)
	} else if errors.Is(err, store.ErrChanged) {
		if err = j.ledger.Abandon(ctx, l.Claim); err == nil {
			err = ledger.ErrReplan
		}
	}
	report, err := j.conclude(ctx, l, status, err)
	return tasks, report, err
}

// Fail ends a load that could not be finished through no fault of the data, and records why. A nil
// report means that the load had been overtaken, which may have been the cause, and starts over.
func (j *Job) Fail(ctx context.Context, l *Load, cause error) (*Report, error) {
	status, err := j.fail(ctx, l, cause, false)
	return j.conclude(ctx, l, status, err)
}

func (j *Job) fail(ctx context.Context, l *Load, cause error, badData bool) (*ledger.Status, error) {
	failure := ledger.Failure{Error: cause.Error(), BadData: badData, Counts: l.Counts, HasRejects: l.Counts.Rejected > 0}
	status, err := j.ledger.Fail(ctx, l.Claim, failure)
	return &status, err
}

// conclude turns the end of an attempt into a report, or into the next attempt.
func (j *Job) conclude(ctx context.Context, l *Load, status *ledger.Status, err error) (*Report, error) {
	switch {
	case errors.Is(err, ledger.ErrReplan) && l.Attempt < maxAttempts:
		next, report, err := j.Begin(ctx, l.Key, l.Want)
		if err != nil {
			return nil, err
		} else if next == nil {
			return &report, nil
		}
		next.Attempt, next.lease = l.Attempt+1, l.lease
		*l = *next
		return nil, nil
	case errors.Is(err, ledger.ErrReplan):
		return nil, fmt.Errorf("the file or its record changed during each of %d attempts; run again once it is at rest: %w", maxAttempts, err)
	case err != nil || status == nil:
		return nil, err
	}
	report := j.report(*status)
	return &report, nil
}

func (j *Job) advance(ctx context.Context, l *Load, results []Result) ([]Task, *ledger.Status, error) {
	if err := l.take(results); err != nil {
		return nil, nil, err
	}
	if l.Chain == nil && l.Depth == 0 {
		if err := j.plan(ctx, l); err != nil || l.Chain == nil {
			return nil, nil, err
		}
	}
	step := j.verify
	if l.Depth > 0 {
		step = j.collectMerges
	}
	if tasks, err := step(ctx, l); err != nil || len(tasks) > 0 {
		return tasks, nil, err
	}
	status, err := j.commit(ctx, l)
	return nil, &status, err
}

// take files the results that answer the load's open tasks.
func (l *Load) take(results []Result) error {
	for _, result := range results {
		i := result.Task.Index
		if i >= len(l.Results) || l.Results[i] != nil || result.Task != l.task(i).ID {
			continue
		}
		if result.Changed {
			return store.ErrChanged
		}
		if l.Results[i] = &result; l.Depth == 0 {
			l.Chain.Links[i].Outcome = &result.Outcome
		}
	}
	return nil
}

func (j *Job) commit(ctx context.Context, l *Load) (ledger.Status, error) {
	outcome := ledger.Outcome{
		Counts: l.Counts, HasRejects: l.Counts.Rejected > 0, SchemaFromSource: j.pipeline.Columns == nil,
		NoScratch: l.Counts.Rejected == 0 && l.Depth == 0 && len(l.Results) == 1,
	}
	partitions := map[string]bool{}
	for _, f := range l.Files {
		partitions[f.Partition] = true
		outcome.Files = append(outcome.Files, ledger.File{Staged: f.Staged, Rows: f.Rows})
	}
	if len(partitions) > table.MaxPartitions {
		return ledger.Status{}, table.ErrTooManyPartitions
	}
	if len(l.Files) > 0 {
		r, err := j.recipe(l.Plan.Format, l.Plan.Schema())
		if err != nil {
			return ledger.Status{}, err
		}
		outcome.Layout, outcome.Schema = r.layout, r.program.Schema()
	}
	l.lease.shrink(leastMemory + fileMemory*int64(len(l.Files)))
	return j.ledger.Commit(ctx, l.Claim, outcome)
}
