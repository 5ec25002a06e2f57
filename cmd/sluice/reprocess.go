package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store/s3"
)

// reprocessCommand holds the run that the stack is asked for. A dry run makes it here instead.
type reprocessCommand struct{ runCommand }

// reprocessed is what reprocess prints with --json.
type reprocessed struct {
	Execution string `json:"execution"`
	deployment.Result
}

func newReprocess() *cobra.Command {
	c := reprocessCommand{runCommand{want: job.Want{RetryFailed: true, Stale: true}}}
	cmd := &cobra.Command{
		Use:   "reprocess SPEC",
		Short: "Have the deployed stack load what is new, changed, failed or stale",
		Long: `Reprocess is "run --stale" on the deployed stack, followed to its end. Ctrl-C stops following,
and the stack goes on. It is refused if the deployed pipeline differs from SPEC.

--dry-run starts nothing: it reads the source's listing and the ledger from this machine.`,
		Example: `  sluice reprocess pipeline.yaml --dry-run
  sluice reprocess pipeline.yaml --failed
  sluice reprocess pipeline.yaml --match '2024/05/**' --force`,
		Args: cobra.ExactArgs(1),
		RunE: c.reprocess,
	}
	addSelectionFlags(cmd, &c.selection, &c.want)
	cmd.Flags().BoolVar(&c.json, "json", false, "print the result as JSON")
	return cmd
}

func (c *reprocessCommand) reprocess(cmd *cobra.Command, args []string) error {
	ctx, messages := cmd.Context(), cmd.ErrOrStderr()
	if !c.selection.Until.IsZero() && !c.selection.Since.Before(c.selection.Until) {
		return badCall{errors.New("--since must be before --until")}
	}
	pipeline, err := spec.Load(args[0])
	if err != nil {
		return err
	}
	if !pipeline.Source.URL.IsS3() || !pipeline.Output.URL.IsS3() {
		return badCall{errors.New("a pipeline with a local folder has no deployed stack: use `sluice run --stale`")}
	}
	config, err := s3.LoadConfig(ctx, s3.Options{Region: pipeline.Deploy.Region})
	if err != nil {
		return err
	}
	stack, err := deployment.Find(ctx, config, pipeline)
	if errors.Is(err, deployment.ErrNotDeployed) || errors.Is(err, deployment.ErrDiffers) {
		return badCall{err}
	} else if err != nil {
		return err
	}
	if c.want.DryRun {
		return c.run(cmd, args)
	}
	started := time.Now()
	execution, err := stack.Reprocess(ctx, deployment.Request{
		Match: c.selection.Match, Since: deployment.Time{Time: c.selection.Since}, Until: deployment.Time{Time: c.selection.Until},
		Failed: c.want.OnlyFailed, Force: c.want.Force,
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(messages, "Started", execution)
	stop := showBatches(ctx, messages, config, execution)
	result, err := stack.Wait(ctx, execution)
	stop()
	if err != nil {
		if ctx.Err() != nil {
			fmt.Fprintln(messages, "The stack goes on. To stop it: aws stepfunctions stop-execution --execution-arn", execution)
		}
		return err
	}
	printFailures(messages, result)
	if c.json {
		err = printJSON(cmd.OutOrStdout(), reprocessed{execution, result})
	} else {
		printResult(cmd.OutOrStdout(), pipeline, result, time.Since(started))
	}
	if err == nil && result.Failed > 0 {
		return errReported
	}
	return err
}

func printFailures(to io.Writer, r deployment.Result) {
	for _, failure := range r.Failures {
		fmt.Fprintf(to, "failed: %s: %s\n", printable(failure.Source), printable(failure.Error))
	}
	if more := r.Failed - int64(len(r.Failures)); more > 0 {
		fmt.Fprintf(to, "and %s more; see `sluice status --failed`\n", humanize.Comma(more))
	}
	if r.Rejected > 0 {
		fmt.Fprintf(to, "%s left out; see `sluice status --rejects`\n", count(r.Rejected, "bad record"))
	}
}

func printResult(to io.Writer, p *spec.Pipeline, r deployment.Result, took time.Duration) {
	fmt.Fprintf(to, "%s: %s published, %s unchanged, %s failed\n", count(r.Published+r.Unchanged+r.Failed, "file"),
		humanize.Comma(r.Published), humanize.Comma(r.Unchanged), humanize.Comma(r.Failed))
	if r.Published > 0 {
		fmt.Fprintf(to, "Wrote %s to %s in %s\n", count(r.Written, "row"), p.Output.URL, took.Round(time.Second))
	}
}
