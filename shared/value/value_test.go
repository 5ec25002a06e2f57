package value_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// parse returns one text as a vector, and the reason if it was refused.
func parse(t tester, typ record.Type, o value.Options, text string) (v *record.Vector, reason string) {
	t.Helper()
	p, err := value.NewParser(typ, o)
	if err != nil {
		t.Fatalf("%v", err)
	}
	v = &record.Vector{}
	v.Reset(typ, 1)
	p.Parse([]string{text}, v, func(_ int, why string) { reason = why })
	kept := string(value.AppendText(nil, v, 0))
	v.Texts = nil
	if printed := string(value.AppendText(nil, v, 0)); kept != printed {
		t.Fatalf("%s %q: Texts has %q, but the value prints as %q", typ, text, kept, printed)
	}
	return v, reason
}

func zone(t *testing.T, name string) value.Options {
	z, err := value.LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return value.Options{Zone: z}
}

func formats(list ...string) value.Options { return value.Options{Formats: list} }

func TestParse(t *testing.T) {
	none := value.Options{}
	// Each case is "input => printed value", or "input => !part of the reason".
	for _, group := range []struct {
		typ     string
		options value.Options
		cases   []string
	}{
		{"int", none, []string{
			"0 => 0", "-0 => 0", "+7 => 7", " 12\t => 12", "007 => 7", "4.0 => 4", "1e3 => 1000", "12345 => 12345", "−3 => -3", "1.000 => 1",
			"9223372036854775807 => 9223372036854775807", "-9223372036854775808 => -9223372036854775808",
			"9223372036854775808 => !64 bits", "1e999999999999 => !64 bits", `4.6 => !"4.6" is not an int; it has a fraction`,
			"1,000 => !`thousands`", " => !not an int", "- => !not an int", "0x10 => !not an int", "1_0 => !not an int", "1: => !not an int",
		}},
		{"int", value.Options{DoubtGroups: true}, []string{"1.000 => !`thousands`", "1.00 => 1", "1234.000 => 1234", "0.000 => 0"}},
		{"int", value.Options{Thousands: ","}, []string{
			"1,234,567 => 1234567", "12,34,567 => 1234567", "1234 => 1234", "1,23 => !int", "1234,567 => !int", "0,123 => !int", "1,234, => !int",
		}},
		{"double", none, []string{
			"1 => 1.0", "-0.0 => -0.0", "1.50 => 1.5", ".5 => 0.5", "5. => 5.0", "1e20 => 1e+20", "0.0001 => 0.0001", "0.00001 => 1e-05",
			"1e15 => 1000000000000000.0", "1e16 => 1e+16", "0.30000000000000004 => 0.30000000000000004", "NaN => nan", "-Infinity => -inf",
			"1e999 => !out of range", "1e-999 => !out of range", "3,14 => !`decimal`", "0x1p2 => !double", "1e => !double", ". => !double",
		}},
		{"double", value.Options{Decimal: ","}, []string{"3,14 => 3.14", "1,5E3 => 1500.0", "1.234 => !`thousands`"}},
		{"double", value.Options{Thousands: "."}, []string{"1.234,5 => 1234.5", "1.234 => 1234.0", "3.14 => !double"}},
		{"double", value.Options{Decimal: ",", Thousands: " "}, []string{"-1\u202f234 567,5 => -1234567.5"}},
		{"decimal(5,2)", none, []string{"1 => 1.00", "-0.05 => -0.05", "-0.00 => 0.00", "999.990 => 999.99", "1e2 => 100.00", "1000 => !too large", "1.005 => !rounded"}},
		{"decimal(38,1)", none, []string{
			"-" + strings.Repeat("9", 37) + ".9 => -" + strings.Repeat("9", 37) + ".9", "1e36 => 1" + strings.Repeat("0", 36) + ".0", "1e37 => !too large",
		}},
		{"bool", none, []string{"TRUE => true", " y => true", "Off => false", "0 => false", "2 => !bool"}},
		{"json", none, []string{"{\"a\":\n 1} => {\"a\":1}", "{a} => !valid JSON"}},
		{"date", none, []string{
			"2024-02-29 => 2024-02-29", "2024/3/5 => 2024-03-05", "5 Mar 2024 => 2024-03-05", "05-MAR-2024 => 2024-03-05", "March 5, 2024 => 2024-03-05",
			"20240305 => 2024-03-05", "2024-03-05 00:00:00 => 2024-03-05", "0001-01-01 => 0001-01-01", "2023-02-29 => !no such day", "0000-01-01 => !no such day",
			"2024-03-05 10:00 => !time of day", "01/02/2024 => !`format`", "05-MAR-24 => !`format`",
		}},
		{"date", formats("%d/%m/%Y", "%d.%m.%y", "%Y-%j", "iso"), []string{
			"1/2/2021 => 2021-02-01", "1.2.68 => 2068-02-01", "1.2.69 => 1969-02-01", "2024-366 => 2024-12-31", "2024-03-05 => 2024-03-05",
			"31/02/2021 => !no such day", "2023-366 => !no such day", "1/2/21 => !%d/%m/%Y",
		}},
		{"timestamp", none, []string{
			"2024-05-31T23:59:59.999999999Z => 2024-05-31 23:59:59.999999", "2024-06-01T01:00:00+05:30 => 2024-05-31 19:30:00",
			"2024-02-03T04:07Z => 2024-02-03 04:07:00", "2024-02-03 => 2024-02-03 00:00:00", "20240203T040506,5-01 => 2024-02-03 05:05:06.5",
			"1969-12-31 23:59:59.9999999 => 1969-12-31 23:59:59.999999", "2024-02-03 04:05:06.120 => 2024-02-03 04:05:06.12",
			"2024-02-03T24:00:00 => 2024-02-04 00:00:00", "Tue, 05 Mar 2024 10:00:00 GMT => 2024-03-05 10:00:00",
			"Mar 5, 2024, 12:30\u202fAM => 2024-03-05 00:30:00", "10/Oct/2000:13:55:36 -0700 => 2000-10-10 20:55:36",
			"Tue Mar  5 10:00:00 UTC 2024 => 2024-03-05 10:00:00", "2024-02-03 04:05:06 UTC => 2024-02-03 04:05:06",
			"2024-02-03 04:05:06 CST => !`format`", "2024-02-03 04:05:60 => !no such", "0001-01-01T00:00:00+01:00 => !years 1 to 9999", "1700000000 => !epoch_s",
		}},
		{"timestamp", formats("%d/%m/%Y %I:%M:%S %p"), []string{
			"30/09/2021 5:00:00 PM => 2021-09-30 17:00:00", "1/10/2021 12:00:00 AM => 2021-10-01 00:00:00", "1/10/2021 12:00:00 pm => 2021-10-01 12:00:00",
			"1/10/2021 13:00:00 PM => !format", "1/10/2021 1:00:00 => !format", "1/10/2021 1:60:00 AM => !no such",
		}},
		{"timestamp", formats("epoch_s"), []string{"86400 => 1970-01-02 00:00:00", "-0.0000001 => 1969-12-31 23:59:59.999999", "1700000000000 => !years"}},
		{"timestamp", formats("epoch_ms"), []string{"-1 => 1969-12-31 23:59:59.999", "253402300799999 => 9999-12-31 23:59:59.999"}},
		{"timestamp", zone(t, "Europe/Berlin"), []string{
			"2024-10-27 02:30:00 => 2024-10-27 00:30:00", "2024-03-31 02:30:00 => 2024-03-31 01:30:00", "2024-03-31 03:30 => 2024-03-31 01:30:00",
			"2024-10-27 03:00:00 => 2024-10-27 02:00:00", "2024-07-01 09:00:00Z => 2024-07-01 09:00:00",
		}},
		{"timestamp", zone(t, "Asia/Tokyo"), []string{"2024-07-01 09:00:00 => 2024-07-01 00:00:00"}},
		{"timestamp", zone(t, "-03:30"), []string{"2024-07-01 09:00:00 => 2024-07-01 12:30:00"}},
	} {
		typ, err := value.ParseType(group.typ)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range group.cases {
			text, want, _ := strings.Cut(c, " => ")
			v, reason := parse(t, typ, group.options, text)
			got := string(value.AppendText(nil, v, 0))
			if part, refused := strings.CutPrefix(want, "!"); refused && !strings.Contains(reason, part) || !refused && got != want {
				t.Errorf("%s %q: got %q %s, want %s", typ, text, got, reason, want)
			}
		}
	}
}

func TestParseJSON(t *testing.T) {
	for _, c := range []struct {
		kind   record.Kind
		values []string
		want   string
	}{
		{record.Double, []string{`1.234`, `"1.234,5"`, `null`, ``, `true`}, `1.234 1234.5 null null !null`},
		{record.Int, []string{`9007199254740993`, `"12"`, `4.5`, `[1]`}, `9007199254740993 12 !null !null`},
		{record.String, []string{`"a\u00e9\n"`, `1.50`, "{\n}", `""`}, `"aé\n" "1.50" "{}" ""`},
		{record.JSON, []string{"[1,\n2]", `"x"`, `null`}, `[1,2] "x" null`},
		{record.Binary, []string{`"/wA="`, `"?"`}, `"/wA=" !null`},
		{record.Date, []string{`"2024-03-05"`, `""`}, `"2024-03-05" !null`},
	} {
		p, err := value.NewParser(record.Of(c.kind), value.Options{Thousands: "."})
		if err != nil {
			t.Fatal(err)
		}
		var v record.Vector
		v.Reset(record.Of(c.kind), len(c.values))
		got := make([]string, len(c.values))
		p.ParseJSON(c.values, &v, func(row int, _ string) { got[row] = "!" })
		for row := range got {
			got[row] += string(value.AppendJSON(nil, &v, row))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.kind, got, c.want)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for want, o := range map[string]value.Options{
		"no directive": formats("dd/MM/yyyy"), "no month": formats("%d/%M/%Y"), "twice": formats("%Y-%m-%d %H:%m"),
		"without %p": formats("%F %I:%M"), "unknown directive": formats("%Q"), "ends inside": formats("%Y%"),
		"must differ": {Decimal: ",", Thousands: ","}, "decimal must": {Decimal: ";"}, "one separator": {Thousands: "1"},
	} {
		if _, err := value.NewParser(record.Of(record.Date), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
	for name, want := range map[string]string{"varchar(9)": `"string"`, "doubel": `"double"`, "decimal(39,0)": "1 to 38", "decimal(10": "in quotes"} {
		if _, err := value.ParseType(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	for _, name := range []string{"Local", "Mars/Olympus"} {
		if _, err := value.LoadZone(name); err == nil {
			t.Errorf("zone %s was accepted", name)
		}
	}
}

func TestTimePrinter(t *testing.T) {
	p, err := value.NewTimePrinter("%-d %b %Y %I:%M:%S.%g %p%z, %F %%g")
	if err != nil {
		t.Fatal(err)
	}
	got := string(p.Append(nil, time.Date(2024, 3, 5, 17, 4, 5, 678901000, time.UTC).UnixMicro()))
	if want := "5 Mar 2024 05:04:05.678 PM+00, 2024-03-05 %g"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := value.NewTimePrinter("%Q"); err == nil {
		t.Error("an unknown directive was accepted")
	}
}

func TestQuoteShortensAtACharacter(t *testing.T) {
	if got, want := value.Quote("x"+strings.Repeat("é", 99)), `"x`+strings.Repeat("é", 29)+`..."`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
