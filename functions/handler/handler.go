// Package handler holds the Lambda functions' handlers. They schedule the steps of package job, and
// define the payloads of the state machines in package infra.
package handler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store/s3"
)

// Settings are what the stack tells its functions.
type Settings struct {
	Pipeline *spec.Pipeline
	// FileName is the pipeline file's, for the commands in messages.
	FileName string
	// Job needs an Epoch and a SplitSize.
	Job                            job.Options
	WorkBucket, Topic, LoadMachine string
	// Log takes a JSON object per line.
	Log io.Writer
}

// Handlers has a method for each function. Like Lambda, call one at a time.
type Handlers struct {
	settings Settings
	job      *job.Job
	planners map[int64]*job.Job // by the size of their ranges
	log      *slog.Logger
	work     workspace
	topic    publisher
	machine  machines
}

type publisher interface {
	Publish(context.Context, *sns.PublishInput, ...func(*sns.Options)) (*sns.PublishOutput, error)
}

type machines interface {
	StartExecution(context.Context, *sfn.StartExecutionInput, ...func(*sfn.Options)) (*sfn.StartExecutionOutput, error)
	DescribeExecution(context.Context, *sfn.DescribeExecutionInput, ...func(*sfn.Options)) (*sfn.DescribeExecutionOutput, error)
}

// maxSequential is the largest file that cannot be split which one invocation is asked to read.
const maxSequential = 2 << 30

// New connects the handlers. Credentials and connections then last as long as the process.
func New(ctx context.Context, s Settings) (*Handlers, error) {
	s.Job.MaxSequential = maxSequential
	whole := s.Job
	whole.SplitSize = 0 // within one invocation, ranges would only add an index and a merge
	j, err := job.Open(ctx, s.Pipeline, whole)
	if err != nil {
		return nil, err
	}
	work, err := s3.New(ctx, s.WorkBucket, s3.Options{})
	if err != nil {
		return nil, err
	}
	config, err := s3.LoadConfig(ctx, s3.Options{})
	if err != nil {
		return nil, err
	}
	return &Handlers{
		settings: s, job: j, planners: map[int64]*job.Job{},
		work: work, topic: sns.NewFromConfig(config), machine: sfn.NewFromConfig(config),
		log: slog.New(slog.NewJSONHandler(s.Log, nil)).With(deployment.MetricDimension, s.Pipeline.Name),
	}, nil
}

// Serve is a function's main: it sets up once, and then answers invocations with one handler.
func Serve[In, Out any](handle func(*Handlers, context.Context, In) (Out, error)) {
	h, startErr := fromEnvironment()
	lambda.StartHandlerFunc(func(ctx context.Context, in In) (out Out, err error) {
		if startErr != nil { // perhaps a passing fault, so each invocation tries again
			if h, startErr = fromEnvironment(); startErr != nil {
				return out, startErr
			}
		}
		return handle(h, ctx, in)
	})
}

func fromEnvironment() (*Handlers, error) {
	s := Settings{
		FileName: os.Getenv(deployment.EnvFileName), WorkBucket: os.Getenv(deployment.EnvWorkBucket),
		Topic: os.Getenv(deployment.EnvTopic), LoadMachine: os.Getenv(deployment.EnvLoadMachine), Log: os.Stdout,
	}
	var epochErr, splitErr error
	s.Job.Epoch, epochErr = time.Parse(time.RFC3339, os.Getenv(deployment.EnvEpoch))
	s.Job.SplitSize, splitErr = strconv.ParseInt(os.Getenv(deployment.EnvSplitSize), 10, 64)
	executable, err := os.Executable()
	if err := errors.Join(epochErr, splitErr, err); err != nil {
		return nil, fmt.Errorf("read %s and %s, which the stack sets: %w", deployment.EnvEpoch, deployment.EnvSplitSize, err)
	}
	text, err := os.ReadFile(filepath.Join(filepath.Dir(executable), deployment.PipelineFile))
	if err != nil {
		return nil, err
	}
	if s.Pipeline, err = spec.Parse(text, s.FileName); err != nil {
		return nil, err
	}
	s.Job.Workers = runtime.GOMAXPROCS(0) + 1 // one more keeps the cores busy while another waits for S3
	if megabytes := int64(lambdacontext.MemoryLimitInMB); megabytes > 0 {
		s.Job.Memory = megabytes << 20 * 3 / 4 // Lambda kills at its limit, so keep well below
		debug.SetMemoryLimit(s.Job.Memory)
	}
	return New(context.Background(), s)
}
