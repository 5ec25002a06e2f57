package handler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-lambda-go/lambda/messages"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/job"
)

const (
	// maxItems keeps a Map's outputs, three bytes each, within one payload. Further tasks wait a round.
	maxItems = 10_000
	// maxMisses is how often a task may come back without a result, each time after the machine's
	// own retries, before its file fails.
	maxMisses = 2
)

// WorkItem says where in the work bucket a task is, and where its result or its error goes.
type WorkItem struct {
	TaskKey   string `json:"taskKey"`
	ResultKey string `json:"resultKey"`
	ErrorKey  string `json:"errorKey"`
	// Error is set by the machine once the task has used up its retries.
	Error *StateError `json:"error,omitempty"`
}

func workItem(step Step, i int) WorkItem {
	key := func(kind string) string { return step.key(deployment.LoadsPrefix, fmt.Sprintf("%d-%s.json", i, kind)) }
	return WorkItem{TaskKey: key("task"), ResultKey: key("result"), ErrorKey: key("error")}
}

// Work runs one task, or stores the error that ended it.
func (h *Handlers) Work(ctx context.Context, item WorkItem) (struct{}, error) {
	if item.Error != nil {
		return struct{}{}, save(ctx, h.work, item.ErrorKey, item.Error)
	}
	task, err := read[job.Task](ctx, h.work, item.TaskKey)
	if err != nil {
		return struct{}{}, err
	}
	result, err := h.job.Work(ctx, task)
	if err != nil {
		h.log.ErrorContext(ctx, "task failed", "source", task.Claim.Source, "task", item.TaskKey, "error", err)
		return struct{}{}, err
	}
	return struct{}{}, save(ctx, h.work, item.ResultKey, result)
}

// loadState is a load between two rounds.
type loadState struct {
	Load  *job.Load   `json:"load"`
	Tasks []handedOut `json:"tasks"`
}

type handedOut struct {
	ID     job.TaskID `json:"id"`
	Misses int        `json:"misses,omitempty"`
}

// miss is a task that came back without a result.
type miss struct {
	count    int
	errorKey string
}

// Advance moves the load of a large file on by one round. If the step has an Error, it records
// that as the file's failure instead.
func (h *Handlers) Advance(ctx context.Context, step Step) (Step, error) {
	var request LoadRequest
	if json.Unmarshal(step.Request, &request) != nil || !h.settings.Pipeline.Source.Matches(request.Key) {
		return Step{}, badRequest(fmt.Errorf(`the input must be {"key": KEY}, with the key of a file in %s`, h.settings.Pipeline.Source.URL))
	}
	next, err := h.advance(ctx, step, request)
	if err != nil && step.Error != nil {
		t, err := h.unrecorded(ctx, request.Key, step.Error.explain())
		return h.endLoad(ctx, step, t, err)
	}
	return next, err
}

func badRequest(err error) error {
	return messages.InvokeResponse_Error{Type: deployment.ErrorBadRequest, Message: err.Error()}
}

func (h *Handlers) advance(ctx context.Context, step Step, request LoadRequest) (_ Step, err error) {
	var state loadState
	var report job.Report
	if step.Round == 0 {
		state.Load, report, err = h.begin(ctx, request)
	} else {
		state, err = read[loadState](ctx, h.work, step.key(deployment.LoadsPrefix, stateName))
	}
	if err != nil {
		return Step{}, err
	}
	if state.Load == nil {
		t, err := h.notLoaded(ctx, request, report)
		return h.endLoad(ctx, step, t, err)
	}

	var tasks []job.Task
	var misses map[job.TaskID]miss
	var end *job.Report
	if step.Error != nil {
		end, err = h.job.Fail(ctx, state.Load, step.Error.explain())
	} else {
		tasks, misses, end, err = h.takeResults(ctx, step, state)
	}
	if err != nil {
		return Step{}, err
	}
	if end != nil {
		t, err := h.ended(ctx, state.Load.Claim.Object, *end)
		return h.endLoad(ctx, step, t, err)
	}
	return h.handOutTasks(ctx, step.next(), state.Load, tasks[:min(len(tasks), maxItems)], misses)
}

// takeResults reads what the workers left. That the Map ended says nothing about them.
func (h *Handlers) takeResults(ctx context.Context, step Step, state loadState) ([]job.Task, map[job.TaskID]miss, *job.Report, error) {
	found := make([]*job.Result, len(state.Tasks))
	err := each(ctx, len(found), func(ctx context.Context, i int) (err error) {
		found[i], err = readIfThere[job.Result](ctx, h.work, workItem(step, i).ResultKey)
		return err
	})
	if err != nil {
		return nil, nil, nil, err
	}
	var results []job.Result
	misses := map[job.TaskID]miss{}
	for i, task := range state.Tasks {
		if found[i] != nil {
			results = append(results, *found[i])
		} else {
			misses[task.ID] = miss{task.Misses + 1, workItem(step, i).ErrorKey}
		}
	}
	planner, err := h.plannerFor(ctx, state.Load)
	if err != nil {
		return nil, nil, nil, err
	}
	tasks, end, err := planner.Advance(ctx, state.Load, results)
	for _, task := range tasks {
		if miss := misses[task.ID]; miss.count >= maxMisses {
			end, err = h.job.Fail(ctx, state.Load, h.workerError(ctx, miss.errorKey))
			return nil, nil, end, err
		}
	}
	return tasks, misses, end, err
}

func (h *Handlers) workerError(ctx context.Context, key string) error {
	caught, err := readIfThere[StateError](ctx, h.work, key)
	if caught != nil {
		err = caught.explain()
	}
	return fmt.Errorf("a worker kept failing: %w", cmp.Or(err, errors.New("see the log of the work function")))
}

func (h *Handlers) handOutTasks(ctx context.Context, next Step, load *job.Load, tasks []job.Task, misses map[job.TaskID]miss) (Step, error) {
	state, items := loadState{load, make([]handedOut, len(tasks))}, make([]WorkItem, len(tasks))
	err := each(ctx, len(tasks), func(ctx context.Context, i int) error {
		state.Tasks[i], items[i] = handedOut{tasks[i].ID, misses[tasks[i].ID].count}, workItem(next, i)
		return save(ctx, h.work, items[i].TaskKey, tasks[i])
	})
	if err != nil {
		return Step{}, err
	}
	h.log.InfoContext(ctx, "tasks handed out", "source", load.Claim.Source, "execution", next.Run, "round", next.Round, "tasks", len(tasks))
	return handOut(ctx, h.work, next, deployment.LoadsPrefix, state, items)
}

// endLoad leaves the outcome where a batch that waits for this load will look.
func (h *Handlers) endLoad(ctx context.Context, step Step, outcome tally, err error) (Step, error) {
	if err == nil {
		err = save(ctx, h.work, outcomeKey(step.Run), outcome)
	}
	if err != nil {
		return Step{}, err
	}
	return step.end(outcome.Result)
}

func outcomeKey(execution string) string { return deployment.LoadsPrefix + execution + "/outcome.json" }
