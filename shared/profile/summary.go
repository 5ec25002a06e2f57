package profile

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/aggregate"
	"github.com/sluice-data/sluice/shared/value"
)

const (
	commonest = 5
	bins      = 10
	// leastSeen is how often a sample must hold a value for its share to mean something.
	leastSeen = 10
)

// Summary is what a Profile found.
type Summary struct {
	Rows    int64    `json:"rows"`
	Columns []Column `json:"columns"`
}

// Column sums up one column. Values are spelled as in CSV, and long ones end in "…".
type Column struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Count int64  `json:"count"` // of values that are not null
	Nulls int64  `json:"nulls"`
	// Approximate marks Distinct, and the counts in Commonest and Histogram. The rest is always exact.
	Approximate bool    `json:"approximate"`
	Distinct    int64   `json:"distinct"`
	Min         *string `json:"min"`
	Max         *string `json:"max"`
	// Commonest leaves out values that occur once, unless there are only a few.
	Commonest []Value `json:"commonest"`
	// HistogramOf is "value", or for text "length".
	HistogramOf string `json:"histogram_of"`
	Histogram   []Bin  `json:"histogram"`
}

// Value is a value, and how often it occurs.
type Value struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

// Bin counts the values from its start up to that of the next.
type Bin struct {
	From  string `json:"from"`
	Count int64  `json:"count"`
}

// Summary ends the Profile.
func (p *Profile) Summary() Summary {
	s := Summary{Rows: p.rows}
	for _, c := range p.columns {
		s.Columns = append(s.Columns, c.summary(p.rows))
	}
	return s
}

func (c *column) summary(rows int64) Column {
	s := Column{Name: c.Name, Type: c.Type.String(), Count: c.count, Nulls: rows - c.count, Approximate: c.counter == nil}
	var values []seen
	least := int64(leastSeen)
	if s.Approximate {
		s.Distinct, values = min(int64(c.sketch.Estimate()), c.count), tally(c.sampled)
	} else {
		distinct, counts := c.counter.Values()
		c.bound(distinct, aggregate.Sequence(nil, 0, len(counts)))
		for row, times := range counts {
			values = append(values, c.see(distinct, int32(row), times))
		}
		if s.Distinct, least = int64(len(counts)), 2; len(counts) <= commonest {
			least = 1
		}
	}
	if c.count > 0 {
		s.Min, s.Max = new(c.show(&c.least, 0)), new(c.show(&c.most, 0))
	}
	total := int64(0)
	for _, v := range values {
		total += v.times
	}
	scaled := func(times int64) int64 {
		return int64(math.Round(float64(times) * (float64(c.count) / float64(total))))
	}
	slices.SortFunc(values, func(a, b seen) int { return cmp.Or(cmp.Compare(b.times, a.times), cmp.Compare(a.shown, b.shown)) })
	s.Commonest = []Value{}
	for _, v := range values[:min(len(values), commonest)] {
		if v.times >= least {
			s.Commonest = append(s.Commonest, Value{v.shown, scaled(v.times)})
		}
	}
	s.HistogramOf, s.Histogram = c.histogram(values)
	for i := range s.Histogram {
		s.Histogram[i].Count = scaled(s.Histogram[i].Count)
	}
	return s
}

// tally joins the equal values of a sample, and drops its nulls.
func tally(sampled []seen) (values []seen) {
	slices.SortFunc(sampled, func(a, b seen) int { return cmp.Compare(a.hash, b.hash) })
	for _, v := range sampled {
		if last := len(values) - 1; last >= 0 && values[last].hash == v.hash {
			values[last].times += v.times
		} else if v.times > 0 {
			values = append(values, v)
		}
	}
	return values
}

// histogram has bins of equal width, over the finite values.
func (c *column) histogram(values []seen) (of string, _ []Bin) {
	of, kind := "value", c.Type.Kind
	values = slices.DeleteFunc(values, func(v seen) bool { return math.IsNaN(v.measure) || math.IsInf(v.measure, 0) })
	if len(c.least.Strings) > 0 {
		of, kind = "length", record.Int
	}
	if len(values) == 0 {
		return of, []Bin{}
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		low, high = min(low, v.measure), max(high, v.measure)
	}
	width, count := high/bins-low/bins, bins
	if whole := kind != record.Double && kind != record.Decimal; whole || width == 0 {
		width = math.Floor(width) + 1
		count = int((high-low)/width) + 1
	}
	histogram := make([]Bin, min(count, bins))
	for i := range histogram {
		histogram[i].From = spell(kind, low+float64(i)*width)
	}
	for _, v := range values {
		// Halves keep the difference finite.
		histogram[min(int((v.measure/2-low/2)/(width/2)), len(histogram)-1)].Count += v.times
	}
	return of, histogram
}

func spell(kind record.Kind, edge float64) string {
	switch kind {
	case record.Double, record.Decimal:
		return strconv.FormatFloat(edge, 'g', 12, 64)
	case record.Int:
		return strconv.FormatFloat(edge, 'f', 0, 64)
	default:
		return string(value.AppendText(nil, &record.Vector{Type: record.Of(kind), Ints: []int64{int64(edge)}}, 0))
	}
}
