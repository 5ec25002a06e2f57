package table_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/memory"
	"github.com/sluice-data/sluice/shared/table"
)

var schema = record.Schema{{Name: "k", Type: record.Of(record.String)}, {Name: "v", Type: record.Of(record.String)}}

type row struct{ key, value string }

// costlyUploads is a store that keeps as few files open as S3 does.
type costlyUploads struct {
	store.Store
	memory int64
}

func (s costlyUploads) UploadMemory() int64 { return s.memory }

type load struct {
	fileSize, memory, uploadMemory int64
	ranges                         int
	codec                          compress.Codec
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newShape(t rapid.TB, fileSize int64, codec compress.Codec) *table.Shape {
	shape, err := table.NewShape(schema, table.Options{
		Format: format.CSV, Codec: codec, CSV: csv.OutputOptions{Delimiter: ",", Header: true}, SingleLine: true,
		Partition: []int{0}, PartitionNames: []string{"k"}, Stored: []int{1}, FileSize: fileSize,
	})
	must(t, err)
	return shape
}

func batchOf(rows []row) *record.Batch {
	var b record.Batch
	b.Reset(schema, len(rows))
	for i, r := range rows {
		b.Columns[0].Strings[i], b.Columns[1].Strings[i] = r.key, r.value
	}
	return &b
}

// write loads the rows as a job would, and returns the files and the store that holds them.
func (l load) write(t rapid.TB, rows []row) ([]table.File, store.Store) {
	to, shape := costlyUploads{memory.New("lake"), l.uploadMemory}, newShape(t, l.fileSize, l.codec)
	var all table.Written
	tasks := 0
	run := func(depth int, sole bool, feed func(*table.Writer)) {
		tasks++
		w := shape.NewWriter(context.Background(), table.Target{
			Table: to, Name: fmt.Sprintf("%05d", tasks), Scratch: to, Spills: fmt.Sprint("scratch/", tasks),
			Memory: l.memory, Threads: 2, Sole: sole, Depth: depth,
		})
		feed(w)
		written, err := w.Close()
		must(t, err)
		all.Files, all.Spills = append(all.Files, written.Files...), append(all.Spills, written.Spills...)
	}
	for part := range slices.Chunk(rows, len(rows)/l.ranges+1) {
		run(0, len(part) == len(rows), func(w *table.Writer) {
			lane := w.NewLane()
			for batch := range slices.Chunk(part, 200) {
				must(t, errors.Join(lane.Encode(batchOf(batch)), lane.Append(), lane.Flush()))
			}
		})
	}
	for depth := 1; len(all.Spills) > 0; depth++ {
		if depth > 6 {
			t.Fatal("the merges do not end")
		}
		merges := table.PlanMerges(all.Spills, l.memory)
		all.Spills = nil
		for _, merge := range merges {
			run(depth, true, func(w *table.Writer) { must(t, w.Merge(merge)) })
		}
	}
	for _, f := range all.Files {
		must(t, to.Complete(context.Background(), f.Staged))
	}
	return all.Files, to
}

// readBack gives each partition's values, in the order of the files' names.
func (l load) readBack(t rapid.TB, files []table.File, from store.Store) map[string][]string {
	slices.SortFunc(files, func(a, b table.File) int { return strings.Compare(a.Staged.Key, b.Staged.Key) })
	values := map[string][]string{}
	for _, f := range files {
		data, _, err := from.Get(context.Background(), f.Staged.Key)
		must(t, err)
		if l.codec == compress.Gzip {
			member, err := gzip.NewReader(bytes.NewReader(data))
			must(t, err)
			member.Multistream(false)
			data, err = io.ReadAll(member)
			must(t, err)
		}
		lines := strings.Fields(string(data))
		if lines[0] != "v" || int64(len(lines)-1) != f.Rows {
			t.Fatalf("%s starts with %q and has %d rows, want a header and %d", f.Staged.Key, lines[0], len(lines)-1, f.Rows)
		}
		key := table.PartitionValues(f.Partition)[0]
		values[key] = append(values[key], lines[1:]...)
	}
	return values
}

func TestRowsReachFewFilesInAnyMemory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := load{
			fileSize:     rapid.SampledFrom([]int64{4 << 10, 64 << 10, 128 << 20}).Draw(t, "file size"),
			memory:       rapid.SampledFrom([]int64{64 << 10, 512 << 10, 64 << 20}).Draw(t, "memory"),
			uploadMemory: rapid.SampledFrom([]int64{1, 32 << 10, 16 << 20}).Draw(t, "upload memory"),
			ranges:       rapid.SampledFrom([]int{1, 1, 3, 20}).Draw(t, "ranges"),
			codec:        rapid.SampledFrom([]compress.Codec{compress.None, compress.None, compress.Gzip}).Draw(t, "codec"),
		}
		keys, run := rapid.SampledFrom([]int{1, 3, 40, 400}).Draw(t, "keys"), rapid.SampledFrom([]int{1, 500}).Draw(t, "run")
		rows, want := make([]row, rapid.IntRange(1, 4000).Draw(t, "rows")), map[string][]string{}
		for i := range rows {
			rows[i] = row{fmt.Sprint("key/", i/run%keys*i/run%keys), fmt.Sprintf("%06d-%x", i, uint64(i)*0x9e3779b97f4a7c15)}
			want[rows[i].key] = append(want[rows[i].key], rows[i].value)
		}
		files, from := l.write(t, rows)
		got := l.readBack(t, files, from)
		if l.ranges > 1 {
			for _, values := range got {
				slices.Sort(values)
			}
		}
		if !maps.EqualFunc(got, want, slices.Equal) {
			t.Fatal("the rows read back differ")
		}
		small := map[string]int{}
		for _, f := range files {
			if f.Staged.Size < min(8<<20, l.fileSize/2) {
				small[f.Partition]++
			}
			if small[f.Partition] > 1 || f.Staged.Size > l.fileSize+32 {
				t.Fatalf("%s has %d bytes, and its partition %d small files", f.Staged.Key, f.Staged.Size, small[f.Partition])
			}
		}
	})
}

func TestPartitionValuesStayText(t *testing.T) {
	l := load{fileSize: 1 << 20, memory: 1 << 20, ranges: 1, codec: compress.None}
	for value, want := range map[string]string{
		"q=7": "k=q%3D7/", "toys/games": "k=toys%2Fgames/", "..": "k=../", "": "k=__HIVE_DEFAULT_PARTITION__/",
		"a b+é": "k=a b+é/", "50%\x00": "k=50%25%00/", "NULL": "k=%4EULL/",
	} {
		files, _ := l.write(t, []row{{value, "x"}})
		if got := files[0].Partition; got != want || value != "" && table.PartitionValues(got)[0] != value {
			t.Errorf("%q went to %q, want %q and the same value back", value, got, want)
		}
	}
}

func TestRowsThatNoFileCanHold(t *testing.T) {
	for want, r := range map[string]row{"too long": {strings.Repeat("é", 200), "x"}, "Parquet or JSON Lines": {"a", "x\ny"}} {
		w := newShape(t, 1<<20, compress.None).NewWriter(context.Background(), table.Target{Table: memory.New("lake"), Memory: 1 << 20, Threads: 1})
		err := w.NewLane().Encode(batchOf([]row{{"a", "fine"}, r}))
		if bad, ok := errors.AsType[*table.RowError](err); !ok || bad.Source != 1 || !strings.Contains(bad.Reason, want) {
			t.Errorf("got %v, want a fault in the second row that says %q", err, want)
		}
	}
}
