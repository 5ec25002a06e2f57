package compress

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"pgregory.net/rapid"
)

// index starts a new indexer from each checkpoint's JSON if restart is set, as another process would.
func index(file []byte, gap int64, restart bool) (checkpoints []Checkpoint, size int64, err error) {
	indexer := NewGzipIndexer(bytes.NewReader(file), Checkpoint{})
	for {
		next, err := indexer.Next(gap)
		if errors.Is(err, io.EOF) {
			return checkpoints, next.Offset, nil
		}
		if err != nil {
			return nil, 0, err
		}
		var stored Checkpoint
		text, _ := json.Marshal(next)
		if err := json.Unmarshal(text, &stored); err != nil {
			return nil, 0, err
		}
		checkpoints = append(checkpoints, stored)
		if restart {
			indexer = NewGzipIndexer(bytes.NewReader(file[stored.Compressed:]), stored)
		}
	}
}

func checkResumes(t fataler, file, want []byte, checkpoints []Checkpoint) {
	for _, from := range checkpoints {
		got, err := io.ReadAll(ResumeGzip(bytes.NewReader(file[from.Compressed:]), from))
		if err != nil || !bytes.Equal(got, want[from.Offset:]) {
			t.Fatal("wrong data from offset ", from.Offset, ": ", err)
		}
	}
}

func TestEveryCheckpointResumes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var file, want []byte
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 5000, 32 << 10, 64 << 10, 150_000}), 1, 3).Draw(t, "members") {
			text := rows(uint64(i), size)[:size]
			level := rapid.SampledFrom([]int{gzip.HuffmanOnly, 0, 1, 4}).Draw(t, "level")
			file = append(file, gzipped(text, level, rapid.SampledFrom([]int{7000, 32 << 10, 1 << 30}).Draw(t, "flush"))...)
			file = append(file, make([]byte, rapid.IntRange(0, 2).Draw(t, "padding"))...)
			want = append(want, text...)
		}
		gap := rapid.Int64Range(10_000, 100_000).Draw(t, "gap")
		checkpoints, size, err := index(file, gap, rapid.Bool().Draw(t, "restart"))
		if err != nil || size != int64(len(want)) {
			t.Fatalf("size %d, want %d: %v", size, len(want), err)
		}
		const longestBlock = 100_000
		last := int64(0)
		for _, c := range checkpoints {
			if c.Offset-last < gap || c.Offset-last > gap+longestBlock {
				t.Fatalf("checkpoints at %d and %d", last, c.Offset)
			}
			last = c.Offset
		}
		if size-last > gap+longestBlock {
			t.Fatalf("no checkpoint after %d of %d", last, size)
		}
		checkResumes(t, file, want, checkpoints)
	})
}

func TestChecksumSpansCheckpoints(t *testing.T) {
	file := gzipped(rows(1, 300_000), gzip.NoCompression, 1<<30)
	file[1000]++
	_, _, err := index(file, 50_000, true)
	wantFileError(t, err, "checksum")
	_, _, err = index(file[:200_000], 50_000, true)
	wantFileError(t, err, "truncated")
}

func FuzzGzipIndex(f *testing.F) {
	f.Add(bytes.Repeat(gzipped(rows(1, 200), 6, 50), 2))
	f.Fuzz(func(t *testing.T, file []byte) {
		if len(file) > 2000 {
			t.Skip()
		}
		want, readErr := readAll(Gzip, bytes.NewReader(file))
		checkpoints, size, err := index(file, int64(len(want)/8), true)
		if (err == nil) != (readErr == nil) || err == nil && size != int64(len(want)) {
			t.Fatalf("indexing gave %d bytes and %v, reading %d and %v", size, err, len(want), readErr)
		}
		checkResumes(t, file, want, checkpoints)
	})
}
