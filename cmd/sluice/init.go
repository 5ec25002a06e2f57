package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/draft"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
)

type initCommand struct{ bareSource }

func newInit() *cobra.Command {
	var c initCommand
	cmd := &cobra.Command{
		Use:   "init URL",
		Short: "Print a pipeline file for a file, a folder or an S3 prefix",
		Long: `Init samples the start, middle and end of a file, or of five files of a folder or prefix, and
prints a pipeline file with the dialect, types and time formats that it found.

What the samples leave in doubt, such as whether 01/02/2024 is in January, is marked ` + spec.Undecided + `.
The file runs once each of those has been replaced.`,
		Example: `  sluice init orders.csv > orders.yaml
  sluice init s3://landing/sensors/ > sensors.yaml
  sluice init 'exports/*.txt' --no-header --encoding latin1`,
		Args: cobra.ExactArgs(1),
		RunE: c.run,
	}
	c.addFlags(cmd)
	return cmd
}

func (c *initCommand) run(cmd *cobra.Command, args []string) error {
	source, err := c.at(args[0])
	if err != nil {
		return err
	}
	here, err := store.ParseURL(".", "")
	if err != nil {
		return err
	}
	pipeline, err := draft.Write(cmd.Context(), source, here)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), pipeline.Text)
	for _, warning := range pipeline.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "sluice:", warning)
	}
	return err
}
