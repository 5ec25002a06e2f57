package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/preflight"
	"github.com/sluice-data/sluice/shared/spec"
)

func newCheck() *cobra.Command {
	var overrides spec.Overrides
	cmd := &cobra.Command{
		Use:   "check [SPEC]",
		Short: "Try the roles and permissions that a load needs, and say what to grant",
		Long: `Check assumes each role and tries what a load does to the source, the table, the state folder and
the catalog. For each denial it says what to grant, and to whom. It exits with 1 if anything fails.

It loads nothing, shows the table's readers nothing, and removes what it writes.`,
		Example: `  sluice check pipeline.yaml
  sluice check --from s3://landing/logs/ --to s3://lake/logs/`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			pipeline, err := loadPipeline(overrides, args)
			if err != nil {
				return err
			}
			out, tally := cmd.OutOrStdout(), map[preflight.Outcome]int{}
			err = preflight.Run(cmd.Context(), pipeline, func(r preflight.Result) {
				tally[r.Outcome]++
				fmt.Fprintf(out, "%-4s  %-7s  %s\n", r.Outcome, r.Part, printable(r.What))
				for line := range strings.Lines(r.Detail) {
					fmt.Fprintf(out, "      %s\n", printable(strings.TrimSuffix(line, "\n")))
				}
			})
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "\n%d passed, %d failed, %d not tried\n", tally[preflight.Passed], tally[preflight.Failed], tally[preflight.Skipped])
			if tally[preflight.Failed] > 0 {
				return errReported
			}
			return nil
		},
	}
	addURLFlags(cmd, &overrides)
	addSourceFlags(cmd, &overrides)
	return cmd
}
