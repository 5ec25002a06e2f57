package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
)

func newForget() *cobra.Command {
	var overrides spec.Overrides
	cmd := &cobra.Command{
		Use:   "forget [SPEC] URL",
		Short: "Remove one source file's rows from the table",
		Long: `Forget removes one source file's rows from the table. The source file is left alone, and is not
loaded again until a new version of it arrives, or run is given --force.`,
		Example: "  sluice forget pipeline.yaml s3://landing/sensors/2021-09-30.csv",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := store.ParseURL(args[len(args)-1], "")
			if err != nil {
				return badCall{err}
			}
			pipeline, err := loadPipeline(overrides, args[:len(args)-1])
			if err != nil {
				return err
			}
			j, err := job.Open(cmd.Context(), pipeline, job.Options{})
			if err != nil {
				return err
			}
			if err := j.Forget(cmd.Context(), file); errors.Is(err, ledger.ErrUnknownSource) {
				return badCall{fmt.Errorf("%s: %w; `sluice status` lists those it has", file, ledger.ErrUnknownSource)}
			} else if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Removed the rows of %s\n", file)
			return nil
		},
	}
	addURLFlags(cmd, &overrides)
	return cmd
}
