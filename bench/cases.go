package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/suggest"
)

// benchCase is one job that every tool does.
type benchCase struct {
	name, group string
	input       input
	command     string // run, query or describe; default run
	query       query
	output      string // csv, jsonl, parquet or text, in its default compression
	partitionBy []string
}

// query is SQL that Sluice and DuckDB share, and the name of its Polars twin in peers.py.
type query struct{ SQL, Twin string }

func bucketed(n int) query {
	return query{fmt.Sprintf("SELECT *, id %% %d AS bucket FROM source", n), fmt.Sprintf("bucket %d", n)}
}

var (
	byDay    = query{"SELECT *, CAST(start_timestamp AS DATE) AS day FROM source", "by_day"}
	liked    = query{"SELECT * FROM source WHERE stars >= 2", "liked"}
	emails   = query{"SELECT email FROM source", "emails"}
	heavySQL = query{`SELECT id, UPPER(last_name) || ', ' || first_name AS name, REGEXP_EXTRACT(email, '@([a-z]+)', 1) AS host,
		CASE WHEN salary >= 7000 THEN 'high' WHEN salary >= 3000 THEN 'middle' ELSE 'low' END AS band,
		EXTRACT(YEAR FROM dob) AS born, STRFTIME(dob, '%d.%m.%Y') AS birthday, salary * 12 + id % 100 AS yearly,
		CHAR_LENGTH(COALESCE(note, '')) AS note_length FROM source WHERE ip_address LIKE '10.1%' OR gender = 'F'`, "heavy"}
)

func allCases() []benchCase {
	day, bucket := []string{"day"}, []string{"bucket"}
	cases := slices.Concat(
		inGroup("standard",
			benchCase{name: "sensors", input: input{data: sensors}, query: byDay, output: "csv", partitionBy: day},
			benchCase{name: "reviews", input: input{data: reviews}, query: liked, output: "jsonl"},
			benchCase{name: "people", input: input{data: people}, output: "parquet", partitionBy: []string{"gender", "salary"}},
			benchCase{name: "ratings", input: input{data: ratings}, output: "parquet", partitionBy: []string{"rating"}}),
		inGroup("shapes",
			benchCase{name: "wide", input: input{data: wide}, output: "parquet"},
			benchCase{name: "numbers", input: input{data: trades}, output: "parquet"},
			benchCase{name: "long-text", input: input{data: articles}, output: "parquet"},
			benchCase{name: "nested", input: input{data: activity}, output: "parquet"},
			benchCase{name: "non-ascii", input: input{data: messages}, output: "jsonl"},
			benchCase{name: "gzip-input", input: input{data: sensors, suffix: ".gz"}, query: byDay, output: "parquet", partitionBy: day},
			benchCase{name: "zstd-input", input: input{data: reviews, suffix: ".zst"}, query: liked, output: "parquet"},
			benchCase{name: "parquet-input", input: input{data: sensors, format: "parquet"}, query: byDay, output: "parquet", partitionBy: day},
			benchCase{name: "heavy-sql", input: input{data: people}, query: heavySQL, output: "parquet"}),
		inGroup("partitions",
			benchCase{name: "partitions-5", input: input{data: people}, query: bucketed(5), output: "parquet", partitionBy: bucket},
			benchCase{name: "partitions-1000", input: input{data: people}, query: bucketed(1000), output: "parquet", partitionBy: bucket},
			benchCase{name: "partitions-5000", input: input{data: people}, query: bucketed(5000), output: "parquet", partitionBy: bucket}),
		inGroup("formats", formatCases()...),
		inGroup("files",
			benchCase{name: "small-files", input: input{data: people, scattered: true}, output: "csv"}),
		inGroup("queries",
			benchCase{name: "filter-csv", input: input{data: people}, command: "query",
				query: query{"SELECT id, email FROM source WHERE gender = 'F' AND salary > 8000", "well_paid"}},
			benchCase{name: "filter-jsonl", input: input{data: reviews}, command: "query",
				query: query{"SELECT review_id, useful FROM source WHERE useful > 5", "useful"}},
			benchCase{name: "group-csv", input: input{data: people}, command: "query",
				query: query{"SELECT gender, salary, COUNT(*) AS n FROM source GROUP BY gender, salary", "count gender salary"}},
			benchCase{name: "group-jsonl", input: input{data: reviews}, command: "query",
				query: query{"SELECT stars, COUNT(*) AS n FROM source GROUP BY stars", "count stars"}},
			benchCase{name: "describe", input: input{data: people}, command: "describe"}))
	for i := range cases {
		c := &cases[i]
		c.command, c.output = cmp.Or(c.command, "run"), cmp.Or(c.output, "csv")
		c.query = cmp.Or(c.query, query{"SELECT * FROM source", "all"})
		c.input.format = cmp.Or(c.input.format, c.input.data.format)
	}
	return cases
}

func formatCases() (cases []benchCase) {
	formats := []string{"csv", "jsonl", "parquet", "text"}
	for _, from := range formats {
		for _, to := range formats {
			c := benchCase{name: from + "-to-" + to, input: input{data: people, format: from}, output: to}
			if from == "text" {
				c.input.data = logs
			} else if to == "text" {
				c.query = emails
			}
			cases = append(cases, c)
		}
	}
	return cases
}

func inGroup(group string, cases ...benchCase) []benchCase {
	for i := range cases {
		cases[i].group = group
	}
	return cases
}

// chooseCases takes a comma-separated list of cases and groups, or "all".
func chooseCases(list string) ([]benchCase, error) {
	cases, wanted, known := allCases(), strings.Split(list, ","), []string{"all"}
	for _, c := range cases {
		known = append(known, c.name, c.group)
	}
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown case %q%s", name, suggest.Hint(name, known))
		}
	}
	return slices.DeleteFunc(cases, func(c benchCase) bool {
		return !slices.ContainsFunc(wanted, func(name string) bool { return name == "all" || name == c.name || name == c.group })
	}), nil
}
