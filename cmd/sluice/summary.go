package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
)

// fileList is what run and status print with --json.
type fileList struct {
	Files []job.Report `json:"files"`
}

func newFileList(reports []job.Report) fileList { return fileList{append([]job.Report{}, reports...)} }

func printJSON[T any](to io.Writer, result T) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

func anyFailed(reports []job.Report) bool { return len(inState(reports, ledger.Failed)) > 0 }

func inState(reports []job.Report, state ledger.State) []job.Report {
	return slices.DeleteFunc(slices.Clone(reports), func(r job.Report) bool { return r.State != state })
}

// printNotices says which files failed or lost records.
func printNotices(to io.Writer, reports []job.Report) {
	for _, r := range reports {
		if r.State == ledger.Failed {
			fmt.Fprintf(to, "failed: %s: %s\n", r.Source, r.Error)
		} else if r.State == ledger.Published && r.Rejected > 0 {
			fmt.Fprintf(to, "%s: %s left out; see `sluice status --rejects`\n", r.Source, count(r.Rejected, "bad record"))
		}
	}
}

func count[N int | int64](n N, thing string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), thing, "")
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// tally counts files by state, as in "3 files: 2 published, 1 failed".
func tally(reports []job.Report) string {
	var parts []string
	for _, state := range []ledger.State{ledger.Published, ledger.Unchanged, ledger.Stale, ledger.Pending, ledger.Forgotten, ledger.Failed} {
		if n := len(inState(reports, state)); n > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", humanize.Comma(int64(n)), state))
		}
	}
	return count(len(reports), "file") + ": " + strings.Join(parts, ", ")
}

func summary(p *spec.Pipeline, reports []job.Report, took time.Duration) string {
	if len(reports) == 0 {
		return fmt.Sprintf("No file to load in %s.\n", p.Source.URL)
	}
	var b strings.Builder
	for _, r := range inState(reports, ledger.Pending) {
		fmt.Fprintf(&b, "would load %s (%s)\n", r.Source, size(r.SourceBytes))
	}
	fmt.Fprintln(&b, tally(reports))
	if published := inState(reports, ledger.Published); len(published) > 0 {
		t := job.Total(published)
		fmt.Fprintf(&b, "Read %s (%s) in %s: %s kept, %s filtered, %s rejected\n", count(t.Read, "record"), size(t.SourceBytes),
			took.Round(time.Millisecond), humanize.Comma(t.Kept), humanize.Comma(t.Filtered), humanize.Comma(t.Rejected))
		fmt.Fprintf(&b, "Wrote %s in %s (%s) to %s\n", count(t.Written, "row"), count(len(t.Outputs), "file"), size(t.OutputBytes), p.Output.URL)
	}
	if len(inState(reports, ledger.Stale)) > 0 {
		b.WriteString("Stale files were loaded by an earlier version of the pipeline; --stale loads them again.\n")
	}
	return b.String()
}
