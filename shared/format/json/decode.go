package json

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// decoder gathers the JSON text of each wanted value record by record, and then converts it column
// by column.
type decoder struct {
	layout  *Layout
	root    *field
	columns []column
	strict  bool // an undeclared key is a fault

	scanner   jsonpath.Scanner
	checkUTF8 bool // the block as a whole is not valid
	arena     record.Arena
	out       format.Records
	bad       []bool
	good      []int32
}

type column struct {
	record.Field
	source   source
	rescued  bool
	inferred bool
	without  []*field // what a Spread column leaves out
	parser   *value.Parser
	values   []string // by row
}

// NewDecoder implements format.Syntax.
func (l *Layout) NewDecoder(wanted []format.Column) (format.Decoder, error) {
	root, err := l.newShape()
	if err != nil {
		return nil, err
	}
	d := &decoder{layout: l, root: root}
	d.strict = len(l.Columns) > 0 && cmp.Or(l.Extra, format.ExtraFail) == format.ExtraFail && !root.isColumn
	root.inner.rescues = l.rescues()
	root.inner.keepsAll = d.strict || l.rescues()
	options := value.Options{Decimal: l.Decimal, Thousands: l.Thousands}
	if l.Timezone != "" {
		if options.Zone, err = value.LoadZone(l.Timezone); err != nil {
			return nil, err
		}
	}
	schema := l.Schema()
	for _, w := range wanted {
		c := column{Field: w.Field}
		switch i := schema.Index(w.Name); {
		case schema == nil && w.Spread && w.From == "":
			c.source.key = root
			for _, name := range w.Without {
				c.without = append(c.without, root.descend(jsonpath.Path{{Key: name}}))
				root.inner.keepsAll = true
			}
		case schema == nil && w.Rest:
			c.rescued, root.inner.keepsAll, root.inner.declared = true, true, true
		case schema == nil:
			c.source, err = root.place(w)
		case i < 0:
			err = fmt.Errorf("column %s is not declared", w.Name)
		case i == len(l.Columns):
			c.Field, c.rescued = schema[i], true
		default:
			w, c.Field = l.Columns[i], schema[i]
			c.source, err = root.place(w)
		}
		if err != nil {
			return nil, err
		}
		options.Formats, options.Inferred, c.inferred = w.Formats, w.Inferred, w.Inferred
		if c.parser, err = value.NewParser(c.Type, options); err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
		d.columns = append(d.columns, c)
	}
	return d, nil
}

func (d *decoder) Decode(block []byte, last bool) (*format.Records, error) {
	d.scanner = jsonpath.Scanner{Text: record.View(block)}
	d.checkUTF8 = !utf8.Valid(block)
	d.arena.Reset()
	d.out.Batch.Sources, d.out.Faults, d.out.Spans = d.out.Batch.Sources[:0], d.out.Faults[:0], d.out.Spans[:0]
	for i := range d.columns {
		d.columns[i].values = d.columns[i].values[:0]
	}
	if d.layout.Splittable() {
		d.readStream()
	} else if err := d.readElements(last); err != nil {
		return nil, err
	}
	d.convert()
	return &d.out, nil
}

func (d *decoder) readStream() {
	text := d.scanner.Text
	for at := 0; ; {
		start := skipSpace(text, at)
		if start == len(text) {
			return
		}
		end := d.scan(start)
		if endsRecord(text, end) {
			d.accept(start, end)
		} else {
			end, _ = skipBad(text, at)
			d.reject(start, end, record.Fault{Reason: syntaxReason(text[start:end])})
		}
		at = boundaryAfter(text, end)
	}
}

func (d *decoder) readElements(last bool) error {
	w := d.layout.newWalker(d.scanner.Text)
	closed := w.Text == ""
	start := 0
	for start != len(w.Text) {
		end := d.scan(start)
		if end != jsonpath.Invalid {
			d.accept(start, end)
		} else if end = w.skipElement(start); end != jsonpath.Invalid {
			d.reject(start, end, record.Fault{Reason: syntaxReason(w.Text[start:end])})
		} else if d.scanner.Flaw < len(trimEnd(w.Text)) {
			return format.Failf(lineOf(w.Text, d.scanner.Flaw), "invalid JSON, after which the array cannot be followed: %s", flaw(&d.scanner))
		}
		if start, closed = w.advance(end, len(w.steps)); start == jsonpath.Invalid {
			return w.failure(start)
		}
	}
	if last && !closed {
		return w.failure(start)
	}
	return nil
}

func (d *decoder) scan(start int) int {
	s := &d.scanner
	s.Spaced, s.TooDeep = false, false
	if s.At(start) == '{' {
		return d.root.inner.scan(s, start, 1)
	}
	return s.Value(start, 0)
}

func (d *decoder) reject(start, end int, fault record.Fault) {
	fault.Source = int32(len(d.out.Spans))
	d.out.Faults = append(d.out.Faults, fault)
	d.out.Spans = append(d.out.Spans, format.Span{Start: int32(start), End: int32(end)})
}

// accept makes a row of the valid value that was just scanned, unless it has some other fault.
func (d *decoder) accept(start, end int) {
	d.root.value = d.scanner.Text[start:end]
	if fault := d.match(); fault.Reason != "" {
		d.reject(start, end, fault)
		return
	}
	for i := range d.columns {
		c := &d.columns[i]
		var text string
		switch {
		case c.rescued:
			text = d.join(d.root.inner.spare, nil, "")
		case c.without != nil:
			text = d.join(d.root.inner.members, c.without, "{}")
		default:
			text = c.source.value()
		}
		if d.scanner.Spaced && text != "" && (text[0] == '{' || text[0] == '[') {
			text = d.arena.Keep(jsonpath.AppendCompact(d.arena.Tail(), text))
		}
		c.values = append(c.values, text)
	}
	d.out.Batch.Sources = append(d.out.Batch.Sources, int32(len(d.out.Spans)))
	d.out.Spans = append(d.out.Spans, format.Span{Start: int32(start), End: int32(end)})
}

// match fills the fields from the root's value.
func (d *decoder) match() record.Fault {
	text := d.root.value
	if d.checkUTF8 && !utf8.ValidString(text) {
		return record.Fault{Reason: encodingReason(text)}
	}
	if text[0] != '{' && !d.root.takesAnyValue() {
		return record.Fault{Reason: fmt.Sprintf("the record is %s, not an object", describe(text[0]))}
	}
	if k := d.root.fill(true); k != nil {
		return record.Fault{Column: k.name, Reason: fmt.Sprintf("the key %q appears twice in one object, with different values or spellings", k.name)}
	}
	if spare := d.root.inner.spare; d.strict && len(spare) > 0 {
		name := spare[0].key.name
		return record.Fault{Column: name, Reason: fmt.Sprintf("the key %q is not a declared column; add it to `columns`, or set `extra_columns` to ignore or rescue", name)}
	}
	return record.Fault{}
}

// join makes an object of the members that did not fill the given fields, or returns empty.
func (d *decoder) join(members []member, without []*field, empty string) string {
	text, separator := d.arena.Tail(), byte('{')
	for _, m := range members {
		if !slices.ContainsFunc(without, func(f *field) bool { return d.root.inner.took(f, m) }) {
			text = append(append(append(append(text, separator), m.key.quoted...), ':'), m.value...)
			separator = ','
		}
	}
	if len(text) == 0 {
		return empty
	}
	return d.arena.Keep(append(text, '}'))
}

// convert turns the gathered values into vectors, and drops the rows that do not fit their types.
func (d *decoder) convert() {
	batch := &d.out.Batch
	batch.Columns = record.Resize(batch.Columns, len(d.columns))
	d.bad = record.Resize(d.bad, batch.Len())
	clear(d.bad)
	earlier := len(d.out.Faults)
	d.out.Misfits = d.out.Misfits[:0]
	for i := range d.columns {
		c, vector := &d.columns[i], &batch.Columns[i]
		vector.Reset(c.Type, batch.Len())
		if len(d.layout.Nulls) > 0 && !c.Type.IsJSON() {
			for row, text := range c.values {
				if text != "" && slices.Contains(d.layout.Nulls, markerOf(text)) {
					c.values[row] = ""
				}
			}
		}
		c.parser.ParseJSON(c.values, vector, func(row int, reason string) {
			if c.inferred {
				d.out.NoteMisfit(format.Misfit{Source: batch.Sources[row], Column: c.Name, Text: c.values[row]})
			}
			if !d.bad[row] {
				d.bad[row] = true
				d.out.Faults = append(d.out.Faults, record.Fault{Source: batch.Sources[row], Column: c.Name, Reason: reason})
			}
		})
	}
	if len(d.out.Faults) == earlier {
		return
	}
	slices.SortFunc(d.out.Faults, func(a, b record.Fault) int { return cmp.Compare(a.Source, b.Source) })
	d.good = d.good[:0]
	for row, bad := range d.bad {
		if !bad {
			batch.Sources[len(d.good)] = batch.Sources[row]
			d.good = append(d.good, int32(row))
		}
	}
	batch.Sources = batch.Sources[:len(d.good)]
	for i := range batch.Columns {
		batch.Columns[i].Gather(&batch.Columns[i], d.good)
	}
}

// markerOf returns a value as the `nulls` setting would spell it.
func markerOf(text string) string {
	if text[0] == '"' {
		return jsonpath.Unquote(text)
	}
	return text
}
