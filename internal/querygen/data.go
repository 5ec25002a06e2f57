// Package querygen makes a table with nulls and awkward values, queries over it, and DuckDB's
// answers to them. The same seed always gives the same ones.
package querygen

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
)

type column struct {
	record.Field
	values []string // as JSON
}

func of(name string, t record.Type, values string) column {
	return column{record.Field{Name: name, Type: t}, strings.Split(values, "|")}
}

// The values are chosen so that inferring the columns' types gives equivalent ones, except that
// price could as well be a double.
var columns = []column{
	of("id", record.Of(record.Int), ""),
	of("n", record.Of(record.Int), "0|1|-1|2|3|7|-7|10|99|-100|1000"),
	of("k", record.Of(record.Int), "0|1|2|3"),
	of("big", record.Of(record.Int), "9223372036854775807|-9223372036854775807|9007199254740993|9007199254740992|-1|0"),
	of("x", record.Of(record.Double), "0.0|0.1|-0.5|1.5|2.5|-2.5|3.0|1e-7|1234.5678|0.30000000000000004|-99.99"),
	of("price", record.DecimalOf(9, 2), "0.00|0.01|-0.01|0.50|1.25|-1.50|2.50|19.99|100.00|-999.95"),
	of("s", record.Of(record.String), `""|" "|"a"|"A"|"ab"|"abc abc"|" pad "|"é"|"Ünï çödé"|"日本語"|"😀x"|"a,b,,c"|"50%"|"a_b"|"it's"|"say \"hi\""|"back\\slash"|"two\nlines"|"007"|"null"|"fifteen letters"|"fifteen letters!"|"fifteen letters?"`),
	of("tag", record.Of(record.String), `"red"|"green"|"blue"|"Red"`),
	of("flag", record.Of(record.Bool), "true|false"),
	of("d", record.Of(record.Date), `"1969-12-31"|"1970-01-01"|"1900-02-28"|"2000-02-29"|"2020-12-31"|"2021-01-03"|"2021-01-31"|"2021-03-31"|"2024-12-30"`),
	of("ts", record.Of(record.Timestamp), `"1969-12-31 23:59:59.5"|"1970-01-01 00:00:00"|"2000-02-29 12:00:00"|"2021-01-31 23:59:59.999999"|"2021-02-28 00:00:00"|"2021-09-30 17:00:00"|"2024-03-31 02:30:15.25"`),
}

// Schema lists the table's columns. The first counts the rows.
func Schema() (schema record.Schema) {
	for _, c := range columns {
		schema = append(schema, c.Field)
	}
	return schema
}

// Lines returns the table's rows as JSON objects.
func Lines(seed uint64, rows int) []string {
	random, lines := rand.New(rand.NewPCG(seed, 1)), make([]string, rows)
	for row := range lines {
		line := fmt.Appendf(nil, `{"id":%d`, row)
		for _, c := range columns[1:] {
			value := c.values[random.IntN(len(c.values))]
			if random.IntN(7) == 0 {
				value = "null"
			}
			line = fmt.Appendf(line, ",%q:%s", c.Name, value)
		}
		lines[row] = string(line) + "}"
	}
	return lines
}
