// Package table turns batches into the files of a partitioned table, in bounded memory.
//
// A Writer buffers raw rows by partition and packs them into pieces. Pieces go straight to a
// staged file where that cannot leave a partition with many small files. Everything else spills
// to scratch objects, which merges read back into Writers of their own.
package table

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/format/json"
	"github.com/sluice-data/sluice/shared/format/parquet"
	"github.com/sluice-data/sluice/shared/format/text"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/suggest"
)

// Options says how a table's files look.
type Options struct {
	Format               format.Name
	Codec                compress.Codec
	Level                int
	CSV                  csv.OutputOptions
	PartitionBy          []string
	KeepPartitionColumns bool
	FileSize             int64
}

// Shape is how rows of one schema become files. It is safe for concurrent use.
type Shape struct {
	// Stored is the columns inside each file, and Keys the columns in its path.
	Stored, Keys record.Schema

	storedAt, keysAt []int // positions in a batch
	options          Options
	output           format.Output
	packers          sync.Pool
}

// NewShape checks that rows of the schema can be written as the options ask.
func NewShape(schema record.Schema, o Options) (*Shape, error) {
	s := &Shape{options: o}
	for _, name := range o.PartitionBy {
		i := schema.Index(name)
		if i < 0 {
			return nil, fmt.Errorf("partition_by names %q, which is not a column%s", name, suggest.Hint(name, schema.Names()))
		}
		s.keysAt, s.Keys = append(s.keysAt, i), append(s.Keys, schema[i])
	}
	for i, field := range schema {
		if o.KeepPartitionColumns || !slices.Contains(s.keysAt, i) {
			s.storedAt, s.Stored = append(s.storedAt, i), append(s.Stored, field)
		}
	}
	if len(s.Stored) == 0 {
		return nil, errors.New("partition_by takes every column and leaves the files none; set keep_partition_columns")
	}
	var err error
	s.output, err = newOutput(s.Stored, o)
	return s, err
}

func newOutput(schema record.Schema, o Options) (format.Output, error) {
	if o.Format == format.JSON {
		return json.NewOutput(schema, o.Codec, o.Level)
	}
	if slices.ContainsFunc(schema, func(f record.Field) bool { return f.Spread }) {
		return nil, fmt.Errorf("JSON going to %s needs `columns` or a select list; `sluice init` writes the columns for you", o.Format)
	}
	switch o.Format {
	case format.Parquet:
		return parquet.NewOutput(schema, o.Codec, o.Level)
	case format.Text:
		return text.NewOutput(schema, o.Codec, o.Level)
	default:
		return csv.NewOutput(schema, o.CSV, o.Codec, o.Level)
	}
}

func (s *Shape) borrowPacker() format.Packer {
	if p, ok := s.packers.Get().(format.Packer); ok {
		return p
	}
	return s.output.NewPacker()
}
