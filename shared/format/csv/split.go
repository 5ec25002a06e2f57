package csv

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// row is a record with the right number of fields.
type row struct {
	start int32 // offset in the block
	first int32 // index in ends of its first field
}

// split finds the records and fields of a block. Ordinary lines are read off a list of their
// delimiters, quotes and line feeds; the scanner takes any other.
func (d *decoder) split(block []byte) error {
	d.ends, d.rows = d.ends[:0], d.rows[:0]
	ascii := false
	if d.useMarks && len(block) <= format.MaxRecordBytes {
		d.ends, ascii = d.marked.appendMarks(d.ends, block)
	}
	d.validUTF8 = ascii || utf8.Valid(block)
	marks, mark, escape := len(d.ends), 0, -1
	for at := 0; at < len(block); {
		if escape < at {
			escape = indexBefore(block, d.escape, at, len(block))
		}
		for mark < marks && d.ends[mark].offset() < at {
			mark++
		}
		if at, mark = d.splitPlain(block, at, escape, d.ends[:marks], mark); at == len(block) {
			break
		}
		first := len(d.ends)
		e := d.record(block, at, true, &d.ends)
		if e.flaw == lineTooLong {
			return format.Failf(d.lineAt(block, at), longLine, format.MaxRecordBytes>>20)
		}
		d.admit(block, at, first, e)
		at = e.next
	}
	return nil
}

const longLine = "the line is longer than the limit of %d MiB; check that the file is delimited text, and its `encoding`"

// splitPlain takes the lines from at that end before stop, as long as they are good records of one
// line. It turns their marks into the ends of their fields.
func (d *decoder) splitPlain(block []byte, at, stop int, marks []fieldEnd, mark int) (int, int) {
	delimiter, width := d.delimiter[0], d.plainFields
	rows, spans, sources := d.rows, d.records.Spans, d.sources
	for mark < len(marks) {
		last := mark
		for last < len(marks)-1 && block[marks[last]] == delimiter {
			last++
		}
		fields := last - mark + 1
		if int(block[marks[last]]) == d.quote {
			if fields, last = d.splitQuoted(block, at, marks, mark, last); fields == 0 {
				mark = last
				break
			}
		}
		lineFeed := int(marks[last] &^ hasEscapes)
		end := lineFeed
		for end > at && block[end-1] == '\r' {
			end--
		}
		if fields != width || lineFeed >= stop || block[lineFeed] != '\n' || d.needsALook(block, at, end) {
			mark = last
			break
		}
		marks[mark+width-1] = marks[mark+width-1]&hasEscapes | fieldEnd(end)
		if extra := len(d.layout.Header); extra < width && end-marks[mark+extra-1].offset() != width-extra {
			mark = last + 1
			break
		}
		rows = append(rows, row{int32(at), int32(mark)})
		sources = append(sources, int32(len(spans)))
		spans = append(spans, format.Span{Start: int32(at), End: int32(end)})
		at, mark = lineFeed+1, last+1
	}
	d.rows, d.records.Spans, d.sources = rows, spans, sources
	return at, mark
}

// needsALook reports whether a line is blank, or not UTF-8.
func (d *decoder) needsALook(block []byte, start, end int) bool {
	if c := block[start]; c > ' ' && c != d.delimiter[0] && d.validUTF8 {
		return false
	}
	return len(d.trimBlank(block[start:end])) == 0 || !d.validUTF8 && !utf8.Valid(block[start:end])
}

// splitQuoted goes on with a line at its first quote. It moves the marks that end fields up to
// first, and returns their number and the index of the line feed. If the line is not plainly
// sound, it returns no fields and the first mark that it has not passed.
func (d *decoder) splitQuoted(block []byte, start int, marks []fieldEnd, first, i int) (fields, last int) {
	delimiter, quote := d.delimiter[0], byte(d.quote)
	to := i
	if i > first {
		start = int(marks[i-1]) + 1
	}
	for ; i < len(marks); i++ {
		var escapes fieldEnd
		if c := block[marks[i]]; c == quote && int(marks[i]) != start {
			continue
		} else if c == quote {
			for {
				for i++; i < len(marks) && block[marks[i]] == delimiter; i++ {
				}
				if i+1 >= len(marks) || block[marks[i]] == '\n' {
					return 0, i
				}
				closing := marks[i]
				i++
				if gap := marks[i] - closing; gap != 1 && (gap != 2 || block[closing+1] != '\r' || block[marks[i]] != '\n') {
					return 0, i
				}
				if block[marks[i]] != quote {
					break
				}
				escapes = hasEscapes
			}
		}
		end := marks[i]
		marks[to] = end | escapes
		if to++; block[end] == '\n' {
			return to - first, i
		}
		start = int(end) + 1
	}
	return 0, i
}

// admit files a record from the scanner as a row or a fault, or skips it as blank. Its fields are
// d.ends[first:].
func (d *decoder) admit(block []byte, start, first int, e extent) {
	line := block[start:e.end]
	// With one column an empty line is how a null is written.
	if len(d.trimBlank(line)) == 0 && (d.layout.MaxFields > 1 || bytes.IndexByte(line, ctrlZ) >= 0 || e.fields > 1) {
		d.ends = d.ends[:first]
		return
	}
	source := int32(len(d.records.Spans))
	d.records.Spans = append(d.records.Spans, format.Span{Start: int32(start), End: int32(e.end)})
	r := row{int32(start), int32(first)}
	if field, reason := d.judge(block, r, e); reason != "" {
		d.records.Faults = append(d.records.Faults, record.Fault{Source: source, Column: d.columnName(field), Reason: reason})
		d.ends = d.ends[:first]
		return
	}
	for range d.layout.MaxFields - e.fields {
		d.ends = append(d.ends, d.ends[len(d.ends)-1]&^hasEscapes+fieldEnd(len(d.delimiter)))
	}
	d.rows, d.sources = append(d.rows, r), append(d.sources, source)
}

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
	case e.fields < l.MinFields:
		return -1, fieldCounts(e.fields, l.MinFields) + "; look for a cut line or an unquoted line break, or set `footer` if it is a trailer"
	case e.fields > l.MaxFields:
		return -1, fieldCounts(e.fields, l.MaxFields) + "; put quotes around values that hold the separator, or check `delimiter`"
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

func fieldCounts(got, want int) string {
	noun := " fields, not "
	if got == 1 {
		noun = " field, not "
	}
	return "the record has " + strconv.Itoa(got) + noun + strconv.Itoa(want)
}

// raw returns a field as it stands in the block, or "" if the record stops short of it.
func (d *decoder) raw(block string, r row, field int) (string, fieldEnd) {
	start, end := int(r.start), d.ends[int(r.first)+field]
	if field > 0 {
		start = d.ends[int(r.first)+field-1].offset() + len(d.delimiter)
	}
	if start == end.offset() {
		return "", end
	}
	return block[start:end.offset()], end
}

func (d *decoder) lineAt(block []byte, offset int) int64 {
	return int64(d.lines.Count(block[:offset])) + 1
}
