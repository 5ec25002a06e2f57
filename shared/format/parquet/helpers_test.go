package parquet

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatal(...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// memory is a Source that counts its use.
type memory struct {
	data                 []byte
	reads, open, maxOpen int
	fetched              int64
}

func load(t testing.TB, path string) *memory {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return &memory{data: data}
}

func (m *memory) Size() int64 { return int64(len(m.data)) }

func (m *memory) Read(start, end int64) (io.ReadCloser, error) {
	m.reads, m.open, m.fetched = m.reads+1, m.open+1, m.fetched+end-start
	m.maxOpen = max(m.maxOpen, m.open)
	return body{bytes.NewReader(m.data[start:end]), m}, nil
}

type body struct {
	io.Reader
	source *memory
}

func (b body) Close() error {
	b.source.open--
	return nil
}

// result is all that was read, with each row as a JSON array.
type result struct {
	schema  record.Schema
	rows    []string
	faults  []record.Fault
	raws    []string
	skipped int64
}

// request says what to read. Without names it is every column.
type request struct {
	format.Options
	names   []string
	filters []format.Filter
}

// open takes the layout through JSON, as a worker gets it.
func open(src Source, r request) (*Layout, *Reader, error) {
	inspected, err := Inspect(src, r.Options)
	if err != nil {
		return nil, nil, err
	}
	var layout Layout
	text, err := json.Marshal(inspected)
	if err = errors.Join(err, json.Unmarshal(text, &layout)); err != nil {
		return nil, nil, err
	}
	var wanted []format.Column
	for _, field := range layout.Schema() {
		if r.names == nil || slices.Contains(r.names, field.Name) {
			wanted = append(wanted, format.Column{Field: field})
		}
	}
	reader, err := layout.NewReader(src, wanted, 0, len(layout.RowGroups), r.filters)
	return &layout, reader, err
}

// read looks at each block only after the next has been filled.
func read(src Source, r request) (got result, err error) {
	layout, reader, err := open(src, r)
	if err != nil {
		return got, err
	}
	got.schema = layout.Schema()
	current, ahead := &Block{}, &Block{}
	for err = reader.Next(ahead); err == nil; {
		current, ahead = ahead, current
		err = reader.Next(ahead)
		got.rows = append(got.rows, printRows(current.Records.Batch.Columns, current.Records.Batch.Len())...)
		got.skipped += current.Skipped
		for _, fault := range current.Records.Faults {
			got.faults, got.raws = append(got.faults, fault), append(got.raws, current.Raw(fault.Source))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return got, err
}

func mustRead(t tester, src Source, r request) result {
	t.Helper()
	got, err := read(src, r)
	check(t, err)
	return got
}

func printRows(columns []record.Vector, count int) (rows []string) {
	for row := range count {
		text := []byte{'['}
		for i := range columns {
			if i > 0 {
				text = append(text, ',')
			}
			text = value.AppendJSON(text, &columns[i], row)
		}
		rows = append(rows, string(text)+"]")
	}
	return rows
}

func sameRows(t tester, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatal("row", i, "is\n", got[i], "\nwant\n", want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatal("got", len(got), "rows, want", len(want))
	}
}

// vector parses JSON values. Those of nested types are taken as they are.
func vector(t tester, typ record.Type, values ...string) record.Vector {
	t.Helper()
	var v record.Vector
	v.Reset(typ, len(values))
	if typ.IsJSON() {
		for row, text := range values {
			if v.Strings[row] = text; text == "null" {
				v.SetNull(row)
			}
		}
		return v
	}
	parser, err := value.NewParser(typ, value.Options{})
	check(t, err)
	parser.ParseJSON(values, &v, func(_ int, reason string) { t.Fatal(reason) })
	return v
}

func count(from, to int) (rows []int32) {
	for row := from; row < to; row++ {
		rows = append(rows, int32(row))
	}
	return rows
}

// write makes a file with that many rows in each fragment, and fragments in each row group.
func write(t tester, codec compress.Codec, schema record.Schema, columns []record.Vector, fragmentRows, groupFragments int) *memory {
	t.Helper()
	out, err := NewOutput(schema, codec, 0)
	check(t, err)
	var raws [][]byte
	encoder, packer := out.NewEncoder(), out.NewPacker()
	for rows := range slices.Chunk(count(0, columns[0].Len()), fragmentRows) {
		raws = append(raws, encoder.Append(nil, columns, rows))
	}
	var data bytes.Buffer
	file := out.NewFile(&data)
	for group := range slices.Chunk(raws, groupFragments) {
		half := len(group) / 2
		piece, err := packer.Pack([]byte("kept"), append([][]byte{slices.Concat(group[:half]...)}, group[half:]...))
		check(t, err)
		check(t, file.Add(piece[len("kept"):]))
	}
	check(t, file.Close())
	return &memory{data: data.Bytes()}
}

func field(name string, typ record.Type) record.Field { return record.Field{Name: name, Type: typ} }

func structOf(fields ...record.Field) record.Type {
	return record.Type{Kind: record.Struct, Fields: fields}
}

func mapOf(key, val record.Type) record.Type {
	return record.Type{Kind: record.Map, Fields: []record.Field{field("key", key), field("value", val)}}
}

var (
	boolType      = record.Of(record.Bool)
	intType       = record.Of(record.Int)
	doubleType    = record.Of(record.Double)
	stringType    = record.Of(record.String)
	dateType      = record.Of(record.Date)
	timestampType = record.Of(record.Timestamp)
	binaryType    = record.Of(record.Binary)
	jsonType      = record.Of(record.JSON)

	codecs = []compress.Codec{compress.None, compress.Snappy, compress.Zstd, compress.Gzip}
)
