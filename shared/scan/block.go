package scan

import (
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/parquet"
	"github.com/sluice-data/sluice/shared/record"
)

// Block is a run of decoded records. It lasts until its Sink's Flush returns.
type Block struct {
	*format.Records
	// Number counts the blocks of a range, from 0.
	Number int64

	linesBefore int64 // in the range
	text        []byte
	syntax      format.Syntax
	parquet     *parquet.Block
	// Locate has counted this many lines in text[:counted].
	counted int32
	lines   int64
}

// Locate returns a record's line, counted from 1 at the start of the range, and its bytes. A
// Parquet row has its number for a line, and is spelled as JSON. Ascending calls are cheap.
func (b *Block) Locate(source int32) (line int64, raw string) {
	if b.parquet != nil {
		return b.linesBefore + int64(source) + 1, b.parquet.Raw(source)
	}
	span := b.Spans[source]
	if span.Start < b.counted {
		b.counted, b.lines = 0, 0
	}
	b.lines += int64(b.syntax.Lines(b.text[b.counted:span.Start]))
	b.counted = span.Start
	return b.linesBefore + b.lines + 1, record.View(b.text[span.Start:span.End])
}

// Fail returns the error that fails the whole file because of one record.
func (b *Block) Fail(fault record.Fault) error {
	line, _ := b.Locate(fault.Source)
	if fault.Column == "" {
		return format.Failf(line, "%s", fault.Reason)
	}
	return format.Failf(line, "column %s: %s", fault.Column, fault.Reason)
}
