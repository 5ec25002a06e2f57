package scan_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/store/memory"
	"github.com/sluice-data/sluice/shared/value"
)

// entry is a row or a reject, with its line in the range.
type entry struct {
	line int64
	text string
}

type collector struct {
	all     *[]entry
	entries []entry
}

func (c *collector) Prepare(b *scan.Block) error {
	c.entries = c.entries[:0]
	row, faults := 0, b.Faults
	for source := range int32(b.Count()) {
		line, raw := b.Locate(source)
		if len(faults) > 0 && faults[0].Source == source {
			c.entries, faults = append(c.entries, entry{line, fmt.Sprintf("reject %q", raw)}), faults[1:]
			continue
		}
		var text []byte
		for i := range b.Batch.Columns {
			text = append(value.AppendJSON(text, &b.Batch.Columns[i], row), ' ')
		}
		c.entries, row = append(c.entries, entry{line, string(text[:len(text)-1])}), row+1
	}
	return nil
}

func (c *collector) Append() error { *c.all = append(*c.all, c.entries...); return nil }
func (c *collector) Flush() error  { return nil }

type reading struct {
	name    string
	options scan.Options
	split   int64
	// hurried pauses planning and surveying as often as they allow.
	hurried bool
}

// read returns one line for each record and for a failure, and the rounds that reading took.
func (r reading) read(t rapid.TB, content []byte) (text string, rounds int) {
	ctx, from := context.Background(), memory.New("test")
	must(t, from.Put(ctx, r.name, content))
	object, err := from.Stat(ctx, r.name)
	must(t, err)
	plan, err := scan.Inspect(ctx, from, object, r.options)
	if err != nil {
		return err.Error(), 0
	}
	plan = viaJSON(t, plan)
	pause := func() bool { return r.hurried }
	ranges := plan.Whole()
	if r.split > 0 {
		ranges = nil
		for done := false; !done; ranges = viaJSON(t, ranges) {
			ranges, done, err = plan.Split(ctx, from, r.split, ranges, pause)
			must(t, err)
		}
	}
	o := scan.ReadOptions{Memory: 1 << 20}
	for _, field := range plan.Schema() {
		o.Wanted = append(o.Wanted, format.Column{Field: field})
	}
	chain, found := scan.NewChain(ranges), make([][]entry, len(ranges))
	for ; ; rounds++ {
		verdict, err := plan.Verify(ctx, from, chain, pause)
		must(t, err)
		if len(verdict.Due) == 0 {
			return spell(verdict, found), rounds
		}
		for _, i := range verdict.Due {
			found[i] = nil
			outcome, err := plan.Read(ctx, from, chain.Links[i].Range, o, &collector{all: &found[i]}, &collector{all: &found[i]})
			must(t, err)
			chain.Links[i].Outcome = &outcome
		}
	}
}

func spell(verdict scan.Verdict, found [][]entry) string {
	var b strings.Builder
	for _, p := range verdict.Proven {
		for _, e := range found[p.Link] {
			fmt.Fprintf(&b, "%d: %s\n", p.LinesBefore+e.line, e.text)
		}
	}
	if verdict.Failure != nil {
		return verdict.Failure.Error()
	}
	return b.String()
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func viaJSON[T any](t rapid.TB, in T) (out T) {
	data, err := json.Marshal(in)
	must(t, err)
	must(t, json.Unmarshal(data, &out))
	return out
}

// gzipped ends a deflate block every so many bytes, and a member every fourth time.
func gzipped(content string, every int) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	for i := 0; len(content) > 0; i++ {
		n := min(every, len(content))
		_, _ = w.Write([]byte(content[:n]))
		_ = w.Flush()
		if content = content[n:]; i%4 == 3 {
			w.Close()
			w.Reset(&b)
		}
	}
	w.Close()
	return b.Bytes()
}

func TestEverySplitGivesTheKnownRecords(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id,name\n1,Zoë\n")
	for _, c := range []struct {
		name, content, want string
		options             scan.Options
	}{
		{name: "quoted break.csv", content: "id,note\n1,\"up\n2,down\"\n3,flat\n", want: "2: \"1\" \"up\\n2,down\"\n4: \"3\" \"flat\"\n"},
		{name: "inches.csv", content: "id,part\n1,7\" bolt\n2,nut\n3,9\" rod\n", want: "2: \"1\" \"7\\\" bolt\"\n3: \"2\" \"nut\"\n4: \"3\" \"9\\\" rod\"\n"},
		{name: "unclosed.csv", content: "id;shop\n1;\"Elm\n2;Oak\n3;Ash\n", want: "2: reject \"1;\\\"Elm\"\n3: \"2\" \"Oak\"\n4: \"3\" \"Ash\"\n"},
		{name: "mark.csv", content: "\ufeff\"sku\",n\nK1,4", want: "2: \"K1\" \"4\"\n"},
		{name: "utf16.csv", content: utf16, want: "2: \"1\" \"Zoë\"\n", options: scan.Options{Encoding: "latin1"}},
		{name: "latin1.csv", content: "id,name\n1,Zo\xeb\n", want: "2: \"1\" \"Zoë\"\n", options: scan.Options{Encoding: "latin1"}},
		{name: "lines.log", content: "a\n\nb\n", want: "1: \"a\"\n2: \"\"\n3: \"b\"\n", options: scan.Options{Format: format.Text}},
		{name: "footer.csv", content: "id,n\n1,a\n2,b\nTOTAL 2\n\n\n", want: "2: \"1\" \"a\"\n3: \"2\" \"b\"\n",
			options: scan.Options{Options: format.Options{Footer: `^TOTAL \d+$`}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			for split := range int64(len(c.content) + 1) {
				for _, content := range [][]byte{[]byte(c.content), gzipped(c.content, 3)} {
					if got, _ := (reading{name: c.name, options: c.options, split: split}).read(t, content); got != c.want {
						t.Fatalf("split at %d of %q:\n%s\nwant:\n%s", split, content, got, c.want)
					}
				}
			}
		})
	}
}

func TestAnySplitGivesOneSequentialRead(t *testing.T) {
	header := true
	columns := []format.Column{{Field: record.Field{Name: "a", Type: record.Of(record.String)}}}
	for name, c := range map[string]struct {
		head    string
		parts   []string
		options format.Options
	}{
		"in.csv": {"a,b\n", []string{"x", "1", ",", ",", "\n", "\n", "\r\n", `"`, `"`, `""`, "1,\"p\nq,r\"\n", "2,7\" bolt\n", "3,z\n", "é"},
			format.Options{Delimiter: ",", Header: &header, SkipRows: new(int)}},
		"in.jsonl": {"{\"a\":\"1\"}\n", []string{"{\"a\":\"x\"}\n", "{\"a\":\"}{\"}", "{\n \"a\": \"p\"\n}\n", "\n", "{", "}", `"`, "{\"a\":", "7"},
			format.Options{Columns: columns}},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			text := c.head + strings.Join(rapid.SliceOfN(rapid.SampledFrom(c.parts), 0, 80).Draw(t, "parts"), "")
			r := reading{name: name, options: scan.Options{Options: c.options}}
			want, _ := r.read(t, []byte(text))
			content := []byte(text)
			if rapid.Bool().Draw(t, "gzip") {
				content = gzipped(text, rapid.IntRange(5, 40).Draw(t, "block"))
			}
			r.split, r.hurried = rapid.Int64Range(1, 60).Draw(t, "split"), rapid.Bool().Draw(t, "hurried")
			if got, _ := r.read(t, content); got != want {
				t.Fatalf("%q in ranges:\n%s\nin one read:\n%s", text, got, want)
			}
		}))
	}
}

func TestRepairRoundsAreBounded(t *testing.T) {
	// Read from inside its quotes, this text is just as good a table, so guesses are wrong for good.
	content := []byte("a,b\n1,x\n" + strings.Repeat("2,\"\n", 40_000))
	want, _ := reading{name: "in.csv"}.read(t, content)
	got, rounds := reading{name: "in.csv", split: 803}.read(t, content)
	if got != want || strings.Count(got, "\n") != 20_001 {
		t.Errorf("got %d records in ranges and %d in one read, want 20001", strings.Count(got, "\n"), strings.Count(want, "\n"))
	}
	if rounds < 2 || rounds > 4 {
		t.Errorf("took %d rounds, want the first, at most two of repairs and one after the survey", rounds)
	}
}

func TestBlocksArriveInOrderWithTheirLines(t *testing.T) {
	var content, want strings.Builder
	content.WriteString("n,text\n")
	long := strings.Repeat("x", 700_000)
	for i := range 60_000 {
		text := "some words"
		if i == 30_000 {
			text = long
		}
		fmt.Fprintf(&content, "%d,\"%s\n\"\n", i, text)
		fmt.Fprintf(&want, "%d: \"%d\" \"%s\\n\"\n", 2+2*i, i, text)
	}
	for _, split := range []int64{0, 300_000} {
		if got, _ := (reading{name: "in.csv", split: split}).read(t, []byte(content.String())); got != want.String() {
			t.Errorf("split at %d: the records differ", split)
		}
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	whole := gzipped("n,m\n"+strings.Repeat("1,2\n", 100_000), 1<<20)
	for name, c := range map[string]struct{ content, want string }{
		"endless.csv":  {"n,m\n" + strings.Repeat("1,2\n", 50_000) + strings.Repeat("x", format.MaxRecordBytes+2) + "\n", "line 50002: a record is longer than the limit of 16 MiB"},
		"short.csv.gz": {string(whole[:len(whole)-9]), "gzip"},
		"wide.csv":     {"n\x00,\x00m\x00\n\x00", "utf-16le"},
	} {
		if got, _ := (reading{name: name}).read(t, []byte(c.content)); !strings.Contains(got, c.want) || len(got) > 300 {
			t.Errorf("%s: got %.300q, want a message with %q", name, got, c.want)
		}
	}
}
