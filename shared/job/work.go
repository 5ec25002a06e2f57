package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/table"
)

// TaskID tells a task from every other task of every load.
type TaskID struct {
	Token string `json:"token"`
	Depth int    `json:"depth"`
	Index int    `json:"index"`
	Start int64  `json:"start"` // of a range, which a repair moves
}

// Task is one range to read, or one merge. It may be run more than once.
type Task struct {
	ID    TaskID        `json:"id"`
	Claim *ledger.Claim `json:"claim"`
	Began time.Time     `json:"began"` // the load, which is what UTCNOW() gives
	Plan  *scan.Plan    `json:"plan"`
	Range *scan.Range   `json:"range,omitempty"`
	Merge table.Merge   `json:"merge,omitempty"`
	// Sole means that no other task writes rows of this one's partitions.
	Sole bool `json:"sole,omitempty"`
}

// Result is what a task did. Nothing of it is visible until the load commits.
type Result struct {
	Task TaskID `json:"task"`
	// Changed means that the source or the scratch data is gone, so the load must start over.
	Changed bool          `json:"changed,omitempty"`
	Outcome scan.Outcome  `json:"outcome"`
	Counts  ledger.Counts `json:"counts"`
	Rejects *store.Object `json:"rejects,omitempty"`
	table.Written
}

func (l *Load) task(i int) Task {
	t := Task{ID: TaskID{Token: l.Claim.Token, Depth: l.Depth, Index: i}, Claim: l.Claim, Began: l.Began, Plan: l.Plan}
	if l.Depth > 0 {
		t.Merge, t.Sole = l.Merges[i], true
		return t
	}
	r := l.Chain.Links[i].Range
	t.ID.Start, t.Range, t.Sole = r.Start, &r, len(l.Chain.Links) == 1
	return t
}

// Work runs one task with all the job's resources. Bad data is part of the result, not an error.
func (j *Job) Work(ctx context.Context, t Task) (Result, error) {
	return j.work(ctx, t, j.options.Resources)
}

func (j *Job) work(ctx context.Context, t Task, r Resources) (Result, error) {
	result := Result{Task: t.ID}
	err := store.ErrChanged // if the pipeline was deployed anew since the load began
	if t.Claim.Fingerprint == j.fingerprint {
		err = j.write(ctx, t, r, &result)
	}
	if bad, ok := errors.AsType[*format.FileError](err); ok {
		result.Outcome.Failure, err = bad, nil
	} else if errors.Is(err, store.ErrChanged) {
		result.Changed, err = true, nil
	}
	return result, err
}

func (j *Job) write(ctx context.Context, t Task, r Resources, result *Result) error {
	if t.Range != nil {
		result.Outcome.Start = t.Range.Start
	}
	if t.Plan.Empty() {
		return nil
	}
	recipe, err := j.recipe(t.Plan.Format, t.Plan.Schema())
	if err != nil {
		return err
	}
	// A task that runs twice must not overwrite the scratch objects that its first result names.
	scratch := fmt.Sprintf("%s%d-%d-%s", t.Claim.ScratchPrefix, t.ID.Depth, t.ID.Index, rand.Text()[:10])
	readAhead := min(r.Memory/8, int64(r.Workers)*readAheadPerWorker)
	writer := recipe.shape.NewWriter(ctx, table.Target{
		Table: j.stores.Table, Prefix: j.pipeline.Output.URL.Key, Name: fmt.Sprintf("%s-%d%04d", t.ID.Token, t.ID.Depth, t.ID.Index),
		Scratch: j.stores.State, Spills: scratch,
		Memory: r.Memory - readAhead, Threads: r.Workers, Sole: t.Sole, Depth: t.ID.Depth,
	})
	complete := true
	if t.Range == nil {
		err = writer.Merge(t.Merge)
	} else {
		load := &rangeLoad{job: j, task: t, recipe: recipe, writer: writer, result: result}
		complete, err = load.read(ctx, scratch+"-rejects", r.Workers, readAhead)
	}
	if err == nil && complete {
		result.Written, err = writer.Close()
	}
	if err != nil || !complete {
		writer.Abort()
	}
	return err
}
