package profile

import (
	"math"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/aggregate"
	"github.com/sluice-data/sluice/shared/sql/expr"
	"github.com/sluice-data/sluice/shared/value"
)

// shownBytes is how much of a text stands for it.
const shownBytes = 80

// column has a counter, or else a sketch.
type column struct {
	record.Field
	memory int64
	count  int64 // of values that are not null

	counter     *aggregate.Counter
	sketch      *hyperloglog.Sketch
	least, most record.Vector // no row or one, of the values that the sketch has seen
	sampled     []seen

	present []int32
	text    []byte
}

// seen is a value, as far as a summary needs it. Its times are 0 for a null.
type seen struct {
	hash    uint64
	shown   string
	measure float64
	times   int64
}

func newColumn(field record.Field, memory int64) *column {
	return &column{Field: field, memory: memory, counter: aggregate.NewCounter(field.Type)}
}

func (c *column) add(v *record.Vector, rows []int32) {
	if len(v.Nulls) > 0 {
		c.present = c.present[:0]
		for _, row := range rows {
			if !v.Nulls[row] {
				c.present = append(c.present, row)
			}
		}
		rows = c.present
	}
	if c.count += int64(len(rows)); c.counter == nil {
		c.estimate(v, rows)
		return
	}
	c.counter.Add(v, rows)
	c.checkSize()
}

func (c *column) checkSize() {
	if _, counts := c.counter.Values(); len(counts) > mostCounted || c.counter.Bytes() > c.memory {
		c.stopCounting()
	}
}

func (c *column) stopCounting() {
	if c.counter == nil {
		return
	}
	values, counts := c.counter.Values()
	c.counter, c.sketch = nil, hyperloglog.NewNoSparse()
	if c.memory < 2*sketchBytes {
		c.sketch, _ = hyperloglog.NewSketch(8, false) // fails only for a precision out of range
	}
	c.estimate(values, aggregate.Sequence(nil, 0, len(counts)))
}

const sketchBytes = 1 << 14

func (c *column) estimate(v *record.Vector, rows []int32) {
	for _, row := range rows {
		c.sketch.InsertHash(hashOf(v, row))
	}
	c.bound(v, rows)
}

func hashOf(v *record.Vector, row int32) uint64 {
	switch {
	case len(v.Strings) > 0:
		return xxhash.Sum64String(v.Strings[row])
	case len(v.Ints) > 0:
		return mix(uint64(v.Ints[row]))
	case len(v.Floats) > 0:
		return mix(math.Float64bits(v.Floats[row] + 0))
	default:
		return mix(v.Decimals[row].Lo ^ mix(uint64(v.Decimals[row].Hi)))
	}
}

func mix(word uint64) uint64 {
	hi, lo := bits.Mul64(word^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	hi, lo = bits.Mul64(hi^lo, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

// bound widens least and most to hold the rows.
func (c *column) bound(v *record.Vector, rows []int32) {
	if len(rows) == 0 {
		return
	}
	order, low, high := expr.OrderOf(c.Type), int(rows[0]), int(rows[0])
	switch {
	case len(v.Ints) > 0:
		low, high = extremes(v.Ints, rows)
	case c.Type.Kind == record.String:
		low, high = extremes(v.Strings, rows)
	default:
		for _, row := range rows {
			if order(v, int(row), v, low) < 0 {
				low = int(row)
			} else if order(v, int(row), v, high) > 0 {
				high = int(row)
			}
		}
	}
	if c.least.Len() == 0 || order(v, low, &c.least, 0) < 0 {
		keep(&c.least, v, low)
	}
	if c.most.Len() == 0 || order(v, high, &c.most, 0) > 0 {
		keep(&c.most, v, high)
	}
}

func extremes[T int64 | string](values []T, rows []int32) (low, high int) {
	low, high = int(rows[0]), int(rows[0])
	least, most := values[low], values[high]
	for _, row := range rows {
		if v := values[row]; v < least {
			low, least = int(row), v
		} else if v > most {
			high, most = int(row), v
		}
	}
	return low, high
}

func keep(to, from *record.Vector, row int) {
	to.Gather(from, []int32{int32(row)})
	if to.Texts = nil; len(to.Strings) > 0 {
		to.Strings[0] = strings.Clone(to.Strings[0])
	}
}

func (c *column) sample(v *record.Vector, rows []int32) {
	for _, row := range rows {
		if v.IsNull(int(row)) {
			c.sampled = append(c.sampled, seen{})
		} else {
			c.sampled = append(c.sampled, c.see(v, row, 1))
		}
	}
}

func (c *column) see(v *record.Vector, row int32, times int64) seen {
	return seen{hash: hashOf(v, row), shown: c.show(v, int(row)), measure: measure(v, int(row)), times: times}
}

func (c *column) show(v *record.Vector, row int) string {
	if c.text = value.AppendText(c.text[:0], v, row); len(c.text) > shownBytes {
		return strings.ToValidUTF8(string(c.text[:shownBytes-len("…")]), "") + "…"
	}
	return string(c.text)
}

// measure is what a histogram goes by: a number, a time, or the length of a text.
func measure(v *record.Vector, row int) float64 {
	switch {
	case len(v.Strings) > 0:
		return float64(utf8.RuneCountInString(v.Strings[row]))
	case len(v.Ints) > 0:
		return float64(v.Ints[row])
	case len(v.Floats) > 0:
		return v.Floats[row]
	}
	digits := v.Decimals[row]
	if small, fits := digits.Int64(); fits {
		return float64(small) / math.Pow10(v.Type.Scale)
	}
	return (math.Ldexp(float64(digits.Hi), 64) + float64(digits.Lo)) / math.Pow10(v.Type.Scale)
}

func (c *column) merge(other *column) {
	c.count, c.sampled = c.count+other.count, append(c.sampled, other.sampled...)
	if c.counter != nil && other.counter != nil {
		c.counter.Merge(other.counter)
		c.checkSize()
		return
	}
	c.stopCounting()
	other.stopCounting()
	_ = c.sketch.Merge(other.sketch) // fails only for another precision
	for _, bound := range []*record.Vector{&other.least, &other.most} {
		c.bound(bound, aggregate.Sequence(nil, 0, bound.Len()))
	}
}

func (c *column) bytes() int64 {
	if c.counter != nil {
		return c.counter.Bytes()
	}
	return min(sketchBytes, c.memory)
}
