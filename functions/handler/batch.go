package handler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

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
	// HandedOn is the load of a large file, which the batch waits for before its next file.
	HandedOn    *handedOn `json:"handedOn,omitempty"`
	WaitSeconds int       `json:"waitSeconds,omitempty"`
}

type handedOn struct {
	Key  string `json:"key"`
	Name string `json:"name"`
	ARN  string `json:"arn"`
}

const (
	// leastBatchTime is the time that an invocation must have left to begin another file.
	leastBatchTime = 5 * time.Minute
	// maxWaitSeconds lets a batch wait for days before its history is full.
	maxWaitSeconds = 120
)

// Batch loads files until it is done, short of time, or waiting for a large one.
func (h *Handlers) Batch(ctx context.Context, step BatchStep) (BatchStep, error) {
	if step.HandedOn != nil {
		outcome, running, err := h.outcomeOf(ctx, *step.HandedOn)
		if running || err != nil {
			step.WaitSeconds = min(step.WaitSeconds+1, maxWaitSeconds)
			return step, err
		}
		step.SoFar.add(outcome)
		step.HandedOn = nil
	}
	b, err := read[batch](ctx, h.work, step.BatchKey)
	if err != nil {
		return step, err
	}
	for step.Next < len(b.Files) {
		if err := h.loadNext(ctx, &step, b); err != nil {
			return step, err
		}
		if step.HandedOn != nil {
			step.Status, step.WaitSeconds = deployment.Waiting, 1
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

func (h *Handlers) loadNext(ctx context.Context, step *BatchStep, b batch) error {
	file := b.Files[step.Next]
	request := LoadRequest{Key: file.Key, Want: b.Want}
	if file.ETag != "" {
		request.Want.Listed = &file
	}
	outcome, large, err := h.loadIfSmall(ctx, request)
	if large != nil {
		load := handedOn{Key: file.Key, Name: executionName(large.Claim.Token)}
		if load.ARN, err = h.startLoad(ctx, load.Name, request); err == nil {
			step.HandedOn = &load
		}
	}
	if err != nil { // one file's trouble must not hold up the others
		outcome, err = h.unrecorded(ctx, file.Key, err)
	}
	step.Next++
	step.SoFar.add(outcome)
	return err
}

func (h *Handlers) outcomeOf(ctx context.Context, load handedOn) (outcome tally, running bool, _ error) {
	run, err := h.machine.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: &load.ARN})
	if err != nil || run.Status == types.ExecutionStatusRunning {
		return tally{}, err == nil, err
	}
	outcome, err = read[tally](ctx, h.work, outcomeKey(load.Name))
	if errors.Is(err, store.ErrNotFound) {
		outcome, err = h.unrecorded(ctx, load.Key, fmt.Errorf("%s ended as %s before the load did", load.ARN, run.Status))
	}
	return outcome, false, err
}
