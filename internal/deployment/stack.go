package deployment

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/sluice-data/sluice/shared/spec"
)

// DigestTag holds the deployed pipeline's Digest, on the reprocessing state machine.
const DigestTag = "sluice:pipeline"

// Digest differs between pipelines that would load other files, or give other results or another
// table. Unlike the fingerprint, it covers the URLs and what makes a file fail.
func Digest(p *spec.Pipeline) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{
		p.Fingerprint(), p.Source.URL.String(), p.Source.Match, p.Output.URL.String(), p.Output.StateURL.String(),
		p.MaxRejects.String(), fmt.Sprint(p.Source.AllowEmpty),
	}))
	return fmt.Sprintf("%x", sum[:8])
}

var (
	// ErrNotDeployed means that the account and Region have no stack of this name.
	ErrNotDeployed = errors.New("not deployed")
	// ErrDiffers means that the stack was deployed from another version of the pipeline file.
	ErrDiffers = errors.New("the deployed pipeline differs from this file: run cdk deploy first")
)

// Stack is a deployed pipeline.
type Stack struct {
	client  *sfn.Client
	machine string
}

// Find looks for the pipeline's stack with the caller's own credentials, in deploy.region if that
// is set. The error is ErrNotDeployed or ErrDiffers unless the stack runs this very pipeline.
func Find(ctx context.Context, config aws.Config, p *spec.Pipeline) (*Stack, error) {
	if p.Deploy.Region != "" {
		config.Region = p.Deploy.Region
	}
	client, names := sfn.NewFromConfig(config), NamesOf(p.Name)
	for pages := sfn.NewListStateMachinesPaginator(client, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("look for %s: %w", names.Stack, err)
		}
		for _, machine := range page.StateMachines {
			if aws.ToString(machine.Name) == names.ReprocessMachine() {
				stack := &Stack{client: client, machine: aws.ToString(machine.StateMachineArn)}
				return stack, stack.runs(ctx, p)
			}
		}
	}
	return nil, fmt.Errorf("%s is %w in %s with these credentials: check AWS_PROFILE and deploy.region, or run cdk deploy",
		names.Stack, ErrNotDeployed, config.Region)
}

func (s *Stack) runs(ctx context.Context, p *spec.Pipeline) error {
	out, err := s.client.ListTagsForResource(ctx, &sfn.ListTagsForResourceInput{ResourceArn: &s.machine})
	if err != nil {
		return fmt.Errorf("read the deployed pipeline's digest: %w", err)
	}
	if !slices.ContainsFunc(out.Tags, func(tag types.Tag) bool {
		return aws.ToString(tag.Key) == DigestTag && aws.ToString(tag.Value) == Digest(p)
	}) {
		return ErrDiffers
	}
	return nil
}

// Reprocess starts a run and returns its execution's ARN.
func (s *Stack) Reprocess(ctx context.Context, request Request) (execution string, err error) {
	input, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	// With a name, a request that the SDK sends twice starts one run.
	name := time.Now().UTC().Format("20060102-150405-") + rand.Text()[:8]
	out, err := s.client.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &s.machine, Name: &name, Input: new(string(input))})
	if err != nil {
		return "", fmt.Errorf("start reprocessing: %w", err)
	}
	return aws.ToString(out.ExecutionArn), nil
}

// Wait follows a run to its end. Failed files are in the result, and are no error. If ctx ends,
// the run goes on.
func (s *Stack) Wait(ctx context.Context, execution string) (Result, error) {
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		run, err := s.client.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: &execution})
		switch {
		case err != nil:
			return Result{}, fmt.Errorf("follow %s: %w", execution, err)
		case run.Status == types.ExecutionStatusSucceeded:
			return resultIn(run.Output)
		case aws.ToString(run.Error) == ErrorFileFailed:
			return resultIn(run.Cause)
		case run.Status != types.ExecutionStatusRunning:
			return Result{}, fmt.Errorf("%s ended as %s: %s %s", execution, run.Status, aws.ToString(run.Error), aws.ToString(run.Cause))
		}
		select {
		case <-ctx.Done():
			return Result{}, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func resultIn(text *string) (result Result, err error) {
	err = json.Unmarshal([]byte(aws.ToString(text)), &result)
	return result, err
}
