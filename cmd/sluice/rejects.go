package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/sluice-data/sluice/shared/job"
)

const (
	examplesPerReason = 20
	shownRunes        = 160
)

func printRejects(ctx context.Context, to io.Writer, j *job.Job, reports []job.Report) error {
	causes, err := j.Causes(ctx, reports, examplesPerReason)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(to)
	fmt.Fprintln(out, count(job.Total(reports).Rejected, "bad record"))
	for _, cause := range causes {
		fmt.Fprintf(out, "\n%s × %s\n", humanize.Comma(cause.Count), printable(cause.Reason))
		source := ""
		for _, reject := range cause.Examples {
			if reject.Source != source {
				source = reject.Source
				fmt.Fprintf(out, "  %s\n", printable(source))
			}
			fmt.Fprintf(out, "    %s\n      | %s\n", printable(reject.String()), printable(shorten(reject.Raw+string(reject.RawBytes))))
		}
		if more := cause.Count - int64(len(cause.Examples)); more > 0 {
			fmt.Fprintf(out, "  and %s more; --json lists them all\n", humanize.Comma(more))
		}
	}
	return out.Flush()
}

func shorten(s string) string {
	if cut := fmt.Sprintf("%.*s", shownRunes, s); cut != s {
		return cut + "…"
	}
	return s
}

// printable keeps a file's control characters away from the terminal, and its text on one line.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// printRejectsJSON prints the usual object with each file's rejects added. It streams, since there
// may be millions.
func printRejectsJSON(ctx context.Context, to io.Writer, j *job.Job, reports []job.Report) error {
	out := bufio.NewWriter(to)
	fmt.Fprint(out, `{"files":[`)
	for i, report := range reports {
		object, err := json.Marshal(report)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, `%s%s,"rejects":[`, ","[:min(i, 1)], object[:len(object)-1])
		separator := ""
		for reject, err := range j.Rejects(ctx, report) {
			if err != nil {
				return err
			}
			fmt.Fprint(out, separator)
			if err := printJSON(out, reject); err != nil {
				return err
			}
			separator = ","
		}
		fmt.Fprint(out, "]}")
	}
	fmt.Fprintln(out, "]}")
	return out.Flush()
}
