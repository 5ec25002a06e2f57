package csv

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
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
	delimiter, width := d.delimiter[0], d.layout.MaxFields
	for {
		if d.validUTF8 && width == len(d.layout.Header) {
			at, mark = d.splitBare(block[:stop], at, marks, mark)
		}
		last := mark
		for last < len(marks) && block[marks[last]] == delimiter {
			last++
		}
		if last == len(marks) {
			return at, last
		}
		fields := last - mark + 1
		if block[marks[last]] != '\n' {
			fields, last = d.splitQuoted(block, at, marks, mark, last)
		}
		if fields != width || marks[last].offset() >= stop {
			return at, last
		}
		lineFeed := marks[last].offset()
		end := lineFeed
		for end > at && block[end-1] == '\r' {
			end--
		}
		marks[mark+width-1] = marks[mark+width-1]&hasEscapes | fieldEnd(end)
		named := len(d.layout.Header)
		if end-marks[mark+named-1].offset() != width-named || d.needsALook(block[at:end]) {
			return at, last + 1
		}
		d.rows = append(d.rows, row{int32(at), int32(mark)})
		d.sources = append(d.sources, int32(len(d.records.Spans)))
		d.records.Spans = append(d.records.Spans, format.Span{Start: int32(at), End: int32(end)})
		at, mark = lineFeed+1, last+1
	}
}

// splitBare is splitPlain for the commonest lines: those with no quotes that start with a value.
func (d *decoder) splitBare(block []byte, at int, marks []fieldEnd, mark int) (int, int) {
	delimiter, width := d.delimiter[0], d.layout.MaxFields
	rows := d.rows
	for ; mark+width <= len(marks); mark += width {
		line := marks[mark : mark+width]
		lineFeed := int(line[len(line)-1])
		if lineFeed >= len(block) || block[lineFeed] != '\n' || block[at] <= ' ' || block[at] == delimiter {
			break
		}
		var other byte
		for _, m := range line[:len(line)-1] {
			other |= block[m] ^ delimiter
		}
		if other != 0 {
			break
		}
		for block[line[len(line)-1]-1] == '\r' {
			line[len(line)-1]--
		}
		rows = append(rows, row{int32(at), int32(mark)})
		at = lineFeed + 1
	}
	if added := rows[len(d.rows):]; len(added) > 0 {
		source := len(d.records.Spans)
		d.sources = slices.Grow(d.sources, len(added))[:len(rows)]
		d.records.Spans = slices.Grow(d.records.Spans, len(added))[:source+len(added)]
		sources, spans := d.sources[len(d.rows):][:len(added)], d.records.Spans[source:][:len(added)]
		for i, r := range added {
			sources[i], spans[i] = int32(source+i), format.Span{Start: r.start, End: int32(marks[int(r.first)+width-1])}
		}
		d.rows = rows
	}
	return at, mark
}

// needsALook reports whether a line is blank, or not UTF-8.
func (d *decoder) needsALook(line []byte) bool {
	return len(d.trimBlank(line)) == 0 || !d.validUTF8 && !utf8.Valid(line)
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
				i++
				for i < len(marks) && block[marks[i]] == delimiter {
					i++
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

// raw returns a field as it stands in the block, or "" if the record stops short of it.
func (d *decoder) raw(block string, r row, field int) (string, fieldEnd) {
	start, flagged := d.bounds(&r, field)
	end := fieldEnd(flagged)
	if start == end.offset() {
		return "", end
	}
	return block[start:end.offset()], end
}

func (d *decoder) lineAt(block []byte, offset int) int64 {
	return int64(d.lines.Count(block[:offset])) + 1
}
