package draft

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/folder"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// noFaults fails a read at its first bad record.
type noFaults struct{}

func (noFaults) Prepare(b *scan.Block) error {
	if len(b.Faults) > 0 {
		return b.Fail(b.Faults[0])
	}
	return nil
}

func (noFaults) Append() error { return nil }
func (noFaults) Flush() error  { return nil }

var (
	athenaName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	names      = []string{"id", "ID", "id_2", "_2", "", " a b ", "a.b", "*", "$", "x[0]", "null", "é", "a: #b", "a'b", "rescued", "\u2028x", "CHOOSE"}
	families   = [][]string{
		{"1", "-20", "0", "007", "4111111111111111", "NA", "-", ""},
		{"1", "2.5", "1e-3", "NaN", "0.1234567890123456789012", "123456789012345.67", `\N`},
		{"1", "3,14", "1.234", "1.234,5", "1,234.5", "1 234", "1,234"},
		{"2024-02-03", "13/02/2024", "01/02/2024", "02/13/2024", "13.02.2024 4:05 PM", "2024-02-03T04:05Z", "05-Jan-24", "NULL"},
		{"true", "FALSE", "yes", "no", "Total", "a\nb", `a"b`, " x", "?"},
	}
)

func drawFile(t *rapid.T) string {
	header := rapid.SliceOfN(rapid.SampledFrom(names), 1, 4).Draw(t, "names")
	rows := [][]string{header}
	for range rapid.IntRange(1, 4).Draw(t, "rows") {
		rows = append(rows, nil)
	}
	for range header {
		values := rapid.SliceOfN(rapid.SampledFrom(rapid.SampledFrom(families).Draw(t, "family")), 1, 3).Draw(t, "values")
		for i := 1; i < len(rows); i++ {
			rows[i] = append(rows[i], values[i%len(values)])
		}
	}
	var text strings.Builder
	if rapid.Bool().Draw(t, "json") {
		for _, row := range rows[1:] {
			text.WriteString(jsonRecord(header, row))
		}
		return text.String()
	}
	delimiter := rapid.SampledFrom([]string{",", ";", "\t"}).Draw(t, "delimiter")
	for _, row := range rows {
		for i, cell := range row {
			if strings.ContainsAny(cell, delimiter+"\"\n") {
				row[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
		}
		text.WriteString(strings.Join(row, delimiter) + "\n")
	}
	return text.String()
}

func jsonRecord(keys, values []string) string {
	members := map[string]json.RawMessage{}
	for i, key := range keys {
		if members[key] = []byte(values[i]); !json.Valid(members[key]) {
			members[key] = must(json.Marshal(values[i]))
		}
	}
	return string(must(json.Marshal(members))) + "\n"
}

func TestADraftWithNothingToChooseReadsItsSource(t *testing.T) {
	ctx, dir, from := t.Context(), t.TempDir(), folder.New("")
	path := filepath.Join(dir, "data")
	source := must(spec.Overrides{From: path}.Source())
	rapid.Check(t, func(t *rapid.T) {
		file := drawFile(t)
		must(0, os.WriteFile(path, []byte(file), 0o666))
		draft, err := Write(ctx, source, must(store.ParseURL(dir, "")))
		if err != nil && strings.Trim(file, ",;\t\n") == "" {
			return
		} else if err != nil {
			t.Fatalf("%q: %v", file, err)
		}
		if warnings := strings.Join(draft.Warnings, "\n"); strings.Contains(warnings, "choose") || strings.Contains(warnings, "bad record") {
			return
		}
		p, err := spec.Parse([]byte(draft.Text), "elsewhere/p.yaml")
		if err != nil {
			t.Fatalf("%q: %v\n%s", file, err, draft.Text)
		}
		for _, column := range p.Columns {
			if !athenaName.MatchString(column.Name) {
				t.Fatalf("%q: Athena would not take the name %q", file, column.Name)
			}
		}
		o := job.ScanOptions(&p.Source)
		o.Options = p.FormatOptions()
		plan, err := scan.Inspect(ctx, from, must(from.Stat(ctx, p.Source.URL.Key)), o)
		if err != nil {
			t.Fatalf("%q: %v\n%s", file, err, draft.Text)
		}
		if outcome := must(plan.Read(ctx, from, plan.Whole()[0], scan.ReadOptions{Wanted: p.Columns}, noFaults{})); outcome.Failure != nil {
			t.Fatalf("%q: %v\n%s", file, outcome.Failure, draft.Text)
		}
	})
}

func TestTableLiesOutsideTheSource(t *testing.T) {
	for _, c := range [][3]string{
		{"/data/in/", "/work", "/work/lake/in/"},
		{"/data/in/", "/data/in/sub", "/data/lake/in/"},
		{"/work/lake/", "/work", "/work/in_lake/in/"},
		{"/work/lake/in/", "/work", "/work/lake/lake/in/"},
	} {
		at := func(path string) store.Location { return store.Location{Key: path[1:]} }
		if got := tableURL(at(c[0]), at(c[1]), "in"); got != at(c[2]) {
			t.Errorf("source %s from %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
