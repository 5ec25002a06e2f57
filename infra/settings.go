package infra

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"

	"github.com/sluice-data/sluice/infra/blueprint"
	"github.com/sluice-data/sluice/shared/spec"
)

// Props say what to deploy. Buckets, roles, memory and concurrency come from the pipeline file.
type Props struct {
	// File is the path of the pipeline file. Required.
	File string
	// Operators are the ARNs of people's roles or users in this account that may assume the
	// cross-account roles too, as sluice check and sluice status must. Default: none.
	Operators []string
	// SplitSize is the bytes of a large file that one worker reads, or up to four times as many of
	// a huge one. A file of at most this size loads in one invocation. Default: 256 MiB.
	SplitSize int64
	// SweepEvery is the time between sweeps, in whole minutes. Default: one hour.
	SweepEvery time.Duration
	// LogRetention defaults to one month.
	LogRetention awslogs.RetentionDays
	// Binaries is a folder of ready linux/arm64 executables, named as under functions/.
	// Default: build them.
	Binaries string
}

// settings are the props with their defaults, and the pipeline file that they name.
type settings struct {
	Props
	*spec.Pipeline
	text  []byte
	epoch time.Time
}

// maxName keeps the longest role name within IAM's 64 characters.
const maxName = 32

var operatorPattern = regexp.MustCompile(`^arn:aws[a-z-]*:iam::(\d{12}):(role|user)/[\w+=,.@/-]+$`)

func readSettings(props Props, stack awscdk.Stack) (settings, error) {
	props.SplitSize = cmp.Or(props.SplitSize, blueprint.DefaultSplitSize)
	props.SweepEvery = cmp.Or(props.SweepEvery, time.Hour)
	props.LogRetention = cmp.Or(props.LogRetention, awslogs.RetentionDays_ONE_MONTH)
	text, err := os.ReadFile(props.File)
	if err != nil {
		return settings{}, fmt.Errorf("read the pipeline file: %w", err)
	}
	pipeline, err := spec.Parse(text, props.File)
	if err != nil {
		return settings{}, err
	}
	s := settings{Props: props, Pipeline: pipeline, text: text, epoch: time.Now().UTC()}
	if err := s.check(stack); err != nil {
		return settings{}, fmt.Errorf("%s: %w", props.File, err)
	}
	return s, nil
}

func (s settings) check(stack awscdk.Stack) error {
	elsewhere := cmp.Or(s.Source.RoleARN, s.Source.Region, s.Output.RoleARN, s.Output.Region) != ""
	switch {
	case !s.Source.URL.IsS3() || !s.Output.URL.IsS3():
		return errors.New("a deployed pipeline cannot reach local folders: give source.url and output.url as s3:// URLs")
	case len(s.Name) > maxName:
		return fmt.Errorf("the name %q is too long for a role's name: set name to at most %d characters", s.Name, maxName)
	case s.SplitSize < 0 || s.SweepEvery < 0 || s.SweepEvery%time.Minute != 0:
		return errors.New("the split size must be positive, and the time between sweeps whole minutes")
	case elsewhere && (*awscdk.Token_IsUnresolved(stack.Account()) || *awscdk.Token_IsUnresolved(stack.Region())):
		return errors.New("role_arn and region need to know where the stack goes: set deploy.account and deploy.region, or the stack's Env")
	}
	for _, operator := range s.Operators {
		match := operatorPattern.FindStringSubmatch(operator)
		if match == nil || elsewhere && match[1] != *stack.Account() {
			return fmt.Errorf("the operator %q is not the ARN of a role or user in the stack's account", operator)
		}
	}
	return nil
}

// fileConcurrency is how many invocations load small files at once. The rest of the budget stays
// free for workers. An SQS event source takes 2 to 1,000.
func (s settings) fileConcurrency() int { return min(max(s.Deploy.MaxConcurrency/2, 2), 1000) }
