// Package format is what the engine asks of a file format. Each format is a package below it,
// with its reader and writer together, and knows nothing of stores.
package format

import (
	"errors"
	"fmt"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
)

// Name is a file format, as a pipeline file spells it.
type Name string

// The formats.
const (
	CSV     Name = "csv"
	JSON    Name = "json"
	Parquet Name = "parquet"
	Text    Name = "text"
)

// Limits on input. Past one of them a file or a record is refused.
const (
	MaxRecordBytes = 16 << 20
	MaxColumns     = 16384
	MaxNesting     = jsonpath.MaxNesting
)

// Extra says what becomes of a field that no declared column takes.
type Extra string

// The choices for undeclared fields.
const (
	ExtraFail   Extra = "fail"
	ExtraIgnore Extra = "ignore"
	ExtraRescue Extra = "rescue"
)

// RescuedColumn is the JSON column, after the declared ones, that ExtraRescue fills.
const RescuedColumn = "rescued"

// Column is a column that the user declared, or that a query asks of an open layout.
type Column struct {
	record.Field
	From     string   `json:"from,omitempty"`    // a header name or a JSON path; default: Name
	Formats  []string `json:"formats,omitempty"` // of a date or timestamp; default: ISO 8601
	Optional bool     `json:"optional,omitempty"`
	// Inferred says that a sample chose the type, so a value that would lose by it, such as 007
	// in an int, does not fit.
	Inferred bool `json:"inferred,omitempty"`
	// Without lists the keys that a Spread column leaves out of the record.
	Without []string `json:"without,omitempty"`
	// Rest asks an open layout for an object of the members that no other column takes, or null.
	Rest bool `json:"rest,omitempty"`
}

// Options is what the user said about the input. A zero field was not set.
type Options struct {
	Delimiter string   `json:"delimiter,omitempty"`
	Quote     *string  `json:"quote,omitempty"` // "" turns quoting off
	Escape    string   `json:"escape,omitempty"`
	Header    *bool    `json:"header,omitempty"`
	SkipRows  *int     `json:"skip_rows,omitempty"`
	Footer    string   `json:"footer,omitempty"`
	Decimal   string   `json:"decimal,omitempty"`
	Thousands string   `json:"thousands,omitempty"`
	Nulls     []string `json:"nulls,omitempty"`
	Timezone  string   `json:"timezone,omitempty"`
	Records   string   `json:"records,omitempty"`
	// Sparse passes over a document that has nothing at Records.
	Sparse  bool     `json:"sparse,omitempty"`
	Columns []Column `json:"columns,omitempty"`
	Extra   Extra    `json:"extra,omitempty"` // default: ExtraFail
}

// ErrShortHead is how a format asks to see more of a file's head before it settles the layout.
var ErrShortHead = errors.New("more of the file is needed")

// Filter is a comparison that every wanted row passes. A reader may skip what cannot pass it.
type Filter struct {
	Column string
	Op     string        // =, <, <=, > or >=
	Value  record.Vector // one row, of the column's type
}

// Layout is what one look at the head of a file settled. Each format's layout is a struct that
// survives encoding/json, so that every worker reads the file the same way.
type Layout interface {
	// Schema lists the columns on offer: the declared ones, else the file's own. It is nil for
	// JSON without declared columns: such a layout is open, and offers a JSON column of any name.
	Schema() record.Schema
}

// Syntax is a Layout of UTF-8 text, in which records are found by scanning. The engine cuts the
// text into blocks of whole records on one goroutine, and decodes the blocks on many.
//
// Where a record ends, a bad one too, depends only on the bytes from its start. So cutting the
// text at any record boundary never changes the records.
type Syntax interface {
	Layout
	// Body is the offset at which records begin, after any title, header or opening bracket.
	Body() int64
	// Splittable reports whether Guess works. If not, the file is one range.
	Splittable() bool
	// Guess returns the probable offset of the first record that starts in text[1:], where text
	// begins anywhere in the body, or len(text) if it sees none. A wrong guess only costs time.
	Guess(text []byte, atEOF bool) int
	// Cut takes text that begins at a record boundary. It returns the first boundary at or after
	// limit; failing that, the last boundary that is certain without more text, which may be 0.
	// With atEOF the end of the text is a boundary. Given MaxRecordBytes+1 bytes it returns 0
	// only if the file must be refused.
	Cut(text []byte, limit int, atEOF bool) int
	// Lines counts the line ends in text, which ends at a record boundary.
	Lines(text []byte) int
	// NewDecoder returns a decoder, for one goroutine, of the wanted columns in that order. Each
	// is a column of Schema, or for an open layout any name. Other columns are not converted.
	NewDecoder(wanted []Column) (Decoder, error)
}

// Decoder turns a block of whole records into columns.
type Decoder interface {
	// Decode never changes block, which the result may point into. The result lasts until the
	// next call. last marks the block that ends the file, which may be empty only if the body is.
	// An error fails the whole file; a *FileError counts its line from the start of the block.
	Decode(block []byte, last bool) (*Records, error)
}

// Records is one decoded block.
type Records struct {
	// Batch has a row for each good record.
	Batch record.Batch
	// Faults has one entry for each bad record, in order.
	Faults []record.Fault
	// Spans locates each record of a text block, good or bad, without its line end. It is indexed
	// by Batch.Sources and Fault.Source. Empty lines and trailers are not records.
	Spans []Span
	// Misfits has, for each Inferred column that refused a value, the first such value.
	Misfits []Misfit
}

// Misfit is a value that calls for a wider type than a sample suggested.
type Misfit struct {
	Source       int32
	Column, Text string
}

// NoteMisfit takes the refused values of one column after another.
func (r *Records) NoteMisfit(m Misfit) {
	switch last := len(r.Misfits) - 1; {
	case last < 0 || r.Misfits[last].Column != m.Column:
		r.Misfits = append(r.Misfits, m)
	case m.Source < r.Misfits[last].Source:
		r.Misfits[last] = m
	}
}

// Count is the number of records read.
func (r *Records) Count() int { return r.Batch.Len() + len(r.Faults) }

// Span is a stretch of a block.
type Span struct{ Start, End int32 }

// FileError is a fault in a file's content that fails the whole file. Trying again cannot help.
type FileError struct {
	Line    int64  `json:"line,omitempty"` // from 1; 0 if no one line is at fault
	Message string `json:"message"`        // the cause, and what to do
}

// Failf returns a *FileError.
func Failf(line int64, message string, args ...any) error {
	return &FileError{Line: line, Message: fmt.Sprintf(message, args...)}
}

func (e *FileError) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}
