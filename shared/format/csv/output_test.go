package csv

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
)

// rewrite reads a file and writes it again.
func rewrite(t tester, input string, from format.Options, to OutputOptions) string {
	must := func(err error) {
		if err != nil {
			t.Fatalf("%v", err)
		}
	}
	l, err := Inspect([]byte(input), true, from)
	must(err)
	d, err := newDecoder(l)
	must(err)
	records, err := d.Decode([]byte(input[l.Body():]), true)
	must(err)
	out, err := NewOutput(l.Schema(), to, compress.None, 0)
	must(err)
	piece, err := out.NewPacker().Pack(nil, [][]byte{out.NewEncoder().Append(nil, records.Batch.Columns, records.Batch.Sources)})
	var written bytes.Buffer
	file := out.NewFile(&written)
	must(errors.Join(err, file.Add(piece), file.Close()))
	return written.String()
}

func TestWrite(t *testing.T) {
	const input = "s,n,t\n\"\",+1,2024-03-05T10:00:00.50Z\n,2.50,\n\"a\\b,\"\"\",-3,2024-03-05 00:00:00\n"
	for want, o := range map[string]OutputOptions{
		"s,n,t\n\"\",1.0,2024-03-05 10:00:00.5\n,2.5,\n\"a\\b,\"\"\",-3.0,2024-03-05 00:00:00\n":  {Header: true},
		"\"\" 1.0 \"2024-03-05 10:00:00.5\"\n 2.5 \n\"a\\b,\"\"\" -3.0 \"2024-03-05 00:00:00\"\n": {Delimiter: " "},
	} {
		if got := rewrite(t, input, declare("s:string n:double t:timestamp"), o); got != want {
			t.Errorf("%+v: got %q, want %q", o, got, want)
		}
	}
	if _, err := NewOutput(record.Schema{{Name: "x", Spread: true}}, OutputOptions{}, compress.None, 0); err == nil {
		t.Error("a record of undeclared shape was accepted")
	}
}

func TestValuesSurviveARoundTrip(t *testing.T) {
	cell := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", ",", ";", "|", "\"\"", "\n", "\r", " ", "\t", "\\", "é", "NA", strings.Repeat("x", 50)}), 0, 3),
		func(parts []string) string { return `"` + strings.Join(parts, "") + `"` })
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(1, 3).Draw(t, "width")
		input := "p,q,r"[:2*width-1] + "\n"
		for _, row := range rapid.SliceOf(rapid.SliceOfN(rapid.OneOf(cell, rapid.Just("")), width, width)).Draw(t, "rows") {
			input += strings.Join(row, ",") + "\n"
		}
		delimiter := rapid.SampledFrom([]string{",", "\t", ";|"}).Draw(t, "delimiter")
		from := format.Options{Delimiter: ","}
		written := rewrite(t, input, from, OutputOptions{Delimiter: delimiter, Header: true})
		if got, want := read(written, format.Options{Delimiter: delimiter}, 50), read(input, from, 50); !slices.Equal(got, want) {
			t.Fatalf("%q reads as %q, want %q", written, got, want)
		}
	})
}

func TestOtherReadersReadTheOutput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.csv")
	written := rewrite(t, "s;x\n\"\";1e20\n;1\n\"a,\"\"b\"\"\r\n\\é\";0.00001\n", declare("s:string x:double"), OutputOptions{Header: true})
	if err := os.WriteFile(path, []byte(written), 0o600); err != nil {
		t.Fatal(err)
	}
	printed := testenv.Python(t, `
import duckdb, json, polars, sys
duck = duckdb.read_csv(sys.argv[1], allow_quoted_nulls=False).fetchall()
print(json.dumps([json.dumps(rows) for rows in (duck, polars.read_csv(sys.argv[1]).rows())]))`, path)
	var got []string
	want := `[["", 1e+20], [null, 1.0], ["a,\"b\"\r\n\\\u00e9", 1e-05]]`
	if err := json.Unmarshal(printed, &got); err != nil || !slices.Equal(got, []string{want, want}) {
		t.Errorf("DuckDB and Polars read %q, %v", got, err)
	}
}
