package parquet

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

func peers(t *testing.T, args ...string) string {
	t.Helper()
	script, err := os.ReadFile("testdata/peers.py")
	check(t, err)
	return string(testenv.Python(t, string(script), args...))
}

func lines(t *testing.T, path string) []string {
	t.Helper()
	return strings.FieldsFunc(string(load(t, path).data), func(r rune) bool { return r == '\n' })
}

func TestApacheFilesReadAsInPyArrow(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Data(t, "parquet-testing"), "*.parquet"))
	check(t, err)
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "int96_from_spark.parquet" })
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	dir := t.TempDir()
	peers(t, append([]string{"rows", dir}, paths...)...)
	for i, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			sameRows(t, mustRead(t, load(t, path), request{}).rows, lines(t, filepath.Join(dir, strconv.Itoa(i))))
		})
	}
}

func TestDeltaFileGivesItsPublishedAnswer(t *testing.T) {
	base := filepath.Join(testenv.Data(t, "parquet-testing"), "delta_encoding_optional_column")
	want, err := csv.NewReader(strings.NewReader(string(load(t, base+"_expect.csv").data))).ReadAll()
	check(t, err)
	got := mustRead(t, load(t, base+".parquet"), request{}).rows
	for i, row := range got {
		var fields []json.RawMessage
		check(t, json.Unmarshal([]byte(row), &fields))
		for j, text := range fields {
			if text := strings.Trim(string(text), `"`); text != want[i+1][j] && (text != "null" || want[i+1][j] != "") {
				t.Fatalf("row %d column %d is %s, want %q", i, j, text, want[i+1][j])
			}
		}
	}
	if len(got) != len(want)-1 {
		t.Fatalf("got %d rows, want %d", len(got), len(want)-1)
	}
}

func TestSparkTimestampsBeyondNanosecondRange(t *testing.T) {
	src := load(t, filepath.Join(testenv.Data(t, "parquet-testing"), "int96_from_spark.parquet"))
	want := []string{`["2024-01-01 20:34:56.123456"]`, `["2024-01-01 01:00:00"]`, `["9999-12-31 03:00:00"]`, `["2024-12-30 23:00:00"]`, `[null]`}
	got := mustRead(t, src, request{})
	sameRows(t, got.rows, want)
	sameRows(t, got.raws, []string{`{"a":"290000-12-30 23:00:00"}`})
	sameRows(t, mustRead(t, src, declare(declared("a", stringType))).rows, append(want, `["290000-12-30 23:00:00"]`))
}

func TestEveryEncodingCodecAndType(t *testing.T) {
	dir := t.TempDir()
	peers(t, "variants", dir)
	answers := map[string]string{"by_polars": "by_polars_rows", "by_duckdb_v1": "common_rows", "by_duckdb_v2": "common_rows"}
	paths, err := filepath.Glob(filepath.Join(dir, "*.parquet"))
	check(t, err)
	for _, path := range paths {
		answers[filepath.Base(path)] = "rows"
	}
	for name, answer := range answers {
		t.Run(name, func(t *testing.T) {
			src := load(t, filepath.Join(dir, name))
			sameRows(t, mustRead(t, src, request{}).rows, lines(t, filepath.Join(dir, answer)))
			survivesDamage(t, src.data, 12)
		})
	}
	schema := mustRead(t, load(t, paths[0]), request{names: []string{}}).schema
	for name, want := range map[string]string{
		"u32": "int", "u64": "decimal(20,0)", "f16": "double", "uuid": "string", "fixed": "binary", "d50": "string",
		"structs": "list<struct<a int, b list<string>>>", "map": "map<key int, value list<string>>",
	} {
		if got := schema[schema.Index(name)].Type.String(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func declare(columns ...format.Column) request {
	return request{Options: format.Options{Columns: columns, Extra: format.ExtraIgnore}}
}

func (r request) with(change func(*request)) request {
	change(&r)
	return r
}

func TestDeclaredColumnsAndBadValues(t *testing.T) {
	path := filepath.Join(t.TempDir(), "awkward")
	peers(t, "awkward", path)
	from := func(path string, typ record.Type) format.Column {
		return format.Column{Field: field("x", typ), From: path}
	}
	id := declared("id", intType)
	for name, c := range map[string]struct {
		request
		want string // the rows, then each fault with its raw row; or part of an error
	}{
		"nanoseconds are not rounded": {request{names: []string{"ID", "nanos"}},
			`[1,"1970-01-01 00:00:00.000001"] [3,null] [4,"1970-01-01 00:00:00.000002"] 1 nanos {"ID":2,"nanos":"1970-01-01 00:00:00.000001001"}`},
		"nanoseconds as a string": {declare(declared("nanos", stringType)),
			`["1970-01-01 00:00:00.000001"] ["1970-01-01 00:00:00.000001001"] [null] ["1970-01-01 00:00:00.000002"]`},
		"timezone moves only local times": {declare(declared("local", timestampType), declared("nanos", timestampType)).with(func(r *request) { r.Timezone = "Europe/Berlin" }),
			`["2021-10-31 00:30:00","1970-01-01 00:00:00.000001"] [null,null] [null,"1970-01-01 00:00:00.000002"] 1 nanos {"local":"2020-12-31 23:00:00","nanos":"1970-01-01 00:00:00.000001001"}`},
		"invalid UTF-8":    {request{names: []string{"text"}}, `["a"] [null] ["12"] 2 text {"text":"` + "\uFFFD" + `"}`},
		"binary as string": {declare(declared("bytes", stringType)), `["a"] [null] [null] 3 bytes {"bytes":"` + "\uFFFD" + `"}`},
		"string as int":    {declare(declared("text", intType)), `[null] [12] 0 text {"text":"a"} 2 text {"text":"` + "\uFFFD" + `"}`},
		"float as decimal": {declare(declared("single", record.DecimalOf(5, 2))), `[1.10] [2.25] [null] 3 single {"single":0.125}`},
		"JSON":             {request{names: []string{"doc"}}, `[{"a":1}] [null] [null] 3 doc {"doc":"{"}`},
		"epoch":            {declare(format.Column{Field: field("id", timestampType), Formats: []string{"epoch_s"}}), `["1970-01-01 00:00:01"] ["1970-01-01 00:00:02"] ["1970-01-01 00:00:03"] ["1970-01-01 00:00:04"]`},
		"struct as json":   {declare(declared("user", jsonType)), `[{"name":"x","tags":["p","q"]}] [null] [{"name":null,"tags":[]}] [{"name":"y","tags":null}]`},
		"path to a field":  {declare(from("User.NAME", stringType)), `["x"] [null] [null] ["y"]`},
		"path into a list": {declare(from("user.tags[1]", stringType)), `["q"] [null] [null] [null]`},
		"optional":         {declare(id, format.Column{Field: field("gone", dateType), Optional: true}), `[1,null] [2,null] [3,null] [4,null]`},
		"missing":          {declare(declared("txt", intType)), `the file has no column "txt"; if it may be missing, mark it optional; did you mean "text"?`},
		"missing field":    {declare(from("user.nam", intType)), `the file has no column "user.nam"; if it may be missing, mark it optional; did you mean "name"?`},
		"undeclared":       {declare(id).with(func(r *request) { r.Extra = "" }), `column "nanos" is not declared; add it to columns, or set extra_columns to ignore or rescue`},
		"rescued": {
			declare(id, declared("nanos", stringType), declared("local", stringType), declared("text", stringType), declared("doc", stringType), declared("user", jsonType)).
				with(func(r *request) { r.Extra, r.names = format.ExtraRescue, []string{"rescued"} }),
			`[{"bytes":"YQ==","single":1.100000023841858}] [{"bytes":null,"single":2.25}] [{"bytes":null,"single":null}] [{"bytes":"/w==","single":0.125}]`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(load(t, path), c.request)
			parts := got.rows
			for i, fault := range got.faults {
				parts = append(parts, fmt.Sprint(fault.Source, " ", fault.Column, " ", got.raws[i]))
			}
			if bad, ok := errors.AsType[*format.FileError](err); ok {
				parts, err = []string{bad.Message}, nil
			}
			check(t, err)
			sameRows(t, []string{strings.Join(parts, " ")}, []string{c.want})
		})
	}
}

func declared(name string, typ record.Type) format.Column {
	return format.Column{Field: field(name, typ)}
}

func TestStatisticsSkipRowGroups(t *testing.T) {
	path := filepath.Join(t.TempDir(), "groups")
	peers(t, "groups", path)
	for _, c := range []struct {
		column, op, value string
		typ               record.Type
		skipped           int64
	}{
		{"n", "=", "35", intType, 90},
		{"n", "=", "100", intType, 100},
		{"n", "<", "10", intType, 90},
		{"n", "<=", "10", intType, 80},
		{"n", ">", "89", intType, 90},
		{"n", ">=", "89", intType, 80},
		{"unsigned", ">", "3000000000", intType, 90},
		{"text", ">=", `"é"`, stringType, 50},
		{"money", "<", "-40", record.DecimalOf(20, 2), 90},
		{"at", "=", `"1970-01-01 00:00:42"`, timestampType, 90},
		{"real", "<", "10", doubleType, 90},
		{"real", ">", "95", doubleType, 0}, // the NaN passes, and no bound shows it
		{"late", ">", "0", intType, 90},
		{"_file", "=", `"x"`, stringType, 0},
	} {
		filter := format.Filter{Column: c.column, Op: c.op, Value: vector(t, c.typ, c.value)}
		got := mustRead(t, load(t, path), request{names: []string{"n"}, filters: []format.Filter{filter}})
		if got.skipped != c.skipped || int64(len(got.rows)) != 100-c.skipped {
			t.Errorf("%s %s %s: skipped %d and read %d, want %d skipped", c.column, c.op, c.value, got.skipped, len(got.rows), c.skipped)
		}
	}
	// As text "9" is above "35", whatever the numbers' bounds say.
	asText := declare(declared("n", stringType))
	asText.filters = []format.Filter{{Column: "n", Op: ">", Value: vector(t, stringType, `"35"`)}}
	if got := mustRead(t, load(t, path), asText); got.skipped != 0 {
		t.Errorf("skipped %d rows of a converted column", got.skipped)
	}
}
