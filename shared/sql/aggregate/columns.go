package aggregate

import (
	"cmp"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
)

// Place says where a row stands in the input. Ties and unsorted results go by it, so that no
// answer depends on which goroutine saw a row.
type Place struct {
	File, Row int32
	Offset    int64 // of the row's batch
}

func (p Place) compare(q Place) int {
	return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Offset, q.Offset), cmp.Compare(p.Row, q.Row))
}

const placeBytes = 16

// Places gives each row of a batch its place: Each[row], or without Each the row of Batch.
type Places struct {
	Batch Place
	Each  []Place
}

func (p *Places) of(row int32) Place {
	if p.Each != nil {
		return p.Each[row]
	}
	return Place{File: p.Batch.File, Offset: p.Batch.Offset, Row: row}
}

// column is a vector that grows, and owns its strings.
type column struct {
	record.Vector
	text int64 // bytes in the strings
}

func newColumns(types []record.Type) []column {
	columns := make([]column, len(types))
	for i, t := range types {
		columns[i].Type = t
	}
	return columns
}

func vectorsOf(columns []column) []record.Vector {
	vectors := make([]record.Vector, len(columns))
	for i := range columns {
		vectors[i] = columns[i].Vector
	}
	return vectors
}

// extend adds a null row.
func (c *column) extend() {
	c.Nulls = append(c.Nulls, true)
	switch c.Type.Kind {
	case record.Bool, record.Int, record.Date, record.Timestamp:
		c.Ints = append(c.Ints, 0)
	case record.Double:
		c.Floats = append(c.Floats, 0)
	case record.Decimal:
		c.Decimals = append(c.Decimals, record.Int128{})
	default:
		c.Strings = append(c.Strings, "null")
		c.text += int64(len("null"))
	}
}

func (c *column) set(i int, from *record.Vector, row int) {
	c.Nulls[i] = from.IsNull(row)
	switch {
	case len(c.Ints) > 0:
		c.Ints[i] = from.Ints[row]
	case len(c.Floats) > 0:
		c.Floats[i] = from.Floats[row]
	case len(c.Decimals) > 0:
		c.Decimals[i] = from.Decimals[row]
	case !c.Nulls[i] || c.Type.IsJSON():
		c.text += int64(len(from.Strings[row]) - len(c.Strings[i]))
		c.Strings[i] = strings.Clone(from.Strings[row])
	}
}

func (c *column) push(from *record.Vector, row int) {
	c.extend()
	c.set(len(c.Nulls)-1, from, row)
}

func (c *column) bytes() int64 {
	return c.text + int64(cap(c.Nulls)+8*(cap(c.Ints)+cap(c.Floats))+16*(cap(c.Decimals)+cap(c.Strings)))
}

// Sequence overwrites rows with the numbers from start up to end.
func Sequence(rows []int32, start, end int) []int32 {
	rows = record.Resize(rows, end-start)
	for i := range rows {
		rows[i] = int32(start + i)
	}
	return rows
}

// grown returns s with zero values added up to length n.
func grown[T any](s []T, n int) []T { return append(s, make([]T, n-len(s))...) }
