package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

func legacy(name string, repetition pq.FieldRepetitionType, children int32, converted ...deprecated.ConvertedType) pq.SchemaElement {
	e := pq.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(children)}
	if children == 0 {
		e.Type.Set(pq.ByteArray)
		converted = []deprecated.ConvertedType{deprecated.Enum}
	}
	for _, c := range converted {
		e.ConvertedType.Set(c)
	}
	return e
}

// The layouts are those of the backward-compatibility rules in Parquet's LogicalTypes.md. Every
// leaf holds "a" and "b" in its first row, and nothing in its second.
func TestOlderLayoutsOfListsAndMaps(t *testing.T) {
	list := legacy("c", pq.Required, 1, deprecated.List)
	x, y := legacy("x", pq.Required, 0), legacy("y", pq.Required, 0)
	type layout = []pq.SchemaElement
	for _, c := range []struct {
		want     string
		elements layout
	}{
		{`list<string> [["a","b"]] [[]]`, layout{list, legacy("element", pq.Repeated, 0)}},
		{`list<string> [["a","b"]] [[]]`, layout{legacy("c", pq.Repeated, 0)}},
		{`list<string> [["a","b"]] [[]]`, layout{list, legacy("bag", pq.Repeated, 1), x}},
		{`list<string> [["a","b"]] [[]]`, layout{legacy("c", pq.Required, 1, deprecated.Map), legacy("map", pq.Repeated, 1), x}},
		{`list<struct<x string>> [[{"x":"a"},{"x":"b"}]] [[]]`, layout{list, legacy("array", pq.Repeated, 1), x}},
		{`list<struct<y string>> [[{"y":"a"},{"y":"b"}]] [[]]`, layout{list, legacy("c_tuple", pq.Repeated, 1), y}},
		{`list<struct<x string, y string>> [[{"x":"a","y":"a"},{"x":"b","y":"b"}]] [[]]`, layout{list, legacy("element", pq.Repeated, 2), x, y}},
		{`list<list<string>> [[["a"],["b"]]] [[]]`, layout{list, legacy("array", pq.Repeated, 1, deprecated.List), legacy("array", pq.Repeated, 0)}},
		{`map<key string, value string> [{"a":"a","b":"b"}] [{}]`, layout{legacy("c", pq.Required, 1, deprecated.MapKeyValue), legacy("map", pq.Repeated, 2), x, y}},
	} {
		out := &output{outputSchema: &outputSchema{elements: append([]pq.SchemaElement{legacy("root", pq.Required, 1)}, c.elements...)}}
		var schema inputSchema
		check(t, schema.parse(out.elements))
		raw := []byte{2}
		for _, l := range schema.leaves {
			out.leaves = append(out.leaves, l.leaf)
			raw = append(raw, 3, l.maxDef, l.maxDef, 0, 0, 1, 0, 10, 1, 0, 0, 0, 'a', 1, 0, 0, 0, 'b')
		}
		piece, err := out.NewPacker().Pack(nil, [][]byte{append([]byte{byte(len(raw)), 0, 0, 0}, raw...)})
		check(t, err)
		var data bytes.Buffer
		file := out.NewFile(&data)
		check(t, file.Add(piece))
		check(t, file.Close())
		got := mustRead(t, &memory{data: data.Bytes()}, request{})
		sameRows(t, []string{got.schema[0].Type.String() + " " + strings.Join(got.rows, " ")}, []string{c.want})
	}
}

func TestBitPackedLevels(t *testing.T) {
	// The example in Parquet's Encodings.md.
	levels, rest, err := cutLevels([]byte{0b00000101, 0b00111001, 0b01110111, 9}, 7, pq.BitPacked, 8)
	check(t, err)
	got := make([]int32, 8)
	if check(t, levels.read(got)); !slices.Equal(got, count(0, 8)) || len(rest) != 1 {
		t.Fatalf("got %v, then %v", got, rest)
	}
}

func TestLZ4WithAndWithoutHadoopFraming(t *testing.T) {
	text := bytes.Repeat([]byte("parquet "), 50)
	block := make([]byte, lz4.CompressBlockBound(len(text)))
	n, err := lz4.CompressBlock(text, block, nil)
	check(t, err)
	framed := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(text))), uint32(n)), block[:n]...)
	for copies, body := range map[int][]byte{1: block[:n], 2: slices.Concat(framed, framed)} {
		page := make([]byte, copies*len(text))
		if check(t, new(decompressor).decompress(pq.Lz4, page, body)); !bytes.Equal(page, bytes.Repeat(text, copies)) {
			t.Errorf("got %q", page)
		}
	}
}
