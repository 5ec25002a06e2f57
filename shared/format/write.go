package format

import (
	"io"

	"github.com/sluice-data/sluice/shared/record"
)

// Output writes one schema in one format and compression. Rows reach a file in three steps, so
// that the costly ones run on any core or machine:
//
//	batch --Encoder--> raw bytes --Packer--> piece --File--> file
//
// Raw bytes concatenate: the raw form of two runs of rows is the one after the other. Pieces join
// into a file without being compressed again. An Output is safe for concurrent use; what it
// returns is for one goroutine at a time.
type Output interface {
	// Extension ends the name of each file, such as ".csv.gz".
	Extension() string
	// PieceBytes gives sizes of raw bytes: below least a piece costs too much in file size or
	// reading speed, and beyond best it gains nothing.
	PieceBytes() (least, best int)
	NewEncoder() Encoder
	NewPacker() Packer
	// NewFile must be cheap: a load may write many thousands.
	NewFile(w io.Writer) File
}

// Encoder turns rows into their raw form.
type Encoder interface {
	// Append appends the given rows of the columns, which follow the Output's schema, to raw.
	Append(raw []byte, columns []record.Vector, rows []int32) []byte
}

// Packer compresses raw bytes.
type Packer interface {
	// Pack appends one piece to dst. Each slice of raw is the result of one or more whole Append
	// calls. The piece describes itself, so it can be stored and handed to a File elsewhere.
	Pack(dst []byte, raw [][]byte) ([]byte, error)
}

// File joins pieces into one file, with its header and trailer.
type File interface {
	// Add writes a piece, and does not keep it.
	Add(piece []byte) error
	// Close ends the file. It does not close the writer.
	Close() error
}
