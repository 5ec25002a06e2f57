package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
)

// readDamaged demands rows or a *format.FileError, and modest use of memory.
func readDamaged(t *testing.T, data []byte) (failed bool) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	src := &memory{data: data}
	var reader *Reader
	layout, err := Inspect(src, format.Options{})
	if err == nil {
		var wanted []format.Column
		for _, field := range layout.Columns {
			wanted = append(wanted, format.Column{Field: field})
		}
		reader, err = layout.NewReader(src, wanted, 0, len(layout.RowGroups), nil)
	}
	var block Block
	for blocks := 0; err == nil && blocks < 100; blocks++ {
		if err = reader.Next(&block); err == nil && block.Records.Count() > 0 {
			block.Raw(int32(block.Records.Count() - 1))
		}
	}
	_, failed = errors.AsType[*format.FileError](err)
	if err != nil && !failed && !errors.Is(err, io.EOF) {
		t.Fatalf("got %T: %v", err, err)
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 64<<20 {
		t.Fatalf("allocated %d bytes for a file of %d", after.TotalAlloc-before.TotalAlloc, len(data))
	}
	return failed
}

func survivesDamage(t *testing.T, data []byte, trials int) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, uint64(len(data))))
	for range trials {
		damaged := slices.Clone(data)
		for range 1 + random.IntN(1+len(data)/2000) {
			damaged[random.IntN(len(data))] = byte(random.Uint32())
		}
		readDamaged(t, damaged)
	}
}

func TestDamagedFiles(t *testing.T) {
	schema, columns := everyType(t, 40)
	data := write(t, compress.None, schema, columns, 20, 1).data
	survivesDamage(t, data, 1500)
	for size := 0; size < len(data); size += 37 {
		if !readDamaged(t, data[:size]) {
			t.Fatalf("a file cut at byte %d was read", size)
		}
	}
}

func FuzzRead(f *testing.F) {
	schema, columns := everyType(f, 20)
	for i := range schema {
		f.Add(write(f, codecs[i%len(codecs)], schema[i:i+1], columns[i:i+1], 20, 1).data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { readDamaged(t, data) })
}

// failing fails its nth Read, at once or after the first byte.
type failing struct {
	*memory
	n      int
	err    error
	midway bool
}

func (f failing) Read(start, end int64) (io.ReadCloser, error) {
	if f.reads != f.n {
		return f.memory.Read(start, end)
	}
	if !f.midway {
		return nil, f.err
	}
	first, err := f.memory.Read(start, start+1)
	return body{io.MultiReader(first, iotest.ErrReader(f.err)), f.memory}, err
}

func TestSourceErrorsAreNeitherDamageNorTheEnd(t *testing.T) {
	schema, columns := randomWords(2, 1_200_000)
	whole := write(t, compress.None, schema, columns, 1<<21, 1)
	drain(t, whole, request{})
	for n := range whole.reads {
		for _, cause := range []error{errors.New("connection reset"), io.ErrUnexpectedEOF, io.EOF} {
			for _, midway := range []bool{false, true} {
				src := failing{&memory{data: whole.data}, n, cause, midway}
				_, reader, err := open(src, request{})
				for block := new(Block); err == nil; {
					err = reader.Next(block)
				}
				want := cause
				if errors.Is(cause, io.EOF) {
					want = io.ErrUnexpectedEOF
				}
				if _, damage := errors.AsType[*format.FileError](err); damage || !errors.Is(err, want) || src.open != 0 {
					t.Fatalf("read %d failed with %v: got %v, with %d requests open", n, cause, err, src.open)
				}
			}
		}
	}
}

func TestFootersThatWouldExhaustMemory(t *testing.T) {
	for _, footer := range [][]byte{
		{0x49, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07}, // two billion row groups
		bytes.Repeat([]byte{0xfc}, 4<<20),          // structs within structs
		bytes.Repeat([]byte{0x19}, 4<<20),          // lists within lists
	} {
		if !readDamaged(t, slices.Concat([]byte(magic), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))) {
			t.Errorf("a footer of %x was read", footer[:4])
		}
	}
}
