package csv

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// columns reads declarations such as "id:int note:string? price:double<Cost", where ? marks an
// optional column and < gives its `from`.
func columns(declarations string) (list []format.Column) {
	for _, declaration := range strings.Fields(declarations) {
		declaration, from, _ := strings.Cut(declaration, "<")
		declaration, optional := strings.CutSuffix(declaration, "?")
		name, kind, _ := strings.Cut(declaration, ":")
		list = append(list, format.Column{Field: record.Field{Name: name, Type: record.Of(record.Kind(kind))}, From: from, Optional: optional})
	}
	return list
}

func declare(declarations string) format.Options {
	return format.Options{Columns: columns(declarations)}
}

func newDecoder(l *Layout) (format.Decoder, error) {
	var wanted []format.Column
	for _, field := range l.Schema() {
		wanted = append(wanted, format.Column{Field: field})
	}
	return l.NewDecoder(wanted)
}

// entry is a record: its values as JSON, or why it is bad.
type entry struct {
	start, end, line int
	text             string
}

// decodeAll reads a body as the engine does, showing Cut at least window bytes at a time.
func decodeAll(l *Layout, d format.Decoder, body []byte, limit, window int) (entries []entry, err error) {
	for at, line, size := 0, 1, window; ; {
		text := body[at:min(len(body), at+size)]
		n := l.Cut(text, limit, at+len(text) == len(body))
		if n == 0 && at+len(text) < len(body) {
			size *= 2
			continue
		}
		block := text[:n:n]
		records, err := d.Decode(block, at+n == len(body))
		if err != nil {
			return nil, err
		}
		texts := make([]string, records.Count())
		for row, source := range records.Batch.Sources {
			var values []string
			for i := range records.Batch.Columns {
				values = append(values, string(value.AppendJSON(nil, &records.Batch.Columns[i], row)))
			}
			texts[source] = "[" + strings.Join(values, ",") + "]"
		}
		for _, fault := range records.Faults {
			texts[fault.Source] += "!" + fault.Column + ": " + fault.Reason
		}
		counted := 0
		for i, span := range records.Spans {
			line, counted = line+l.Lines(block[counted:span.Start]), int(span.Start)
			entries = append(entries, entry{at + int(span.Start), at + int(span.End), line, texts[i]})
		}
		if at, line, size = at+n, line+l.Lines(block[counted:]), window; at == len(body) {
			return entries, nil
		}
	}
}

// read returns the column names and then each record, or the error. The layout goes through JSON.
func read(input string, o format.Options, limit int) []string {
	inspected, err := Inspect([]byte(input), true, o)
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	var l Layout
	encoded, err := json.Marshal(inspected)
	if err = errors.Join(err, json.Unmarshal(encoded, &l)); err != nil {
		panic(err)
	}
	d, err := newDecoder(&l)
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	entries, err := decodeAll(&l, d, []byte(input[l.Body():]), limit, limit)
	if failure := (*format.FileError)(nil); errors.As(err, &failure) {
		return []string{"error: " + failure.Message}
	}
	result := []string{strings.Join(l.Schema().Names(), ",")}
	for _, e := range entries {
		result = append(result, e.text)
	}
	return result
}

// matches compares a result with what is wanted, in which * stands for any text.
func matches(got []string, want string) bool {
	parts := strings.Split(want, "*")
	rest, ok := strings.CutPrefix(strings.Join(got, " "), parts[0])
	for i := 1; ok && i < len(parts); i++ {
		if i == len(parts)-1 {
			return strings.HasSuffix(rest, parts[i])
		}
		_, rest, ok = strings.Cut(rest, parts[i])
	}
	return ok && rest == ""
}

func TestRead(t *testing.T) {
	type options = format.Options
	no, yes := new(false), new(true)
	for _, c := range []struct {
		name, input string
		options     options
		want        string
	}{
		{"line break in quotes", "id,note\n1,\"up\n2,down\"\n3,flat\n", options{}, `id,note ["1","up\n2,down"] ["3","flat"]`},
		{"inch marks", "id,part\n1,7\" bolt\n2,nut\n3,9\" rod\n", options{}, `id,part ["1","7\" bolt"] ["2","nut"] ["3","9\" rod"]`},
		{"unclosed quote", "id;shop\n1;\"Elm\n2;Oak\n3;Ash\n", options{}, `id,shop !shop: a quote opens* ["2","Oak"] ["3","Ash"]`},
		{"escape", "id,t\n1,\"a\\\"b\"\n2,\"c\"\n", options{Escape: `\`}, `id,t ["1","a\"b"] ["2","c"]`},
		{"escape not set", "id,t\n1,\"a\\\"b\"\n2,\"c\"\n", options{}, "id,t !t: *`escape`* [\"2\",\"c\"]"},
		{"escapes outside quotes", "a|b\nx\\|y|C:\\d\\\\\n\\N|1\\\n2\n", options{Escape: `\`, Nulls: []string{`\N`}}, `a,b ["x|y","C:\\d\\"] [null,"1\n2"]`},
		{"null and empty", "a,b,c\n,\"\",\"x\"\"y\"", options{}, `a,b,c [null,"","x\"y"]`},
		{"one column keeps nulls", "a\n1\n\n\"\"\n\n", options{}, `a ["1"] [null] [""] [null]`},
		{"one column with a stray comma", "a\nx\ny,z\nw\n", options{}, "a [\"x\"] !: *2 fields, not 1* [\"w\"]"},
		{"quoting off", "a\tb\n\"x\t\"\n", options{Quote: new("")}, `a,b ["\"x","\""]`},
		{"single quotes set", "'a','b'\n'x,y','it''s'\n", options{Quote: new("'")}, `a,b ["x,y","it's"]`},
		{"single quotes not set", "'a','b'\n'x','y'\n", options{}, "error: *`quote`*"},
		{"long delimiter", "a§§b\n1§§\"x§§\"\n§§\n§§§y\n", options{Delimiter: "§§"}, `a,b ["1","x§§"] [null,"§y"]`},
		{"long delimiter not set", "a||b\n1||2\n", options{}, "error: *\"||\"; set `delimiter`"},
		{"unusual delimiter", "a^b\n1^2\n", options{}, "error: *\"^\"; set `delimiter`"},
		{"two delimiters fit", "a,b;c\n1,2;3\n", options{}, "error: *set `delimiter`"},
		{"tab spelled out", "a\tb,c\n1\t2,3\n", options{Delimiter: `\t`}, `a,b,c ["1","2,3"]`},
		{"lists inside a field", "id,tags\n1,a|b|c\n2,d|e|f\n", options{}, `id,tags ["1","a|b|c"] ["2","d|e|f"]`},
		{"commas inside fields", "a;b\n1,5;2,5\n3,5;4,5\n", options{}, `a,b ["1,5","2,5"] ["3,5","4,5"]`},
		{"typed with spaces", "id, name\n1, \"Lee, A\"\n2, Bo\n", options{}, `id,name ["1","Lee, A"] ["2","Bo"]`},
		{"CR", "a,b\r1,\"x\ny\"\r2,z\r", options{}, `a,b ["1","x\ny"] ["2","z"]`},
		{"CRCRLF and Ctrl-Z", "a,b\r\r\n1,\"x\"\r\r\n2,y\n\x1a", options{}, `a,b ["1","x"] ["2","y"]`},
		{"line break in a name", "\"a\nb\",c\r1,2\r", options{}, "a\nb,c [\"1\",\"2\"]"},
		{"sep line", "sep=^\r\na^b,c\r\n1^2,3\r\n", options{}, `a,b,c ["1","2,3"]`},
		{"vendor export", "Sales, March\n\nSKU ; Price\r\nK1;3,14\r\n;\r\n", declare("sku:string price:double"), `sku,price ["K1",3.14]`},
		{"vendor export, undeclared", "Sales, March\n\nSKU ; Price\r\nK1;3,14\r\n;\r\n", options{}, `SKU,Price ["K1","3,14"]`},
		{"title", "Sales\nid,n\n1,2\n", options{}, `id,n ["1","2"]`},
		{"padded title", "Sales,,\n,,\nid,n,m\n1,2,3\n", options{}, `id,n,m ["1","2","3"]`},
		{"comments", "# made by x, y and z, today\nid,n\n1,2\n3,4\n", options{}, `id,n ["1","2"] ["3","4"]`},
		{"labelled values", "Shop,Elm\nDay,Monday\n\nid,n,m\n1,2,3\n", options{}, `id,n,m ["1","2","3"]`},
		{"title or header", "name\nLee, A\nRoy, B\n", options{}, "error: *`skip_rows`*"},
		{"title as wide as the table", "Shop,Elm\nid,n\n1,2\n", declare("id:int n:int"), "error: *`skip_rows` to 1*"},
		{"title as wide as the table, undeclared", "Sales, March\nid,n\n1,2\n3,4\n", options{}, "error: *`skip_rows` to 1*"},
		{"title as wide as the table, then a gap", "Sales, March\n\nid,n\n1,2\n", options{}, `id,n ["1","2"]`},
		{"a value spelled like a column", "key,v\nage,\nname,Bo\nx,y\n", options{Extra: format.ExtraIgnore, Columns: columns("name:string")}, "error: *`skip_rows`*"},
		{"title with an open quote", "\"Sales\nid,n\n1,2\n", options{SkipRows: new(1)}, `id,n ["1","2"]`},
		{"header with a gap", ",value\n0,x\n1,y\n", options{}, `_1,value ["0","x"] ["1","y"]`},
		{"short and long rows", "a,b\n1\n1,2,3\n4,5\n", options{}, `a,b !: the record has 1 field, not 2* !: the record has 3 fields, not 2* ["4","5"]`},
		{"only bad rows", "a,b,c\n1,2\n3,4\n", options{}, `a,b,c !: *2 fields* !: *2 fields*`},
		{"footer", "a,b\n1,2\nTOTAL 1\n,\n\n", options{Footer: `^TOTAL \d+$`}, `a,b ["1","2"]`},
		{"footer and no rows", "a,b\r\nEND\r\n", options{Footer: `^END$`}, `a,b`},
		{"footer missing", "a,b\n1,2\n", options{Footer: `^END`}, "error: the last line, \"1,2\", does not match `footer`*"},
		{"trailing separators", "a,b,,\n1,2,,\n3,4\n", options{}, `a,b ["1","2"] ["3","4"]`},
		{"trailing separator below the header", "a,b\n1,2,\n3,,\n", options{}, `a,b ["1","2"] ["3",null]`},
		{"trailing separator in the header", "a,b,\n1,2\n", declare("a:int b:int"), `a,b [1,2]`},
		{"trailing separator, no header", "1|2|\n3|4|\n", options{Header: no, Columns: columns("a:int b:int")}, `a,b [1,2] [3,4]`},
		{"a value after the last column", "a,b,\n" + strings.Repeat("1,2,\n", mostSampleRows) + "1,2,3\n", options{}, `a,b * ["1","2"] !: "3" is in field 3*`},
		{"first row is data", "1,Ann\n2,Bo\n", options{}, "error: *`header`*"},
		{"numbers as names", "land,2024\nFR,1.5\n", options{Header: yes}, `land,2024 ["FR","1.5"]`},
		{"no header", "1;x\n2;y\n", options{Header: no}, `_1,_2 ["1","x"] ["2","y"]`},
		{"no header, by position", "1,x,9\n", options{Header: no, Extra: format.ExtraRescue, Columns: columns("n:int<_3 s:string z:int?<_4")}, `n,s,z,rescued [9,"x",null,{"_1":"1"}]`},
		{"no header, too narrow", "1,2\n", options{Header: no, Columns: columns("a:int b:int c:int")}, `error: *"c" is missing*`},
		{"no header, too wide", "1,2\n", options{Header: no, Columns: columns("a:int")}, "error: *`extra_columns`*"},
		{"reordered", " B ,Cost,a\n1,2,3\n", declare("a:int b:int c:int<cost d:int?"), `a,b,c,d [3,1,2,null]`},
		{"column missing", "id,nmae\n1,x\n", declare("id:int name:string"), `error: line 1: the header has no column "name"*did you mean "nmae"?`},
		{"undeclared", "a,b\n1,2\n", declare("a:int"), "error: *\"b\"*`extra_columns`*"},
		{"ignored", "a,b\n1,2\n", options{Extra: format.ExtraIgnore, Columns: columns("a:int")}, `a [1]`},
		{"rescued", "a,b,c\n1,\"x\"\"\",\n2,,\n", options{Extra: format.ExtraRescue, Columns: columns("a:int")}, `a,rescued [1,{"b":"x\""}] [2,null]`},
		{"repeated names", "a,A,a_2,,a\nv,w,x,y,z\n", options{}, `a,A_3,a_2,_4,a_4 ["v","w","x","y","z"]`},
		{"repeated name declared", "a,a\n1,2\n", options{Extra: format.ExtraIgnore, Columns: columns("a:int")}, `error: *"a" twice*`},
		{"both repeats declared", "a,a\n1,2\n", declare("a:int a_2:int"), `a,a_2 [1,2]`},
		{"exact case wins", "Tier,tier\na,b\n", options{Extra: format.ExtraIgnore, Columns: columns("tier:string")}, `tier ["b"]`},
		{"one column with decimal commas", "a\n3,14\n", options{Decimal: ",", Columns: columns("a:double")}, `a [3.14]`},
		{"comma or thousands", "a;b\nx;1,234\n", declare("a:string b:double"), "a,b !b: *`decimal`*"},
		{"one or a thousand", "a;b\nx;1.000\n", declare("a:string b:int"), "a,b !b: *`thousands`*"},
		{"thousands not set", "a;b\nx;1,5\ny;1.234\n", declare("a:string b:double"), "a,b [\"x\",1.5] !b: *`thousands`*"},
		{"usual nulls", "s,n\nNA,NA\nx,\\N\ny,\"\"\nz, \n", declare("s:string n:int"), `s,n ["NA",null] ["x",null] ["y",null] ["z",null]`},
		{"given nulls", "s,n\n-,-999\n\"-\",NA\n\"-\",1\n", options{Nulls: []string{"-", "-999"}, Columns: columns("s:string n:int")}, `s,n [null,null] !n: "NA"* ["-",1]`},
		{"no nulls", "s,n\nx,NA\n", options{Nulls: []string{}, Columns: columns("s:string n:int")}, `s,n !n: *`},
		{"one fault a record", "a,b\nx,y\n1,2\n3\n4,4.6\n", declare("a:int b:int"), `a,b !a: "x"*string [1,2] !: * !b: "4.6"*decimal(p,s)`},
		{"Latin-1", "a,b\n1,caf\xe9\n2,é\n", options{}, "a,b !b: \"caf\\xe9\" is not UTF-8; set `encoding`* [\"2\",\"é\"]"},
		{"Latin-1 header", "a,caf\xe9\n1,2\n", options{}, "error: *`encoding`*"},
		{"UTF-16", "a\x00,\x00b\x00\n\x00", options{}, "error: *`encoding`*"},
		{"empty", "", declare("a:int"), `a`},
		{"only blank lines", "\n\r\n", options{}, ``},
		{"too wide", strings.Repeat("a,", format.MaxColumns) + "a\n", options{}, "error: *limit of 16384 columns*"},
	} {
		t.Run(c.name, func(t *testing.T) {
			whole := read(c.input, c.options, len(c.input)+1)
			if !matches(whole, c.want) {
				t.Fatalf("got  %.600s\nwant %s", strings.Join(whole, " "), c.want)
			}
			for limit := 1; limit < len(c.input) && len(c.input) < 100; limit++ {
				if got := read(c.input, c.options, limit); !slices.Equal(got, whole) {
					t.Fatalf("cut every %d bytes: %q", limit, got)
				}
			}
		})
	}
}

func TestInspectAsksForMoreOrAgrees(t *testing.T) {
	input := []byte("sep=;\r\nTitle\r\n\r\nid;\"a\r\nb\"\r\n" + strings.Repeat("1;2\r\n", 12))
	want, err := Inspect(input, true, format.Options{})
	if err != nil || want.SkipRows != 3 {
		t.Fatalf("%+v, %v", want, err)
	}
	for n := range input {
		if got, err := Inspect(input[:n], false, format.Options{}); !errors.Is(err, format.ErrShortHead) && !reflect.DeepEqual(got, want) {
			t.Fatalf("%d bytes: %+v, %v", n, got, err)
		}
	}
}

func TestRecordSizeLimit(t *testing.T) {
	filler := strings.Repeat("2,"+strings.Repeat("x", 1<<20)+"\n", 16)
	got := read("a,b\n1,\"open\n"+filler+"3,close\"\n", declare("a:int b:string"), 1<<20)
	if len(got) != 19 || !strings.HasPrefix(got[1], "!b: a quote opens") || got[18] != `[3,"close\""]` {
		t.Errorf("a quote closed past the limit: %.40q", got)
	}
	head := "a,b\n" + strings.Repeat("1,2\n", leastSampleRows) + strings.Repeat("1,2\n", mostSampleRows)
	long := strings.Repeat("x", format.MaxRecordBytes+1)
	for _, input := range []string{long, head + long + "\n1,2\n"} {
		if got := read(input, format.Options{}, 1<<20); !matches(got, "error: *limit of 16 MiB*") {
			t.Errorf("a line past the limit: %.80q", got)
		}
	}
}

// Each line here opens a quote that the next closes, and opens another.
func TestEndlessQuotesCostALineEach(t *testing.T) {
	const lines = 50_000
	got := read("a,b\n"+strings.Repeat("x\",\"y\n", lines), declare("a:string b:string"), 1<<20)
	if len(got) != lines+1 || !strings.HasPrefix(got[1], "!b: a quote opens") {
		t.Errorf("got %d records, starting %.80q", len(got)-1, got[:min(2, len(got))])
	}
}

func TestSpectrum(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Data(t, "csv-spectrum"), "*.csv"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no files: %v", err)
	}
	for _, path := range paths {
		input, err := os.ReadFile(path)
		answer, err2 := os.ReadFile(strings.TrimSuffix(path, "csv") + "json")
		var want []map[string]string
		if err := errors.Join(err, err2, json.Unmarshal(answer, &want)); err != nil {
			t.Fatal(err)
		}
		result := read(string(input), format.Options{}, 7)
		var got []map[string]string
		for _, row := range result[1:] {
			var values []string
			if err := json.Unmarshal([]byte(row), &values); err != nil {
				t.Fatalf("%s: %s", path, row)
			}
			got = append(got, map[string]string{})
			for i, name := range strings.Split(result[0], ",") {
				got[len(got)-1][name] = values[i]
			}
		}
		if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Errorf("%s: got %q, want %q", path, result, want)
		}
	}
}

// Integers are read straight from the block, which must give what the value parser gives.
func TestIntegersOfEveryLength(t *testing.T) {
	for _, kind := range []string{"int", "timestamp"} {
		o := declare("s:string n:" + kind)
		o.Columns[1].Formats = []string{"epoch_s"}
		bare, quoted := "s,n\n", "s,n\n"
		for size := 1; size <= 20; size++ {
			digits := "98765432101234567890"[:size]
			for _, text := range []string{digits, digits, digits, digits, "0" + digits, "-" + digits, digits + ":", "/" + digits, ""} {
				bare, quoted = bare+"7,"+text+"\n", quoted+`7,"`+text+"\"\n"
			}
		}
		if got, want := read(bare, o, len(bare)), read(quoted, o, len(quoted)); len(got) != 181 || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
	}
}
