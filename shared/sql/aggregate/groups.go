// Package aggregate holds the state of a query that does not stream: groups and sorted rows. Each
// goroutine fills its own, and merging them in any order gives the same answer.
package aggregate

import (
	"fmt"

	"github.com/sluice-data/sluice/shared/record"
)

// input is some rows for an aggregate.
type input struct {
	args   []record.Vector
	rows   []int32
	groups []int32 // indexed by row
	places *Places
}

// state is one aggregate's progress in every group.
type state interface {
	// grow makes room for n groups.
	grow(n int)
	add(in input)
	// merge adds a state of the same type, whose group i is groups[i] here.
	merge(other state, groups []int32)
	// finish fills out, which has a row for each group.
	finish(out *record.Vector) error
	bytes() int64
}

// Groups aggregates batches whose columns are the keys, and then the Inputs of each call.
type Groups struct {
	table     *table
	calls     []*Call
	states    []state
	all, live []int32
}

// NewGroups returns empty groups. With no keys there is always exactly one.
func NewGroups(keys []record.Type, calls []*Call) *Groups {
	g := &Groups{table: newTable(keys), calls: calls}
	if len(keys) == 0 {
		g.table.newGroup(nil, 0, &Places{})
	}
	for _, call := range calls {
		s := call.newState()
		s.grow(g.table.size())
		g.states = append(g.states, s)
	}
	return g
}

// Add takes n rows, and keeps no reference to them.
func (g *Groups) Add(columns []record.Vector, n int, places *Places) {
	g.all = Sequence(g.all, 0, n)
	keys := len(g.table.keys)
	groups := g.table.assign(columns[:keys], g.all, places)
	columns = columns[keys:]
	for i, call := range g.calls {
		in := input{args: columns[:len(call.Inputs)], rows: g.all, groups: groups, places: places}
		columns = columns[len(call.Inputs):]
		if call.filtered {
			passes := &in.args[len(in.args)-1]
			in.args = in.args[:len(in.args)-1]
			in.rows = g.narrow(in.rows, func(row int) bool { return !passes.IsNull(row) && passes.Ints[row] != 0 })
		}
		for j := range in.args {
			if v := &in.args[j]; len(v.Nulls) > 0 && !call.keepsNulls {
				in.rows = g.narrow(in.rows, func(row int) bool { return !v.Nulls[row] })
			}
		}
		g.states[i].grow(g.table.size())
		g.states[i].add(in)
	}
}

func (g *Groups) narrow(rows []int32, keep func(row int) bool) []int32 {
	g.live = g.live[:0]
	for _, row := range rows {
		if keep(int(row)) {
			g.live = append(g.live, row)
		}
	}
	return g.live
}

// Merge adds the rows that other has seen.
func (g *Groups) Merge(other *Groups) {
	groups := g.table.assign(vectorsOf(other.table.keys), Sequence(nil, 0, other.table.size()), &Places{Each: other.table.first})
	for i, s := range g.states {
		s.grow(g.table.size())
		s.merge(other.states[i], groups)
	}
}

// Bytes estimates the memory in use.
func (g *Groups) Bytes() int64 {
	n := g.table.bytes()
	for _, s := range g.states {
		n += s.bytes()
	}
	return n
}

// Finish returns a row for each group, of its keys and each call's value, and its first place.
func (g *Groups) Finish() ([]record.Vector, []Place, error) {
	columns := vectorsOf(g.table.keys)
	for i, s := range g.states {
		var out record.Vector
		out.Reset(g.calls[i].Type, g.table.size())
		if err := s.finish(&out); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", g.calls[i].name, err)
		}
		columns = append(columns, out)
	}
	return columns, g.table.first, nil
}

// distinct collects the pairs of a group and a value, and gives them to another state at the end.
type distinct struct {
	pairs *table
	inner state
	keys  [2]record.Vector
}

func (d *distinct) grow(n int)   { d.inner.grow(n) }
func (d *distinct) bytes() int64 { return d.pairs.bytes() + d.inner.bytes() }

func (d *distinct) add(in input) {
	d.keys[0].Reset(record.Of(record.Int), len(in.groups))
	for _, row := range in.rows {
		d.keys[0].Ints[row] = int64(in.groups[row])
	}
	d.keys[1] = in.args[0]
	d.pairs.assign(d.keys[:], in.rows, in.places)
}

// collected returns the pairs, with their groups renumbered unless groups is nil.
func (d *distinct) collected(groups []int32) input {
	in := input{args: vectorsOf(d.pairs.keys[1:]), rows: Sequence(nil, 0, d.pairs.size()), places: &Places{Each: d.pairs.first}}
	for _, group := range d.pairs.keys[0].Ints {
		if groups != nil {
			group = int64(groups[group])
		}
		in.groups = append(in.groups, int32(group))
	}
	return in
}

func (d *distinct) merge(other state, groups []int32) { d.add(other.(*distinct).collected(groups)) }

func (d *distinct) finish(out *record.Vector) error {
	d.inner.add(d.collected(nil))
	return d.inner.finish(out)
}
