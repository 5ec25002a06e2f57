package csv

import (
	"bytes"
	stdcsv "encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/shared/format"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

type tester interface {
	Fatalf(format string, args ...any)
}

// layoutOf makes a layout of string columns, with each trait that a bit of variant selects.
func layoutOf(variant uint8) *Layout {
	pick := func(bit uint8, off, on string) string {
		if variant>>bit&1 == 1 {
			return on
		}
		return off
	}
	width := 1 + int(variant>>5&3)%3
	l := &Layout{
		Dialect: Dialect{Delimiter: pick(0, ",", ",;"), Quote: `"`, Escape: pick(1, "", `\`), CR: variant>>2&3 == 3},
		Footer:  pick(4, "", "a"), Header: uniqueNames(make([]string, width)), MinFields: width, MaxFields: width + int(variant>>7),
	}
	l.offerHeader()
	return l
}

// checkCuts compares decoding in blocks with one pass of the scanner alone.
func checkCuts(t tester, l *Layout, body []byte, limit, window int) {
	plain, _ := newDecoder(l)
	plain.(*decoder).useMarks = false
	want, wantErr := decodeAll(l, plain, body, len(body), len(body))
	d, _ := newDecoder(l)
	for _, sizes := range [][2]int{{len(body), len(body)}, {limit, window}} {
		got, err := decodeAll(l, d, body, sizes[0], sizes[1])
		if (err == nil) != (wantErr == nil) || !slices.Equal(got, want) {
			t.Fatalf("%+v, sizes %v:\ngot  %v, %v\nwant %v, %v", l, sizes, got, err, want, wantErr)
		}
	}
	if from := limit % (len(body) + 1); l.Guess(body[from:], window%2 == 0) > len(body)-from {
		t.Fatalf("Guess points past the text")
	}
}

var scraps = []string{"a", "bc", ",", ",", ",;", "\"", "\"", "\"\"", "\n", "\n", "\r\n", "\r", "\\", " ", "é", "\xff", "a,b\n", "\"a\",\"b\"\n", ",\"a\nb\""}

func TestCuttingNeverChangesTheRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(scraps), 0, 200).Draw(t, "body"), ""))
		for variant := range 256 {
			checkCuts(t, layoutOf(uint8(variant)), body, 1+variant*7%(len(body)+1), 1+variant*13%(len(body)+1))
		}
	})
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte(strings.Join(scraps, "")), uint8(32), uint8(3), uint8(9))
	f.Add([]byte("1,\"up\n2,down\"\r\n3,7\" \\\n\n"), uint8(50), uint8(0), uint8(0))
	f.Fuzz(func(t *testing.T, body []byte, variant, limit, window uint8) {
		checkCuts(t, layoutOf(variant), body, int(limit)+1, int(window)+1)
	})
}

func FuzzInspect(f *testing.F) {
	f.Add([]byte("sep=;\nTitle\n\na; b;;\r\n1;\"3,14\";;\nEND"), uint8(1))
	f.Add([]byte("1, \"x\",\n2, y,\n"), uint8(2))
	f.Fuzz(func(t *testing.T, input []byte, variant uint8) {
		o := format.Options{Header: []*bool{nil, new(false)}[variant>>1&1], Footer: []string{"", "END"}[variant>>2&1]}
		if variant&1 == 1 {
			o.Columns, o.Extra = columns("a:int b:double?"), []format.Extra{format.ExtraFail, format.ExtraRescue}[variant>>3&1]
		}
		l, err := Inspect(input, true, o)
		if failure := (*format.FileError)(nil); errors.As(err, &failure) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		checkCuts(t, l, input[l.Body():], 5, 9)
	})
}

func TestAgreesWithEncodingCSVAndGuessesRight(t *testing.T) {
	words := rapid.SampledFrom([]string{"a", "bc", "a, b", "é", "say \"x\" now", "x\ny", "1,2\n3,4", "x\n\ny"})
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(words, 3, 3), 1, 30).Draw(t, "rows")
		var file bytes.Buffer
		w := stdcsv.NewWriter(&file)
		w.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "delimiter")
		if err := w.WriteAll(append([][]string{{"p", "q", "r"}}, rows...)); err != nil {
			t.Fatal(err)
		}
		l, err := Inspect(file.Bytes(), true, format.Options{})
		if err != nil {
			t.Fatal(err)
		}
		d, _ := newDecoder(l)
		body := file.Bytes()[l.Body():]
		entries, err := decodeAll(l, d, body, 64, 100)
		if err != nil || len(entries) != len(rows) {
			t.Fatalf("got %v, %v", entries, err)
		}
		for i, e := range entries {
			if want, _ := json.Marshal(rows[i]); e.text != string(want) {
				t.Fatalf("got %s, want %s", e.text, want)
			}
			for from := e.start; from <= e.end; from++ {
				if guess := from + l.Guess(body[from:], true); guess != e.end+1 {
					t.Fatalf("in %q, the guess from %d is %d, not %d", body, from, guess, e.end+1)
				}
			}
		}
	})
}
