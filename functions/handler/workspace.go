package handler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/store"
)

// workspace is the work bucket, through which travels whatever could outgrow a state's payload.
type workspace interface {
	Get(ctx context.Context, key string) (data []byte, etag string, err error)
	Put(ctx context.Context, key string, data []byte) error
}

func save[T any](ctx context.Context, in workspace, key string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return in.Put(ctx, key, data)
}

func read[T any](ctx context.Context, in workspace, key string) (value T, err error) {
	data, _, err := in.Get(ctx, key)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// readIfThere gives nil for a missing object.
func readIfThere[T any](ctx context.Context, in workspace, key string) (*T, error) {
	value, err := read[*T](ctx, in, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return value, err
}

// RequestsAtOnce is how many objects of the work bucket a handler reads or writes at a time.
const RequestsAtOnce = 32

// each calls do for 0 to n-1, many at once.
func each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(RequestsAtOnce)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// Step is the state of either machine's loop. A handler reads the objects of one round and writes
// those of the next, so it may be called again with the same step.
type Step struct {
	Run     string            `json:"run"` // the execution's name
	Request json.RawMessage   `json:"request"`
	Round   int               `json:"round"`
	Status  deployment.Status `json:"status,omitempty"`
	// Items is the key of the array that the Map runs next.
	Items  string             `json:"items,omitempty"`
	Result *deployment.Result `json:"result,omitempty"`
	// Error is set by the machine when a state has failed for good, and by a handler with Failed.
	Error *StateError `json:"error,omitempty"`
}

// StateError is what Step Functions catches.
type StateError struct{ Error, Cause string }

// explain takes the message out of a function's error.
func (e StateError) explain() error {
	var lambdaError struct{ ErrorMessage string }
	if json.Unmarshal([]byte(e.Cause), &lambdaError) == nil && lambdaError.ErrorMessage != "" {
		return errors.New(lambdaError.ErrorMessage)
	}
	return fmt.Errorf("%s: %s", e.Error, e.Cause)
}

// key names an object of the step's round.
func (s Step) key(prefix, name string) string {
	return fmt.Sprintf("%s%s/%d/%s", prefix, s.Run, s.Round, name)
}

func (s Step) next() Step {
	return Step{Run: s.Run, Request: s.Request, Round: s.Round + 1, Status: deployment.More}
}

// end makes the machine succeed with the result, or fail with it as the cause.
func (s Step) end(result deployment.Result) (Step, error) {
	end := Step{Run: s.Run, Request: s.Request, Round: s.Round, Status: deployment.Done, Result: &result}
	if result.Failed == 0 {
		return end, nil
	}
	cause, err := json.Marshal(result)
	end.Status, end.Error = deployment.Failed, &StateError{deployment.ErrorFileFailed, string(cause)}
	return end, err
}

// handOut stores the state and the Map's items for the round that next starts.
func handOut[State, Item any](ctx context.Context, in workspace, next Step, prefix string, state State, items []Item) (Step, error) {
	next.Items = next.key(prefix, "items.json")
	if err := save(ctx, in, next.key(prefix, stateName), state); err != nil {
		return Step{}, err
	}
	return next, save(ctx, in, next.Items, append([]Item{}, items...)) // never null
}

const stateName = "state.json"
