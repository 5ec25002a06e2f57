// Package table turns batches into the files of a partitioned table, in bounded memory.
//
// A Writer buffers raw rows by partition and packs them into pieces. Pieces go straight to a
// staged file where that cannot leave a partition with many small files. Everything else spills
// to scratch objects, which merges read back into Writers of their own.
package table

import (
	"sync"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/format/json"
	"github.com/sluice-data/sluice/shared/format/parquet"
	"github.com/sluice-data/sluice/shared/format/text"
	"github.com/sluice-data/sluice/shared/record"
)

// Options says how a table's files look.
type Options struct {
	Format format.Name
	Codec  compress.Codec
	Level  int
	CSV    csv.OutputOptions
	// SingleLine refuses values that Athena's CSV reader would get wrong.
	SingleLine bool
	// Partition and Stored are the columns of a batch that go in the path and in the file.
	Partition, Stored []int
	// PartitionNames spell the Partition columns in paths, however a source's header spells them.
	PartitionNames []string
	FileSize       int64
}

// Shape is how rows of one schema become files. It is safe for concurrent use.
type Shape struct {
	schema  record.Schema
	options Options
	output  format.Output
	packers sync.Pool
}

// NewShape prepares to write rows of the schema.
func NewShape(schema record.Schema, o Options) (s *Shape, err error) {
	s = &Shape{schema: schema, options: o}
	switch stored := schema.Pick(o.Stored); o.Format {
	case format.JSON:
		s.output, err = json.NewOutput(stored, o.Codec, o.Level)
	case format.Parquet:
		s.output, err = parquet.NewOutput(stored, o.Codec, o.Level)
	case format.Text:
		s.output, err = text.NewOutput(stored, o.Codec, o.Level)
	default:
		s.output, err = csv.NewOutput(stored, o.CSV, o.Codec, o.Level)
	}
	return s, err
}

func (s *Shape) borrowPacker() format.Packer {
	if p, ok := s.packers.Get().(format.Packer); ok {
		return p
	}
	return s.output.NewPacker()
}
