package handler

import (
	"context"

	"github.com/sluice-data/sluice/shared/job"
)

const (
	// A file is cut into ampleRanges before its ranges grow, up to maxGrowth times the split size.
	ampleRanges = 32
	maxGrowth   = 4
)

// RangeSize is the bytes that each worker reads of a file of this size. Every range costs
// transitions and requests, and leaves remainders to merge, so a huge file gets larger ones.
func RangeSize(fileSize, splitSize int64) int64 {
	return splitSize * min(max(fileSize/ampleRanges/splitSize, 1), maxGrowth)
}

// plannerFor returns a job that cuts the load's file into ranges of RangeSize. It has one worker,
// so it sizes each merge for the memory of a whole function.
func (h *Handlers) plannerFor(ctx context.Context, load *job.Load) (*job.Job, error) {
	options := h.settings.Job
	options.SplitSize = RangeSize(load.Claim.Object.Size, options.SplitSize)
	if planner, ok := h.planners[options.SplitSize]; ok {
		return planner, nil
	}
	options.Workers, options.Stores = 1, new(h.job.Stores())
	planner, err := job.Open(ctx, h.settings.Pipeline, options)
	if err == nil {
		h.planners[options.SplitSize] = planner
	}
	return planner, err
}
