package sql_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice-data/sluice/internal/querygen"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/sql/aggregate"
	"github.com/sluice-data/sluice/shared/sql/expr"
)

var tries = flag.Int("tries", 10, "random argument lists for each function")

// checkSound wants any query to be refused with a place, or to give valid values that do not depend
// on the size of the batches.
func checkSound(t *testing.T, s source, text string) {
	defer func() {
		if failure := recover(); failure != nil {
			t.Errorf("%s: %v\n%s", text, failure, debug.Stack())
		}
	}()
	whole, err := s.run(text, sql.BindOptions{}, len(s.lines))
	if mistake, ok := errors.AsType[*sql.Error](err); ok && (mistake.Line < 1 || mistake.Column < 1) {
		t.Errorf("%s: no place in %v", text, err)
	}
	if err != nil {
		return
	}
	for _, row := range whole.rows {
		for _, value := range row {
			if !jsonpath.Valid(value) && strings.Count(value, "[")+strings.Count(value, "{") < jsonpath.MaxNesting || !utf8.ValidString(value) {
				t.Errorf("%s: invalid value %q", text, value)
			}
		}
	}
	if parse(t, text).Streams() {
		if pieces, err := s.run(text, sql.BindOptions{}, 3); err != nil || pieces.String() != whole.String() {
			t.Errorf("%s: %v, but in small batches %v, %v", text, whole, pieces, err)
		}
	}
}

func FuzzQuery(f *testing.F) {
	for _, text := range querygen.Queries(7, 60) {
		f.Add(text)
	}
	f.Add("SELECT * EXCLUDE (n), s.a[0].b, TO_STRING(`2010T`, 'y') FROM S3Object[*].a[*] s, UNNEST([1]) t(u) WHERE s._1 IS MISSING")
	lines := querygen.Lines(7, 12)
	f.Fuzz(func(t *testing.T, text string) {
		checkSound(t, source{schema: querygen.Schema(), lines: lines}, text)
		checkSound(t, source{lines: lines}, text)
	})
}

func TestEveryFunctionTakesAnyArguments(t *testing.T) {
	arguments := strings.Fields(`n k big x price s s tag flag d ts NULL 0 1 -1 2 -9223372036854775808 1e308 'nan'::double 0.5 '' 'day' '%Y' '(a)|b' 'UTC' '$.a'
		[n,k] [s] [] to_json(s) json_object('a',[n]) to_json(x) INTERVAL(n)DAY 99999999999999999999999999999999999999 .00000000000000000000000000000000000001`)
	random, s := rand.New(rand.NewPCG(1, 3)), source{schema: querygen.Schema(), lines: querygen.Lines(1, 12)}
	templates := strings.Split(`? + ?;? - ?;? * ?;? / ?;? // ?;? % ?;? < ?;? || ?;- ?;(?)[?];? -> ?;? IN (?, ?);? LIKE ?;? AND ?;(?).a;(?)::int;(?)::decimal(38,37);(?)::date;(?)::json;(?)::int[]`, ";")
	for _, name := range append(expr.Names(), aggregate.Names()...) {
		templates = append(templates, name+"(?)", name+"(?, ?)", name+"(?, ?, ?)")
	}
	for _, template := range templates {
		for range *tries {
			text := template
			for strings.Contains(text, "?") {
				text = strings.Replace(text, "?", arguments[random.IntN(len(arguments))], 1)
			}
			checkSound(t, s, "SELECT "+text+" FROM source")
		}
	}
}
