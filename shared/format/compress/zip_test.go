package compress

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
)

type memory struct {
	data  []byte
	reads int
	err   error
}

func (m *memory) Size() int64 { return int64(len(m.data)) }

func (m *memory) Read(start, end int64) (io.ReadCloser, error) {
	m.reads++
	return io.NopCloser(bytes.NewReader(m.data[start:end])), m.err
}

// zipped gives each member its name and a semicolon as content.
func zipped(names ...string) []byte {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for i, name := range names {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: name, Method: []uint16{zip.Store, zip.Deflate}[i%2]})
		_, _ = io.WriteString(member, name+";")
	}
	_ = w.Close()
	return file.Bytes()
}

func unzip(src Source, pattern string) (string, error) {
	members, err := ZipMembers(src, pattern)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for _, member := range members {
		r, err := member.Open(src)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(&all, io.LimitReader(r, 1<<20))
		if err = errors.Join(err, r.Close()); err != nil {
			return "", err
		}
	}
	return all.String(), nil
}

func TestZipMemberChoice(t *testing.T) {
	for _, c := range []struct{ names, pattern, want, refusal string }{
		{names: "", want: ""},
		{names: "d/ d/a.csv __MACOSX/d/._a.csv d/.DS_Store b.CSV", want: "d/a.csv;b.CSV;"},
		{names: "ml/u.user ml/u.item", pattern: "u.user", want: "ml/u.user;"},
		{names: "a.csv old/a.csv", pattern: "a.csv", want: "a.csv;"},
		{names: "a.csv old/a.csv README", pattern: "**/*.csv", want: "a.csv;old/a.csv;"},
		{names: `d\a.csv b.csv`, pattern: "d/*", want: `d\a.csv;`},
		{names: "a[1].csv b.csv", pattern: "a[1].csv", want: "a[1].csv;"},
		{names: "a.csv README", refusal: `"a.csv", "README"); choose with source.member`},
		{names: "a.csv", pattern: "*.tsv", refusal: `holds "a.csv"`},
		{names: "[Content_Types].xml xl/workbook.xml", refusal: "Excel"},
	} {
		got, err := unzip(&memory{data: zipped(strings.Fields(c.names)...)}, c.pattern)
		if c.refusal != "" {
			wantFileError(t, err, c.refusal)
		} else if got != c.want || err != nil {
			t.Errorf("%q of %s: got %q, %v", c.pattern, c.names, got, err)
		}
	}
}

func TestZipTakesFewReads(t *testing.T) {
	var names []string
	for i := range 4000 {
		names = append(names, fmt.Sprintf("part-%d.csv", i))
	}
	src := &memory{data: zipped(names...)}
	if members, err := ZipMembers(src, ""); len(members) != 4000 || err != nil || src.reads > 2 {
		t.Fatalf("%d members in %d reads: %v", len(members), src.reads, err)
	}
}

func TestZipRefusals(t *testing.T) {
	file := zipped("a.csv", "b.csv")
	first, second := bytes.Index(file, []byte("PK\x01\x02")), bytes.LastIndex(file, []byte("PK\x01\x02"))
	for _, c := range []struct {
		offset int
		value  byte
		want   string
	}{
		{first + 10, 9, "Deflate64"},
		{first + 8, 1, "encrypted"},
		{first + 24, 5, "checksum"}, // a size that is too small
		{first + 27, 0x7f, "limit of 1000 times"},
		{second + 42, 0, "overlaps"},
		{bytes.Index(file, []byte(";")), ',', "checksum"},
	} {
		damaged := bytes.Clone(file)
		damaged[c.offset] = c.value
		_, err := unzip(&memory{data: damaged}, "")
		wantFileError(t, err, c.want)
	}
	for n := range len(file) {
		_, err := unzip(&memory{data: file[:n]}, "")
		wantFileError(t, err, "truncated")
	}
	denied := errors.New("access denied")
	if _, err := unzip(&memory{data: file, err: denied}, ""); !errors.Is(err, denied) {
		t.Errorf("got %v, want the store's error", err)
	}
}

func TestReadsPythonsZips(t *testing.T) {
	file := testenv.Python(t, `
import sys, zipfile
with zipfile.ZipFile(sys.stdout.buffer, "w") as archive:
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2):
        archive.compression = method
        with archive.open(f"{method}.csv", "w", force_zip64=True) as member:
            member.write(b"%d;" % method)`)
	if got, err := unzip(&memory{data: file}, ""); got != "0;8;12;" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
}

func FuzzZip(f *testing.F) {
	f.Add(zipped("a.csv", "d/b.csv"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := unzip(&memory{data: file}, "**"); err != nil {
			wantFileError(t, err, "")
		}
	})
}
