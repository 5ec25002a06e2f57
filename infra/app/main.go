// Command app is the CDK app that cdk.json runs. It deploys the pipeline file named by -c spec=FILE.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice-data/sluice/infra"
	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/spec"
)

func main() {
	err := synthesize(awscdk.NewApp(nil))
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sluice:", err)
		os.Exit(2)
	}
}

func synthesize(app awscdk.App) error {
	props, err := readProps(func(key string) string {
		value, _ := app.Node().TryGetContext(&key).(string)
		return value
	})
	if err != nil {
		return err
	}
	pipeline, err := spec.Load(props.File)
	if err != nil {
		return err
	}
	stack := awscdk.NewStack(app, jsii.String(deployment.NamesOf(pipeline.Name).Stack), &awscdk.StackProps{
		Env: &awscdk.Environment{
			Account: unlessEmpty(cmp.Or(pipeline.Deploy.Account, os.Getenv("CDK_DEFAULT_ACCOUNT"))),
			Region:  unlessEmpty(cmp.Or(pipeline.Deploy.Region, os.Getenv("CDK_DEFAULT_REGION"))),
		},
	})
	if _, err := infra.NewPipeline(stack, "Pipeline", props); err != nil {
		return err
	}
	app.Synth(nil)
	return nil
}

func readProps(context func(key string) string) (props infra.Props, err error) {
	if props.File = context("spec"); props.File == "" {
		return props, errors.New("name the pipeline file: cdk deploy --all -c spec=pipeline.yaml")
	}
	props.Binaries = context("binaries")
	props.Operators = strings.Fields(context("operators"))
	if text := context("split_size"); text != "" {
		size, err := spec.ParseSize(text)
		if err != nil {
			return props, fmt.Errorf("split_size: %w", err)
		}
		props.SplitSize = int64(size)
	}
	if text := context("sweep_every"); text != "" {
		if props.SweepEvery, err = time.ParseDuration(text); err != nil {
			return props, fmt.Errorf("sweep_every: %q is not a time such as 15m or 6h", text)
		}
	}
	return props, nil
}

func unlessEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
