package csv

import (
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// judge says what is wrong with a record, if anything, and in which field if in one.
func (d *decoder) judge(block []byte, r row, e extent) (field int, reason string) {
	l := d.layout
	switch {
	case e.flaw == unclosed:
		return e.fields, "a quote opens here and is not closed properly; close it, or set `quote` to '' if quotes are plain text"
	case e.flaw == textAfterQuote:
		return e.fields, "text follows a closing quote; double the quotes inside the value, set `escape` if they are escaped, or set `quote` to '' if quotes are plain text"
	case e.flaw == tooManyQuoted:
		return -1, "the record has far more fields than the file has columns; check its line ends"
	case e.fields < l.MinFields || e.fields > l.MaxFields:
		return -1, d.wrongWidth(e.fields)
	}
	if !d.validUTF8 {
		for field := range e.fields {
			if raw, _ := d.raw(record.View(block), r, field); !utf8.ValidString(raw) {
				return field, value.NotUTF8(raw)
			}
		}
	}
	for field := len(l.Header); field < e.fields && (l.Extra == "" || l.Extra == format.ExtraFail); field++ {
		if raw, end := d.raw(record.View(block), r, field); d.content(raw, end, &d.arena) != "" {
			return -1, fmt.Sprintf("%s is in field %d, which has no column; correct the line, or set `extra_columns` to ignore or rescue", value.Quote(raw), field+1)
		}
	}
	return -1, ""
}

// wrongWidth words each reason once, so that bad records stay cheap.
func (d *decoder) wrongWidth(fields int) string {
	reason, known := d.widthReasons[fields]
	if known {
		return reason
	}
	if fields < d.layout.MinFields {
		reason = fieldCounts(fields, d.layout.MinFields) + "; look for a cut line or an unquoted line break, or set `footer` if it is a trailer"
	} else {
		reason = fieldCounts(fields, d.layout.MaxFields) + "; put quotes around values that hold the separator, or check `delimiter`"
	}
	d.widthReasons[fields] = reason
	return reason
}

func fieldCounts(got, want int) string {
	noun := " fields, not "
	if got == 1 {
		noun = " field, not "
	}
	return "the record has " + strconv.Itoa(got) + noun + strconv.Itoa(want)
}

// reject notes the first bad value of a row.
func (d *decoder) reject(row int, column, reason string) {
	if len(d.badValues) == 0 {
		d.badValueOf = record.Resize(d.badValueOf, len(d.rows))
		clear(d.badValueOf)
	}
	if d.badValueOf[row] == 0 {
		d.badValues = append(d.badValues, record.Fault{Source: d.sources[row], Column: column, Reason: reason})
		d.badValueOf[row] = int32(len(d.badValues))
	}
}

// dropBadValues takes the rejected rows out of the batch, and merges their faults with the others.
func (d *decoder) dropBadValues() {
	batch, misshapen, merged := &d.records.Batch, d.records.Faults, d.spareFaults[:0]
	d.spareFaults, d.kept = misshapen, d.kept[:0]
	for row, bad := range d.badValueOf {
		if bad == 0 {
			batch.Sources[len(d.kept)] = batch.Sources[row]
			d.kept = append(d.kept, int32(row))
			continue
		}
		for len(misshapen) > 0 && misshapen[0].Source < d.badValues[bad-1].Source {
			merged, misshapen = append(merged, misshapen[0]), misshapen[1:]
		}
		merged = append(merged, d.badValues[bad-1])
	}
	d.records.Faults, batch.Sources = append(merged, misshapen...), batch.Sources[:len(d.kept)]
	for i := range batch.Columns {
		batch.Columns[i].Gather(&batch.Columns[i], d.kept)
	}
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
