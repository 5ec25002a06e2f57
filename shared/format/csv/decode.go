package csv

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

type decoder struct {
	scanner
	layout      *Layout
	footer      *regexp.Regexp
	schema      record.Schema
	columns     []column
	unclaimed   []int // the fields that no declared column takes
	useMarks    bool
	marked      byteSet
	plainFields int

	// The rest describes the current block.
	ends      []fieldEnd
	rows      []row
	sources   []int32
	validUTF8 bool
	failed    []bool // by row
	kept      []int32
	arena     record.Arena
	records   format.Records
}

// column is a wanted column.
type column struct {
	field  int // index in the header, absentField or rescuedFields
	parser *value.Parser
	bad    func(row int, reason string)
}

const (
	absentField   = -1
	rescuedFields = -2
)

// NewDecoder implements format.Syntax.
func (l *Layout) NewDecoder(wanted []format.Column) (format.Decoder, error) {
	d := &decoder{scanner: l.scanner(), layout: l, plainFields: l.MaxFields}
	if d.useMarks = len(l.Delimiter) == 1 && !l.CR; d.useMarks {
		d.marked = newByteSet(l.Delimiter[0], '\n', (l.Quote + "\n")[0])
	}
	var err error
	if d.footer, err = l.footer(); err != nil {
		return nil, err
	}
	options := value.Options{Decimal: l.Decimal, Thousands: l.Thousands}
	// Semicolons come from the countries that write a thousand as 1.000.
	options.DoubtGroups = l.Delimiter == ";" && l.Decimal == "" && l.Thousands == ""
	if options.Zone, err = value.LoadZone(l.Timezone); err != nil {
		return nil, err
	}
	offered := l.Schema()
	byName := make(map[string]int, len(offered))
	for i, field := range offered {
		byName[field.Name] = i
	}
	for _, want := range wanted {
		i, exact := byName[want.Name]
		if !exact {
			if i = offered.Index(want.Name); i < 0 {
				return nil, fmt.Errorf("the file has no column %q", want.Name)
			}
		}
		c := column{field: rescuedFields, bad: func(row int, reason string) { d.reject(row, offered[i].Name, reason) }}
		if i < len(l.Columns) {
			c.field, options.Formats = l.Fields[i], l.Columns[i].Formats
			if c.parser, err = value.NewParser(offered[i].Type, options); err != nil {
				return nil, fmt.Errorf("column %q: %w", want.Name, err)
			}
		}
		d.schema, d.columns = append(d.schema, offered[i]), append(d.columns, c)
	}
	d.unclaimed = unclaimedFields(l.Fields, l.MaxFields)
	return d, nil
}

// Decode implements format.Decoder.
func (d *decoder) Decode(block []byte, last bool) (*format.Records, error) {
	out := &d.records
	out.Faults, out.Spans, d.sources = out.Faults[:0], out.Spans[:0], out.Batch.Sources[:0]
	d.arena.Reset()
	if last && d.footer != nil {
		start, line := d.lastLine(block)
		if !d.footer.Match(line) {
			return nil, format.Failf(d.lineAt(block, start), "the last line, %s, does not match `footer` (%s); the file may be cut short", value.Quote(string(line)), d.footer)
		}
		block = block[:start]
	}
	if err := d.split(block); err != nil {
		return nil, err
	}
	misshapen := len(out.Faults)
	d.failed = d.failed[:0]
	out.Batch.Sources, out.Batch.Columns = d.sources, record.Resize(out.Batch.Columns, len(d.columns))
	for i := range d.columns {
		v := &out.Batch.Columns[i]
		v.Reset(d.schema[i].Type, len(d.rows))
		d.fill(v, &d.columns[i], record.View(block))
	}
	if len(out.Faults) > misshapen {
		d.dropFailed()
	}
	return out, nil
}

// lastLine finds the last line that is not blank.
func (s *scanner) lastLine(text []byte) (start int, line []byte) {
	content := len(s.trimBlank(text))
	if content == 0 {
		return 0, nil
	}
	start = s.lines.Start(text, content-1)
	end, _, _ := s.lines.Next(text, start, true)
	return start, text[start:end]
}

func (d *decoder) fill(v *record.Vector, c *column, block string) {
	switch {
	case c.field == rescuedFields:
		d.rescue(v, block)
	case c.field == absentField:
		clear(v.Strings)
		for i := range d.rows {
			v.SetNull(i)
		}
	case v.Type.Kind == record.String:
		d.gather(v.Strings, v, c.field, block)
	default:
		texts := v.Strings
		if len(texts) == 0 {
			v.Texts = record.Resize(v.Texts, len(d.rows))
			texts = v.Texts
		}
		d.gather(texts, v, c.field, block)
		c.parser.Parse(texts, v, c.bad)
	}
}

// gather fills texts with one field of each row, and sets the nulls of v.
func (d *decoder) gather(texts []string, v *record.Vector, field int, block string) {
	typed := v.Type.Kind != record.String
	// Most values show by their first byte that they are neither quoted nor a null marker.
	least, span := byte(0), byte(0xff)
	if typed {
		least, span = '0', 9
	}
	plain := d.layout.Nulls == nil
	ends, rows, gap, quote := d.ends, d.rows, len(d.delimiter), d.quote
	texts = texts[:len(rows)]
	for i, r := range rows {
		start, end := int(r.start), ends[int(r.first)+field]
		if field > 0 {
			start = ends[int(r.first)+field-1].offset() + gap
		}
		if start < int(end) && int(end) <= len(block) {
			if c := block[start]; c-least <= span && int(c) != quote && plain {
				texts[i] = block[start:end]
				continue
			}
		}
		raw, _ := d.raw(block, r, field)
		if texts[i] = d.content(raw, end, &d.arena); d.isNull(raw, texts[i], typed) {
			texts[i] = ""
			v.SetNull(i)
		}
	}
}

// isNull takes a field as it stands and its content. Quotes protect a string from being null.
func (d *decoder) isNull(raw, content string, typed bool) bool {
	if !typed {
		return raw == "" || !d.isQuoted(raw) && slices.Contains(d.layout.Nulls, raw)
	}
	trimmed := strings.TrimSpace(content)
	if d.layout.Nulls == nil {
		return trimmed == "" || IsUsualNull(trimmed)
	}
	return trimmed == "" || slices.Contains(d.layout.Nulls, trimmed) || slices.Contains(d.layout.Nulls, raw)
}

var usualNulls = []string{"NA", "N/A", "#N/A", "<NA>", "NULL", "(null)", `\N`, "None", "nil", "NaT"}

// IsUsualNull reports whether a text is null in a column that is not a string, when `nulls` is unset.
func IsUsualNull(text string) bool {
	return text != "" && (text[0] > '9' || text[0] < '+') && slices.ContainsFunc(usualNulls, func(marker string) bool {
		return len(marker) == len(text) && strings.EqualFold(marker, text)
	})
}

// rescue makes a JSON object of each row's undeclared fields that are not null.
func (d *decoder) rescue(v *record.Vector, block string) {
	var contents record.Arena
	for i, r := range d.rows {
		object, opening := d.arena.Tail(), byte('{')
		for _, field := range d.unclaimed {
			raw, end := d.raw(block, r, field)
			if d.isNull(raw, raw, false) {
				continue
			}
			object = append(value.AppendJSONString(append(object, opening), fieldName(d.layout.Header, field)), ':')
			object, opening = value.AppendJSONString(object, d.content(raw, end, &contents)), ','
			contents.Reset()
		}
		if v.Strings[i] = ""; len(object) == 0 {
			v.SetNull(i)
		} else {
			v.Strings[i] = d.arena.Keep(append(object, '}'))
		}
	}
}

// reject notes the first bad value of a row.
func (d *decoder) reject(row int, column, reason string) {
	if len(d.failed) == 0 {
		d.failed = record.Resize(d.failed, len(d.rows))
		clear(d.failed)
	}
	if !d.failed[row] {
		d.failed[row] = true
		d.records.Faults = append(d.records.Faults, record.Fault{Source: d.sources[row], Column: column, Reason: reason})
	}
}

func (d *decoder) dropFailed() {
	batch := &d.records.Batch
	d.kept = d.kept[:0]
	for row, failed := range d.failed {
		if !failed {
			batch.Sources[len(d.kept)] = batch.Sources[row]
			d.kept = append(d.kept, int32(row))
		}
	}
	batch.Sources = batch.Sources[:len(d.kept)]
	for i := range batch.Columns {
		batch.Columns[i].Gather(&batch.Columns[i], d.kept)
	}
	slices.SortFunc(d.records.Faults, func(a, b record.Fault) int { return cmp.Compare(a.Source, b.Source) })
}

// columnName is the name under which the user knows a field, or "" for -1.
func (d *decoder) columnName(field int) string {
	if field < 0 || field >= len(d.layout.Header) {
		return ""
	}
	if i := slices.Index(d.layout.Fields, field); i >= 0 {
		return d.layout.Columns[i].Name
	}
	return d.layout.Header[field]
}
