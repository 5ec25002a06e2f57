package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/profile"
	"github.com/sluice-data/sluice/shared/query"
)

func newDescribe() *cobra.Command {
	var r reading
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "describe URL",
		Short: "Show what each column of a file, a folder or an S3 prefix holds",
		Long: `Describe reads every record, and shows for each column its type, count, nulls, distinct values,
least and greatest value, a histogram and the commonest values. Estimates are marked with ~.`,
		Example: `  sluice describe reviews.jsonl
  sluice describe s3://lake/sensors/day=2021-09-30/ --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			observer, err := r.start(cmd, args[0])
			if err != nil {
				return err
			}
			defer observer.Close()
			summary, err := query.Describe(cmd.Context(), r.options)
			switch out := observer.sharing(cmd.OutOrStdout()); {
			case err != nil:
				return err
			case asJSON:
				return printJSON(out, summary)
			default:
				return printSummary(out, summary)
			}
		},
	}
	r.addFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func printSummary(to io.Writer, s profile.Summary) error {
	g := newGrid(to, []string{"column", "type", "count", "nulls", "distinct", "min", "max", "histogram", "commonest"},
		[]bool{false, false, true, true, true, false, false, false, false})
	legend := count(s.Rows, "row") + ". The histogram of a text is of its length."
	if slices.ContainsFunc(s.Columns, func(c profile.Column) bool { return c.Approximate }) {
		legend += " ~ marks an estimate."
	}
	for _, c := range s.Columns {
		about := ""
		if c.Approximate {
			about = "~"
		}
		var commonest []string
		for _, v := range c.Commonest[:min(len(c.Commonest), 3)] {
			commonest = append(commonest, fmt.Sprintf("%s (%s%s)", brief(&v.Value), about, humanize.Comma(v.Count)))
		}
		g.addRow([]string{printable(c.Name), brief(&c.Type), humanize.Comma(c.Count), humanize.Comma(c.Nulls), about + humanize.Comma(c.Distinct),
			brief(c.Min), brief(c.Max), about + sparkline(c.Histogram), strings.Join(commonest, ", ")})
	}
	if err := g.Close(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(to, "\n%s\n", legend)
	return err
}

func brief(text *string) string {
	switch {
	case text == nil:
		return ""
	case strings.TrimSpace(*text) == "":
		return `"` + printable(*text) + `"`
	}
	return runewidth.Truncate(printable(*text), 20, "…")
}

// sparkline leaves an empty bin blank.
func sparkline(bins []profile.Bin) string {
	heights, tallest := []rune(" ▁▂▃▄▅▆▇█"), int64(1)
	for _, bin := range bins {
		tallest = max(tallest, bin.Count)
	}
	line := make([]rune, len(bins))
	for i, bin := range bins {
		line[i] = heights[(bin.Count*int64(len(heights)-1)+tallest-1)/tallest]
	}
	return string(line)
}
