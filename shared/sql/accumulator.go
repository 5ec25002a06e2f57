package sql

import (
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/aggregate"
)

const rowsPerBatch = 4096

// Position says where a batch stands in the input. Any numbers serve that rise in file order and
// differ for each batch.
type Position struct {
	File   int
	Offset int64
}

// Accumulator takes the batches of Evaluators, and at the end gives the query's result, with LIMIT
// and OFFSET applied. It is for one goroutine. The result does not depend on which Accumulator got
// a batch, or on the order of Add and Merge.
type Accumulator struct {
	*final
	outputs int
	groups  *aggregate.Groups // nil unless grouped
	sorter  *aggregate.Sorter
	rows    []int32
}

// NewAccumulator returns an empty Accumulator. A query that streams needs none.
func (p *Program) NewAccumulator() *Accumulator {
	f := p.final
	keep := int64(math.MaxInt64)
	if f.limit >= 0 && f.limit < keep-f.offset && !f.distinct {
		keep = f.limit + f.offset
	}
	a := &Accumulator{final: f, outputs: len(p.schema), sorter: aggregate.NewSorter(f.types, f.order, keep)}
	if f.grouped {
		a.groups = aggregate.NewGroups(f.keys, f.calls)
	}
	return a
}

// Add takes a batch from Evaluator.Run, and keeps no reference to it.
func (a *Accumulator) Add(batch *record.Batch, at Position) {
	places := &aggregate.Places{Batch: aggregate.Place{File: int32(at.File), Offset: at.Offset}}
	if a.grouped {
		a.groups.Add(batch.Columns, batch.Len(), places)
		return
	}
	a.rows = aggregate.Sequence(a.rows, 0, batch.Len())
	a.sorter.Add(batch.Columns, a.rows, places)
}

// Merge adds what another Accumulator of the same Program has taken.
func (a *Accumulator) Merge(other *Accumulator) {
	if a.grouped {
		a.groups.Merge(other.groups)
	}
	a.sorter.Merge(other.sorter)
}

// Bytes estimates the memory held. Finish may need as much again.
func (a *Accumulator) Bytes() int64 {
	if a.grouped {
		return a.groups.Bytes()
	}
	return a.sorter.Bytes()
}

// Finish yields the result in batches of the Program's Schema, each of which lasts until the next.
// An error, such as a sum that overflows, comes before any batch. Call it once.
func (a *Accumulator) Finish() iter.Seq2[*record.Batch, error] {
	return func(yield func(*record.Batch, error) bool) {
		if a.grouped {
			if err := a.sortGroups(); err != nil {
				yield(nil, err)
				return
			}
		}
		columns, rows := a.sorter.Finish()
		if columns = columns[:a.outputs]; a.distinct {
			rows = aggregate.Unique(columns, rows)
		}
		if rows = rows[min(a.offset, int64(len(rows))):]; a.limit >= 0 {
			rows = rows[:min(a.limit, int64(len(rows)))]
		}
		var batch record.Batch
		for chunk := range slices.Chunk(rows, rowsPerBatch) {
			if !yield(gather(&batch, columns, chunk), nil) {
				return
			}
		}
	}
}

func gather(batch *record.Batch, columns []record.Vector, rows []int32) *record.Batch {
	batch.Columns, batch.Sources = record.Resize(batch.Columns, len(columns)), aggregate.Sequence(batch.Sources, 0, len(rows))
	for i := range columns {
		batch.Columns[i].Gather(&columns[i], rows)
	}
	return batch
}

// sortGroups applies HAVING and the select list to the groups, and hands the rows to the sorter.
func (a *Accumulator) sortGroups() error {
	columns, places, err := a.groups.Finish()
	if err != nil {
		return err
	}
	p, results := newPass(a.post, nil), make([]record.Vector, len(a.types))
	var batch record.Batch
	for start := 0; start < len(places); start += rowsPerBatch {
		a.rows = aggregate.Sequence(a.rows, start, min(start+rowsPerBatch, len(places)))
		rows := p.compute(gather(&batch, columns, a.rows).Columns, len(a.rows))
		for _, row := range batch.Sources {
			if fault := p.runner.Fault(row); fault != nil {
				return errors.New(fault.Reason)
			}
		}
		for i, v := range p.results {
			results[i] = *v
		}
		a.sorter.Add(results, rows, &aggregate.Places{Each: places[start:]})
	}
	return nil
}
