package compress

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/internal/testenv"
)

type fataler interface{ Fatal(...any) }

// write makes a file with one piece for each text, packed from two slices.
func write(t fataler, codec Codec, header []byte, texts ...[]byte) []byte {
	output, err := NewOutput(codec, 0, ".csv", header, nil)
	if err != nil {
		t.Fatal(err)
	}
	var data bytes.Buffer
	file, packer := output.NewFile(&data), output.NewPacker()
	for _, text := range texts {
		piece, err := packer.Pack([]byte("kept"), [][]byte{text[:len(text)/2], text[len(text)/2:]})
		if err != nil || !bytes.HasPrefix(piece, []byte("kept")) {
			t.Fatal("Pack did not append: ", err)
		}
		if err := file.Add(piece[len("kept"):]); err != nil {
			t.Fatal(err)
		}
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestPiecesJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		codec := rapid.SampledFrom([]Codec{None, Gzip, Zstd, Snappy}).Draw(t, "codec")
		header := rapid.SliceOf(rapid.Byte()).Draw(t, "header")
		var texts [][]byte
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, 300_000), 0, 4).Draw(t, "sizes") {
			texts = append(texts, rows(uint64(i), size))
		}
		file, want := write(t, codec, header, texts...), append(header, slices.Concat(texts...)...)
		got, err := readAll(codec, bytes.NewReader(file))
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("read %d of %d bytes: %v", len(got), len(want), err)
		}
		if codec == Gzip {
			member, err := gzip.NewReader(bytes.NewReader(file))
			if err != nil {
				t.Fatal(err)
			}
			member.Multistream(false)
			if got, err = io.ReadAll(member); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("the first member has %d of %d bytes: %v", len(got), len(want), err)
			}
		}
	})
}

func TestOtherReadersReadEveryPiece(t *testing.T) {
	texts := [][]byte{rows(1, 300_000), rows(2, 10), rows(3, 1_200_000)}
	var paths []string
	for _, codec := range []Codec{Gzip, Zstd, Snappy} {
		paths = append(paths, filepath.Join(t.TempDir(), "a.csv"+suffixes[codec]))
		if err := os.WriteFile(paths[len(paths)-1], write(t, codec, []byte("id,name\n"), texts...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got := testenv.Python(t, `
import struct, sys, duckdb, polars, pyarrow, pyarrow.csv
for path in sys.argv[1:3]:
    print(len(duckdb.read_csv(path)), pyarrow.csv.read_csv(path).num_rows, len(polars.read_csv(path)), len(polars.scan_csv(path).collect()))
lines, file = -1, open(sys.argv[3], "rb")
while lengths := file.read(8):
    raw, packed = struct.unpack(">II", lengths)
    assert max(raw, packed) < 256 << 10
    lines += pyarrow.decompress(file.read(packed), raw, "snappy", asbytes=True).count(b"\n")
print(lines)`, paths...)
	want := fmt.Sprintf("%[1]d %[1]d %[1]d %[1]d\n%[1]d %[1]d %[1]d %[1]d\n%[1]d\n", bytes.Count(slices.Concat(texts...), []byte("\n")))
	if string(got) != want {
		t.Errorf("rows read:\n%swant:\n%s", got, want)
	}
}

func TestOutputRefusesWhatItCannotWrite(t *testing.T) {
	for codec, level := range map[Codec]int{Bzip2: 0, Gzip: 10, Snappy: 1} {
		if _, err := NewOutput(codec, level, ".csv", nil, nil); err == nil {
			t.Errorf("%s at level %d was accepted", codec, level)
		}
	}
}
