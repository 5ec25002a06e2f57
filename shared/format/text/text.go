// Package text reads and writes plain lines, as one string column.
package text

import (
	"fmt"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

const (
	lineColumn = "line"
	longLine   = "the line is longer than the limit of %d MiB; check that the file is text, and its `encoding`"
)

// Layout is what Inspect settled. It is a format.Syntax.
type Layout struct {
	Ends  format.LineEnds `json:"cr,omitempty"`
	Start int64           `json:"start,omitempty"`
}

// Inspect settles the line ends, and passes over skip_rows.
func Inspect(head []byte, atEOF bool, o format.Options) (*Layout, error) {
	for _, column := range o.Columns {
		if column.Name != lineColumn || column.Type.Kind != record.String {
			return nil, fmt.Errorf("text has one string column, %s, and cannot give %s %s; leave out `columns` and use `query`", lineColumn, column.Name, column.Type)
		}
	}
	ends, ok := format.DetectLineEnds(head, atEOF, "")
	if !ok && len(head) > format.MaxRecordBytes {
		return nil, format.Failf(1, longLine, format.MaxRecordBytes>>20)
	}
	start := 0
	for line := 0; ok && o.SkipRows != nil && line < *o.SkipRows && (start < len(head) || !atEOF); line++ {
		_, start, ok = ends.Next(head, start, atEOF)
	}
	if !ok {
		return nil, format.ErrShortHead
	}
	return &Layout{Ends: ends, Start: int64(start)}, nil
}

// Schema implements format.Layout.
func (l *Layout) Schema() record.Schema {
	return record.Schema{{Name: lineColumn, Type: record.Of(record.String)}}
}

// Body implements format.Syntax.
func (l *Layout) Body() int64 { return l.Start }

// Splittable implements format.Syntax.
func (l *Layout) Splittable() bool { return true }

// Lines implements format.Syntax.
func (l *Layout) Lines(text []byte) int { return l.Ends.Count(text) }

// Guess implements format.Syntax. It is never wrong.
func (l *Layout) Guess(text []byte, atEOF bool) int {
	_, next, _ := l.Ends.Next(text, 0, atEOF)
	return next
}

// Cut implements format.Syntax.
func (l *Layout) Cut(text []byte, limit int, atEOF bool) int {
	if limit = min(limit, len(text)); limit <= 0 {
		return 0
	}
	if _, next, ok := l.Ends.Next(text, limit-1, atEOF); ok {
		return next
	}
	return l.Ends.Start(text, limit-1)
}

// NewDecoder implements format.Syntax.
func (l *Layout) NewDecoder(wanted []format.Column) (format.Decoder, error) {
	for _, column := range wanted {
		if l.Schema().Index(column.Name) < 0 {
			return nil, fmt.Errorf("text has no column %q, only %s", column.Name, lineColumn)
		}
	}
	d := &decoder{ends: l.Ends}
	d.records.Batch.Columns = make([]record.Vector, len(wanted))
	return d, nil
}

type decoder struct {
	ends    format.LineEnds
	records format.Records
}

// Decode implements format.Decoder.
func (d *decoder) Decode(block []byte, _ bool) (*format.Records, error) {
	out, valid := &d.records, utf8.Valid(block)
	out.Faults, out.Spans, out.Batch.Sources = out.Faults[:0], out.Spans[:0], out.Batch.Sources[:0]
	for at := 0; at < len(block); {
		end, next, _ := d.ends.Next(block, at, true)
		source, line := int32(len(out.Spans)), block[at:end]
		switch {
		case next-at > format.MaxRecordBytes:
			return nil, format.Failf(int64(source)+1, longLine, format.MaxRecordBytes>>20)
		case valid || utf8.Valid(line):
			out.Batch.Sources = append(out.Batch.Sources, source)
		default:
			out.Faults = append(out.Faults, record.Fault{Source: source, Column: lineColumn, Reason: value.NotUTF8(record.View(line))})
		}
		out.Spans, at = append(out.Spans, format.Span{Start: int32(at), End: int32(end)}), next
	}
	for i := range out.Batch.Columns {
		v := &out.Batch.Columns[i]
		v.Reset(record.Of(record.String), out.Batch.Len())
		for row, source := range out.Batch.Sources {
			v.Strings[row] = record.View(block[out.Spans[source].Start:out.Spans[source].End])
		}
	}
	return out, nil
}

// NewOutput returns an Output that writes each value of one column as a line, and a null as an
// empty one.
func NewOutput(schema record.Schema, codec compress.Codec, level int) (format.Output, error) {
	if len(schema) != 1 {
		return nil, fmt.Errorf("text output takes one column, not %d; select one, or set the output's `format` to csv, jsonl or parquet", len(schema))
	}
	return compress.NewOutput(codec, level, ".txt", nil, func() format.Encoder { return encoder{} })
}

type encoder struct{}

// Append implements format.Encoder.
func (encoder) Append(raw []byte, columns []record.Vector, rows []int32) []byte {
	for _, row := range rows {
		raw = append(value.AppendText(raw, &columns[0], int(row)), '\n')
	}
	return raw
}
