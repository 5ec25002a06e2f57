package parquet

import (
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
)

// randomWords returns columns, all alike, that no codec shrinks.
func randomWords(width, rows int) (schema record.Schema, columns []record.Vector) {
	random := rand.New(rand.NewPCG(1, 2))
	v := record.Vector{Type: intType}
	for range rows {
		v.Ints = append(v.Ints, random.Int64())
	}
	for i := range width {
		schema, columns = append(schema, field("c"+strconv.Itoa(i), intType)), append(columns, v)
	}
	return schema, columns
}

// drain returns the sum of all integers, and the most rows in a block.
func drain(t testing.TB, src Source, r request) (sum int64, mostRows int) {
	t.Helper()
	_, reader, err := open(src, r)
	check(t, err)
	var block Block
	for err = reader.Next(&block); err == nil; err = reader.Next(&block) {
		mostRows = max(mostRows, block.Records.Count())
		for _, v := range block.Records.Batch.Columns {
			for _, n := range v.Ints {
				sum += n
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return sum, mostRows
}

// footerReads are Inspect's and the worker's own.
const footerReads = 2

func TestOnlyWantedColumnsAreFetched(t *testing.T) {
	schema, columns := randomWords(8, 80_000)
	src := write(t, compress.Snappy, schema, columns, 80_000, 1)
	drain(t, src, request{names: []string{"c1", "c2", "c6"}})
	if src.reads != footerReads+2 || src.fetched > src.Size()*3/8+2*tailBytes {
		t.Fatalf("%d reads fetched %d of %d bytes", src.reads, src.fetched, src.Size())
	}
}

func TestSmallRowGroupsShareARequest(t *testing.T) {
	schema, columns := randomWords(3, 20_000)
	src := write(t, compress.Snappy, schema, columns, 100, 1)
	if drain(t, src, request{names: []string{"c1"}}); src.reads != footerReads+1 {
		t.Fatalf("made %d reads", src.reads)
	}
}

func TestAWideRowGroupIsStreamed(t *testing.T) {
	const width = 400
	schema, columns := randomWords(width, 30_000)
	src := write(t, compress.Snappy, schema, columns, 30_000, 1)
	var want int64
	for _, n := range columns[0].Ints {
		want += width * n
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, _ := drain(t, src, request{})
	runtime.ReadMemStats(&after)
	if allocated := int64(after.TotalAlloc - before.TotalAlloc); got != want || allocated > src.Size()*2/3 || src.open != 0 || src.maxOpen > maxStreams+1 {
		t.Fatalf("sum %d, want %d; allocated %d for %d bytes; %d requests open at most, %d at the end", got, want, allocated, src.Size(), src.maxOpen, src.open)
	}
}

func TestLongRepeatedValuesMakeShortBlocks(t *testing.T) {
	v := record.Vector{Type: stringType}
	long := strings.Repeat("x", 20_000)
	for range 1000 {
		v.Strings = append(v.Strings, long)
	}
	src := write(t, compress.Snappy, record.Schema{field("s", stringType)}, []record.Vector{v}, 1000, 1)
	if _, rows := drain(t, src, request{}); rows*len(long) > 2*blockBytes {
		t.Fatalf("a block has %d rows", rows)
	}
}
