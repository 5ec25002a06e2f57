// Package infer finds the columns of files from samples. It chooses a type only if no sampled
// value loses anything by it, and reports what the samples leave in doubt.
package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/store"
)

// Depth is how closely Columns looks.
type Depth int

const (
	// Quick reads some 50 KiB. The columns that it gives are Inferred, and one in doubt is a string,
	// or in JSON a json.
	Quick Depth = iota
	// Thorough reads some 3 MiB, for a person who will see the findings. It also proposes settings
	// that change what is read, such as a footer or the array of records, and leaves each doubt
	// for that person to settle.
	Thorough
)

// budget gives the most files to sample, and the bytes to read of them all.
func (d Depth) budget() (files int, bytes int64) {
	if d == Quick {
		return 3, 48 << 10
	}
	return 5, 3 << 20
}

// Findings is what the samples showed.
type Findings struct {
	// Options are the given ones, with the format and whatever else Columns need to be read.
	// Their own Columns are not set.
	Options scan.Options
	// Columns have the names that the files give them. There are none if the files are empty.
	Columns []format.Column
	// Notes has one element for each of Columns.
	Notes []Note
	// Doubts are the settings that the samples could not settle.
	Doubts []Doubt
	// Delimiter and SkipRows are what every sampled file has, if it is delimited and they agree.
	Delimiter string
	SkipRows  int

	Files, Records int
	// Whole says that every record of every file was seen.
	Whole bool
	// Bad counts the sampled records that could not be read, and FirstBad describes one.
	Bad      int
	FirstBad string
}

// Note is what a person should know of a column.
type Note struct {
	Example string // the first sampled value that is not null, or ""
	Remark  string // why the type is not the obvious one, or what else it could be
	// Mixed says that most values are numbers, and a few keep the column text.
	Mixed bool
	// InDoubt says that the column is text only because the samples did not settle another type.
	InDoubt bool
	// Choices are the lists of formats that fit every value, if there are several.
	Choices [][]string
}

// Doubt is a setting of the source that a person must choose.
type Doubt struct {
	Setting  string // as a pipeline file spells it
	Question string
}

// Columns samples the start, middle and end of a file, or of a few of the files. Of a file that
// cannot be split it reads only the start. o must declare no columns. An error about a file's
// content names the file, and wraps a *format.FileError.
func Columns(ctx context.Context, from store.Store, files []store.Object, o scan.Options, depth Depth) (*Findings, error) {
	most, bytes := depth.budget()
	chosen := spread(files, most)
	s := sampler{from: from, files: chosen, bytes: bytes / int64(max(1, len(chosen)))}
	f := &Findings{Options: o, Files: len(chosen)}
	samples, err := s.take(ctx, f.Options)
	for depth == Thorough && f.adjust(samples, err) {
		samples, err = s.take(ctx, f.Options)
	}
	if err != nil {
		return nil, err
	}
	f.Whole = len(chosen) == len(files) && !slices.ContainsFunc(samples, func(s *sample) bool { return !s.whole })
	samples = slices.DeleteFunc(samples, func(s *sample) bool { return s.plan.Empty() })
	if len(samples) == 0 {
		return f, nil
	}
	if err := f.settleDialect(samples); err != nil {
		return nil, err
	}
	f.settleColumns(samples, depth)
	return f, nil
}

// spread picks up to n files that are not empty: the first, the last, and others evenly between.
func spread(files []store.Object, n int) []store.Object {
	files = slices.DeleteFunc(slices.Clone(files), func(o store.Object) bool { return o.Size == 0 })
	if len(files) <= n {
		return files
	}
	chosen := make([]store.Object, n)
	for i := range chosen {
		chosen[i] = files[i*(len(files)-1)/(n-1)]
	}
	return chosen
}

type sampler struct {
	from  store.Store
	files []store.Object
	bytes int64 // of each
}

// take samples the files at once. Of several errors it returns the first file's.
func (s sampler) take(ctx context.Context, o scan.Options) ([]*sample, error) {
	samples, errs := make([]*sample, len(s.files)), make([]error, len(s.files))
	var group sync.WaitGroup
	for i, file := range s.files {
		group.Go(func() { samples[i], errs[i] = takeSample(ctx, s.from, file, o, s.bytes) })
	}
	group.Wait()
	i := slices.IndexFunc(errs, func(err error) bool { return err != nil })
	if i < 0 {
		return samples, nil
	}
	if _, ok := errors.AsType[*format.FileError](errs[i]); ok {
		return samples, fmt.Errorf("%s: %w", s.from.URL(s.files[i].Key), errs[i])
	}
	return samples, errs[i]
}

func (f *Findings) settleDialect(samples []*sample) error {
	first := samples[0]
	f.Options.Format = first.plan.Format
	if layout := first.delimited(); layout != nil {
		f.Delimiter, f.SkipRows = layout.Delimiter, layout.SkipRows
	}
	for _, s := range samples {
		if s.plan.Format != first.plan.Format {
			return format.Failf(0, "%s is %s, but %s is %s; choose files of one format with a pattern in the URL, such as *.csv",
				first.url, first.plan.Format, s.url, s.plan.Format)
		}
		if layout := s.delimited(); layout != nil && layout.Delimiter != f.Delimiter {
			f.Delimiter = ""
		}
		if layout := s.delimited(); layout != nil && layout.SkipRows != f.SkipRows {
			f.SkipRows = 0
		}
		if f.Records, f.Bad = f.Records+s.records, f.Bad+len(s.bad); f.FirstBad == "" && len(s.bad) > 0 {
			f.FirstBad = s.url + ": " + s.bad[0].reason
		}
	}
	return nil
}

func (s *sample) delimited() *csv.Layout { return s.plan.Streams[0].CSV }
