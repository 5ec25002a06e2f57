package json

import (
	"bytes"
	stdjson "encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

// checkCuttings compares one decode of text with a decode in blocks.
func checkCuttings(r reading, text string, step, limit int) error {
	layout, err := r.inspect(text)
	if err != nil {
		return nil //nolint:nilerr // a file that is refused is never cut
	}
	whole := r.readBody(layout, text)
	for _, r.step = range []int{0, step} {
		r.limit = limit
		cut := r.readBody(layout, text)
		if fmt.Sprint(cut.err) != fmt.Sprint(whole.err) || !slices.Equal(cut.records, whole.records) {
			return fmt.Errorf("%q in steps of %d with limit %d:\n%q, %v; in one block:\n%q, %v",
				text, r.step, limit, cut.records, fmt.Sprint(cut.err), whole.records, fmt.Sprint(whole.err))
		}
	}
	return nil
}

func anyValue(depth int) *rapid.Generator[string] {
	leaves := rapid.SampledFrom(lines{`1`, `-2.5e3`, `null`, `true`, `""`, `"}{"`, `"]},{\"a\":"`, `"\\"`, `"é\ud83d\ude00\n"`})
	if depth == 0 {
		return leaves
	}
	arrays := rapid.Map(rapid.SliceOfN(anyValue(depth-1), 0, 3), func(v lines) string { return "[" + strings.Join(v, ",") + "]" })
	return rapid.OneOf(leaves, arrays, anyObject(depth-1))
}

func anyObject(depth int) *rapid.Generator[string] {
	values := anyValue(depth)
	member := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom(lines{`"a":`, `"A":`, `"b":`, `"r":`}).Draw(t, "key") + values.Draw(t, "value")
	})
	return rapid.Map(rapid.SliceOfN(member, 0, 3), func(m lines) string { return "{" + strings.Join(m, ",") + "}" })
}

var anyRecords = rapid.SliceOfN(anyObject(2), 1, 6)

// drawFile saves records in one of the ways that people do.
func drawFile(t *rapid.T, records lines) (text, path string) {
	documents := records
	if wrap := rapid.SampledFrom(lines{"", "", "[%s]", `{"a":[{}],"r":[%s],"z":"]"}`}).Draw(t, "wrap"); wrap != "" {
		documents = nil
		for part := range slices.Chunk(records, rapid.IntRange(1, 6).Draw(t, "per document")) {
			documents = append(documents, fmt.Sprintf(wrap, strings.Join(part, ",")))
		}
		if wrap[0] == '{' {
			path = "r"
		}
	}
	indent := rapid.SampledFrom(lines{"none", "none", "", "  "}).Draw(t, "indent")
	separator := rapid.SampledFrom(lines{"\n", "\n", "\r\n", "\n\n", "\n  ", " ", ""}).Draw(t, "separator")
	for _, document := range documents {
		if indent != "none" {
			var pretty bytes.Buffer
			if err := stdjson.Indent(&pretty, []byte(document), "", indent); err != nil {
				t.Fatal(err)
			}
			document = pretty.String()
		}
		text += document + separator
	}
	return text, path
}

func TestAnySavingGivesTheRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := anyRecords.Draw(t, "records")
		text, path := drawFile(t, records)
		r := reading{Options: under(path), step: rapid.IntRange(1, 40).Draw(t, "step"), limit: rapid.IntRange(1, 80).Draw(t, "limit")}
		if got := r.read(text); got.err != nil || !slices.Equal(got.records, records) {
			t.Fatalf("%q gave %q, %v", text, got.records, got.err)
		}
	})
}

func TestAnyCuttingGivesOneDecode(t *testing.T) {
	damage := rapid.SampledFrom(lines{"", "", "\n", "\n{", "}\n", "{", "}", "[", "]", `"`, `\`, ",", "x", " ", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		text, path := drawFile(t, anyRecords.Draw(t, "records"))
		for range 30 {
			at := rapid.IntRange(0, len(text)).Draw(t, "at")
			damaged := text[:at] + damage.Draw(t, "damage") + text[min(len(text), at+rapid.IntRange(0, 6).Draw(t, "lost")):]
			if rapid.IntRange(0, 5).Draw(t, "keep") == 5 {
				text = damaged
			}
			r := reading{Options: under(path)}
			if rapid.Bool().Draw(t, "declared") {
				r.Columns, r.Extra = declare("a json", "c int b.a"), format.ExtraRescue
			}
			if err := checkCuttings(r, damaged, rapid.IntRange(1, 40).Draw(t, "step"), rapid.IntRange(1, 80).Draw(t, "limit")); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestCutOffLineIsOneReject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := anyRecords.Draw(t, "records")
		bad := rapid.IntRange(0, len(records)-1).Draw(t, "bad")
		records[bad] = records[bad][:rapid.IntRange(1, len(records[bad])-1).Draw(t, "length")]
		got := reading{}.read(strings.Join(records, "\n")).records
		if len(got) != len(records) || !strings.HasPrefix(got[bad], "!"+records[bad]+"!") {
			t.Fatalf("%q gave %q", records, got)
		}
		if got[bad] = records[bad]; !slices.Equal(got, records) {
			t.Fatalf("%q gave %q", records, got)
		}
	})
}

func TestGuessAgreesWithCutOnCleanFiles(t *testing.T) {
	const flat, pretty = `{"a":[{"b":1},{"c":"}{"}]}`, "{\n  \"a\": [\n    {\"b\": 1},\n    2\n  ]\n}"
	for _, one := range []string{flat + "\n", flat + "\r\n\r\n", flat, flat + " ", pretty + "\n", pretty} {
		text := []byte(strings.Repeat(one, 3))
		for from := range text {
			layout := new(Layout)
			nested := bytes.HasPrefix(bytes.TrimSpace(text[from:]), []byte(`{"b"`)) // nothing before it says so
			want := (from/len(one) + 1) * len(one)
			if cut := layout.Cut(text, from+1, true); cut != want {
				t.Errorf("%q: Cut at %d gave %d, want %d", one, from+1, cut, want)
			}
			if guess := from + layout.Guess(text[from:], true); guess != want && !nested {
				t.Errorf("%q: Guess at %d gave %d, want %d", one, from, guess, want)
			}
		}
	}
}

func TestSparseRecordsGetSmallerBlocks(t *testing.T) {
	layout, text := &Layout{Columns: make([]format.Column, 1000)}, bytes.Repeat([]byte("{}\n"), 100_000)
	if cells := layout.Cut(text, 256<<10, false) / 3 * 1000; cells > maxCells || cells < maxCells/4 {
		t.Errorf("a block has %d cells", cells)
	}
}

func FuzzCutting(f *testing.F) {
	for _, seed := range []string{
		"{\"a\":1}\n{\"a\":\n{\"b\":{\"a\":2}}\n", `{"a":1}{"a":x}{"A":"}{","a":[1]}`, "{\n \"a\": [\n  {}\n ]\n}{\n \"b\": x\n}\n",
		`[{"a":"\ud83d\ude00"},1,{"a":x}] []`, `{"x":1,"r":[{"a":1},{}],"z":2}{"r":null}`,
	} {
		f.Add(seed, strings.Contains(seed, `"r"`), uint8(0), uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, wrapped bool, step, limit uint8) {
		var r reading
		if wrapped {
			r.Records = "r"
		}
		for _, row := range r.read(text).records {
			if row[0] != '!' && !stdjson.Valid([]byte(row)) {
				t.Errorf("wrote %q", row)
			}
		}
		if guess := new(Layout).Guess([]byte(text), true); guess > len(text) || guess == 0 && text != "" {
			t.Errorf("guessed %d", guess)
		}
		if step%2 == 1 {
			r.Columns, r.Extra = declare("a json", "c int b.a", "d string b[0].a"), format.ExtraRescue
		}
		if err := checkCuttings(r, text, int(step)+1, int(limit)+1); err != nil {
			t.Error(err)
		}
	})
}
