package parquet

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/sluice-data/sluice/shared/format"
)

const (
	tailBytes      = 64 << 10 // holds most footers, which then take one read
	maxFooterBytes = 128 << 20
	maxThriftList  = 1 << 18
	maxThriftDepth = 32
)

// footer is a file's metadata, checked against its size and schema.
type footer struct {
	fileMeta
	inputSchema
	start int64
}

func damaged(what string, args ...any) error {
	return format.Failf(0, "the Parquet file is damaged: "+what+"; write it again", args...)
}

// readFooter fetches the file from an offset on, and whatever of the footer lies before that.
func readFooter(src Source, from int64) (*footer, error) {
	size := src.Size()
	if size < 12 || from > size-8 {
		return nil, format.Failf(0, "%d bytes are too few for a Parquet file; it is cut short, or the format is another", size)
	}
	tail := make([]byte, size-from)
	if err := fetch(src, from, tail); err != nil {
		return nil, err
	}
	switch string(tail[len(tail)-4:]) {
	case magic:
	case "PARE":
		return nil, format.Failf(0, "the Parquet file is encrypted; write it without Parquet's own encryption")
	default:
		return nil, format.Failf(0, "the file does not end as Parquet does; it is cut short, or compressed as a whole, or the format is another")
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-8:]))
	f := &footer{start: size - 8 - length}
	if f.start < int64(len(magic)) {
		return nil, damaged("its footer is longer than the file")
	}
	if length > maxFooterBytes {
		return nil, format.Failf(0, "the Parquet footer is larger than %d MiB; write fewer row groups or smaller files", maxFooterBytes>>20)
	}
	if missing := from - f.start; missing > 0 {
		tail = slices.Insert(tail, 0, make([]byte, missing)...)
		if err := fetch(src, f.start, tail[:missing]); err != nil {
			return nil, err
		}
	}
	guard := newThriftGuard()
	guard.reset(tail[len(tail)-8-int(length) : len(tail)-8])
	if err := guard.decoder.Decode(&f.fileMeta); err != nil {
		return nil, damaged("its footer cannot be read (%.200v)", err)
	}
	if err := f.parse(f.Schema); err != nil {
		return nil, err
	}
	return f, f.checkGroups()
}

func (f *footer) checkGroups() error {
	for g, group := range f.Groups {
		if group.Rows == 0 && !slices.ContainsFunc(group.Chunks, func(c chunkRef) bool { return c.Meta.Values != 0 }) {
			continue
		}
		if group.Rows <= 0 || len(group.Chunks) != len(f.leaves) {
			return damaged("row group %d does not match the schema", g+1)
		}
		for i := range group.Chunks {
			chunk, l := &group.Chunks[i], &f.leaves[i]
			meta := &chunk.Meta
			switch {
			case chunk.OtherFile != "":
				return format.Failf(0, "the file only describes data in other files, such as %q; load those", chunk.OtherFile)
			case meta.Type != l.physical || meta.Values < group.Rows || l.maxRep == 0 && meta.Values != group.Rows:
				return damaged("column %q does not match the schema in row group %d", l.name(), g+1)
			case meta.start() < int64(len(magic)) || meta.CompressedBytes <= 0 || meta.CompressedBytes > f.start-meta.start():
				return damaged("column %q of row group %d lies outside the file", l.name(), g+1)
			}
		}
	}
	return nil
}

// start is the offset of the chunk's first page.
func (m *chunkMeta) start() int64 {
	if m.DictionaryOffset > 0 && m.DictionaryOffset < m.DataOffset {
		return m.DictionaryOffset
	}
	return m.DataOffset
}

// thriftGuard refuses the list sizes and depths for which the decoder would exhaust memory.
type thriftGuard struct {
	thrift.BytesReader
	decoder *thrift.Decoder
	size    int
	open    []int32 // at each depth, how many structs are yet to end
}

var errThriftShape = errors.New("it has an impossible shape")

func newThriftGuard() *thriftGuard {
	g := &thriftGuard{BytesReader: compact.NewReaderFromBytes(nil)}
	g.decoder = thrift.NewDecoder(g)
	return g
}

func (g *thriftGuard) reset(data []byte) {
	g.ResetBytes(data)
	g.size, g.open = len(data), append(g.open[:0], 1)
}

func (g *thriftGuard) ReadField() (thrift.Field, error) {
	field, err := g.BytesReader.ReadField()
	switch last := len(g.open) - 1; {
	case err != nil:
	case last < 0 || last > maxThriftDepth || field.Type == thrift.MAP || field.Type == thrift.SET:
		err = errThriftShape
	case field.Type == thrift.STRUCT:
		g.open = append(g.open, 1)
	case field.Type == thrift.STOP:
		if g.open[last]--; g.open[last] == 0 {
			g.open = g.open[:last]
		}
	}
	return field, err
}

func (g *thriftGuard) ReadList() (thrift.List, error) {
	list, err := g.BytesReader.ReadList()
	switch {
	case err != nil || list.Size == 0:
	case int(list.Size) > min(g.size-g.BytesRead(), maxThriftList) || list.Type == thrift.LIST || list.Type == thrift.MAP || list.Type == thrift.SET:
		err = errThriftShape
	case list.Type == thrift.STRUCT:
		g.open = append(g.open, list.Size)
	}
	return list, err
}

// Discard is how the decoder skips a string. Without it, the decoder would skip in a copy.
func (g *thriftGuard) Discard(n int) (int, error) {
	return g.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}
