package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
)

type runCommand struct {
	overrides spec.Overrides
	selection job.Selection
	want      job.Want
	options   job.Options
	json      bool
}

func newRun() *cobra.Command {
	c := runCommand{want: job.Want{RetryFailed: true}}
	cmd := &cobra.Command{
		Use:   "run [SPEC]",
		Short: "Load the source files that are new, changed or failed",
		Long: `Run loads the source files that are new, changed or failed, or whose outputs are gone.
A changed file replaces its earlier rows. A file that fails changes nothing, and the others load.

SPEC is a pipeline file. --from and --to override its URLs, or stand alone.`,
		Example: `  sluice run pipeline.yaml
  sluice run pipeline.yaml --from ./samples --to /tmp/lake/sensors
  sluice run --from s3://landing/logs/ --to s3://lake/logs/ --input-format text
  sluice run pipeline.yaml --stale --since 2024-05-01 --dry-run`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	addURLFlags(cmd, &c.overrides)
	flags := cmd.Flags()
	flags.BoolVar(&c.want.Stale, "stale", false, "also load files that an earlier version of the pipeline loaded")
	flags.BoolVar(&c.options.AddSource, "add-source", false, "let the table take files from a source that is new to it")
	flags.BoolVar(&c.json, "json", false, "print the result as JSON")
	addSourceFlags(cmd, &c.overrides)
	addSelectionFlags(cmd, &c.selection, &c.want)
	addResourceFlags(cmd, &c.options.Resources, &c.options.SplitSize)
	return cmd
}

func (c *runCommand) run(cmd *cobra.Command, args []string) error {
	pipeline, err := loadPipeline(c.overrides, args)
	if err != nil {
		return err
	}
	c.options.OrDefaults().HoldProcess()
	started, bar := time.Now(), newProgress(cmd.ErrOrStderr())
	c.options.Progress = bar.add
	j, err := job.Open(cmd.Context(), pipeline, c.options)
	if err != nil {
		return err
	}
	reports, err := j.Run(cmd.Context(), c.selection, c.want, bar)
	bar.close()
	if err != nil && len(reports) == 0 {
		return err
	}
	printNotices(cmd.ErrOrStderr(), reports)
	if c.json {
		err = errors.Join(err, printJSON(cmd.OutOrStdout(), newFileList(reports)))
	} else {
		fmt.Fprint(cmd.OutOrStdout(), summary(pipeline, reports, time.Since(started)))
	}
	if err == nil && anyFailed(reports) {
		return errReported
	}
	return err
}
