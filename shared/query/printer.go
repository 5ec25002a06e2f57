package query

import (
	"io"
	"slices"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/format/json"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/aggregate"
	"github.com/sluice-data/sluice/shared/value"
)

// Layout is a way to print rows.
type Layout struct {
	// Tabular says that every row has the same columns, and that JSON strings lose their quotes.
	Tabular bool
	New     func(record.Schema) (Output, error)
}

// Output is a format.Output whose raw bytes are its pieces.
type Output interface {
	NewEncoder() format.Encoder
	NewFile(io.Writer) format.File
}

// CSV prints delimited text.
func CSV(o csv.OutputOptions) Layout {
	return Layout{true, func(schema record.Schema) (Output, error) { return csv.NewOutput(schema, o, compress.None, 0) }}
}

// JSONLines prints an object a row.
func JSONLines() Layout {
	return Layout{false, func(schema record.Schema) (Output, error) { return json.NewOutput(schema, compress.None, 0) }}
}

// holdBack is how much output waits before any is printed. Until then a pass can start over.
const holdBack = 1 << 20

const unlimited = -1

// printer writes the result, within LIMIT and OFFSET.
type printer struct {
	layout     Layout
	to         io.Writer
	skip, left int64

	output Output
	texts  []int // the columns of JSON that are printed as text
	held   []byte
	file   format.File // nil while output is held back
}

func (p *printer) released() bool { return p.file != nil }

// begin drops what is held back.
func (p *printer) begin(schema record.Schema) (err error) {
	schema, p.texts, p.held = slices.Clone(schema), nil, nil
	for i := range schema {
		field := &schema[i]
		if field.Spread {
			field.Name = "_1" // as S3 Select names a record that is no object
		}
		if p.layout.Tabular && field.Type.Kind == record.JSON {
			field.Type, field.Spread, p.texts = record.Of(record.String), false, append(p.texts, i)
		}
	}
	p.output, err = p.layout.New(schema)
	return err
}

// admit narrows a run of rows to those that are due.
func (p *printer) admit(first, end int) (int, int) {
	skipped := min(p.skip, int64(end-first))
	first, p.skip = first+int(skipped), p.skip-skipped
	if p.left != unlimited {
		end = first + int(min(p.left, int64(end-first)))
		p.left -= int64(end - first)
	}
	return first, end
}

func (p *printer) write(rows []byte) error {
	if p.released() {
		return p.file.Add(rows)
	}
	if p.held = append(p.held, rows...); len(p.held) <= holdBack {
		return nil
	}
	return p.release()
}

func (p *printer) release() error {
	held := p.held
	p.file, p.held = p.output.NewFile(p.to), nil
	return p.file.Add(held)
}

func (p *printer) close() error {
	if !p.released() {
		if err := p.release(); err != nil {
			return err
		}
	}
	return p.file.Close()
}

// encoder is one goroutine's part of a printer.
type encoder struct {
	format.Encoder
	texts   []textColumn
	columns []record.Vector
	rows    []int32
	raw     []byte
}

type textColumn struct {
	index  int
	parser *value.Parser
	values record.Vector
}

func (p *printer) newEncoder() *encoder {
	e := &encoder{Encoder: p.output.NewEncoder()}
	for _, i := range p.texts {
		parser, _ := value.NewParser(record.Of(record.String), value.Options{}) // only options can be wrong
		e.texts = append(e.texts, textColumn{index: i, parser: parser})
	}
	return e
}

// take sets the batch to encode.
func (e *encoder) take(batch *record.Batch) {
	e.columns = append(e.columns[:0], batch.Columns...)
	for i := range e.texts {
		text, json := &e.texts[i], &batch.Columns[e.texts[i].index]
		text.values.Reset(record.Of(record.String), batch.Len())
		text.values.Nulls = append(text.values.Nulls, json.Nulls...)
		text.parser.ParseJSON(json.Strings, &text.values, nil)
		e.columns[text.index] = text.values
	}
}

// encode returns a run of the batch's rows, which lasts until the next call.
func (e *encoder) encode(first, end int) []byte {
	e.rows = aggregate.Sequence(e.rows, first, end)
	e.raw = e.Append(e.raw[:0], e.columns, e.rows)
	return e.raw
}
