package handler

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/sluice-data/sluice/shared/job"
)

// LoadRequest asks for the load of one file. It is the load machine's input.
type LoadRequest struct {
	Key  string   `json:"key"`
	Want job.Want `json:"want"`
}

func (h *Handlers) begin(ctx context.Context, request LoadRequest) (*job.Load, job.Report, error) {
	if request.Want.Stale { // reprocessing also restores deleted outputs, so each is looked up
		request.Want.HasOutput = func(string) bool { return false }
	}
	load, report, err := h.job.Begin(ctx, request.Key, request.Want)
	if load != nil {
		load.Want.Listed = nil // a later attempt must look at the source
	}
	return load, report, err
}

// reserve is the end of an invocation, kept for abandoning a load and handing on the rest.
const reserve = 25 * time.Second

// loadIfSmall loads a file within this invocation. It returns the load instead, unfinished, if the
// file is large or proves to take too long, as a small archive may.
func (h *Handlers) loadIfSmall(ctx context.Context, request LoadRequest) (_ tally, tooLarge *job.Load, _ error) {
	load, report, err := h.begin(ctx, request)
	if err != nil {
		return tally{}, nil, err
	}
	if load == nil {
		t, err := h.notLoaded(ctx, request, report)
		return t, nil, err
	}
	inTime := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		inTime, cancel = context.WithDeadline(ctx, deadline.Add(-reserve))
		defer cancel()
	}
	if load.Claim.Object.Size > h.settings.Job.SplitSize || inTime.Err() != nil {
		return tally{}, load, nil
	}
	report, err = h.job.Finish(inTime, load)
	switch {
	case err != nil && inTime.Err() != nil:
		return tally{}, load, nil
	case err != nil:
		return tally{}, nil, err
	}
	t, err := h.ended(ctx, load.Claim.Object, report)
	return t, nil, err
}

// startLoad returns the ARN of a new execution of the load machine.
func (h *Handlers) startLoad(ctx context.Context, name string, request LoadRequest) (string, error) {
	input, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	out, err := h.machine.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &h.settings.LoadMachine, Name: &name, Input: new(string(input))})
	if err != nil {
		return "", fmt.Errorf("start the load machine: %w", err)
	}
	h.log.InfoContext(ctx, "file handed on", "source", h.url(request.Key), "execution", name)
	return aws.ToString(out.ExecutionArn), nil
}

// executionName is the same for the same parts, and fits Step Functions' rules whatever they hold.
func executionName(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:20])
}
