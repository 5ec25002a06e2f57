package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
)

// createdBy follows the "application version N" pattern without which parquet-mr distrusts statistics.
const createdBy = "sluice version 1"

type output struct {
	*outputSchema
	codec  pq.CompressionCodec
	level  int
	orders []pq.ColumnOrder
}

// NewOutput returns the Parquet output of a schema. Level 0 is the codec's default.
func NewOutput(schema record.Schema, codec compress.Codec, level int) (format.Output, error) {
	laidOut, err := newOutputSchema(schema)
	if err != nil {
		return nil, err
	}
	o := &output{outputSchema: laidOut, level: level}
	if o.codec, err = outputCodec(codec, level); err != nil {
		return nil, err
	}
	for range o.leaves {
		o.orders = append(o.orders, pq.ColumnOrder{Value: &pq.TypeDefinedOrder{}})
	}
	return o, nil
}

func (o *output) Extension() string { return ".parquet" }

// PieceBytes grows with the number of columns, since each pays for its own dictionary and metadata.
func (o *output) PieceBytes() (least, best int) {
	best = min(max(12<<20, len(o.leaves)<<17), 16<<20)
	return best / 4, best
}

func (o *output) NewEncoder() format.Encoder { return &encoder{schema: o.outputSchema} }

func (o *output) NewPacker() format.Packer {
	return &packer{leaves: o.leaves, pages: pageWriter{compressor: compressor{codec: o.codec, level: o.level}}}
}

func (o *output) NewFile(w io.Writer) format.File { return &file{output: o, w: w} }

// file joins pieces. Each is a row group, then its groupMeta with offsets that count from the
// start of the piece, then the length of that in four bytes.
type file struct {
	output *output
	w      io.Writer
	offset int64
	groups []groupMeta
}

func (f *file) Add(piece []byte) error {
	if len(piece) == 0 {
		return nil
	}
	metaEnd := len(piece) - 4
	if metaEnd < 0 || int(binary.LittleEndian.Uint32(piece[metaEnd:])) > metaEnd {
		return errors.New("a Parquet piece is cut short")
	}
	dataEnd := metaEnd - int(binary.LittleEndian.Uint32(piece[metaEnd:]))
	var group groupMeta
	if err := thrift.Unmarshal(&compact, piece[dataEnd:metaEnd], &group); err != nil {
		return fmt.Errorf("read a Parquet piece: %w", err)
	}
	if len(group.Chunks) != len(f.output.leaves) || group.CompressedBytes != int64(dataEnd) {
		return errors.New("a Parquet piece does not belong to this file")
	}
	if err := f.begin(); err != nil {
		return err
	}
	group.Offset = f.offset
	for i := range group.Chunks {
		chunk := &group.Chunks[i]
		if chunk.Meta.DataOffset != chunk.Offset {
			chunk.Meta.DictionaryOffset = chunk.Offset + f.offset
		}
		chunk.Offset += f.offset
		chunk.Meta.DataOffset += f.offset
		chunk.Meta.Path = f.output.leaves[i].path
	}
	f.groups = append(f.groups, group)
	return f.write(piece[:dataEnd])
}

func (f *file) Close() error {
	if err := f.begin(); err != nil {
		return err
	}
	meta := fileMeta{Version: 1, Schema: f.output.elements, Groups: f.groups, CreatedBy: createdBy, ColumnOrders: f.output.orders}
	for _, group := range f.groups {
		meta.Rows += group.Rows
	}
	footer, err := thrift.Marshal(&compact, &meta)
	if err != nil {
		return fmt.Errorf("write the Parquet footer: %w", err)
	}
	return f.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
}

func (f *file) begin() error {
	if f.offset > 0 {
		return nil
	}
	return f.write([]byte(magic))
}

func (f *file) write(b []byte) error {
	f.offset += int64(len(b))
	_, err := f.w.Write(b)
	return err
}
