package sql_test

import "testing"

var people = table("id int; name string; pay decimal(8,2); born date; seen timestamp; score double; tags json",
	`{"id":1,"name":"Ada","pay":10.50,"born":"1990-01-31","seen":"2021-09-30 17:00:00","score":1.5,"tags":["a","b"]}`,
	`{"id":10,"name":"Émile","pay":-0.25,"born":"2000-02-29","seen":"2021-10-01 00:00:00.5","score":-2,"tags":[]}`,
	`{"id":3}`,
)

func TestSelectList(t *testing.T) {
	people.check(t,
		`SELECT * FROM source WHERE id = 3`, `3 null null null null null null`,
		`select s._2, _1 from S3Object s where s.id = '10';`, `"Émile" 10`,
		`SELECT s.* EXCLUDE (pay, born, seen, tags) REPLACE (id * 2 AS id) FROM source AS s`, `2 "Ada" 1.5 | 20 "Émile" -2.0 | 6 null null`,
		`SELECT CAST(seen AS DATE) AS day FROM source WHERE day > '2021-09-30'`, `"2021-10-01"`,
		`SELECT id + 1 a, a * 2 b, FROM source WHERE b > 4 -- note`, `11 22 | 4 8`,
		`SELECT -id AS id FROM source WHERE id > 3`, `-10`,
		`SELECT "NAME", source.id, s['pay'] FROM source s WHERE name LIKE 'A%'`, `"Ada" 1 10.50`,
		`SELECT strptime(regexp_extract(_file, '\d{8}'), '%Y%m%d')::date, _modified FROM source WHERE id = 1`, `"2024-02-03" "2024-02-04 05:06:07"`,
		`SELECT id, x FROM source CROSS JOIN UNNEST(tags) AS t(x)`, `1 "a" | 1 "b"`,
		`SELECT name, count(*) FROM source GROUP BY 1 ORDER BY name DESC`, `"Émile" 1 | "Ada" 1 | null 1`,
	)
}
