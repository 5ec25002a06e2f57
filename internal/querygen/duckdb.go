package querygen

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
)

const script = `
import duckdb, json, sys
columns, rows, queries = sys.argv[1:]
db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
db.execute(f"CREATE TABLE source AS SELECT * FROM read_json(?, format='newline_delimited', columns={columns})", [rows])
for query in json.load(open(queries, encoding="utf-8")):
    try:
        result = db.sql(query)
        print(json.dumps({"types": list(map(str, result.types)), "rows": result.project("COLUMNS(*)::VARCHAR").fetchall()}))
    except duckdb.Error as error:
        print(json.dumps({"error": str(error)}))
`

// Answer is what DuckDB gave for a query.
type Answer struct {
	Types []string
	Rows  [][]*string
	Error string
}

// Answers runs the queries over the lines in one DuckDB process.
func Answers(t *testing.T, lines, queries []string) []Answer {
	t.Helper()
	var types []string
	for _, c := range columns {
		types = append(types, fmt.Sprintf("%s: '%s'", c.Name, strings.Replace(c.Type.String(), "int", "bigint", 1)))
	}
	list, err := json.Marshal(queries)
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"{" + strings.Join(types, ", ") + "}"}
	for _, content := range [][]byte{[]byte(strings.Join(lines, "\n")), list} {
		path := filepath.Join(t.TempDir(), "input.json")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	decoder, answers := json.NewDecoder(strings.NewReader(string(testenv.Python(t, script, args...)))), make([]Answer, len(queries))
	for i := range answers {
		if err := decoder.Decode(&answers[i]); err != nil {
			t.Fatal(err)
		}
	}
	return answers
}

// Check compares rows with the answer. Each value is its text as CSV output has it, or nil for null.
func (a Answer) Check(rows [][]*string) error {
	if a.Error != "" {
		return fmt.Errorf("DuckDB failed: %s", a.Error)
	}
	if len(rows) != len(a.Rows) {
		return fmt.Errorf("%d rows, and DuckDB has %d", len(rows), len(a.Rows))
	}
	for i, row := range rows {
		if len(row) != len(a.Types) {
			return fmt.Errorf("%d columns, and DuckDB has %d", len(row), len(a.Types))
		}
		for j, got := range row {
			if want := a.Rows[i][j]; !same(got, want, a.Types[j]) {
				return fmt.Errorf("row %d, column %d is %s, and DuckDB has %s", i, j+1, show(got), show(want))
			}
		}
	}
	return nil
}

func show(text *string) string {
	if text == nil {
		return "null"
	}
	return strconv.Quote(*text)
}

// same allows for DuckDB's sums of doubles, which are not exact, and for trailing zeros.
func same(got, want *string, duckType string) bool {
	switch {
	case got == nil || want == nil:
		return got == want
	case *got == *want:
		return true
	case duckType == "DOUBLE":
		x, errX := strconv.ParseFloat(*got, 64)
		y, errY := strconv.ParseFloat(*want, 64)
		return errX == nil && errY == nil && math.Abs(x-y) <= 1e-11*max(math.Abs(y), 1)
	case strings.HasPrefix(duckType, "DECIMAL"):
		x, okX := new(big.Rat).SetString(*got)
		y, okY := new(big.Rat).SetString(*want)
		return okX && okY && x.Cmp(y) == 0
	}
	return false
}
