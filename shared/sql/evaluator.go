package sql

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/expr"
	"github.com/sluice-data/sluice/shared/value"
)

// maxRowsPerRecord bounds what several UNNESTs, which multiply, make of one record.
const maxRowsPerRecord = 1 << 23

// File is the source file that batches come from.
type File struct {
	URL      string
	Modified time.Time
	// Partitions has one row for each of BindOptions.Partitions.
	Partitions []record.Vector
}

func (f File) values() []record.Vector {
	url := record.Vector{Type: record.Of(record.String), Strings: []string{f.URL}}
	return append([]record.Vector{url, timestamp(f.Modified)}, f.Partitions...)
}

// Evaluator runs a Program over the batches of one file, on one goroutine.
type Evaluator struct {
	passes  []*pass
	columns []record.Vector
	faults  []record.Fault
}

// pass is a stage at work.
type pass struct {
	runner             *expr.Runner
	conditions, values []*expr.Node
	stage              stage
	rows               []int32
	results            []*record.Vector
	gathered           []record.Vector
	out                record.Batch
}

func newPass(s stage, file []record.Vector) *pass {
	p := &pass{runner: expr.NewRunner(file), stage: s, results: make([]*record.Vector, len(s.values))}
	for _, condition := range s.conditions {
		p.conditions = append(p.conditions, p.runner.Add(condition))
	}
	for _, e := range s.values {
		p.values = append(p.values, p.runner.Add(e))
	}
	return p
}

// NewEvaluator returns an Evaluator for one file.
func (p *Program) NewEvaluator(file File) *Evaluator {
	e := new(Evaluator)
	for _, s := range p.stages {
		e.passes = append(e.passes, newPass(s, file.values()))
	}
	return e
}

// Run takes a batch of the Program's Inputs. Unless the query needs an Accumulator, out follows
// the Program's Schema. A record with a fault has no row in out, and one entry in faults, in order.
//
// The results share memory with in and with each other. They must not be changed, and last until
// the next call.
func (e *Evaluator) Run(in *record.Batch) (out *record.Batch, faults []record.Fault) {
	unnests, last := e.passes[:len(e.passes)-1], e.passes[len(e.passes)-1]
	e.faults = e.faults[:0]
	e.columns = append(record.Resize(e.columns, len(unnests)), in.Columns...)
	columns, sources := e.columns, in.Sources
	for slot, p := range unnests {
		rows := p.compute(columns, len(sources))
		p.checkLists(rows, sources)
		p.unnest(slot, columns, sources, e.dropFaulty(p, rows, sources))
		columns, sources = p.out.Columns, p.out.Sources
	}
	last.project(e.dropFaulty(last, last.compute(columns, len(sources)), sources), sources)
	if len(unnests) > 0 {
		slices.SortFunc(e.faults, func(a, b record.Fault) int { return cmp.Compare(a.Source, b.Source) })
	}
	return &last.out, e.faults
}

// compute returns the rows that pass the conditions, and sets p.results at those.
func (p *pass) compute(columns []record.Vector, n int) []int32 {
	rows := p.runner.Start(columns, n)
	for _, condition := range p.conditions {
		p.rows = condition.Filter(p.rows, rows)
		rows = p.rows
	}
	for i, node := range p.values {
		p.results[i] = node.Eval(rows)
	}
	return rows
}

// dropFaulty notes the first fault of each record, and takes all the record's rows out of rows.
func (e *Evaluator) dropFaulty(p *pass, rows, sources []int32) []int32 {
	if !p.runner.Failed() {
		return rows
	}
	start := len(e.faults)
	for row, source := range sources {
		if fault := p.runner.Fault(int32(row)); fault != nil && (len(e.faults) == start || e.faults[len(e.faults)-1].Source != source) {
			fault.Source = source
			e.faults = append(e.faults, *fault)
		}
	}
	faults, kept := e.faults[start:], p.rows[:0]
	for _, row := range rows {
		for len(faults) > 0 && faults[0].Source < sources[row] {
			faults = faults[1:]
		}
		if len(faults) == 0 || faults[0].Source != sources[row] {
			kept = append(kept, row)
		}
	}
	p.rows = kept
	return kept
}

// project makes p.out of the results. If no row was dropped, it copies nothing.
func (p *pass) project(rows, sources []int32) {
	p.out.Columns, p.gathered = record.Resize(p.out.Columns, len(p.results)), record.Resize(p.gathered, len(p.results))
	for i, v := range p.results {
		if len(rows) < len(sources) {
			p.gathered[i].Gather(v, rows)
			v = &p.gathered[i]
		}
		p.out.Columns[i] = *v
	}
	p.out.Sources = record.Resize(p.out.Sources, len(rows))
	if len(rows) == len(sources) {
		copy(p.out.Sources, sources)
		return
	}
	for i, row := range rows {
		p.out.Sources[i] = sources[row]
	}
}

// checkLists fails the rows that cannot be unnested.
func (p *pass) checkLists(rows, sources []int32) {
	lists, column := p.results[0], p.stage.values[0].Column
	count, source := 0, int32(-1)
	for _, row := range rows {
		if sources[row] != source {
			count, source = 0, sources[row]
		} else if count > maxRowsPerRecord {
			continue
		}
		if lists.IsNull(int(row)) {
			continue
		}
		list := lists.Strings[row]
		if list[0] != '[' {
			p.runner.Fail(row, column, value.Quote(list)+" is not a list, which UNNEST needs")
		}
		if alone := (row == 0 || sources[row-1] != source) && (int(row)+1 == len(sources) || sources[row+1] != source); alone {
			continue // a record's size bounds one list
		}
		for range jsonpath.Elements(list) {
			count++
		}
		if count > maxRowsPerRecord {
			p.runner.Fail(row, column, fmt.Sprintf("UNNEST makes more than %d rows of one record", maxRowsPerRecord))
		}
	}
}

// unnest makes p.out: a row for each element of each list, with the element at the given slot.
func (p *pass) unnest(slot int, columns []record.Vector, sources, rows []int32) {
	p.out.Columns = record.Resize(p.out.Columns, len(columns))
	lists, elements, parents := p.results[0], &p.out.Columns[slot], p.out.Sources[:0]
	elements.Reset(record.Of(record.JSON), 0)
	if t := lists.Type.Elem; t != nil && t.IsJSON() {
		elements.Type = *t
	}
	for _, row := range rows {
		if !lists.IsNull(int(row)) {
			for element := range jsonpath.Elements(lists.Strings[row]) {
				elements.Strings, parents = append(elements.Strings, element), append(parents, row)
			}
		}
	}
	for i, element := range elements.Strings {
		if element == "null" {
			elements.SetNull(i)
		}
	}
	for i := range columns {
		if i != slot {
			p.out.Columns[i].Gather(&columns[i], parents)
		}
	}
	for i, row := range parents {
		parents[i] = sources[row]
	}
	p.out.Sources = parents
}
