package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/record"
)

// column is a column whose type is being settled.
type column struct {
	format.Column
	Note
	texts []string // as sampled
	// values are the texts trimmed, without those that stand for null, which are in markers.
	values, markers []string
	files           int // how many samples have the column
}

func (c *column) settled() bool { return c.Type.Kind != "" }

func (c *column) settle(kind record.Kind, remark string) { c.Type, c.Remark = record.Of(kind), remark }

func (f *Findings) settleColumns(samples []*sample, depth Depth) {
	var columns []*column
	switch f.Options.Format {
	case format.JSON:
		columns = jsonColumns(samples, depth)
	case format.CSV:
		columns = unite(samples)
		f.settleFields(columns, depth)
	default:
		columns = unite(samples)
	}
	settleTimes(columns, depth)
	for _, c := range columns {
		if !c.settled() {
			c.settle(record.String, c.Remark)
		}
		if len(c.values) > 0 {
			c.Example = c.values[0]
		}
		c.Inferred = depth == Quick && f.Options.Format != format.Parquet
		f.Columns, f.Notes = append(f.Columns, c.Column), append(f.Notes, c.Note)
	}
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// unite lists the columns of files that name their own, in the order in which they are first met.
func unite(samples []*sample) (columns []*column) {
	byName := map[string]*column{}
	for _, s := range samples {
		met := map[*column]bool{}
		for i, field := range s.plan.Schema() {
			c := cmp.Or(byName[field.Name], byName[fold(field.Name)])
			if c == nil || met[c] {
				c = &column{Column: format.Column{Field: field}}
				columns, byName[field.Name], byName[fold(field.Name)] = append(columns, c), c, c
			}
			if met[c], c.files = true, c.files+1; !c.Type.Equal(field.Type) {
				c.Remark = fmt.Sprintf("%s in one file and %s in another", c.Type, field.Type)
				c.Type = Common(c.Type, field.Type)
			}
			if s.values != nil {
				c.texts = append(c.texts, s.values[i]...)
			}
		}
	}
	for _, c := range columns {
		c.Optional = c.files < len(samples)
	}
	return columns
}

// Common is a type that holds the values of two others.
func Common(a, b record.Type) record.Type {
	both := func(kinds ...record.Kind) bool {
		return slices.Contains(kinds, a.Kind) && slices.Contains(kinds, b.Kind)
	}
	switch {
	case both(record.Int, record.Decimal):
		return record.DecimalOf(record.MaxPrecision, max(a.Scale, b.Scale))
	case both(record.Int, record.Double):
		return record.Of(record.Double)
	case both(record.Date, record.Timestamp):
		return record.Of(record.Timestamp)
	case a.IsJSON() && b.IsJSON():
		return record.Of(record.JSON)
	default:
		return record.Of(record.String)
	}
}

// settleFields finds the booleans and numbers among the columns of delimited text.
func (f *Findings) settleFields(columns []*column, depth Depth) {
	isNull := csv.IsUsualNull
	if f.Options.Nulls != nil {
		isNull = func(text string) bool { return slices.Contains(f.Options.Nulls, text) }
	}
	for _, c := range columns {
		c.Type = record.Type{}
		c.sift(isNull)
	}
	if depth == Thorough && f.Options.Nulls == nil {
		f.proposeNulls(columns)
	}
	for _, c := range columns {
		switch {
		case len(c.values) == 0:
			c.settle(record.String, noValues)
			c.InDoubt = true
		case areBooleans(c.values):
			c.settle(record.Bool, "")
		}
	}
	f.settleNumbers(columns, depth)
}

const noValues = "no values in the sample"

func (c *column) sift(isNull func(string) bool) {
	c.values, c.markers = make([]string, 0, len(c.texts)), nil
	for _, text := range c.texts {
		switch text = strings.TrimSpace(text); {
		case text == "":
		case !isNull(text):
			c.values = append(c.values, text)
		case !slices.Contains(c.markers, text):
			c.markers = append(c.markers, text)
		}
	}
}

// areBooleans wants to see both words of any pair but the first: F may be a sex, and NO is Norway.
func areBooleans(values []string) bool {
	for i, pair := range [][2]string{{"true", "false"}, {"yes", "no"}, {"t", "f"}, {"y", "n"}} {
		var seen [2]bool
		if all(values, func(text string) bool {
			is, isNot := strings.EqualFold(text, pair[0]), strings.EqualFold(text, pair[1])
			seen[0], seen[1] = seen[0] || is, seen[1] || isNot
			return is || isNot
		}) {
			return i == 0 || seen[0] && seen[1]
		}
	}
	return false
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
