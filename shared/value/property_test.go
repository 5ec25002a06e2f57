package value_test

import (
	"encoding/json"
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	for days := int64(value.MinDate); days <= value.MaxDate; days++ {
		year, month, day := time.Unix(days*86400, 0).UTC().Date()
		y, m, d := value.Civil(days)
		if y != year || m != int(month) || d != day || value.Days(y, m, d) != days {
			t.Fatalf("day %d is %d-%d-%d, want %d-%d-%d", days, y, m, d, year, month, day)
		}
		if last := value.DaysInMonth(y, m); d == 1 && value.Days(y+m/12, m%12+1, 1) != days+int64(last) {
			t.Fatalf("%d-%d has not %d days", y, m, last)
		}
	}
}

func checkNumeral(t tester, text string, decimal record.Type) {
	exact, _ := new(big.Rat).SetString(text)
	v, reason := parse(t, record.Of(record.Int), value.Options{}, text)
	if fits := exact.IsInt() && exact.Num().IsInt64(); fits != (reason == "") || fits && v.Ints[0] != exact.Num().Int64() {
		t.Fatalf("int %s: %d %s", text, v.Ints[0], reason)
	}
	v, reason = parse(t, record.Of(record.Double), value.Options{}, text)
	if want, _ := strconv.ParseFloat(text, 64); reason != "" || math.Float64bits(v.Floats[0]) != math.Float64bits(want) {
		t.Fatalf("double %s: %v %s", text, v.Floats[0], reason)
	}
	if x := v.Floats[0]; math.Abs(x) >= 1e-4 && x != math.Trunc(x) && string(value.AppendDouble(nil, x)) != strconv.FormatFloat(x, 'f', -1, 64) {
		t.Fatalf("double %s prints as %s", text, value.AppendDouble(nil, x))
	}
	v, reason = parse(t, decimal, value.Options{}, text)
	scaled := new(big.Rat).Mul(exact, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimal.Scale)), nil)))
	fits := scaled.IsInt() && len(new(big.Int).Abs(scaled.Num()).String()) <= decimal.Precision
	if got := string(value.AppendText(nil, v, 0)); fits != (reason == "") || fits && got != exact.FloatString(decimal.Scale) {
		t.Fatalf("%s %s: %s %s", decimal, text, got, reason)
	}
	if fits && !value.FitsPrecision(v.Decimals[0], decimal.Precision) {
		t.Fatalf("%s has more digits than %s holds", text, decimal)
	}
}

func TestNumbersAgreeWithExactArithmetic(t *testing.T) {
	numerals := rapid.StringMatching(`-?[0-9]{1,21}(\.0{0,5}[0-9]{1,12})?(e-?[0-9])?`)
	rapid.Check(t, func(t *rapid.T) {
		precision := rapid.IntRange(1, 38).Draw(t, "precision")
		decimal := record.DecimalOf(precision, rapid.IntRange(0, precision).Draw(t, "scale"))
		for range 50 {
			checkNumeral(t, numerals.Draw(t, "text"), decimal)
		}
	})
}

// Numerals next to the midpoint of two doubles are the ones that a careless quotient rounds wrongly.
func TestLongNumeralsRoundCorrectly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		x := math.Ldexp(1+random.Float64(), random.IntN(70)-10)
		midpoint := new(big.Rat).Add(new(big.Rat).SetFloat64(x), new(big.Rat).SetFloat64(math.Nextafter(x, 2*x)))
		text := midpoint.Quo(midpoint, big.NewRat(2, 1)).FloatString(25)[:15+random.IntN(7)]
		checkNumeral(t, strings.TrimSuffix(text, "."), record.DecimalOf(38, 19))
	}
}

// A column is parsed whole, so that whatever a parser remembers between rows is tested too.
func TestTimesAgreeWithPackageTime(t *testing.T) {
	layouts := [][2]string{
		{"iso", time.RFC3339Nano}, {"iso", "2006-01-02 15:04:05.999999"}, {"%d/%m/%Y %I:%M:%S %p", "2/01/2006 3:04:05 PM"},
		{"%m/%d/%Y %H:%M", "1/2/2006 15:04"}, {"%Y%m%d%H%M%S", "20060102150405"}, {"%d %B %Y %T.%f %z", "2 January 2006 15:04:05.000000 -0700"},
		{"%H:%M:%S %d.%m.%Y", "15:04:05 2.1.2006"},
	}
	rapid.Check(t, func(t *rapid.T) {
		layout := rapid.SampledFrom(layouts).Draw(t, "layout")
		at := rapid.Int64Range(value.MinTimestamp, value.MaxTimestamp).Draw(t, "start")
		texts := make([]string, 40)
		for i := range texts {
			at = min(value.MaxTimestamp, at+rapid.Int64Range(0, 40*3600).Draw(t, "step")*1e6)
			texts[i] = time.UnixMicro(at).UTC().Format(layout[1])
		}
		p, _ := value.NewParser(record.Of(record.Timestamp), formats(layout[0]))
		var v record.Vector
		v.Reset(record.Of(record.Timestamp), len(texts))
		p.Parse(texts, &v, func(_ int, reason string) { t.Fatal(reason) })
		var printer value.TimestampPrinter
		for row, text := range texts {
			if got, want := printer.Append(nil, v.Ints[row]), value.AppendTimestamp(nil, v.Ints[row]); string(got) != string(want) {
				t.Fatalf("%s printed as %s", want, got)
			}
			want, _ := time.Parse(layout[1], text)
			if got := string(value.AppendText(nil, &v, row)); v.Ints[row] != want.UnixMicro() || got != want.UTC().Format("2006-01-02 15:04:05.999999") {
				t.Fatalf("%s read as %s", text, got)
			}
		}
	})
}

func TestJSONStringsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringOf(rapid.RuneFrom([]rune("abc !#]\"\\\x00\b\t\n\v\f\r\x1f\x7fé€😀"))).Draw(t, "text")
		var got string
		if err := json.Unmarshal(value.AppendJSONString(nil, want), &got); err != nil || got != want {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

// Whatever parses must print as text that parses to the same value, and must not depend on
// whether the fast loops or the general path read it.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-12", "1.234,50", "1e-7", "2024-02-29T01:02:03.5+01:00", "5 Mar 2024", "1/10/2021 12:00:00 AM", "yes"} {
		f.Add(seed, "%d/%m/%Y %I:%M:%S %p")
	}
	types := []record.Type{
		record.Of(record.Int), record.Of(record.Double), record.DecimalOf(38, 4), record.DecimalOf(4, 2),
		record.Of(record.Bool), record.Of(record.Date), record.Of(record.Timestamp),
	}
	f.Fuzz(func(t *testing.T, text, format string) {
		for _, typ := range types {
			for _, o := range []value.Options{{}, {Thousands: ".", Formats: []string{format}}, formats("epoch_ms")} {
				if _, err := value.NewParser(typ, o); err != nil {
					continue
				}
				v, reason := parse(t, typ, o, text)
				printed := string(value.AppendText(nil, v, 0))
				if padded, _ := parse(t, typ, o, "\t"+text); string(value.AppendText(nil, padded, 0)) != printed {
					t.Fatalf("%s %q reads as %q, but not after a tab", typ, text, printed)
				}
				if reason != "" {
					continue
				}
				if again, reason := parse(t, typ, value.Options{}, printed); string(value.AppendText(nil, again, 0)) != printed {
					t.Fatalf("%s %q prints as %q, which does not read back: %s", typ, text, printed, reason)
				}
			}
		}
	})
}
