package infer_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/infer"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/memory"
	"github.com/sluice-data/sluice/shared/value"
)

// metered counts the bytes that are asked for.
type metered struct {
	store.Store
	bytes atomic.Int64
}

func (m *metered) Read(ctx context.Context, o store.Object, start, end int64) (io.ReadCloser, error) {
	m.bytes.Add(end - start)
	return m.Store.Read(ctx, o, start, end)
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func save(contents ...string) (from *metered, files []store.Object) {
	from = &metered{Store: memory.New("in")}
	for i, content := range contents {
		key := fmt.Sprint("file", i)
		must(0, from.Put(context.Background(), key, []byte(content)))
		files = append(files, must(from.Stat(context.Background(), key)))
	}
	return from, files
}

func spell(c format.Column) string {
	return strings.TrimSpace(c.Type.String() + " " + strings.Join(c.Formats, " or "))
}

// summary gives each column's type, with ? if it is optional, and then the settings and doubts.
func summary(f *infer.Findings) string {
	var parts []string
	for i, c := range f.Columns {
		parts = append(parts, spell(c)+map[bool]string{true: "?"}[c.Optional])
		if choices := f.Notes[i].Choices; choices != nil {
			parts[i] += fmt.Sprint(" ", choices)
		}
	}
	o := f.Options
	for _, setting := range [][2]string{{"numbers", strings.TrimPrefix(o.Thousands+o.Decimal, map[bool]string{true: "."}[o.Thousands == ""])},
		{"nulls", strings.Join(o.Nulls, " ")}, {"footer", o.Footer}, {"escape", o.Escape}, {"records", o.Records}} {
		if setting[1] != "" {
			parts = append(parts, setting[0]+"="+setting[1])
		}
	}
	for _, doubt := range f.Doubts {
		parts = append(parts, "doubt "+doubt.Setting)
	}
	return strings.Join(parts, "; ")
}

func TestColumns(t *testing.T) {
	// Files are parted by ~. quick is empty where it is the same as thorough.
	for _, c := range []struct{ input, thorough, quick string }{
		{"code\n55012\n00731\n", "string", ""},
		{"a,b,c,d\n+4915112345,4111111111111111,1e5,-0.5\n7,12,12E3,0\n", "string; string; string; double", "string; int; string; double"},
		{"a,b,c\n1,1.5e-3,NaN\nNA,2,4\n", "int; double; double", ""},
		{"a,b\n0.1234567890123456789012,10.357019999999999\n1,2\n", "decimal(38,22); double", ""},
		{"a,b\n123456789012345.67,\n1,NULL\n", "decimal(38,2); string", ""},
		{"zip,zipper\n55012,1\n", "string; int", "int; int"},
		{"a,b,c,d,e\nTRUE,yes,F,NO,0\ntrue,No,F,NO,1\n", "bool; bool; string; string; int", ""},
		{"a;b\n3,14;1.234\n2;7\n", "double; int; numbers=.,", ""},
		{"a\tb\n1,234.50\t1,234\n2\t7\n", "double; int; numbers=,.", ""},
		{"a;b\n1 234,5;x\n2;y\n", "double; string; numbers= ,", ""},
		{"a;b\n1.234;5\n2.500;6\n", "double; int; doubt decimal", "string; int; doubt decimal"},
		{"a,b\n\"1,234\",5\n2,6\n", "double; int; doubt decimal", "string; int; doubt decimal"},
		{"price\n3,14\n7\n", "double; numbers=,; doubt decimal", "int"},
		{`[1,2.5,null]`, "double", ""},
		{`[["a",1],["b",2]]`, "json", ""},
		{"a;b\n1.234;0.5\n", "double; double", ""},
		{"a,b\n1.234,5\n", "double; int", ""},
		{"a,b,c\n192.168.100.200,555 123 456,1.2.10\n172.200.100.101,555 321 654,2.3.11\n", "string; string; string", ""},
		{"a,b\n1,x\n-,y\nNA,z\n", "int; string; nulls=- NA", "string; string"},
		{"a,b\n1,-\n-,y\n", "string; string", ""},
		{"a,b,c\n2024-02-03,2024-02-03T00:00Z,5 Mar 2024\n2024/2/4,2024-02-03,6 Mar 2024\n", "date; timestamp; date", ""},
		{"a,b\n20240203,05-Jan-24\n", "int; date %d-%b-%y", ""},
		{"a,b\n30/09/2021 5:00:00 PM,x\n1/10/2021 12:00:00 AM,y\n", "timestamp %d/%m/%Y %I:%M:%S %p; string", ""},
		{"a,b\n2024-01-01,x\n9/30/2021,x\n1/2/2021 17:05,y\n", "timestamp %m/%d/%Y or %m/%d/%Y %H:%M or iso; string", ""},
		{"a,b\n30.09.2021 17:00:01.5 +02:00,x\n", "timestamp %d.%m.%Y %H:%M:%S.%f %z; string", ""},
		{"a,b\n01/02/2024,x\n03/04/2024,y\n", "date [[%d/%m/%Y] [%m/%d/%Y]]; string", "string [[%d/%m/%Y] [%m/%d/%Y]]; string"},
		{"a,b\n01/02/2024,13/02/2024\n", "date %d/%m/%Y; date %d/%m/%Y", ""},
		{"a,b\n13/02/2024,x\n02/13/2024,y\n", "string; string", ""},
		{"a,b\n13/02/24,x\n", "date [[%d/%m/%y] [%y/%m/%d]]; string", "string [[%d/%m/%y] [%y/%m/%d]]; string"},
		{"a,b\n1,2\n3,4\nTotal,6\n", "int; int; footer=^Total", "string; int"},
		{"a,b\n1,2\n3,4\n(2 rows)\n", `int; int; footer=^\(\d+ rows`, "int; int"},
		{"a,b\n1,2\n3,4\n5", "int; int", ""},
		{"a,b\n1,\"x\\\"y\"\n2,z\n", `int; string; escape=\`, "int; string"},
		{"1,2\n3,4\n", "int; int; doubt header", "file0: line 1: \"1,2\" looks like data"},
		{"a,b\n1,x\n~~B,c\ny,2\n", "int?; string; int?", ""},
		{"a,b\n1,x\n~{\"a\":1}", "is csv, but", ""},
		{"a,b\n1,caf\xe9\n", "file0: line 2: \"1,caf\\xe9\" is not UTF-8; set `encoding` (--encoding)", ""},
		{`{"a":9007199254740993,"b":123456789012345678901,"c":{"d":1},"e":"007","f":"2024-02-03"}{"a":1,"b":1,"c":2,"e":"8","g":true,"f":null}`,
			"int; decimal(38,0); json; string; date; bool?", ""},
		{`{"a":9007199254740993,"b":1,"c":null}{"a":0.5,"b":"x","c":null}`, "decimal(38,1); string; string", "decimal(38,1); json; json"},
		{`{"id":1,"Tier":"a","tier":2}{"ID":2.5,"Tier":"a","tier":2}`, "double; string; int", ""},
		{`{"meta":{"n":1},"data":{"items":[{"a":1},{"a":2}]}}`, "int; records=data.items", "json; json"},
		{`{"Records":[{"a":1}]}{"Records":[{"a":2}]}`, "int; records=Records", "json"},
		{`{"id":1,"items":[{"a":1}]}{"id":2,"items":[]}`, "int; json", ""},
	} {
		for depth, want := range map[infer.Depth]string{infer.Thorough: c.thorough, infer.Quick: cmp.Or(c.quick, c.thorough)} {
			from, files := save(strings.Split(c.input, "~")...)
			var o scan.Options
			if c.input[0] == '[' {
				o.Format = format.JSON
			}
			f, err := infer.Columns(t.Context(), from, files, o, depth)
			if err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%q, depth %d: %v\nwant %s", c.input, depth, err, want)
			} else if err == nil && summary(f) != want {
				t.Errorf("%q, depth %d:\ngot  %s\nwant %s", c.input, depth, summary(f), want)
			}
		}
	}
}

func TestSamplesTheStartMiddleAndEnd(t *testing.T) {
	filler := strings.Repeat("1,2,3,\"a\nb\"\n", 800_000)
	from, files := save("a,b,c,d\n1.5,2,3,x\n" + filler + "1,007,3,x\n" + filler + "1,2,x,x\n")
	for depth, most := range map[infer.Depth]int64{infer.Quick: 300 << 10, infer.Thorough: 4 << 20} {
		from.bytes.Store(0)
		f := must(infer.Columns(t.Context(), from, files, scan.Options{}, depth))
		if got := summary(f); got != "double; string; string; string" || f.Whole || f.Bad > 0 || from.bytes.Load() > most {
			t.Errorf("depth %d: %s, from %d bytes with %d bad records; whole: %v", depth, got, from.bytes.Load(), f.Bad, f.Whole)
		}
	}
}

func TestFindsRecordsInADocumentPastTheRecordLimit(t *testing.T) {
	from, files := save(`{"rows":[` + strings.Repeat(`{"a":1,"note":"`+strings.Repeat("x", 1000)+`"},`, 17_000) + `{"a":1}]}`)
	if got := summary(must(infer.Columns(t.Context(), from, files, scan.Options{}, infer.Thorough))); got != "int; string; records=rows" {
		t.Error(got)
	}
}

func TestWiden(t *testing.T) {
	for _, c := range [][3]string{
		{"int", "4.6", "decimal(38,1)"},
		{"int", "4,65", "decimal(38,2)"},
		{"int", "12345678901234567890", "decimal(38,0)"},
		{"int", "0.30000000000000004", "double"},
		{"int", "1e-9", "double"},
		{"int", "NaN", "double"},
		{"int", "00731", "string"},
		{"int", "+5", "string"},
		{"int", "", "string"},
		{"int", "x", "string"},
		{"decimal(38,1)", "4.625", "decimal(38,3)"},
		{"decimal(38,3)", "1.234", "string"},
		{"double", "9007199254740993", "string"},
		{"date", "2024-02-03 04:05", "timestamp"},
		{"date", `"2024-02-03T04:05:06Z"`, "timestamp"},
		{"date", "soon", "string"},
		{"bool", "2", "string"},
	} {
		column := format.Column{Field: record.Field{Type: must(value.ParseType(c[0]))}}
		if got := spell(infer.Widen(column, c[1])); got != c[2] {
			t.Errorf("%s with %q: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

// faultLines keeps the lines of bad records.
type faultLines []int64

func (l *faultLines) Prepare(b *scan.Block) error {
	for _, fault := range b.Faults {
		line, _ := b.Locate(fault.Source)
		*l = append(*l, line)
	}
	return nil
}

func (*faultLines) Append() error { return nil }
func (*faultLines) Flush() error  { return nil }

func TestQuickColumnsRefuseWhatTheyWouldCorrupt(t *testing.T) {
	for _, c := range [][2]string{
		{"a,b\n1,0.5\n", "a,b\n0,0.25\n-1,10.357019999999999\n00731,1\n+7,1\n1,01.5\n1,9007199254740993\n"},
		{"a;b\n1;2\n", "a;b\n0;2\n-1;3\n00731;1\n+7;1\n1;1.000\n1;-01\n"},
		{`{"a":1,"b":0.5}`, "{\"a\":0}\n{\"b\":1e-7}\n{\"a\":\"00731\"}\n{\"a\":1.5}\n{\"b\":0.12345678901234567890123}\n{\"b\":9007199254740993}\n"},
	} {
		from, files := save(c[0], c[1])
		f := must(infer.Columns(t.Context(), from, files[:1], scan.Options{}, infer.Quick))
		f.Options.Columns = f.Columns
		plan := must(scan.Inspect(t.Context(), from, files[1], f.Options))
		var got faultLines
		must(plan.Read(t.Context(), from, plan.Whole()[0], scan.ReadOptions{Wanted: f.Columns}, &got))
		if !slices.Equal(got, faultLines{3, 4, 5, 6}) {
			t.Errorf("%q: records %v were refused, want the last four", c[1], got)
		}
	}
}

func BenchmarkQuick(b *testing.B) {
	from, files := save("code,name,start,day,value\n" + strings.Repeat("101,Oak,30/09/2021 5:00:00 PM,2021-09-30,0.4172903\n", 100_000))
	for b.Loop() {
		must(infer.Columns(b.Context(), from, files, scan.Options{}, infer.Quick))
	}
}
