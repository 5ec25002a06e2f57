package handler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/store"
)

// A round adds about ten events to a history that holds 25,000. A million files take 5 rounds if
// they are small, and 500 if each is a batch of its own.
const (
	batchFiles   = 100
	batchRanges  = 4 // a batch is full at this many times the split size
	roundBatches = 2000
)

// listState is a reprocessing run between two rounds.
type listState struct {
	// After is the last key looked at, and Listed says that there is no further one.
	After  string `json:"after"`
	Listed bool   `json:"listed"`
	// Batches has the number of files in each batch of the round.
	Batches []int64 `json:"batches"`
	Total   tally   `json:"total"`
	Sweep   *sweep  `json:"sweep,omitempty"`
}

func batchItem(step Step, i int) BatchStep {
	key := func(kind string) string {
		return step.key(deployment.ReprocessPrefix, fmt.Sprintf("%d-%s.json", i, kind))
	}
	return BatchStep{BatchKey: key("batch"), ResultKey: key("result")}
}

// List adds up the last round's batches, and hands out the next part of the listing.
func (h *Handlers) List(ctx context.Context, step Step) (Step, error) {
	request, err := deployment.ParseRequest(step.Request)
	if err != nil {
		return Step{}, badRequest(err)
	}
	var state listState
	round := batcher{want: wantOf(request), maxBytes: batchRanges * h.settings.Job.SplitSize}
	if step.Round > 0 {
		state, err = h.addUpBatches(ctx, step)
	} else if request.Sweep {
		state, err = h.beginSweep(ctx, &round)
	}
	if err == nil && !state.Listed {
		err = h.listRound(ctx, request, &state, &round)
	}
	if err != nil {
		return Step{}, err
	}
	if len(round.batches) > 0 || !state.Listed {
		return h.handOutBatches(ctx, step.next(), state, round.batches)
	}
	if state.Sweep != nil && !state.Total.Unrecorded {
		if err := h.job.Ledger().SetWatermark(ctx, state.Sweep.Began); err != nil {
			return Step{}, err
		}
	}
	h.log.InfoContext(ctx, "reprocessing ended", "execution", step.Run, "request", request, "result", state.Total.Result)
	return step.end(state.Total.Result)
}

func wantOf(r deployment.Request) job.Want {
	if r.Sweep {
		return job.Want{}
	}
	return job.Want{Stale: true, RetryFailed: true, OnlyFailed: r.Failed, Force: r.Force}
}

func (h *Handlers) addUpBatches(ctx context.Context, step Step) (listState, error) {
	state, err := read[listState](ctx, h.work, step.key(deployment.ReprocessPrefix, stateName))
	if err != nil {
		return state, err
	}
	results := make([]*tally, len(state.Batches))
	err = each(ctx, len(results), func(ctx context.Context, i int) (err error) {
		results[i], err = readIfThere[tally](ctx, h.work, batchItem(step, i).ResultKey)
		return err
	})
	for i, result := range results {
		if result == nil {
			lost := errors.New("this batch did not finish: see the log of the batch function, and run again")
			result = new(failedTally("s3://"+h.settings.WorkBucket+"/"+batchItem(step, i).BatchKey, lost, state.Batches[i]))
		}
		state.Total.add(*result)
	}
	return state, err
}

// listRound lists until the round is full, the source ends or time runs short.
func (h *Handlers) listRound(ctx context.Context, r deployment.Request, state *listState, round *batcher) error {
	selection := job.Selection{Match: r.Match, Since: r.Since.Time, Until: r.Until.Time}
	deadline, hasDeadline := ctx.Deadline()
	for file, err := range h.job.Sources(ctx, job.Selection{}, state.After) {
		if err != nil {
			return err
		}
		if h.job.Selects(selection, file) && (state.Sweep == nil || state.Sweep.takes(file)) {
			round.add(file)
		}
		state.After = file.Key
		if round.isFull() || hasDeadline && time.Until(deadline) < 2*time.Minute {
			return nil
		}
	}
	state.Listed = true
	return nil
}

func (h *Handlers) handOutBatches(ctx context.Context, next Step, state listState, batches []batch) (Step, error) {
	items := make([]BatchStep, len(batches))
	state.Batches = make([]int64, len(batches))
	err := each(ctx, len(batches), func(ctx context.Context, i int) error {
		items[i], state.Batches[i] = batchItem(next, i), int64(len(batches[i].Files))
		return save(ctx, h.work, items[i].BatchKey, batches[i])
	})
	if err != nil {
		return Step{}, err
	}
	return handOut(ctx, h.work, next, deployment.ReprocessPrefix, state, items)
}

// batcher packs the files of one round.
type batcher struct {
	want     job.Want
	maxBytes int64

	batches []batch
	bytes   int64 // of the last batch
	open    bool  // the last batch has room
	added   map[string]bool
}

func (b *batcher) add(file store.Object) {
	if b.added[file.Key] { // a sweep can find a file both owed and recent
		return
	}
	if b.added == nil {
		b.added = map[string]bool{}
	}
	if !b.open {
		b.batches, b.bytes = append(b.batches, batch{Want: b.want}), 0
	}
	last := &b.batches[len(b.batches)-1]
	last.Files, b.bytes, b.added[file.Key] = append(last.Files, file), b.bytes+file.Size, true
	b.open = len(last.Files) < batchFiles && b.bytes < b.maxBytes
}

func (b *batcher) isFull() bool { return len(b.batches) >= roundBatches && !b.open }
