package query_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/query"
	"github.com/sluice-data/sluice/shared/record"
)

// expect runs a query at several split sizes. want is the output, or after a ! part of the error.
func expect(t *testing.T, url, sql string, layout query.Layout, want string, splitSizes ...int64) {
	t.Helper()
	for _, splitSize := range append(splitSizes, 0) {
		o, _ := options(t, url, splitSize)
		got, err := run(t, sql, o, layout)
		if refusal, refused := strings.CutPrefix(want, "!"); refused && (err == nil || !strings.Contains(err.Error(), refusal)) || !refused && (err != nil || got != want) {
			t.Errorf("%s, in ranges of %d: got %d bytes, %.300q (%v); want %d, %.300q", sql, splitSize, len(got), got, err, len(want), want)
		}
	}
}

func TestWrongGuessesDoNotCount(t *testing.T) {
	dir := folder(t, "a.csv", "id,note\n1,\"up\n2,down\n4,left\"\n3,7\" bolt\n5,\"x\n6,y\"\n")
	sizes := []int64{1, 2, 3, 5, 8, 13}
	expect(t, dir, "SELECT id FROM source", asCSV, "id\n1\n3\n5\n", sizes...)
	expect(t, dir, "SELECT id FROM source LIMIT 1 OFFSET 1", asCSV, "id\n3\n", sizes...)
	expect(t, dir, "SELECT sum(id) AS s, list(id) AS l FROM source", asCSV, "s,l\n9,\"[1,3,5]\"\n", sizes...)
	expect(t, dir, "SELECT 1 // (id - 5) FROM source", asCSV, "!a.csv: line 6: column id: ", sizes...)
}

func TestLimitEndsBeforeALaterFault(t *testing.T) {
	dir := folder(t, "a.csv", "id,name\n1,a\n2,b\n3\n4,d\n", "b.csv", "other\nx\n")
	expect(t, dir, "SELECT id FROM source LIMIT 2", asCSV, "id\n1\n2\n", 1, 4)
	expect(t, dir, "SELECT id FROM source LIMIT 0", asCSV, "id\n")
	expect(t, dir, "SELECT id FROM source LIMIT 3", asCSV, "!a.csv: line 4: the record has 1 field, not 2", 1, 4)
	o, seen := options(t, dir+"/a.csv", 3)
	o.MaxRejects = 1
	if got, err := run(t, "SELECT id FROM source", o, asCSV); got != "id\n1\n2\n4\n" || !strings.HasPrefix(fmt.Sprint(seen.notes), "[left out 1 bad record") {
		t.Errorf("got %q (%v), with notes %q", got, err, seen.notes)
	}
}

// buried puts a line where no sample looks.
func buried(usual, odd string, rows int) string {
	return strings.Repeat(usual+"\n", rows) + odd + "\n" + strings.Repeat(usual+"\n", 4*rows)
}

func TestLaterValuesWiden(t *testing.T) {
	expect(t, folder(t, "a.csv", "code\n55012\n00731\n"), "SELECT * FROM source", asCSV, "code\n55012\n00731\n")
	for _, c := range [][4]string{
		{"4", "4.6", "SELECT sum(v) AS v FROM source", "600004.6"},
		{"4", "1e-3", "SELECT min(v) AS v FROM source", "0.001"},
		{"4", "9223372036854775808", "SELECT max(v) AS v FROM source", "9223372036854775808"},
		{"55012", "00731", "SELECT min(v) AS v FROM source", "00731"},
		{"1.5", "0.12345678901234567890123", "SELECT v FROM source WHERE v < 1", "0.12345678901234567890123"},
		{"2024-02-03", "2024-02-03 10:00", "SELECT max(v) AS v FROM source", "2024-02-03 10:00:00"},
		{"true", "maybe", "SELECT min(v) AS v FROM source", "maybe"},
	} {
		expect(t, folder(t, "a.csv", "v,w\n"+buried(c[0]+",x", c[1]+",x", 30_000)), c[2], asCSV, "v\n"+c[3]+"\n", 70_001)
	}
	for _, c := range [][2]string{{`4`, `"4"`}, {`"a"`, `7`}, {`true`, `1`}, {`4`, `[4]`}, {`"2024-02-03"`, `"soon"`}} {
		dir := folder(t, "a.jsonl", buried(`{"v":`+c[0]+`}`, `{"v":`+c[1]+`}`, 10_000))
		expect(t, dir, "SELECT DISTINCT v FROM source", query.JSONLines(), fmt.Sprintf("{\"v\":%s}\n{\"v\":%s}\n", c[0], c[1]), 70_001)
	}
}

func TestManyColumnsWidenInFewPasses(t *testing.T) {
	var text strings.Builder
	for row := range 20_000 {
		if text.WriteString(`{"id":1`); row > 2000 && row < 8000 && row%50 == 0 {
			fmt.Fprintf(&text, `,"k%d":1`, row)
		}
		text.WriteString(`,"pad":"` + strings.Repeat("x", 200) + "\"}\n")
	}
	o, seen := options(t, folder(t, "a.jsonl", text.String()), 0)
	summary, err := query.Describe(t.Context(), o)
	if check(t, err); len(summary.Columns) != 2+119 || seen.passes > 4 {
		t.Errorf("%d columns in %d passes", len(summary.Columns), seen.passes)
	}
}

func TestPrintedRowsAreNeitherRepeatedNorChanged(t *testing.T) {
	const rows = 50_000
	usual := "4," + strings.Repeat("x", 30)
	text := "v,w\n" + buried(usual, "007,y", rows)
	dir := folder(t, "a.csv", text)
	expect(t, dir, "SELECT * FROM source", asCSV, text, 300_001)
	expect(t, dir, "SELECT * FROM source LIMIT 50002 OFFSET 1", asCSV, "v,w\n"+strings.Repeat(usual+"\n", rows-1)+"007,y\n"+usual+"\n"+usual+"\n", 300_001)
	expect(t, dir, "SELECT * FROM source WHERE v > 1", asCSV, `!line 50002: column v holds "007", but the rows so far were computed with the column as int; run the query again with --type 'v=string'`, 300_001)

	dir = folder(t, "0.csv", "v,w\n1,a\n", "a.csv", "v,w\n"+buried(usual, "4.5,y", rows))
	want := "v,w\n" + strings.Repeat(usual+"\n", rows) + "4.5,y\n" + strings.Repeat("4.0"+usual[1:]+"\n", 4*rows)
	expect(t, dir, "SELECT * FROM source WHERE v > 1", asCSV, want, 300_001)
}

func TestStarLosesNoKey(t *testing.T) {
	usual := `{"a":1,"b":"` + strings.Repeat("x", 30) + `"}`
	text := buried(usual, `{"a":2,"late":"here"}`, 50_000)
	dir := folder(t, "a.jsonl", text)
	expect(t, dir, "SELECT * FROM source", query.JSONLines(), text)
	expect(t, dir, "SELECT * EXCLUDE (b) FROM source WHERE a = 2", asCSV, "a,late\n2,here\n")
	expect(t, dir, "SELECT * FROM source WHERE \"late\" = 'here'", asCSV, "a,b,late\n2,,here\n")
	expect(t, dir, "SELECT * FROM source", asCSV, `!line 50001: column "late" is new`)
	o, _ := options(t, dir, 0)
	o.Types = record.Schema{{Name: "late", Type: record.Of(record.String)}}
	if got, err := run(t, "SELECT * FROM source", o, asCSV); !strings.Contains(got, "\n2,,here\n") {
		t.Errorf("with the column's type given: %v", err)
	}
}

func TestFilesMatchByName(t *testing.T) {
	dir := folder(t, "a.csv", "id,x\n1,a\n", "b.csv", "X;ID;y\nb;2;new\n", "c.csv", "id,x\n3,c\n", "d.csv", "", "e.csv", "id,x\n", "f.csv", "id\n4\n")
	expect(t, dir, "SELECT * FROM source", asCSV, "id,x,y\n1,a,\n2,b,new\n3,c,\n4,,\n")
	dir = folder(t, "a.csv", "id\n1\n", "b.md", "# Notes\nsome text\n", "c.csv", "id\n2\n", "d.csv", "id\n3\n", "e.csv", "id\n3\n")
	expect(t, dir, "SELECT count(*) FROM source", asCSV, "!b.md: it has none of the columns")
	expect(t, folder(t, "a.csv", ""), "SELECT count(*) AS n FROM source", asCSV, "n\n0\n")
	expect(t, folder(t, "a.csv", ""), "SELECT * FROM source", asCSV, "")
}

func TestS3SelectPaths(t *testing.T) {
	dir := folder(t, "a.json", `{"Rules":[{"id":"1"},{"expr":"y > x"},{"id":"2","expr":null}]}`+"\n"+`{"created":"June 27"}`)
	expect(t, dir, "SELECT id FROM S3Object[*].Rules[*].id WHERE id IS NOT MISSING", query.JSONLines(), "{\"id\":\"1\"}\n{\"id\":\"2\"}\n")
	expect(t, dir, "SELECT r.id FROM S3Object[*].Rules[*] r WHERE r.expr IS MISSING", asCSV, "id\n1\n")
	expect(t, dir, "SELECT _1.created FROM S3Object[*] WHERE Rules IS MISSING", asCSV, "created\nJune 27\n")
	expect(t, dir, "SELECT s.Rules[1].expr FROM S3Object s LIMIT 1", asCSV, "expr\ny > x\n")
	expect(t, dir, "SELECT craeted FROM S3Object", asCSV, `!did you mean "created"?`)
	dir = folder(t, "a.json", `[1, 2, 3]`)
	expect(t, dir, "SELECT count(*) AS n FROM S3Object", asCSV, "n\n3\n")
	expect(t, dir, "SELECT * FROM S3Object WHERE value > 2", query.JSONLines(), "{\"_1\":3}\n")
	expect(t, dir, "SELECT * FROM S3Object WHERE value > 2", asCSV, "value\n3\n")
}

func TestPartitionsReadBack(t *testing.T) {
	source := folder(t, "a.csv", "id,k,zip,n\n1,q=7,00731,9\n2,toys/games,10001,10\n3,..,10001,10\n4,,10001,\n")
	for _, output := range []string{"csv", "jsonl", "parquet"} {
		table := load(t, source, "output: {partition_by: [k, zip, n], format: "+output+"}")
		expect(t, table, "SELECT * FROM source ORDER BY id", asCSV, "id,k,zip,n\n1,q=7,00731,9\n2,toys/games,10001,10\n3,..,10001,10\n4,,10001,\n")
		expect(t, table, "SELECT max(n) AS n FROM source WHERE k IS NOT NULL", asCSV, "n\n10\n")
		expect(t, table, "SELECT * FROM source WHERE n > 10", asCSV, "id,k,zip,n\n")
		expect(t, table+"/k=q%3D7/", "SELECT k, zip FROM source", asCSV, "k,zip\nq=7,00731\n")
	}
}

func TestParquetFilesOfOtherTypesWiden(t *testing.T) {
	dir := t.TempDir()
	for i, c := range [][2]string{{"int", "1"}, {"double", "0.5"}, {"int", "2"}, {"int", "3"}, {"int", "4"}} {
		table := load(t, folder(t, "a.csv", "v\n"+c[1]+"\n"), "columns: {v: "+c[0]+"}\noutput: {format: parquet}")
		check(t, os.Rename(table, fmt.Sprintf("%s/%d", dir, i)))
	}
	expect(t, dir, "SELECT sum(v) AS v FROM source", asCSV, "v\n10.5\n")
}

func TestStateThatOutgrowsMemoryIsRefused(t *testing.T) {
	var text strings.Builder
	text.WriteString("id\n")
	for i := range 1_000_000 {
		fmt.Fprintln(&text, i)
	}
	o, _ := options(t, folder(t, "a.csv", text.String()), 0)
	o.Memory = job.MinMemory
	for _, sql := range []string{"SELECT count(DISTINCT id) FROM source", "SELECT id FROM source ORDER BY id"} {
		if _, err := run(t, sql, o, asCSV); !errors.Is(err, query.ErrTooLarge) || !strings.Contains(err.Error(), "Athena") {
			t.Errorf("%s: %v", sql, err)
		}
	}
	if got, err := run(t, "SELECT id FROM source ORDER BY id DESC LIMIT 1", o, asCSV); got != "id\n999999\n" {
		t.Errorf("got %q (%v)", got, err)
	}
}
