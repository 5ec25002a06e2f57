package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/sluice-data/sluice/functions/handler"
	"github.com/sluice-data/sluice/infra/blueprint"
	"github.com/sluice-data/sluice/internal/deployment"
	engine "github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
)

// stack is the functions that load an upload, set up as they are deployed. It calls them one at a
// time, in the order of the load machine.
type stack struct {
	pipeline                *spec.Pipeline
	dispatch, advance, work *function
	s3                      *s3Server
	calls                   []call
}

// phase is what an invocation is for.
type phase int

const (
	steering phase = iota // dispatch and advance
	reading
	merging
)

// call is one invocation.
type call struct {
	phase   phase
	seconds float64
	traffic
}

// cut is the split size of dispatch, above which it hands a file on, and that of the other functions.
type cut struct{ handOn, ranges int64 }

var (
	asDeployed = cut{blueprint.DefaultSplitSize, blueprint.DefaultSplitSize}
	oneRange   = cut{1, 1 << 50}
)

// deploy starts the functions for a job on S3. Call stop afterwards, even after an error.
func (b *bench) deploy(ctx context.Context, j job, c cut) (s *stack, err error) {
	s = &stack{s3: b.s3}
	text := j.pipeline()
	if b.MemoryMB > 0 {
		text += fmt.Sprintf("deploy: {memory: %d}\n", b.MemoryMB)
	}
	if s.pipeline, err = spec.Parse([]byte(text), deployment.PipelineFile); err != nil {
		return s, err
	}
	err = os.WriteFile(filepath.Join(b.functionsDir(), deployment.PipelineFile), []byte(text), 0o644)
	settings := blueprint.Environment{FileName: deployment.PipelineFile, Epoch: time.Now(), WorkBucket: workBucket}
	start := func(name deployment.Function, splitSize int64) (f *function) {
		env := append(slices.Clone(b.s3.env),
			fmt.Sprint("AWS_LAMBDA_FUNCTION_MEMORY_SIZE=", int(s.pipeline.Deploy.Memory)),
			fmt.Sprint("AWS_LAMBDA_FUNCTION_TIMEOUT=", blueprint.Timeout(name).Seconds()))
		settings.SplitSize = splitSize
		for name, value := range settings.Variables() {
			env = append(env, name+"="+value)
		}
		if err == nil {
			f, err = b.startFunction(ctx, name, env)
		}
		return f
	}
	s.dispatch, s.advance, s.work = start(deployment.Dispatch, c.handOn), start(deployment.Advance, c.ranges), start(deployment.Work, c.ranges)
	return s, err
}

func (s *stack) stop() {
	for _, f := range []*function{s.dispatch, s.advance, s.work} {
		if f != nil {
			f.stop()
		}
	}
}

// load announces the upload of the source, and takes its load to the end.
func (s *stack) load() error {
	source := s.pipeline.Source.URL
	upload := events.S3Event{Records: []events.S3EventRecord{{
		EventSource: "aws:s3", EventName: "ObjectCreated:Put",
		S3: events.S3Entity{Bucket: events.S3Bucket{Name: source.Bucket}, Object: events.S3Object{Key: source.Key}},
	}}}
	if _, err := record[events.SQSEventResponse](s, steering, s.dispatch, upload); err != nil {
		return err
	}
	started := s.calls[len(s.calls)-1].execution
	if started == nil {
		return nil
	}
	step := handler.Step{Run: started.Name, Request: json.RawMessage(started.Input)}
	for {
		var err error
		if step, err = record[handler.Step](s, steering, s.advance, step); err != nil || step.Status == deployment.Done {
			return err
		} else if step.Status != deployment.More {
			return errors.New(step.Error.Cause)
		}
		if err := s.runTasks(step.Items); err != nil {
			return err
		}
	}
}

func (s *stack) runTasks(itemsKey string) error {
	items, err := readWork[[]handler.WorkItem](s, itemsKey)
	if err != nil {
		return err
	}
	for _, item := range items {
		task, err := readWork[engine.Task](s, item.TaskKey)
		if err != nil {
			return err
		}
		purpose := reading
		if task.Range == nil {
			purpose = merging
		}
		if _, err := record[struct{}](s, purpose, s.work, item); err != nil {
			return err
		}
	}
	return nil
}

func record[Out, In any](s *stack, p phase, f *function, in In) (Out, error) {
	s.s3.proxy.take()
	start := time.Now()
	out, err := invoke[In, Out](f, in)
	s.calls = append(s.calls, call{p, time.Since(start).Seconds(), s.s3.proxy.take()})
	return out, err
}

func readWork[T any](s *stack, key string) (value T, err error) {
	text, err := os.ReadFile(filepath.Join(s.s3.dir, workBucket, key))
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

// measureWorker loads the input as one range, and measures the work function alone: that range,
// and the merges if it had to spill.
func (b *bench) measureWorker(ctx context.Context, j job) (m measurement, err error) {
	s, err := b.deploy(ctx, j, oneRange)
	defer s.stop()
	if err != nil {
		return m, err
	}
	if err := s.load(); err != nil {
		return m, err
	}
	m.StartupMS, m.Requests = 1000*s.work.startup.Seconds(), requests{}
	for _, c := range s.calls {
		if c.phase != steering {
			m.WallSeconds += c.seconds
			for kind, n := range c.requests {
				m.Requests[kind] += n
			}
		}
	}
	if m.CPUSeconds, err = s.work.handler.cpuSeconds(); err == nil {
		m.PeakMiB, err = s.work.handler.peakMiB()
	}
	return m, err
}
