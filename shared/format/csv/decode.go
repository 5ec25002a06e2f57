package csv

import (
	"fmt"
	"regexp"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

type decoder struct {
	scanner
	layout                  *Layout
	footer                  *regexp.Regexp
	schema                  record.Schema
	columns                 []column
	unclaimed               []int // the fields that no declared column takes
	useMarks                bool
	marked                  byteSet
	widthReasons            map[int]string
	stringLeads, typedLeads leadBytes
	numericNulls            bool // some null marker is all digits

	// The rest describes the current block.
	block       string
	ends        []fieldEnd
	rows        []row
	sources     []int32
	validUTF8   bool
	badValues   []record.Fault
	badValueOf  []int32 // by row: 0, or 1 + an index in badValues
	spareFaults []record.Fault
	kept        []int32
	odd         oddRows
	arena       record.Arena
	records     format.Records
}

// column is a wanted column.
type column struct {
	field    int // index in the header, absentField or rescuedFields
	parser   *value.Parser
	inferred bool
	bad      func(row int, reason string)
}

const (
	absentField   = -1
	rescuedFields = -2
)

// NewDecoder implements format.Syntax.
func (l *Layout) NewDecoder(wanted []format.Column) (format.Decoder, error) {
	d := &decoder{scanner: l.scanner(), layout: l, widthReasons: map[int]string{}}
	if d.useMarks = len(l.Delimiter) == 1 && !l.CR; d.useMarks {
		d.marked = newByteSet(l.Delimiter[0], '\n', (l.Quote + "\n")[0])
	}
	d.findLeads()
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
		c := column{field: rescuedFields}
		c.bad = func(row int, reason string) {
			if d.reject(row, offered[i].Name, reason); c.inferred {
				raw, end := d.raw(d.block, d.rows[row], c.field)
				d.records.NoteMisfit(format.Misfit{Source: d.sources[row], Column: offered[i].Name, Text: d.content(raw, end, &d.arena)})
			}
		}
		if i < len(l.Columns) {
			c.field, options.Formats, options.Inferred = l.Fields[i], l.Columns[i].Formats, l.Columns[i].Inferred
			c.inferred = options.Inferred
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
	d.block, out.Misfits = record.View(block), out.Misfits[:0]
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
	if d.badValues = d.badValues[:0]; last && d.layout.DoubtsTotals {
		d.rejectTotals(block)
	}
	out.Batch.Sources, out.Batch.Columns = d.sources, record.Resize(out.Batch.Columns, len(d.columns))
	for i := range d.columns {
		v := &out.Batch.Columns[i]
		v.Reset(d.schema[i].Type, len(d.rows))
		d.fill(v, &d.columns[i], record.View(block))
	}
	if len(d.badValues) > 0 {
		d.dropBadValues()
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
