// Package parquet reads and writes Parquet files. It builds and decodes pages itself, a column at
// a time, on parquet-go's Thrift codec and bit packing.
//
// PLAIN values are little-endian, as is every machine that Sluice builds for, so arrays of numbers
// are used in place.
package parquet

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

const magic = "PAR1"

// plainDictionary is the name for dictionary encoding that readers of every age know.
const plainDictionary = pq.PlainDictionary //nolint:staticcheck // deprecated in favour of a name that old readers lack

var compact thrift.CompactProtocol

// The structs below are the parts of parquet.thrift that Sluice uses. Unlike parquet-go's, they
// tell an absent statistic from a zero, and keep the footer of a wide file small in memory.

type fileMeta struct {
	Version      int32              `thrift:"1,required"`
	Schema       []pq.SchemaElement `thrift:"2,required"`
	Rows         int64              `thrift:"3,required"`
	Groups       []groupMeta        `thrift:"4,required"`
	CreatedBy    string             `thrift:"6,optional"`
	ColumnOrders []pq.ColumnOrder   `thrift:"7,optional"`
}

type groupMeta struct {
	Chunks          []chunkRef `thrift:"1,required"`
	Bytes           int64      `thrift:"2,required"`
	Rows            int64      `thrift:"3,required"`
	Offset          int64      `thrift:"5,optional"`
	CompressedBytes int64      `thrift:"6,optional"`
}

type chunkRef struct {
	OtherFile string    `thrift:"1,optional"`
	Offset    int64     `thrift:"2,required"`
	Meta      chunkMeta `thrift:"3,optional"`
	Encrypted *struct{} `thrift:"8,optional"`
}

type chunkMeta struct {
	Type             pq.Type             `thrift:"1,required"`
	Encodings        []pq.Encoding       `thrift:"2,required"`
	Path             []string            `thrift:"3,required"`
	Codec            pq.CompressionCodec `thrift:"4,required"`
	Values           int64               `thrift:"5,required"`
	Bytes            int64               `thrift:"6,required"`
	CompressedBytes  int64               `thrift:"7,required"`
	DataOffset       int64               `thrift:"9,required"`
	DictionaryOffset int64               `thrift:"11,optional"`
	Statistics       statistics          `thrift:"12,optional"`
}

type statistics struct {
	// Old readers know only SignedMax and SignedMin, whose order is right only for signed numbers.
	SignedMax thrift.Null[string] `thrift:"1,optional"`
	SignedMin thrift.Null[string] `thrift:"2,optional"`
	Nulls     thrift.Null[int64]  `thrift:"3,optional"`
	Max       thrift.Null[string] `thrift:"5,optional"`
	Min       thrift.Null[string] `thrift:"6,optional"`
}

type pageHeader struct {
	Type            pq.PageType                 `thrift:"1,required"`
	Bytes           int32                       `thrift:"2,required"`
	CompressedBytes int32                       `thrift:"3,required"`
	Checksum        thrift.Null[int32]          `thrift:"4,optional"`
	Data            thrift.Null[dataPage]       `thrift:"5,optional"`
	Dictionary      thrift.Null[dictionaryPage] `thrift:"7,optional"`
	DataV2          thrift.Null[dataPageV2]     `thrift:"8,optional"`
}

type dataPage struct {
	Levels     int32       `thrift:"1,required"`
	Encoding   pq.Encoding `thrift:"2,required"`
	Definition pq.Encoding `thrift:"3,required"`
	Repetition pq.Encoding `thrift:"4,required"`
}

type dictionaryPage struct {
	Values   int32       `thrift:"1,required"`
	Encoding pq.Encoding `thrift:"2,required"`
}

type dataPageV2 struct {
	Levels          int32             `thrift:"1,required"`
	Encoding        pq.Encoding       `thrift:"4,required"`
	DefinitionBytes int32             `thrift:"5,required"`
	RepetitionBytes int32             `thrift:"6,required"`
	Compressed      thrift.Null[bool] `thrift:"7,optional"`
}
