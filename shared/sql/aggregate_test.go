package sql_test

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/value"
)

func TestAggregates(t *testing.T) {
	table("k string; n int; x double",
		`{"k":"b","n":9223372036854775807,"x":1e40}`, `{"k":"a","n":1,"x":0}`, `{"n":1,"x":-0.0}`,
		`{"k":"b","n":9223372036854775807,"x":-1e40}`, `{"k":"","x":0.5}`,
	).check(t,
		`SELECT k, count(*), sum(n) FROM source GROUP BY k`, `"b" 2 18446744073709551614 | "a" 1 1 | null 1 1 | "" 1 null`,
		`SELECT count(*), count(k), sum(n), min(k), list(k), avg(x) FROM source WHERE false`, `0 0 null null null null`,
		`SELECT k, count(*) FROM source WHERE false GROUP BY k`, ``,
		`SELECT sum(x), count(DISTINCT x), count_if(n = 1), mode(n), sum(n) // 2 FROM source`, `0.5 4 2 1 9223372036854775808`,
		`SELECT list(k), list(DISTINCT k), first(k), last(n), arg_min(k, n) FROM source`, `["b","a",null,"b",""] ["b","a",null,""] "b" null "a"`,
		`SELECT DISTINCT count(*) AS c FROM source GROUP BY k ORDER BY c LIMIT 2`, `1 | 2`,
		`SELECT DISTINCT upper(k) FROM source LIMIT 2 OFFSET 1`, `"A" | null`,
		`SELECT upper(k) || '!' FROM source GROUP BY upper(k) HAVING count(*) > 1`, `"B!"`,
		`SELECT k, count(n) AS n FROM source GROUP BY k HAVING n = 1 AND max(n) = 1`, `"a" 1 | null 1`,
		`SELECT -n AS n FROM source GROUP BY n HAVING n = 1`, `-1`,
		`SELECT _file, count(*) FROM source GROUP BY _file`, `"s3://in/sales_20240203.csv" 5`,
		`SELECT k FROM source ORDER BY n LIMIT 3`, `"a" | null | "b"`,
		`SELECT k FROM source ORDER BY n LIMIT 0`, ``,
		`SELECT 1 / count(k) FROM source WHERE k IS NULL`, `"1.0" is divided by zero; NULLIF(divisor, 0) gives null instead`,
		`SELECT sum(99999999999999999999999999999999999999) FROM source`, `sum: the total has more than 38 digits; CAST the values to DOUBLE`,
		`SELECT sum(99999999999999999999999999999999999999 * sign(x)) FROM source`, `99999999999999999999999999999999999999`,
	)
	source{lines: []string{`{"k":"é"}`, `{"k":null}`, `{"k":"\u00e9"}`, `{}`}}.check(t, `SELECT k, count(*) FROM source GROUP BY k`, `"é" 2 | null 2`)
}

func TestSumOfDoublesIsExactInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, exact := table("x double"), new(big.Rat)
		for _, n := range rapid.SliceOfN(rapid.Int64(), 1, 30).Draw(t, "values") {
			x := float64(n) * rapid.SampledFrom([]float64{1e-20, 0.1, 1, 1e15}).Draw(t, "scale")
			s.lines = append(s.lines, fmt.Sprintf(`{"x":%v}`, x))
			exact.Add(exact, new(big.Rat).SetFloat64(x))
		}
		want, _ := exact.Float64()
		r, err := s.run(`SELECT sum(x) FROM source`, sql.BindOptions{}, rapid.IntRange(1, 30).Draw(t, "size"))
		if err != nil || r.String() != string(value.AppendDouble(nil, want)) {
			t.Fatalf("got %v, %v; want %v", r, err, want)
		}
	})
}

func TestManyRowsAndGroups(t *testing.T) {
	const rows, groups = 12000, 5000
	s := table("id int; k int")
	var ids []int
	for id := range rows {
		s.lines, ids = append(s.lines, fmt.Sprintf(`{"id":%d,"k":%d}`, id, id*7%groups)), append(ids, id)
	}
	slices.SortStableFunc(ids, func(a, b int) int { return b*7%groups - a*7%groups })
	for query, want := range map[string]string{
		`SELECT id FROM source ORDER BY k DESC LIMIT 2 OFFSET 1500`:                                        fmt.Sprint(ids[1500], " | ", ids[1501]),
		`SELECT count(DISTINCT k), count(DISTINCT 'k' || k), count(DISTINCT md5(k)) FROM source`:           `5000 5000 5000`,
		`SELECT min(id), count(*) FROM source GROUP BY k, k * 1.5 HAVING count(*) > 1 LIMIT 1 OFFSET 4999`: `4999 2`,
	} {
		if r, err := s.run(query, sql.BindOptions{}, 700); err != nil || r.String() != want {
			t.Errorf("%s: got %v, %v; want %s", query, r, err, want)
		}
	}
}
