package handler

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/store"
)

// batch is some files to load one after another. A file that was not listed has only its key.
type batch struct {
	Want  job.Want       `json:"want"`
	Files []store.Object `json:"files"`
}

// BatchStep is one item of the reprocessing Map, and its state while it runs.
type BatchStep struct {
	BatchKey  string            `json:"batchKey"`
	ResultKey string            `json:"resultKey"`
	Status    deployment.Status `json:"status,omitempty"`
	// Next is the index of the first file not yet begun, and SoFar what became of the others.
	Next  int   `json:"next,omitempty"`
	SoFar tally `json:"soFar,omitzero"`
	// HandedOn is the execution of the load machine to wait for before the next call.
	HandedOn *handedOn `json:"handedOn,omitempty"`
	// Error is why that execution failed.
	Error *StateError `json:"error,omitempty"`
}

type handedOn struct {
	Name    string      `json:"name"`
	Request LoadRequest `json:"request"`
}

// leastBatchTime is the time that an invocation must have left to begin another file.
const leastBatchTime = 5 * time.Minute

// Batch loads files until it is done, short of time, or meets a large one.
func (h *Handlers) Batch(ctx context.Context, step BatchStep) (BatchStep, error) {
	b, err := read[batch](ctx, h.work, step.BatchKey)
	if err != nil {
		return step, err
	}
	if step.HandedOn != nil {
		outcome, err := h.outcomeOf(ctx, step)
		if err != nil {
			return step, err
		}
		step.SoFar.add(outcome)
		step.HandedOn, step.Error = nil, nil
	}
	for step.Next < len(b.Files) {
		file := b.Files[step.Next]
		step.Next++
		request := LoadRequest{Key: file.Key, Want: b.Want}
		if file.ETag != "" {
			request.Want.Listed = &file
		}
		outcome, large, err := h.loadIfSmall(ctx, request)
		if err != nil { // one file's trouble must not hold up the others
			if outcome, err = h.unrecorded(ctx, file.Key, err); err != nil {
				return step, err
			}
		}
		step.SoFar.add(outcome)
		if large != nil {
			step.Status, step.HandedOn = deployment.HandOn, &handedOn{executionName(step.BatchKey, large.Claim.Token), request}
			return step, nil
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < leastBatchTime {
			step.Status = deployment.More
			return step, nil
		}
	}
	step.Status = deployment.Done
	return step, save(ctx, h.work, step.ResultKey, step.SoFar)
}

func (h *Handlers) outcomeOf(ctx context.Context, step BatchStep) (tally, error) {
	outcome, err := read[tally](ctx, h.work, outcomeKey(step.HandedOn.Name))
	if errors.Is(err, store.ErrNotFound) {
		caught := cmp.Or(step.Error, &StateError{"the load left no outcome", step.HandedOn.Name})
		return h.unrecorded(ctx, step.HandedOn.Request.Key, caught.explain())
	}
	return outcome, err
}
