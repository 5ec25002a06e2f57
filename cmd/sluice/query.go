package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strings"
	"syscall"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/query"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/store"
)

type queryCommand struct {
	reading
	format, delimiter string
	noHeader          bool
	to, toRole        string
}

func newQuery() *cobra.Command {
	var c queryCommand
	cmd := &cobra.Command{
		Use:   "query SQL URL",
		Short: "Run SQL over a file, a folder, an S3 prefix or a partitioned table",
		Long: `Query runs S3 Select's SQL, with GROUP BY, ORDER BY and more functions, on all cores.
The table is called source, or s3object. Column types come from a sample, and widen if a later
value needs it. The result is a table on a terminal, and otherwise CSV with a header.`,
		Example: `  sluice query "SELECT * FROM s3object s WHERE s.gender = 'Male' LIMIT 10" s3://landing/people.csv
  sluice query "SELECT day, count(*) FROM source GROUP BY day ORDER BY day" s3://lake/sensors/
  sluice query "SELECT s.user.name FROM source s" 'logs/*.jsonl.gz' --format jsonl
  sluice query "SELECT * FROM source WHERE id < 100" people.parquet --to s3://results/few.csv`,
		Args: cobra.ExactArgs(2),
		RunE: c.run,
	}
	c.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.format, "format", "", "of the result: table, csv or jsonl")
	flags.StringVar(&c.delimiter, "output-delimiter", "", "the field `separator` of a CSV result (default ,)")
	flags.BoolVar(&c.noHeader, "no-output-header", false, "leave the header out of a CSV result")
	flags.StringVar(&c.to, "to", "", "save the result as this S3 `object`")
	flags.StringVar(&c.toRole, "to-role-arn", "", "save it through this IAM `role`")
	return cmd
}

func (c *queryCommand) run(cmd *cobra.Command, args []string) error {
	out := cmd.OutOrStdout()
	onScreen := c.to == "" && isTerminal(out)
	layout, err := c.layout(onScreen)
	if err != nil {
		return badCall{err}
	}
	observer, err := c.start(cmd, args[1])
	if err != nil {
		return err
	}
	defer observer.Close()
	if onScreen {
		out = observer.sharing(out)
	}
	run := func(to io.Writer) error { return query.Run(cmd.Context(), args[0], c.options, layout, to) }
	if c.to != "" {
		err = c.save(cmd, run)
	} else {
		signal.Ignore(syscall.SIGPIPE)
		if err = run(out); errors.Is(err, syscall.EPIPE) {
			return nil
		}
	}
	if mistake, ok := errors.AsType[*sql.Error](err); ok {
		return badCall{fmt.Errorf("%w\n%s", err, pointAt(args[0], mistake))}
	}
	return err
}

func (c *queryCommand) layout(onScreen bool) (query.Layout, error) {
	delimited, usual := c.delimiter != "" || c.noHeader, "csv"
	switch {
	case onScreen && !delimited:
		usual = "table"
	case strings.HasSuffix(c.to, ".jsonl") || strings.HasSuffix(c.to, ".json"):
		usual = "jsonl"
	}
	switch name := strings.ToLower(cmp.Or(c.format, usual)); {
	case name == "csv":
		layout := query.CSV(csv.OutputOptions{Delimiter: c.delimiter, Header: !c.noHeader})
		_, err := layout.New(nil)
		return layout, err
	case name != "table" && name != "jsonl" && name != "json":
		return query.Layout{}, fmt.Errorf("--format must be table, csv or jsonl, not %q", c.format)
	case delimited:
		return query.Layout{}, fmt.Errorf("--output-delimiter and --no-output-header are for csv, not %s", name)
	case name == "table":
		return query.Layout{Tabular: true, New: newGridOutput}, nil
	default:
		return query.JSONLines(), nil
	}
}

// save uploads a result, which appears only if it is whole.
func (c *queryCommand) save(cmd *cobra.Command, write func(io.Writer) error) error {
	at, err := store.ParseURL(c.to, "")
	if err != nil || !at.IsS3() || at == at.Folder() {
		return badCall{cmp.Or(err, errors.New("--to takes an object, such as s3://bucket/result.csv; for a file, redirect the output with >"))}
	}
	bucket, err := job.ConnectSource(cmd.Context(), &spec.Source{URL: at, Access: spec.Access{RoleARN: c.toRole}})
	if err != nil {
		return err
	}
	upload, err := bucket.Create(cmd.Context(), at.Key)
	if err != nil {
		return err
	}
	if err := write(upload); err != nil {
		upload.Abort()
		return err
	}
	_, err = upload.Finish()
	return err
}

// pointAt shows the line of a mistake, with a caret below its place.
func pointAt(text string, mistake *sql.Error) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", " "), "\n")
	line := []rune(lines[min(max(mistake.Line, 1), len(lines))-1])
	const around = 60
	at := min(max(mistake.Column-1, 0), len(line))
	before := string(line[max(at-around, 0):at])
	return fmt.Sprintf("  %s%s\n  %s^", before, string(line[at:min(at+around, len(line))]), strings.Repeat(" ", runewidth.StringWidth(before)))
}
