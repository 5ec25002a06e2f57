package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
)

type statusCommand struct {
	overrides             spec.Overrides
	failed, rejects, json bool
}

func newStatus() *cobra.Command {
	var c statusCommand
	cmd := &cobra.Command{
		Use:   "status [SPEC]",
		Short: "Show each source file's state, counts and bad records",
		Example: `  sluice status pipeline.yaml
  sluice status pipeline.yaml --failed --rejects
  sluice status --from logs/ --to lake/logs --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	addURLFlags(cmd, &c.overrides)
	cmd.Flags().BoolVar(&c.failed, "failed", false, "only files that failed")
	cmd.Flags().BoolVar(&c.rejects, "rejects", false, "list the bad records, the commonest reasons first; with --json, every one in file order")
	cmd.Flags().BoolVar(&c.json, "json", false, "print the result as JSON")
	return cmd
}

func (c *statusCommand) run(cmd *cobra.Command, args []string) error {
	pipeline, err := loadPipeline(c.overrides, args)
	if err != nil {
		return err
	}
	j, err := job.Open(cmd.Context(), pipeline, job.Options{})
	if err != nil {
		return err
	}
	reports, err := j.Status(cmd.Context())
	if err != nil {
		return err
	}
	if c.failed {
		reports = inState(reports, ledger.Failed)
	}
	switch out := cmd.OutOrStdout(); {
	case c.rejects && c.json:
		return printRejectsJSON(cmd.Context(), out, j, reports)
	case c.rejects:
		return printRejects(cmd.Context(), out, j, reports)
	case c.json:
		return printJSON(out, newFileList(reports))
	default:
		return printStatus(out, reports)
	}
}

func printStatus(to io.Writer, reports []job.Report) error {
	if len(reports) == 0 {
		_, err := fmt.Fprintln(to, "No files.")
		return err
	}
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STATE\tREAD\tKEPT\tFILTERED\tREJECTED\tOUTPUTS\tSOURCE")
	for _, r := range reports {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%s\n", r.State, humanize.Comma(r.Read), humanize.Comma(r.Kept),
			humanize.Comma(r.Filtered), humanize.Comma(r.Rejected), len(r.Outputs), r.Source)
	}
	fmt.Fprintf(table, "\n%s\n", tally(reports))
	if err := table.Flush(); err != nil {
		return err
	}
	printNotices(to, reports)
	return nil
}
