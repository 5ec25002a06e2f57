// Package json reads JSON records, one after another or in arrays, and writes JSON Lines.
package json

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
)

// Layout says where a file's records are, and which columns to take from them.
type Layout struct {
	// Steps leads from each document to its records, and ends in [*]. It is empty if the
	// documents are themselves the records.
	Steps    jsonpath.Path   `json:"steps,omitempty"`
	Sparse   bool            `json:"sparse,omitempty"`
	Start    int64           `json:"start"`
	Columns  []format.Column `json:"columns,omitempty"`
	Extra    format.Extra    `json:"extra,omitempty"`
	Nulls    []string        `json:"nulls,omitempty"`
	Timezone string          `json:"timezone,omitempty"`
	// Decimal and Thousands apply to numbers that are written as strings.
	Decimal   string `json:"decimal,omitempty"`
	Thousands string `json:"thousands,omitempty"`

	// Wrapper is the path of an array of objects in the first document, if there is one and no
	// columns are declared. It may be where the real records are.
	Wrapper string `json:"-"`
}

var everyElement = jsonpath.Step{IsIndex: true, Wildcard: true}

// Inspect settles the layout from the head of a file.
func Inspect(head []byte, atEOF bool, o format.Options) (*Layout, error) {
	l := &Layout{Sparse: o.Sparse, Columns: o.Columns, Extra: o.Extra, Nulls: o.Nulls, Timezone: o.Timezone, Decimal: o.Decimal, Thousands: o.Thousands}
	text := record.View(head)
	start := skipSpace(text, 0)
	if start == len(text) && !atEOF {
		return nil, needMore(head)
	}
	if o.Records != "" {
		path, err := jsonpath.Parse(o.Records)
		if err != nil {
			return nil, fmt.Errorf("records: %w", err)
		}
		l.Steps = path
	}
	if n := len(l.Steps); n > 0 && l.Steps[n-1] != everyElement || n == 0 && opensArray(text[start:]) {
		l.Steps = append(l.Steps, everyElement)
	}
	if l.Splittable() {
		l.Start = int64(strings.LastIndexByte(text[:start], '\n') + 1)
		if len(l.Columns) == 0 {
			const depth = 3
			l.Wrapper, _ = findWrapper(&jsonpath.Scanner{Text: text}, start, depth)
		}
		return l, l.refuseWrapper(text[start:])
	}
	w := l.newWalker(text)
	first, closed := w.advance(0, 0)
	switch {
	case !atEOF && w.needsMore(first):
		return nil, needMore(head)
	case first == jsonpath.Invalid || first == len(text) && !closed:
		return nil, w.failure(first)
	}
	l.Start = int64(first)
	return l, nil
}

func needMore(head []byte) error {
	if len(head) > format.MaxRecordBytes {
		return format.Failf(0, "no record starts in the first %d MiB; check that `records` is the path to their array", format.MaxRecordBytes>>20)
	}
	return format.ErrShortHead
}

// opensArray tells an array of records from a bad first line, such as "[INFO] started", that
// records follow.
func opensArray(text string) bool {
	if !strings.HasPrefix(text, "[") {
		return false
	}
	line, rest, _ := strings.Cut(text[1:], "\n")
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '{' || strings.HasSuffix(line, ",") || !strings.HasPrefix(rest, "{")
}

// refuseWrapper fails a file whose first document has none of the declared columns, while the
// objects in one of its arrays do. Read as one record, it would become a row of nulls.
func (l *Layout) refuseWrapper(text string) error {
	declared, err := l.newShape()
	if err != nil || len(l.Columns) == 0 || declared.takesAnyValue() {
		return err
	}
	isDeclared := func(quoted string) bool { return len(declared.inner.fieldsFor(jsonpath.Unquote(quoted))) > 0 }
	s := jsonpath.Scanner{Text: text}
	wrapper := ""
	for i := 0; s.At(i) == '{' || s.At(i) == ','; {
		key, start := s.Key(s.Space(i + 1))
		if isDeclared(key) {
			return nil
		}
		if s.At(start) == '[' && wrapper == "" {
			for inner := range jsonpath.Members(text[start+1:]) {
				if isDeclared(inner) {
					wrapper = jsonpath.Unquote(key)
				}
			}
		}
		i = s.Space(s.Value(start, 1))
	}
	if wrapper == "" {
		return nil
	}
	return format.Failf(0, "the declared columns are inside the array %q; set `records: %s` to read its elements", wrapper, wrapper)
}

// Schema lists the declared columns, or is nil if there are none.
func (l *Layout) Schema() record.Schema {
	var schema record.Schema
	for _, column := range l.Columns {
		schema = append(schema, column.Field)
	}
	if l.rescues() {
		schema = append(schema, record.Field{Name: format.RescuedColumn, Type: record.Of(record.JSON)})
	}
	return schema
}

func (l *Layout) rescues() bool { return l.Extra == format.ExtraRescue && len(l.Columns) > 0 }

// newShape returns the places of all declared columns.
func (l *Layout) newShape() (*field, error) {
	root := &field{inner: newObject()}
	root.inner.declared = len(l.Columns) > 0
	if l.rescues() && slices.ContainsFunc(l.Columns, func(c format.Column) bool { return strings.EqualFold(c.Name, format.RescuedColumn) }) {
		return nil, fmt.Errorf("`extra_columns: rescue` adds the column %q; give the declared one another name", format.RescuedColumn)
	}
	for _, column := range l.Columns {
		if _, err := root.place(column); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// Body is the offset of the first record.
func (l *Layout) Body() int64 { return l.Start }

// Splittable is false for arrays, where nothing tells a record from an object nested in one.
func (l *Layout) Splittable() bool { return len(l.Steps) == 0 }

// Lines counts line ends.
func (l *Layout) Lines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// Guess implements format.Syntax.
func (l *Layout) Guess(text []byte, _ bool) int { return guessStream(record.View(text)) }

// maxCells bounds a block's rows times columns. A missing key takes no text but fills a cell, so
// short records under many columns would otherwise take a thousand times the block's size.
const maxCells = 1 << 19

// Cut implements format.Syntax, but ends a block early rather than let it pass maxCells.
func (l *Layout) Cut(text []byte, limit int, atEOF bool) int {
	if size := min(limit, len(text)); size*len(l.Columns) > maxCells {
		for bytes.Count(text[:size], []byte{'{'})*len(l.Columns) > maxCells {
			size /= 2
			limit = size
		}
	}
	if l.Splittable() {
		return cutStream(record.View(text), limit, atEOF)
	}
	w := l.newWalker(record.View(text))
	return w.cut(limit, atEOF)
}
