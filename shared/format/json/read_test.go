package json

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
)

type lines = []string

func under(path string) format.Options { return format.Options{Records: path} }

func TestFindsRecords(t *testing.T) {
	const one, two, three = `{"n":1}`, `{"n":2}`, `{"n":3}`
	deep := `{"a":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}"
	for _, c := range []struct {
		name, records, text string
		want                lines
	}{
		{"empty", "", "", nil},
		{"blank", "Records", " \n\r\n", nil},
		{"CRLF and blank lines", "", "\r\n" + one + "\r\n \r\n\r\n" + two + " \r\n\r\n", lines{one, two}},
		{"CR", "", one + "\r" + two + "\r", lines{one, two}},
		{"run together", "", `{"n":1}{"n":2,"s":"}{"}{"n":3}`, lines{one, `{"n":2,"s":"}{"}`, three}},
		{"pretty", "", "{\n  \"n\": [\n    {}\n  ]\n}\n{\n  \"n\": 2\n}{\n  \"n\": 3\n}", lines{`{"n":[{}]}`, two, three}},
		{"array", "", "[\n {\"n\": 1},\n {\"n\": 2}\n]\n", lines{one, two}},
		{"empty array", "", "[ ]", nil},
		{"trailing comma", "", "[" + one + ",]", lines{one}},
		{"several arrays", "", "[]\n[" + one + "]\n[][" + two + "]", lines{one, two}},
		{"records", "Records", `{"a":{"Records":[0]},"Records":[` + one + "," + two + `],"z":["]"]}`, lines{one, two}},
		{"documents", "records[*]", `{"Records":[]}{"Records":[` + one + "]}\n" + `{"Records":null}{"x":1,"Records":[` + two + "]}", lines{one, two}},
		{"exact key", "Records", `{"records":2,"Records":[` + one + "]}", lines{one}},
		{"deep path", "$.data[1].items", `{"data":[{"items":[0]},{"items":[` + one + `],"more":1},5]}`, lines{one}},
		{"wildcard", "[*].items", `[{"items":[` + one + `]},{"items":[]},{"items":[` + two + `]}]`, lines{one, two}},

		{"cut in a string", "", "{\"n\":\"a\n" + two, lines{`!{"n":"a!!invalid JSON: the record is cut short`, two}},
		{"cut before a value", "", "{\"n\":\n" + two + "\n" + three, lines{`!{"n":!`, two, three}},
		{"cut in an array", "", "{\"n\":[\n" + two + "\n", lines{`!{"n":[!`, two}},
		{"cut after the brace", "", "{\n" + two, lines{"!{!", two}},
		{"cut at the end", "", one + "\n{\"n\":2", lines{one, `!{"n":2!`}},
		{"cut while indented", "", "  {\"n\":\n  " + two + "\n  " + three, lines{`!{"n":!`, two, three}},
		{"closed early", "", one + `,"b":2}` + "\n" + two, lines{`!{"n":1},"b":2}!!invalid JSON at column 8`, two}},
		{"log lines", "", "[INFO] up\n" + one + "\n2024 " + two + "\nx\n y\n", lines{"![INFO] up!", one, "!2024 " + two + "!", "!x!", "!y!"}},
		{"not objects", "", one + "\n1\n\"s\"\n[2]\nnull", lines{one, "!1!!the record is a number", `!"s"!`, "![2]!", "!null!"}},
		{"bad in a run", "", one + `{"n":x,"s":"}{"}{"n":"y}` + three, lines{one, `!{"n":x,"s":"}{"}!`, `!{"n":"y}!`, three}},
		{"cut in an array in a run", "", `{"a":[1,` + one + two + three, lines{`!{"a":[1,{"n":1}!`, two, three}},
		{"commas missing", "", `{"a":[` + one + two + three + "]}\n" + one, lines{`!{"a":[…]}!`, one}},
		{"bad pretty", "", "{\n \"a\": [\n  " + one + "\n  " + two + "\n ]\n}\n" + three, lines{"!{\n…]\n}!!invalid JSON at line 4, column 3", three}},
		{"line break in a pretty string", "", "{\n \"a\": \"x\ny\",\n \"b\": 1\n}\n" + three, lines{"!{\n…a quote is not closed", three}},
		{"cut pretty", "", "{\n \"a\": 1,\n{\n \"n\": 3\n}", lines{"!{\n \"a\": 1,!", three}},
		{"bad unindented", "", "{\n\"a\": x,\n\"b\": [\n" + one + "\n]\n}\n" + three, lines{"!{\n…]\n}!", three}},
		{"bad element", "", `[{"n":x},{"s":"a "b" c"},7,` + three + "]", lines{`!{"n":x}!…unexpected "x}"`, `!{"s"`, "!7!", three}},
		{"not UTF-8", "", "{\"s\":\"é\xe9\"}\n" + two, lines{"!…byte 0xE9 at column 8 of the record is not UTF-8; set `encoding`", two}},
		{"half a pair", "", `{"s":"\ud83d"}` + "\n" + two, lines{"!…surrogate", two}},
		{"backslash", "", `{"s":"C:\dir"}`, lines{"!…backslash must be doubled"}},
		{"too deep", "", deep + "\n" + two, lines{"!…nest more than 256 deep", two}},
	} {
		t.Run(c.name, func(t *testing.T) {
			reading{Options: under(c.records)}.read(c.text).expect(t, c.want)
			if err := checkCuttings(reading{Options: under(c.records)}, c.text, 1, 1); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestFailsFile(t *testing.T) {
	for _, c := range []struct {
		options    format.Options
		text, want string
	}{
		{under(""), "[{}\n{}]", `line 2: invalid JSON outside the records: unexpected "{}]"`},
		{under(""), "[{}] x", `unexpected "x"`},
		{under(""), "[{},\n{\"a\":\"b\n},\n{}]", "line 2: invalid JSON, after which the array cannot be followed"},
		{under("Recods"), `{"n":1,"Records":[{}]}`, `no key "Recods", which ` + "`records`" + ` names; did you mean "Records"?`},
		{under("r"), "{\"r\":[{}]}\n{\"s\":[{}]}", `line 2: the object that ends here has no key "r"`},
		{under("r"), `{"r":[{}],"r":[{}]}`, "appears twice"},
		{under("r"), `{"r":{"a":1}}`, "an object is where `records` expects an array"},
		{under("r"), `[{"r":[]}]`, "an array is where `records` expects an object"},
		{under("r[1]"), `{"r":[[]]}`, "no element 1"},
		{under("r["), `{}`, "not a JSON path"},
		{format.Options{Columns: declare("id int"), Extra: format.ExtraIgnore}, `{"n":2,"Items":[{"ID":1},{"i`, "set `records: Items`"},
		{format.Options{Columns: declare("id int a[*].id")}, `{}`, "UNNEST"},
		{format.Options{Columns: declare("rescued int"), Extra: format.ExtraRescue}, `{}`, "another name"},
	} {
		if got := (reading{Options: c.options}).read(c.text); !strings.Contains(fmt.Sprint(got.err), c.want) {
			t.Errorf("%s: got %v, want an error with %q", c.text, got, c.want)
		}
	}
}

func TestTruncatedDocumentFails(t *testing.T) {
	for path, text := range map[string]string{
		"":        `[{"a":"x"}, 12 ,{"b":[1]} ]`,
		"Records": `{"n":1,"Records":[{"a":"x"}, {"b":[1]}],"z":[true]}`,
	} {
		for end := 1; end < len(text); end++ {
			for _, limit := range []int{0, 1} {
				if got := (reading{Options: under(path), limit: limit}).read(text[:end]); got.err == nil {
					t.Errorf("%s loaded as %v", text[:end], got.records)
				}
			}
		}
	}
}

func TestColumns(t *testing.T) {
	with := func(extra format.Extra, specs ...string) reading {
		return reading{Options: format.Options{Columns: declare(specs...), Extra: extra}}
	}
	const fail, ignore, rescue = format.ExtraFail, format.ExtraIgnore, format.ExtraRescue
	for _, c := range []struct {
		name       string
		reading    reading
		text, want lines
	}{
		{"any order, case and space", with("", "a int", "b string"),
			lines{`{"a":1,"b":"x"}`, `{"B":"\u00e9\n"," a ":2}`, `{"\u0061":null}`, `{}`},
			lines{`{"a":1,"b":"x"}`, `{"a":2,"b":"é\n"}`, `{"a":null,"b":null}`, `{"a":null,"b":null}`}},
		{"big integers", with("", "i int", "d decimal(30,0)", "j json"),
			lines{`{"i":9007199254740993,"d":123456789012345678901234567890,"j":[1e400, 18446744073709551617]}`, `{"i":9223372036854775808}`},
			lines{`{"i":9007199254740993,"d":123456789012345678901234567890,"j":[1e400,18446744073709551617]}`, "!…!i!"}},
		{"faults in order", with("", "a int", "b int"),
			lines{`{"b":"x"}`, `{`, `{"a":1.5,"b":"x"}`, `{"a":4}`},
			lines{"!…!b!", "!{!", "!…!a!", `{"a":4,"b":null}`}},
		{"extra fails", with("", "tier string"), lines{`{"Tier":"a","tier":"b"}`}, lines{"!…!Tier!the key \"Tier\" is not a declared column; add it to `columns`, or set `extra_columns`"}},
		{"extra ignored", with(ignore, "tier string"), lines{`{"Tier":"a","tier":"b","z":1}`}, lines{`{"tier":"b"}`}},
		{"extra rescued", with(rescue, "tier string"),
			lines{`{"Tier":"a", "tier":"b", "z": [1, 2]}`, `{"tier":"c"}`, `{"tier":"d","tier":"e"}`},
			lines{`{"tier":"b","rescued":{"Tier":"a","z":[1,2]}}`, `{"tier":"c","rescued":null}`, `{"tier":"d","rescued":{"tier":"e"}}`}},
		{"columns that differ in case", with(fail, "a int", "A int"), lines{`{"A":1,"a":2}`, `{"a":3}`}, lines{`{"a":2,"A":1}`, `{"a":3,"A":null}`}},
		{"duplicates", with(ignore, "ab int", "c int u.c"),
			lines{`{"ab":1,"ab":2}`, `{"Ab":1,"aB":2}`, `{"u":{"c":1,"c":2}}`, `{"ab":1,"ab":1,"z":1,"z":2}`},
			lines{"!…appears twice", "!…appears twice", "!…appears twice", `{"ab":1,"c":null}`}},
		{"paths", with(fail, "u json", "city string U.home.city", "tag string $.tags[1].t", "v int Value (ppm)"),
			lines{`{"u":{"Home":{"city":"Ulm","zip":1}},"tags":[0,{"t":"x"}],"value (PPM)":3}`, `{"u":5,"tags":[]}`, `{"U.home.city":"Rom"}`},
			lines{`{"u":{"Home":{"city":"Ulm","zip":1}},"city":"Ulm","tag":"x","v":3}`, `{"u":5,"city":null,"tag":null,"v":null}`, `{"u":null,"city":"Rom","tag":null,"v":null}`}},
		{"path under the exact key", with(ignore, "c int u.c"), lines{`{"u":{"c":1},"U":{"c":2}}`}, lines{`{"c":1}`}},
		{"whole record", with(fail, "all json $", "a int"), lines{`{"a":1,"b":2}`, `7`}, lines{`{"all":{"a":1,"b":2},"a":1}`, `{"all":7,"a":null}`}},
		{"rows as arrays", with(fail, "a int [0]", "b int [1]"), lines{`[[1,2],[3]]`}, lines{`{"a":1,"b":2}`, `{"a":3,"b":null}`}},
		{"unwanted columns are not converted", reading{Options: format.Options{Columns: declare("a int", "b int")}, wanted: declare("b int")},
			lines{`{"a":"x","b":1}`}, lines{`{"b":1}`}},
		{"value settings", reading{Options: format.Options{Columns: declare("t timestamp", "x double"), Timezone: "Asia/Tokyo", Decimal: ",", Nulls: lines{"NA"}}},
			lines{`{"t":"2024-07-01 09:00:00","x":"1,5"}`, `{"t":"NA","x":2.5}`}, lines{`{"t":"2024-07-01 00:00:00","x":1.5}`, `{"t":null,"x":2.5}`}},
		{"open", reading{wanted: declare("a json", "A json", "b json")},
			lines{`{"a":[1, 2],"c":0}`, `{"A":1,"a":2}`, `{"b":1,"b":2}`}, lines{`{"a":[1,2],"A":[1,2],"b":null}`, `{"a":2,"A":1,"b":null}`, "!…twice"}},
		{"spread keeps duplicates", reading{}, lines{`{"a":1,"a":2}`}, lines{`{"a":1,"a":2}`}},
		{"without", reading{wanted: []format.Column{spread("day", "x")}},
			lines{`{"a":1, "DAY":2,"b":{"day":3}}`, `{"Day":1,"day":2}`, `{"x":1}`}, lines{`{"a":1,"b":{"day":3}}`, `{"Day":1}`, `{}`}},
	} {
		t.Run(c.name, func(t *testing.T) { c.reading.read(strings.Join(c.text, "\n")).expect(t, c.want) })
	}
}

func TestOpenLayoutTellsNullFromMissing(t *testing.T) {
	decoder, err := new(Layout).NewDecoder(declare("a json"))
	if err != nil {
		t.Fatal(err)
	}
	records, err := decoder.Decode([]byte(`{"a":null}{}`), true)
	if err != nil {
		t.Fatal(err)
	}
	if v := records.Batch.Columns[0]; !v.IsNull(0) || !v.IsNull(1) || v.Strings[0] != "null" || v.Strings[1] != "" {
		t.Errorf("got %+v", v)
	}
}

func TestForgetsKeysThatNeverRepeat(t *testing.T) {
	var text strings.Builder
	const count = 60_000
	for i := range count {
		fmt.Fprintf(&text, "{\"k%d\":0,\"a\":%d}\n", i, i)
	}
	d, err := new(Layout).NewDecoder(declare("a int"))
	if err != nil {
		t.Fatal(err)
	}
	records, err := d.Decode([]byte(text.String()), true)
	if err != nil || records.Batch.Len() != count || records.Batch.Columns[0].Ints[count-1] != count-1 {
		t.Fatalf("wrong rows; error %v", err)
	}
	if known := len(d.(*decoder).root.inner.known); known > count/2 {
		t.Errorf("%d keys are remembered", known)
	}
}
