// Package query runs SQL over a file, a prefix or a Hive table, and describes its columns.
//
// Types come from a sample. A pass over the files that meets a value or a column which the sample
// did not foresee revises the columns, and another pass follows.
package query

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/profile"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/store"
)

// Options says what to read, and with what.
type Options struct {
	Source spec.Source
	// Types replace inferred types, and add columns that the sample lacks.
	Types record.Schema
	// MaxRejects is how many bad records may be left out.
	MaxRejects int64
	job.Resources
	// SplitSize is the bytes of a range. The default suits the workers.
	SplitSize int64
	// Observer is told how the reading goes. It must be set.
	Observer Observer
}

// Observer follows a query.
type Observer interface {
	// Listed begins each pass.
	Listed(files []store.Object)
	// Read is called from many goroutines.
	Read(bytes int64)
	// Note is something that a person should know of the result.
	Note(message string)
}

// Run writes a query's result. A mistake in the query is an *sql.Error.
func Run(ctx context.Context, text string, o Options, layout Layout, to io.Writer) error {
	r, err := open(ctx, text, o, layout.Tabular)
	if err != nil {
		return err
	}
	if len(r.columns.list) == 0 && r.query.HasStar() {
		return nil // of empty files not even the header is known
	}
	out := &printer{layout: layout, to: to}
	if r.query.Streams() {
		return r.stream(ctx, out)
	}
	program, total, err := gather(ctx, r, r.stateMemory(), func(p *sql.Program) *sql.Accumulator { return p.NewAccumulator() })
	if err != nil {
		return err
	}
	if err := out.begin(program.Schema()); err != nil {
		return err
	}
	encoder := out.newEncoder()
	for batch, err := range total.Finish() {
		if err == nil {
			encoder.take(batch)
			err = out.write(encoder.encode(0, batch.Len()))
		}
		if err != nil {
			return err
		}
	}
	return out.close()
}

// Describe sums up each column.
func Describe(ctx context.Context, o Options) (profile.Summary, error) {
	r, err := open(ctx, "SELECT * FROM source", o, true)
	if err != nil || len(r.columns.list) == 0 {
		return profile.Summary{Columns: []profile.Column{}}, err
	}
	profiles := int64(r.Workers)
	if r.splitsText() {
		profiles *= 3 // a range has its own until its start is proven
	}
	// A profile keeps within its share by itself.
	_, total, err := gather(ctx, r, math.MaxInt64, func(p *sql.Program) *profile.Profile {
		return profile.New(p.Schema(), r.stateMemory()/profiles)
	})
	if err != nil {
		return profile.Summary{}, err
	}
	return total.Summary(), nil
}

// run is one query over one source.
type run struct {
	Options
	query   *sql.Query
	tabular bool
	began   time.Time
	from    store.Store
	tree    *tree
	columns *columns
	noted   map[string]bool
}

func open(ctx context.Context, text string, o Options, tabular bool) (r *run, err error) {
	o.Resources = o.OrDefaults().Usable()
	r = &run{Options: o, tabular: tabular, began: time.Now(), noted: map[string]bool{}}
	if r.query, err = sql.Parse(text); err != nil {
		return nil, err
	}
	reading := job.ScanOptions(&r.Source)
	if records := r.query.Records(); records != "" {
		reading.Records, reading.Sparse = records, true
	}
	if r.from, err = job.ConnectSource(ctx, &r.Source); err != nil {
		return nil, err
	}
	if r.tree, err = listTree(ctx, r.from, &r.Source, o.Types); err != nil {
		return nil, err
	}
	sampled := r.tree.prune(r.query)
	r.columns, err = inferColumns(ctx, r.from, sampled, reading, o.Types)
	if err == nil && reading.Sparse && len(r.columns.list) == 0 {
		r.Observer.Note("no sampled document has records at " + reading.Records)
	}
	return r, err
}

// stateMemory leaves room for reading, and for merging and sorting at the end.
func (r *run) stateMemory() int64 { return r.Memory * 2 / 5 }

// note says a thing once, however many passes find it.
func (r *run) note(topic, message string) {
	if !r.noted[topic] {
		r.noted[topic] = true
		r.Observer.Note(message)
	}
}

// stream prints rows as they come. Once some are out, the next pass takes up where the last stopped.
func (r *run) stream(ctx context.Context, out *printer) error {
	var reached progress
	for {
		p, err := r.newPass()
		if err == nil {
			err = out.begin(p.program.Schema())
		}
		if err != nil {
			return err
		}
		if !out.released() {
			reached = progress{}
			out.left, out.skip = r.query.Limit()
		}
		if p.printer, p.resume = out, reached; out.left != 0 {
			err = p.read(ctx)
		}
		if p.file > reached.file || p.records > reached.records {
			reached = p.progress
		}
		if p.revised && ctx.Err() == nil {
			continue
		}
		if err != nil && !errors.Is(err, scan.ErrEnough) {
			return err
		}
		p.noteRejects()
		return out.close()
	}
}

// gather takes every row into one state.
func gather[S state[S]](ctx context.Context, r *run, limit int64, newState func(*sql.Program) S) (_ *sql.Program, total S, _ error) {
	for {
		p, err := r.newPass()
		if err != nil {
			return nil, total, err
		}
		states := newPool(func() S { return newState(p.program) }, r.Workers, limit)
		p.gatherer = states
		if err = p.read(ctx); p.revised && ctx.Err() == nil {
			continue
		}
		if err == nil {
			p.noteRejects()
			total = states.merged()
		}
		return p.program, total, err
	}
}
