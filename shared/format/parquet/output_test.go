package parquet

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

var flatTypes = []record.Type{
	boolType, intType, doubleType, stringType, binaryType, dateType, timestampType,
	record.DecimalOf(9, 2), record.DecimalOf(18, 0), record.DecimalOf(19, 4), record.DecimalOf(38, 10),
}

// maker makes random JSON values, spelled as a reader spells them.
type maker struct {
	*rand.Rand
	nulls    float64
	distinct int
}

func (m maker) json(typ record.Type) string {
	if m.Float64() < m.nulls {
		return "null"
	}
	var parts []string
	switch typ.Kind {
	case record.List:
		for range m.IntN(4) {
			parts = append(parts, m.json(*typ.Elem))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case record.Map:
		for i := range m.IntN(3) {
			parts = append(parts, fmt.Sprintf(`"%d":%s`, i, m.json(typ.Fields[1].Type)))
		}
	case record.Struct:
		for _, f := range typ.Fields {
			parts = append(parts, fmt.Sprintf(`%q:%s`, f.Name, m.json(f.Type)))
		}
	default:
		return m.leaf(typ, m.IntN(m.distinct))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// leaf returns the nth value of a type. Even counts of distinct values give a narrow range.
func (m maker) leaf(typ record.Type, n int) string {
	word := int64(n) - 3
	if m.distinct%2 == 1 {
		word = int64(uint64(n) * 0x9e3779b97f4a7c15)
	}
	var v record.Vector
	v.Reset(typ, 1)
	switch typ.Kind {
	case record.Bool:
		v.Ints[0] = word & 1
	case record.Int:
		v.Ints[0] = word
	case record.Date:
		v.Ints[0] = word % 100_000
	case record.Timestamp:
		v.Ints[0] = word % 4e15
	case record.Double:
		v.Floats[0] = float64(word%1e9) / 8
	case record.Decimal:
		if v.Decimals[0] = record.Int128Of(word % 1e9); typ.Precision == record.MaxPrecision {
			v.Decimals[0] = record.Int128{Hi: word >> 4, Lo: uint64(word)}
		}
	default:
		v.Strings[0] = strings.Repeat("é\x00"+strconv.FormatInt(word%1e6, 36), n%5*(n%3))
	}
	return string(value.AppendJSON(nil, &v, 0))
}

func (m maker) vector(t tester, typ record.Type, rows int) record.Vector {
	values := make([]string, rows)
	for i := range values {
		values[i] = m.json(typ)
	}
	return vector(t, typ, values...)
}

// everyType has each type with few and with many distinct values.
func everyType(t tester, rows int) (schema record.Schema, columns []record.Vector) {
	pair := structOf(field("a", record.DecimalOf(19, 4)), field("b", record.ListOf(timestampType)))
	nested := []record.Type{record.ListOf(record.ListOf(stringType)), pair, record.ListOf(pair), mapOf(stringType, pair), mapOf(intType, boolType)}
	random := rand.New(rand.NewPCG(3, 4))
	for _, typ := range append(slices.Clone(flatTypes), nested...) {
		for _, m := range []maker{{random, 0.2, 7}, {random, 0, 1<<20 + 1}, {random, 0.001, 300}} {
			schema, columns = append(schema, field("c"+strconv.Itoa(len(schema)), typ)), append(columns, m.vector(t, typ, rows))
		}
	}
	return schema, columns
}

func TestPeersReadOurFiles(t *testing.T) {
	const rows = 700
	schema, columns := everyType(t, rows)
	want := map[string][]string{}
	save := func(name string, file *memory, rows []string) {
		path := filepath.Join(t.TempDir(), name+".parquet")
		check(t, os.WriteFile(path, file.data, 0o600))
		want[path] = rows
	}
	for _, codec := range codecs {
		save(string(codec), write(t, codec, schema, columns, 100, 4), printRows(columns, rows))
	}
	save("empty", write(t, compress.Snappy, schema[:1], []record.Vector{{Type: boolType}}, 1, 1), nil)
	// Columns long enough for many pages, each with its own way of being compressed.
	long := record.Schema{field("rising", intType), field("few", intType), field("any", intType), field("text", stringType), field("list", record.ListOf(intType))}
	random := rand.New(rand.NewPCG(5, 6))
	columns = []record.Vector{{Type: intType}}
	for i, m := range []maker{{random, 0.1, 5000}, {random, 0, 1<<30 + 1}, {random, 0.5, 1 << 30}, {random, 0.1, 1 << 30}} {
		columns = append(columns, m.vector(t, long[i+1].Type, 20_000))
	}
	for i := range int64(20_000) {
		columns[0].Ints = append(columns[0].Ints, 18*i-1000)
	}
	save("long", write(t, compress.Snappy, long, columns, 3000, 10), printRows(columns, 20_000))
	args := []string{"rows_by_all"}
	for path := range want {
		args = append(args, path)
	}
	peers(t, args...)
	for path, rows := range want {
		for _, peer := range []string{"pyarrow", "duckdb", "polars"} {
			t.Run(filepath.Base(path)+"/"+peer, func(t *testing.T) { sameRows(t, lines(t, path+"."+peer), rows) })
		}
	}
}

func TestTypesAndStatisticsAsPyArrowSeesThem(t *testing.T) {
	long := strings.Repeat("a", 63)
	var schema record.Schema
	var columns []record.Vector
	var want []string
	for i, c := range []struct {
		typ    record.Type
		values []string
		want   string
	}{
		{intType, []string{"5", "null", "-9223372036854775808"}, "INT64 NONE 1 -9223372036854775808 5"},
		{intType, []string{"null", "null", "null"}, "INT64 NONE 3 unbounded"},
		{boolType, []string{"true", "true", "null"}, "BOOLEAN NONE 1 True True"},
		{doubleType, []string{"0.0", "0.0", "0.0"}, "DOUBLE NONE 0 -0.0 0.0"},
		{doubleType, []string{"-0.0", "-1.5", `"-Infinity"`}, "DOUBLE NONE 0 -inf 0.0"},
		{doubleType, []string{"1", `"NaN"`, "2"}, "DOUBLE NONE 0 unbounded"},
		{dateType, []string{`"1969-12-31"`, `"2020-02-29"`, "null"}, "INT32 DATE 1 1969-12-31 2020-02-29"},
		{timestampType, []string{`"2020-01-01 00:00:00.000001"`, "null", "null"}, "INT64 TIMESTAMP_MICROS 2 2020-01-01 00:00:00.000001+00:00 2020-01-01 00:00:00.000001+00:00"},
		{record.DecimalOf(9, 2), []string{"-1.5", "2", "0"}, "INT32 DECIMAL 0 -1.50 2.00"},
		{record.DecimalOf(18, 2), []string{"-1.5", "2", "0"}, "INT64 DECIMAL 0 -1.50 2.00"},
		{record.DecimalOf(19, 0), []string{"-2", "9999999999999999999", "-1"}, "FIXED_LEN_BYTE_ARRAY DECIMAL 0 -2 9999999999999999999"},
		{stringType, []string{`"z"`, `"é"`, `""`}, "BYTE_ARRAY UTF8 0  é"},
		{stringType, []string{`"` + long + `é"`, `"` + long + `éé"`, "null"}, "BYTE_ARRAY UTF8 1 " + long + " " + long[1:] + "b"},
		{jsonType, []string{`{"a":1}`, "[]", "null"}, `BYTE_ARRAY UTF8 1 [] {"a":1}`},
	} {
		name := string(rune('z' - i))
		schema, columns = append(schema, field(name, c.typ)), append(columns, vector(t, c.typ, c.values...))
		want = append(want, fmt.Sprint(i+1, " ", name, " ", c.want))
	}
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, write(t, compress.Snappy, schema, columns, 1, 3).data, 0o600))
	sameRows(t, strings.Split(strings.TrimSpace(peers(t, "describe", path)), "\n"), want)
}

func drawType(t *rapid.T, depth int) record.Type {
	switch rapid.IntRange(0, 1+2*depth).Draw(t, "shape") {
	case 2, 5:
		return record.ListOf(drawType(t, depth-1))
	case 3:
		return structOf(field("a", drawType(t, depth-1)), field("A", drawType(t, depth-1)))
	case 4:
		return mapOf(intType, drawType(t, depth-1))
	default:
		return rapid.SampledFrom(flatTypes).Draw(t, "type")
	}
}

func seed(t *testing.T) {
	if f := flag.Lookup("rapid.seed"); f.Value.String() == "0" {
		check(t, f.Value.Set("1"))
	}
}

// Any rows come back as they went in, and no filter skips a row group that holds its own value.
func TestRoundTrip(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SampledFrom([]int{1, 9, 100, 1500, 10_000}).Draw(t, "rows")
		var schema record.Schema
		var columns []record.Vector
		for i := range rapid.IntRange(1, 3).Draw(t, "columns") {
			m := maker{
				rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)),
				rapid.SampledFrom([]float64{0, 0.0005, 0.3, 1}).Draw(t, "nulls"),
				rapid.SampledFrom([]int{1, 2, 255, 256, 2001, 3000, math.MaxInt32, 1 << 24}).Draw(t, "distinct"),
			}
			typ := drawType(t, 3*i/2)
			schema, columns = append(schema, field(strconv.Itoa(i), typ)), append(columns, m.vector(t, typ, rows))
		}
		src := write(t, rapid.SampledFrom(codecs).Draw(t, "codec"), schema, columns,
			rapid.IntRange(1+rows/300, rows).Draw(t, "fragmentRows"), rapid.IntRange(10, 300).Draw(t, "fragments"))
		got, want := mustRead(t, src, request{}), printRows(columns, rows)
		sameRows(t, got.rows, want)
		sameRows(t, []string{got.schema.String()}, []string{schema.String()})

		row := rapid.IntRange(0, rows-1).Draw(t, "row")
		filter := format.Filter{Column: "0", Op: rapid.SampledFrom([]string{"=", "<=", ">="}).Draw(t, "op")}
		filter.Value.Gather(&columns[0], []int32{int32(row)})
		if !slices.Contains(mustRead(t, src, request{filters: []format.Filter{filter}}).rows, want[row]) {
			t.Fatalf("row %d was skipped", row)
		}
	})
}

func TestStringBoundsAreTheLeastAndGreatest(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("\x00a\ud7ff\U0010ffff")), 0, 30, -1), 1, 40).Draw(t, "texts")
		src := write(t, compress.None, record.Schema{field("s", stringType)}, []record.Vector{{Type: stringType, Strings: texts}}, 40, 1)
		f, err := readFooter(src, 0)
		check(t, err)
		s, least, most := f.Groups[0].Chunks[0].Meta.Statistics, slices.Min(texts), slices.Max(texts)
		exact := max(len(least), len(most)) <= maxBoundBytes
		if exact && (!s.Min.Valid || s.Min.V != least || s.Max.V != most) || s.Min.Valid && (s.Min.V > least || s.Max.V < most) {
			t.Fatalf("bounds are %+v, for %q to %q", s, least, most)
		}
	})
}

func TestNestedValueOfAnotherShapeFailsThePiece(t *testing.T) {
	typ := structOf(field("a", record.ListOf(intType)))
	out, err := NewOutput(record.Schema{field("s", typ)}, compress.None, 0)
	check(t, err)
	for _, json := range []string{`[1]`, `{"b":1}`, `{"a":["x"]}`} {
		raw := out.NewEncoder().Append(nil, []record.Vector{vector(t, typ, json)}, []int32{0})
		if _, err := out.NewPacker().Pack(nil, [][]byte{raw}); err == nil {
			t.Errorf("%s was written", json)
		}
	}
}

func TestOutputsThatAreRefused(t *testing.T) {
	for want, schema := range map[string]record.Schema{
		"keep_partition_columns": nil,
		"declare columns":        {{Name: "r", Type: jsonType, Spread: true}},
		"no fields":              {field("s", structOf())},
		"not a compression":      {field("n", intType)},
	} {
		if _, err := NewOutput(schema, compress.Bzip2, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
