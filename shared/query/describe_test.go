package query_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/query"
)

func TestDescribe(t *testing.T) {
	const rows = 300_000
	var text strings.Builder
	text.WriteString("id,kind,skewed,day,x\n")
	for i := range rows {
		skewed := fmt.Sprint("v", i)
		if i%5 == 0 {
			skewed = "common"
		}
		fmt.Fprintf(&text, "%d,%s,%s,2024-01-%02d,%s\n", i, []string{"a", "bb", "a", ""}[i%4], skewed, 1+i%30, []string{"0.5", "10.5", "NaN"}[i%3])
	}
	near := func(got, want int64, share float64) bool { return math.Abs(float64(got-want)) <= share*float64(want) }
	for _, splitSize := range []int64{0, 1 << 20} {
		o, _ := options(t, folder(t, "a.csv", text.String()), splitSize)
		s, err := query.Describe(t.Context(), o)
		check(t, err)
		var exact []string
		for _, c := range s.Columns {
			line := fmt.Sprintln(c.Name, c.Type, c.Count, c.Nulls, *c.Min, *c.Max)
			if !c.Approximate {
				line = fmt.Sprintln(strings.TrimSpace(line), c.Distinct, c.Commonest[:2], c.HistogramOf, c.Histogram[0], c.Histogram[len(c.Histogram)-1])
			}
			exact = append(exact, line)
		}
		if got, want := strings.Join(exact, ""), `id int 300000 0 0 299999
kind string 225000 75000 a bb 2 [{a 150000} {bb 75000}] length {1 150000} {2 75000}
skewed string 300000 0 common v99999
day date 300000 0 2024-01-01 2024-01-30 30 [{2024-01-01 10000} {2024-01-02 10000}] value {2024-01-01 30000} {2024-01-28 30000}
x double 300000 0 0.5 nan 3 [{0.5 100000} {10.5 100000}] value {0.5 100000} {9.5 100000}
`; got != want || s.Rows != rows {
			t.Errorf("%d rows, and\n%swant\n%s", s.Rows, got, want)
		}
		id, skewed := s.Columns[0], s.Columns[2]
		if !near(id.Distinct, rows, 0.03) || len(id.Commonest) > 0 || len(id.Histogram) != 10 || !near(id.Histogram[3].Count, rows/10, 0.15) {
			t.Errorf("id: %+v", id)
		}
		if !near(skewed.Distinct, rows*4/5, 0.03) || len(skewed.Commonest) != 1 || !near(skewed.Commonest[0].Count, rows/5, 0.1) {
			t.Errorf("skewed: %+v", skewed)
		}
	}
}
