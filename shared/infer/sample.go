package infer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/value"
)

// sample is some records of one file.
type sample struct {
	excerpt
	url   string
	plan  *scan.Plan
	whole bool
}

// excerpt is the records of a range, or of several. It is a scan.Sink.
type excerpt struct {
	// values has the texts of each field that are not null. JSON has one field, the whole record.
	values  [][]string
	records int
	bad     []badRecord
	last    string // the file's last record, if that was reached
	guessed bool
	lines   int64 // before the range, unless it is guessed
}

type badRecord struct{ text, reason string }

func takeSample(ctx context.Context, from store.Store, file store.Object, o scan.Options, bytes int64) (*sample, error) {
	plan, err := scan.Inspect(ctx, from, file, o)
	if err != nil {
		return nil, err
	}
	s := &sample{url: from.URL(file.Key), plan: plan}
	if plan.Format == format.Parquet || plan.Empty() {
		s.whole = true
		return s, nil
	}
	ranges := sampleRanges(plan, bytes)
	excerpts, errs := make([]excerpt, len(ranges)), make([]error, len(ranges))
	var group sync.WaitGroup
	for i, r := range ranges {
		group.Go(func() { errs[i] = excerpts[i].read(ctx, from, plan, r) })
	}
	group.Wait()
	s.excerpt = excerpts[0]
	for _, e := range excerpts[1:] {
		for i := range e.values {
			s.values[i] = append(s.values[i], e.values[i]...)
		}
		s.records, s.bad, s.last = s.records+e.records, append(s.bad, e.bad...), e.last
	}
	if plan.Format == format.JSON && len(s.values[0]) == 0 {
		s.takeBareValues()
	}
	s.whole = len(ranges) == 1 && len(plan.Streams) == 1 && (s.last != "" || s.records == 0)
	return s, cmp.Or(errs...)
}

// takeBareValues is for JSON in which no record is an object: arrays or scalars are then no fault.
func (s *sample) takeBareValues() {
	s.bad = slices.DeleteFunc(s.bad, func(r badRecord) bool {
		valid := jsonpath.Valid(r.text)
		if valid {
			s.values[0] = append(s.values[0], strings.TrimSpace(r.text))
		}
		return valid
	})
}

func sampleRanges(plan *scan.Plan, bytes int64) []scan.Range {
	all, size := plan.Whole()[0], plan.Object.Size
	span := bytes / 3
	if !plan.Splittable() || plan.Codec != compress.None || size-all.Start < bytes {
		return []scan.Range{{Start: all.Start, End: all.Start + bytes}}
	}
	middle := (all.Start + size - span) / 2
	return []scan.Range{
		{Start: all.Start, End: all.Start + span},
		{Start: middle, End: middle + span, Guess: true},
		{Start: size - span, End: size + 1, Guess: true},
	}
}

func (e *excerpt) read(ctx context.Context, from store.Store, plan *scan.Plan, r scan.Range) error {
	var wanted []format.Column
	for _, field := range plan.Schema() {
		wanted = append(wanted, format.Column{Field: field})
	}
	if plan.Format == format.JSON {
		wanted = []format.Column{{Field: record.Field{Name: "record", Type: record.Of(record.JSON), Spread: true}}}
	}
	stream := &plan.Streams[0]
	e.values, e.guessed, e.lines = make([][]string, len(wanted)), r.Guess, stream.HeadLines
	outcome, err := plan.Read(ctx, from, r, scan.ReadOptions{Wanted: wanted}, e)
	if outcome.End >= r.End || outcome.Failure != nil {
		e.last = ""
	}
	switch bad := outcome.Failure; {
	case err != nil || bad == nil:
		return err
	case r.Guess && !strings.HasSuffix(bad.Message, value.EncodingAdvice):
		return nil // the guess may have been wrong
	case r.Guess || bad.Line == 0:
		return stream.Locate(format.Failf(0, "%s", bad.Message))
	default:
		return stream.Locate(format.Failf(bad.Line+e.lines, "%s", bad.Message))
	}
}

func (e *excerpt) Prepare(block *scan.Block) error {
	for i := range block.Batch.Columns {
		column := &block.Batch.Columns[i]
		for row, text := range column.Strings {
			if !column.IsNull(row) {
				e.values[i] = append(e.values[i], strings.Clone(text))
			}
		}
	}
	for _, fault := range block.Faults {
		line, text := block.Locate(fault.Source)
		if !utf8.ValidString(text) {
			return format.Failf(line, "%s", value.NotUTF8(text))
		}
		if !e.guessed {
			fault.Reason = fmt.Sprintf("line %d: %s", e.lines+line, fault.Reason)
		}
		e.bad = append(e.bad, badRecord{strings.Clone(text), strings.Clone(fault.Reason)})
	}
	if e.records += block.Count(); block.Count() > 0 {
		_, text := block.Locate(int32(block.Count() - 1))
		e.last = strings.Clone(text)
	}
	return nil
}

func (*excerpt) Append() error { return nil }
func (*excerpt) Flush() error  { return nil }
