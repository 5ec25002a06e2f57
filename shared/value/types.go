// Package value parses and prints the values of a column. A value that does not fit its type is
// refused with a reason; it is never rounded, wrapped or nulled.
package value

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/suggest"
)

var decimalType = regexp.MustCompile(`^decimal\s*\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\)$`)

// typesElsewhere maps other tools' type names to ours, for hints.
var typesElsewhere = map[string]string{
	"text": "string", "varchar": "string", "char": "string", "str": "string",
	"integer": "int", "bigint": "int", "long": "int", "int64": "int", "smallint": "int",
	"float": "double", "float64": "double", "real": "double", "number": "double",
	"numeric": "decimal(p,s)", "boolean": "bool", "datetime": "timestamp", "timestamptz": "timestamp",
}

// ParseType reads a type as a pipeline file spells it.
func ParseType(text string) (record.Type, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	switch kind := record.Kind(name); kind {
	case record.String, record.Int, record.Double, record.Bool, record.Date, record.Timestamp, record.JSON:
		return record.Of(kind), nil
	}
	if match := decimalType.FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2]) // 0 if left out
		if precision < 1 || precision > record.MaxPrecision || scale > precision {
			return record.Type{}, fmt.Errorf("%s is not a valid type: decimal(p,s) has 1 to %d digits in all (p), of which s follow the point", name, record.MaxPrecision)
		}
		return record.DecimalOf(precision, scale), nil
	}
	if strings.HasPrefix(name, "decimal") {
		return record.Type{}, fmt.Errorf("type %q needs its digits in all and after the point, as in decimal(18,2); inside { }, put it in quotes", text)
	}
	valid := []string{"string", "int", "double", "decimal(p,s)", "bool", "date", "timestamp", "json"}
	base, _, _ := strings.Cut(name, "(")
	if ours, ok := typesElsewhere[base]; ok {
		name = ours
	}
	return record.Type{}, fmt.Errorf("unknown type %q%s", text, suggest.Hint(name, valid))
}
