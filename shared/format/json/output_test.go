package json

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
)

func TestSplicesWithoutRepeatingKeys(t *testing.T) {
	star, named := spread().Field, record.Field{Name: "a/b", Type: record.Of(record.JSON)}
	for _, c := range []struct {
		schema record.Schema
		row    lines
		want   string
	}{
		{record.Schema{star}, lines{`{ }`}, `{}`},
		{record.Schema{star, named}, lines{`{}`, `1`}, `{"a/b":1}`},
		{record.Schema{named, star}, lines{`1`, `{"c":{"a/b":2}}`}, `{"a/b":1,"c":{"a/b":2}}`},
		{record.Schema{star, named}, lines{`{"a/b":2,"c":3}`, `1`}, `{"c":3,"a/b":1}`},
		{record.Schema{star, named}, lines{`{"a\/b":2}`, `1`}, `{"a/b":1}`},
		{record.Schema{star, named}, lines{`{"\u0061/b":2}`, `1`}, `{"a/b":1}`},
		{record.Schema{star, star}, lines{`{"c":1}`, `{"c":2,"d":3}`}, `{"c":1,"d":3}`},
	} {
		var columns []record.Vector
		for i, f := range c.schema {
			columns = append(columns, record.Vector{Type: f.Type, Strings: c.row[i : i+1]})
		}
		if got := string(newEncoder(c.schema).Append(nil, columns, []int32{0, 0})); got != strings.Repeat(c.want+"\n", 2) {
			t.Errorf("%q: got %s, want %s twice", c.row, got, c.want)
		}
	}
}

func TestOthersReadTheOutput(t *testing.T) {
	columns := []record.Vector{
		{Type: record.Of(record.String), Strings: lines{"é\"\\\n\x01", "", ""}, Nulls: []bool{false, false, true}},
		{Type: record.Of(record.Double), Floats: []float64{math.NaN(), math.Inf(-1), 1e-7}},
		{Type: record.Of(record.Int), Ints: []int64{math.MaxInt64, math.MinInt64, 7}, Texts: lines{"", "", "7"}},
		{Type: record.Of(record.Timestamp), Ints: []int64{0, 1, 1e6}, Texts: lines{"1970-01-01 00:00:00", "", ""}},
	}
	var schema record.Schema
	for i, name := range []string{`a "name" that is longer than most are`, "x", "n", "t"} {
		schema = append(schema, record.Field{Name: name, Type: columns[i].Type})
	}
	output, err := NewOutput(schema, compress.Gzip, 0)
	if err != nil {
		t.Fatal(err)
	}
	piece, err := output.NewPacker().Pack(nil, [][]byte{output.NewEncoder().Append(nil, columns, []int32{0, 1, 2})})
	if err != nil {
		t.Fatal(err)
	}
	var written bytes.Buffer
	file, path := output.NewFile(&written), filepath.Join(t.TempDir(), "part"+output.Extension())
	for _, err := range []error{file.Add(piece), file.Close(), os.WriteFile(path, written.Bytes(), 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	got := testenv.Python(t, `
import duckdb, gzip, json, sys
assert sys.argv[1].endswith(".jsonl.gz")
for line in gzip.open(sys.argv[1]):
    print(ascii(list(json.loads(line, parse_constant=sys.exit).values())))
columns = {"x": "DOUBLE", "n": "BIGINT", "t": "TIMESTAMP"}
print(duckdb.read_json(sys.argv[1], columns=columns).select("x, n, epoch_us(t)").fetchall())
`, path)
	const want = `['\xe9"\\\n\x01', 'NaN', 9223372036854775807, '1970-01-01 00:00:00']
['', '-Infinity', -9223372036854775808, '1970-01-01 00:00:00.000001']
[None, 1e-07, 7, '1970-01-01 00:00:01']
[(nan, 9223372036854775807, 0), (-inf, -9223372036854775808, 1), (1e-07, 7, 1000000)]
`
	if string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
