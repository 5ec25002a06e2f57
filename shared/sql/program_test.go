package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/querygen"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/value"
)

func parse(t testing.TB, text string) *sql.Query {
	t.Helper()
	query, err := sql.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return query
}

func bind(t testing.TB, text string, schema record.Schema, o sql.BindOptions) *sql.Program {
	t.Helper()
	program, err := parse(t, text).Bind(schema, o)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func expect(t *testing.T, what string, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s\n got %s\nwant %s", what, got, want)
	}
}

func TestRowWise(t *testing.T) {
	for text, want := range map[string]string{
		`SELECT 1 + sum(a) FROM source`:   "SUM",
		`SELECT DISTINCT a FROM source`:   "DISTINCT",
		`SELECT a FROM source GROUP BY a`: "GROUP BY",
		`SELECT a FROM source ORDER BY a`: "ORDER BY",
		`SELECT a FROM source LIMIT 1`:    "LIMIT",
	} {
		if err := parse(t, text).RowWise(); err == nil || !strings.Contains(err.Error(), "cannot use "+want) {
			t.Errorf("%s: %v", text, err)
		}
	}
	if err := parse(t, `SELECT * FROM source WHERE a > 1`).RowWise(); err != nil {
		t.Error(err)
	}
}

func TestRecords(t *testing.T) {
	for from, want := range map[string]string{
		`source`: ``, `S3Object[*] s`: ``, `S3Object[*].Records r`: `Records`, `S3Object[*][*]`: `[*]`,
		`S3Object[*].a[0]['b.c'][*].id`: `a[0]."b.c"[*]`, `S3Object[*].*`: `$.*`,
	} {
		expect(t, from, parse(t, "SELECT * FROM "+from).Records(), want)
	}
}

func TestSchemaInputsAndFilters(t *testing.T) {
	program := bind(t, `SELECT ID, s.tags.kind, pay * 2, NULL AS n, id FROM source s
		WHERE 3 < id AND pay BETWEEN 1 AND '2.5' AND seen >= DATE '2020-01-01' AND score > 1 AND (id = 1 OR id = 2) AND id < 7.5`,
		people.schema, sql.BindOptions{RenameDuplicates: true})
	expect(t, "schema", program.Schema().String(), "id int, kind json, pay * 2 decimal(9,2), n string, id_1 int")
	var got []string
	for _, input := range program.Inputs() {
		got = append(got, input.Name)
	}
	for _, f := range program.Filters() {
		got = append(got, f.Column+f.Op+string(value.AppendText(nil, &f.Value, 0)))
	}
	expect(t, "inputs and filters", strings.Join(got, " "), "id tags pay seen score id>3 pay>=1.00 pay<=2.50 seen>=2020-01-01 00:00:00")
}

func TestExpose(t *testing.T) {
	for keep, want := range map[bool]string{false: `{"a":1} "x"`, true: `{"a":1,"day":"x"} "x"`} {
		r, err := source{lines: []string{`{"a":1,"day":"x"}`}}.run(`SELECT * FROM source`, sql.BindOptions{Expose: []string{"day"}, KeepExposed: keep}, 1)
		expect(t, fmt.Sprint("keep ", keep), fmt.Sprint(r, err), want+" <nil>")
	}
}

func TestPartitions(t *testing.T) {
	partitions := table("year int; region string").schema
	values := []record.Vector{{Type: partitions[0].Type, Ints: []int64{2024}}, {Type: partitions[1].Type, Strings: []string{""}, Nulls: []bool{true}}}
	for where, want := range map[string]string{ // with the year known, and with both
		`year = 2024`: "true true", `s.year > 2024 AND n = 1`: "false false", `year = 1 OR n = 1`: "true true",
		`region = 'eu'`: "true false", `region IS NULL`: "true true", `_file LIKE '%.csv'`: "true true", `1 / (year - 2024) > 1`: "true true",
	} {
		query := parse(t, "SELECT * FROM source s WHERE "+where)
		expect(t, where, fmt.Sprint(query.Admits(partitions[:1], values[:1]), query.Admits(partitions, values)), want)
	}

	program := bind(t, `SELECT * FROM source WHERE n < year`, table("n int").schema, sql.BindOptions{Partitions: partitions})
	in := &record.Batch{Columns: []record.Vector{{Type: partitions[0].Type, Ints: []int64{1, 3000}}}, Sources: []int32{0, 1}}
	out, _ := program.NewEvaluator(sql.File{Partitions: values}).Run(in)
	var r result
	r.add(out)
	expect(t, "rows", r.String(), "1 2024 null")
}

func TestLimits(t *testing.T) {
	doubling := "SELECT id AS a0"
	for i := range 200 {
		doubling += fmt.Sprintf(", greatest(a%d, a%[1]d + 0) AS a%d", i, i+1)
	}
	for text, want := range map[string]string{
		"SELECT " + strings.Repeat("(", 101) + "1":                                                      "nests more than 100 deep",
		"SELECT " + strings.Repeat("CASE WHEN ", 101):                                                   "nests more than 100 deep",
		"SELECT " + strings.Repeat("abs(", 100) + "1 +":                                                 "ends too early",
		"SELECT " + strings.Repeat("NOT ", 10_000) + "true FROM source":                                 "10000 operations",
		"SELECT " + strings.Repeat(" ", 256<<10):                                                        "longer than 256 KiB",
		"SELECT name FROM source WHERE id IN (" + strings.Repeat("7,", 11_000) + "1)":                   "Ada",
		doubling + " FROM source WHERE a200 = 3":                                                        "3 3 3",
		"SELECT " + strings.Repeat("nullif(", 60) + "id" + strings.Repeat(", 10)", 60) + " FROM source": "1 | null | 3",
	} {
		if got := fmt.Sprint(people.run(text, sql.BindOptions{}, 3)); !strings.Contains(got, want) {
			t.Errorf("%.40s: got %.200s, want %s", text, got, want)
		}
	}
}

// prepare returns a function that evaluates, and if need be accumulates, one batch.
func prepare(t testing.TB, text string, rows int) (run func() *record.Batch, in *record.Batch) {
	s := source{schema: querygen.Schema()}
	program := bind(t, text, s.schema, sql.BindOptions{})
	decoder, err := s.decoder(program.Inputs())
	if err != nil {
		t.Fatal(err)
	}
	records, err := decoder.Decode([]byte(strings.Join(querygen.Lines(1, rows), "\n")), true)
	if err != nil {
		t.Fatal(err)
	}
	evaluator, at := program.NewEvaluator(testFile), sql.Position{}
	var accumulator *sql.Accumulator
	if !parse(t, text).Streams() {
		accumulator = program.NewAccumulator()
	}
	return func() *record.Batch {
		out, _ := evaluator.Run(&records.Batch)
		if at.Offset++; accumulator != nil {
			accumulator.Add(out, at)
		}
		return out
	}, &records.Batch
}

var workloads = map[string]string{
	"star":       `SELECT *, CAST(ts AS DATE) AS day FROM source`,
	"filter":     `SELECT id, s FROM source WHERE n > 2 AND tag = 'red'`,
	"arithmetic": `SELECT n * 1000 + k, x / 2, price * 1.19, CASE WHEN n > 5 THEN 'high' ELSE 'low' END FROM source`,
	"text":       `SELECT upper(s) || tag, strftime(ts, '%Y-%m'), md5(s), n::string::int FROM source WHERE s LIKE '%a%' OR k IN (1, 2)`,
	"unnest":     `SELECT id, w FROM source CROSS JOIN UNNEST(regexp_split_to_array(s, '\W+')) AS t(w)`,
	"group int":  `SELECT k, count(*) FROM source GROUP BY k`,
	"group text": `SELECT tag, count(*) FROM source GROUP BY tag`,
	"sums":       `SELECT tag, k, sum(n), avg(x), max(ts) FROM source GROUP BY ALL`,
	"top":        `SELECT id FROM source ORDER BY x DESC LIMIT 10`,
}

func TestRowsCostNoAllocation(t *testing.T) {
	for name, text := range workloads {
		run, _ := prepare(t, text, 2000)
		for range 5 {
			run()
		}
		if allocations := testing.AllocsPerRun(3, func() { run() }); allocations > 4 {
			t.Errorf("%s: %v allocations for a batch", name, allocations)
		}
	}
}

func TestColumnsPassWithoutCopying(t *testing.T) {
	run, in := prepare(t, `SELECT ts FROM source WHERE id >= 0`, 10)
	in.Columns[0].Texts = make([]string, 10)
	if out := run(); &out.Columns[0].Ints[0] != &in.Columns[0].Ints[0] || &out.Columns[0].Texts[0] != &in.Columns[0].Texts[0] {
		t.Error("the column was copied")
	}
}

func TestBytesGrowWithGroups(t *testing.T) {
	const groups = 10_000
	program := bind(t, `SELECT id, count(*) FROM source GROUP BY id`, people.schema, sql.BindOptions{})
	var batch record.Batch
	batch.Reset(people.schema[:1], groups)
	for i := range batch.Columns[0].Ints {
		batch.Columns[0].Ints[i] = int64(i)
	}
	accumulator := program.NewAccumulator()
	accumulator.Add(&batch, sql.Position{})
	if each := accumulator.Bytes() / groups; each < 32 || each > 200 {
		t.Errorf("%d bytes for each group", each)
	}
}

func BenchmarkRun(b *testing.B) {
	const rows = 4096
	for name, text := range workloads {
		b.Run(name, func(b *testing.B) {
			run, _ := prepare(b, text, rows)
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}

func BenchmarkParseAndBind(b *testing.B) {
	for b.Loop() {
		bind(b, workloads["star"], querygen.Schema(), sql.BindOptions{})
	}
}
