package aggregate

import "github.com/sluice-data/sluice/shared/record"

// Counter counts how often each value of one column occurs.
type Counter struct {
	table  *table
	counts []int64
}

// NewCounter returns an empty Counter.
func NewCounter(t record.Type) *Counter { return &Counter{table: newTable([]record.Type{t})} }

// Add counts the given rows, which ascend.
func (c *Counter) Add(v *record.Vector, rows []int32) {
	groups := c.assign(v, rows)
	for _, row := range rows {
		c.counts[groups[row]]++
	}
}

// Merge adds what other has counted.
func (c *Counter) Merge(other *Counter) {
	values, counts := other.Values()
	for row, group := range c.assign(values, Sequence(nil, 0, len(counts))) {
		c.counts[group] += counts[row]
	}
}

func (c *Counter) assign(v *record.Vector, rows []int32) []int32 {
	// Order means nothing here, and a batch that follows all others is the cheapest.
	groups := c.table.assign([]record.Vector{*v}, rows, &Places{Batch: Place{Offset: c.table.latest.Offset + 1}})
	c.counts = grown(c.counts, c.table.size())
	return groups
}

// Values returns each distinct value, with its count.
func (c *Counter) Values() (*record.Vector, []int64) { return &c.table.keys[0].Vector, c.counts }

// Bytes estimates the memory in use.
func (c *Counter) Bytes() int64 { return c.table.bytes() + 8*int64(cap(c.counts)) }
