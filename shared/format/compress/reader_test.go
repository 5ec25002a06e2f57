package compress

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice-data/sluice/shared/format"
)

// Made by bzip2 from "id,n\n1,2\n".
const bzip2Sample = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xf5\x8f\x89\x56\x00\x00\x03\xd9\x00\x00\x10\x00\x04\x30\x00\x04\x21\x20\x00\x22\x19\x3d\x10\x86\x02\x84\x25\x6f\xc5\xdc\x91\x4e\x14\x24\x3d\x63\xe2\x55\x80"

func rows(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	var text []byte
	for len(text) < size {
		text = fmt.Appendf(text, "%d,item %d\n", random.IntN(1e6), random.IntN(40))
	}
	return text
}

// gzipped uses the standard library, and flushes every so many bytes.
func gzipped(text []byte, level, flushEvery int) []byte {
	var file bytes.Buffer
	w, _ := gzip.NewWriterLevel(&file, level)
	w.Name = "rows.csv"
	for ; len(text) > flushEvery; text = text[flushEvery:] {
		_, _ = w.Write(text[:flushEvery])
		_ = w.Flush()
	}
	_, _ = w.Write(text)
	_ = w.Close()
	return file.Bytes()
}

func readAll(codec Codec, r io.Reader) ([]byte, error) {
	out, err := NewReader(codec, r)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	return io.ReadAll(out)
}

func wantFileError(t testing.TB, err error, part string) {
	t.Helper()
	var fileError *format.FileError
	if !errors.As(err, &fileError) || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want a file error with %q", err, part)
	}
}

func samples(t testing.TB) map[Codec][]byte {
	text := []byte("id,n\n1,2\n")
	return map[Codec][]byte{
		Gzip: gzipped(text, 6, 100), Bzip2: []byte(bzip2Sample),
		Zstd: write(t, Zstd, nil, text), Snappy: write(t, Snappy, nil, text),
	}
}

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		head, name string
		want       Codec
	}{
		{"", "a.snappy", None},
		{"id,n\n", "a.csv.gz", None},
		{"id,n\n", "a.csv.snappy", None},
		{"PAR1", "a.parquet.snappy", None},
		{"PK,name\n1,a\n", "a.csv", None},
		{"PK\n1\n", "a.zip", None},
		{"BZh9,x\n1,2\n", "a.csv", None},
		{strings.Repeat("m", 257) + "ustard\n", "a.txt", None},
		{"\x1f\x8b\x08", "a.csv", Gzip},
		{"PK\x03\x04", "a", Zip},
		{"BZh9\x17rE8P\x90", "empty", Bzip2},
		{"\x00\x00\x00\x09", "A.SNAPPY", Snappy},
		{"\xfd7zXZ\x00", "a", "xz"},
		{strings.Repeat("\x00", 257) + "ustar\x0000", "a", "tar"},
	} {
		if got := Detect([]byte(c.head), c.name); got != c.want {
			t.Errorf("Detect(%q, %q) = %s, want %s", c.head, c.name, got, c.want)
		}
	}
	_, err := NewReader("xz", strings.NewReader(""))
	wantFileError(t, err, "xz file")
}

func TestReadsConcatenatedFiles(t *testing.T) {
	for codec, file := range samples(t) {
		got, err := readAll(Detect(file, "a."+string(codec)), iotest.OneByteReader(bytes.NewReader(bytes.Repeat(file, 2))))
		if string(got) != "id,n\n1,2\nid,n\n1,2\n" || err != nil {
			t.Errorf("%s: got %q, %v", codec, got, err)
		}
	}
}

func TestReadsFramedSnappy(t *testing.T) {
	var file bytes.Buffer
	w := s2.NewWriter(&file, s2.WriterSnappyCompat())
	_, _ = w.Write([]byte("a,b\n"))
	_ = w.Close()
	if got, err := readAll(Detect(file.Bytes(), "a.sz"), &file); string(got) != "a,b\n" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestTruncationIsTheFilesFaultAndABrokenStreamIsNot(t *testing.T) {
	for codec, file := range samples(t) {
		for n := 1; n < len(file); n++ {
			t.Run(fmt.Sprint(codec, n), func(t *testing.T) {
				_, err := readAll(codec, bytes.NewReader(file[:n]))
				wantFileError(t, err, "truncated")
				broken := fmt.Errorf("connection reset: %w", io.ErrUnexpectedEOF)
				if _, err = readAll(codec, io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(broken))); !errors.Is(err, broken) {
					t.Fatalf("got %v, want the stream's error", err)
				}
			})
		}
	}
}

func TestGzipEndings(t *testing.T) {
	file := string(gzipped([]byte("a\n"), 6, 100))
	if got, err := readAll(Gzip, strings.NewReader(file+"\x00\x00"+file+strings.Repeat("\x00", 512))); string(got) != "a\na\n" || err != nil {
		t.Errorf("padded: got %q, %v", got, err)
	}
	_, err := readAll(Gzip, strings.NewReader(file+"appended,row\n"))
	wantFileError(t, err, "damaged")
	for _, back := range []int{1, 5} { // the length, then the CRC
		damaged := []byte(file)
		damaged[len(damaged)-back]++
		_, err = readAll(Gzip, bytes.NewReader(damaged))
		wantFileError(t, err, "checksum")
	}
}

func TestLimits(t *testing.T) {
	const window256MiB = "\x28\xb5\x2f\xfd\x00\x90\x09\x00\x00a"
	_, err := readAll(Zstd, strings.NewReader(window256MiB))
	wantFileError(t, err, "--long=27")

	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false))
	bomb, _ := NewReader(Zstd, bytes.NewReader(bytes.Repeat(encoder.EncodeAll(make([]byte, 1<<20), nil), 4096)))
	defer bomb.Close()
	n, err := io.Copy(io.Discard, bomb)
	wantFileError(t, err, "limit of 1000 times")
	if n > FreeExpansion+1<<20 {
		t.Errorf("refused only after %d bytes", n)
	}
}

func FuzzReader(f *testing.F) {
	for _, file := range samples(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := NewReader(Detect(file, "a.snappy"), bytes.NewReader(file))
		if err == nil {
			_, err = io.Copy(io.Discard, io.LimitReader(r, 1<<20))
			_ = r.Close()
		}
		if err != nil {
			wantFileError(t, err, "")
		}
	})
}
