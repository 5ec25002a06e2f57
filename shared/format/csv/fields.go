package csv

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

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
		d.gather(v.Strings, v, d.rows, c.field, block)
	default:
		if unit, _ := c.parser.IntUnit(); unit != 0 && !d.numericNulls {
			d.fillInts(v, c, block)
		} else {
			d.convert(v, d.rows, c, block, c.bad)
		}
	}
}

func (d *decoder) convert(v *record.Vector, rows []row, c *column, block string, bad func(int, string)) {
	texts := v.Strings
	if len(texts) == 0 {
		v.Texts = record.Resize(v.Texts, len(rows))
		texts = v.Texts
	}
	d.gather(texts, v, rows, c.field, block)
	c.parser.Parse(texts, v, bad)
}

// oddRows are those that fillInts leaves to the parser.
type oddRows struct {
	indexes []int32
	rows    []row
	values  record.Vector
}

// fillInts converts a column of integers straight from the block.
func (d *decoder) fillInts(v *record.Vector, c *column, block string) {
	odd := &d.odd
	odd.indexes, odd.rows = odd.indexes[:0], odd.rows[:0]
	unit, limit := c.parser.IntUnit()
	for i := 0; ; i++ {
		if i += d.plainInts(v.Ints[i:], d.rows[i:], c, record.Bytes(block), unit, limit); i == len(d.rows) {
			break
		}
		odd.indexes, odd.rows = append(odd.indexes, int32(i)), append(odd.rows, d.rows[i])
		if len(odd.rows) > 16+i/2 { // most are: quoted, negative or null
			d.convert(v, d.rows, c, block, c.bad)
			return
		}
	}
	odd.values.Reset(v.Type, len(odd.rows))
	d.convert(&odd.values, odd.rows, c, block, func(row int, reason string) { c.bad(int(odd.indexes[row]), reason) })
	for j, i := range odd.indexes {
		if v.Ints[i] = odd.values.Ints[j]; odd.values.IsNull(j) {
			v.SetNull(int(i))
		}
	}
}

// plainInts converts fields of 1 to 16 digits, and returns how many came before any other.
func (d *decoder) plainInts(out []int64, rows []row, c *column, block []byte, unit int64, limit uint64) int {
	out = out[:len(rows)]
	field, inferred := c.field, c.inferred
	for i := range rows {
		start, end := d.bounds(&rows[i], field)
		size := uint(end - start)
		if size-1 > 15 || end < 16 || end > len(block) || inferred && size > 1 && block[start] == '0' {
			return i
		}
		window := (*[16]byte)(block[end-16 : end])
		if size <= 8 {
			n, ok := value.LastDigits(binary.LittleEndian.Uint64(window[8:]), size)
			if out[i] = int64(n) * unit; !ok {
				return i
			}
			continue
		}
		low, lowOK := value.LastDigits(binary.LittleEndian.Uint64(window[8:]), 8)
		high, highOK := value.LastDigits(binary.LittleEndian.Uint64(window[:8]), size-8)
		n := high*1e8 + low
		if out[i] = int64(n) * unit; !lowOK || !highOK || n > limit {
			return i
		}
	}
	return len(rows)
}

// bounds locates a field. One with escapes ends past any block.
func (d *decoder) bounds(r *row, field int) (start, end int) {
	at := int(r.first) + field
	if end = int(d.ends[at]); field == 0 {
		return int(r.start), end
	}
	return d.ends[at-1].offset() + len(d.delimiter), end
}

// gather fills texts with one field of each row, and sets the nulls of v.
func (d *decoder) gather(texts []string, v *record.Vector, rows []row, field int, block string) {
	typed := v.Type.Kind != record.String
	leads := &d.stringLeads
	if typed {
		leads = &d.typedLeads
	}
	for i := 0; ; i++ {
		if i += d.plainTexts(texts[i:], rows[i:], field, block, leads); i == len(rows) {
			return
		}
		raw, end := d.raw(block, rows[i], field)
		if texts[i] = d.content(raw, end, &d.arena); d.layout.Padded && !d.isQuoted(raw) {
			raw, texts[i] = strings.Trim(raw, " "), strings.Trim(texts[i], " ")
		}
		if raw == "" || d.isNull(raw, texts[i], typed) {
			texts[i] = ""
			v.SetNull(i)
		}
	}
}

// leadBytes says which first bytes show that a value is neither quoted nor null.
type leadBytes [256]bool

func (d *decoder) findLeads() {
	for c := range d.stringLeads {
		d.stringLeads[c], d.typedLeads[c] = !d.layout.Padded, c > ' ' && c < 0x7f // others may be spaces
	}
	for _, marker := range usualNulls {
		d.typedLeads[marker[0]], d.typedLeads[strings.ToLower(marker)[0]] = false, false
	}
	for _, marker := range d.layout.Nulls {
		if marker != "" {
			d.stringLeads[marker[0]], d.typedLeads[marker[0]] = false, false
			d.numericNulls = d.numericNulls || strings.Trim(marker, "0123456789") == ""
		}
	}
	if d.quote != absent {
		d.stringLeads[d.quote], d.typedLeads[d.quote] = false, false
	}
}

// plainTexts takes the fields that have no escapes and cannot be null, and returns how many came
// before any other.
func (d *decoder) plainTexts(texts []string, rows []row, field int, block string, leads *leadBytes) int {
	texts = texts[:len(rows)]
	for i := range rows {
		start, end := d.bounds(&rows[i], field)
		if start >= end || end > len(block) {
			return i
		}
		if !leads[block[start]] {
			if int(block[start]) != d.quote || !leads[block[start+1]] {
				return i
			}
			start, end = start+1, end-1
		}
		texts[i] = block[start:end]
	}
	return len(rows)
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
