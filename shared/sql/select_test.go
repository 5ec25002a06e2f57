package sql_test

import (
	"testing"

	"github.com/sluice-data/sluice/shared/record"
)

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

func TestMistakes(t *testing.T) {
	people.check(t,
		"SELECT id,\n  nmae FROM source", `line 2, column 3: unknown column "nmae"; did you mean "name"?`,
		`SELECT s.nmae FROM source s`, `line 1, column 10: unknown column "nmae"; did you mean "name"?`,
		`SELECT id FROM source WHERE name = "Ada"`, `line 1, column 36: unknown column "Ada"; did you mean "id"? Text goes in single quotes`,
		`SELECT _8 FROM source`, `line 1, column 8: there is no column _8: the source has 7`,
		`SELECT uper(name) FROM source`, `line 1, column 8: unknown function "uper"; did you mean "upper"?`,
		`SELECT upper(name, 1) FROM source`, `line 1, column 8: upper takes 1 argument, not 2`,
		`SELECT CAST(id AS intger) FROM source`, `line 1, column 8: unknown type "intger"; did you mean "integer"?`,
		`SELECT * EXCLUDE (pya) FROM source`, `line 1, column 19: unknown column "pya"; did you mean "pay"?`,
		`SELECT t.* FROM source`, `line 1, column 8: unknown table "t"; name it in FROM source AS t`,
		`SELECT * FROM people`, `line 1, column 15: unknown table "people"; write FROM source`,
		`SELECT *, upper(name) AS Name FROM source`, `line 1, column 11: the output has two columns named "Name"; rename one with AS, or use * REPLACE (... AS Name)`,
		``, `line 1, column 1: a query starts with SELECT`,
		`SELECT id`, `line 1, column 10: the query ends too early: add FROM source`,
		`SELECT id FROM source WHERE`, `line 1, column 28: the query ends too early`,
		`SELECT id FROM source WHERE id = = 1`, `line 1, column 34: unexpected =`,
		`SELECT id,, name FROM source`, `line 1, column 11: unexpected ,`,
		`SELECT '4.6'::int FROM source`, `line 1, column 13: "4.6" is not an int: it has a fraction; TRY_CAST gives null instead`,
		`SELECT (id FROM source`, `line 1, column 12: unexpected FROM: expected )`,
		`SELECT 'a FROM source`, `line 1, column 8: this ' is never closed`,
		`SELECT id, order FROM source`, `line 1, column 12: unexpected order: if it names a column, write "order" in double quotes`,
		`SELECT id FROM source WHERE name = ‘a’`, `line 1, column 36: unexpected ‘: write straight quotes, ' around text and " around a name`,
		`SELECT id FROM source WHERE id IN (SELECT 1)`, `line 1, column 36: unexpected SELECT: subqueries and UNION are not supported`,
		`SELECT id FROM source a JOIN source b`, `line 1, column 25: unexpected JOIN: the only join is CROSS JOIN UNNEST(list) AS t(x)`,
		`SELECT sum(id) OVER () FROM source`, `line 1, column 21: unexpected (: window functions are not supported`,
		`SELECT unnest(tags) FROM source`, `line 1, column 8: UNNEST goes after the table: FROM source CROSS JOIN UNNEST(list) AS t(x)`,
		`SELECT id FROM source WHERE id`, `line 1, column 29: expected bool, not int (id); convert it with CAST`,
		`SELECT born > 3 FROM source`, `line 1, column 13: date (born) and int do not go together; convert one with CAST`,
		`SELECT id = 'ten' FROM source`, `line 1, column 11: "ten" is not a double; TRY_CAST gives null instead`,
		`SELECT regexp_extract(name, '(a)', 2) FROM source`, `line 1, column 8: the pattern "(a)" has no group 2`,
		`SELECT regexp_matches(name, '(') FROM source`, "line 1, column 8: error parsing regexp: missing closing ): `(`",
		`SELECT date_trunc('mnth', seen) FROM source`, `line 1, column 8: unknown unit "mnth"; did you mean "month"?`,
		`SELECT INTERVAL 1 DAY FROM source`, `line 1, column 8: an INTERVAL can only be added to or taken from a date or timestamp`,
		`SELECT name, count(*) FROM source`, `line 1, column 8: column "name" must be in GROUP BY, or inside an aggregate such as ANY_VALUE`,
		`SELECT id FROM source WHERE count(*) > 1`, `line 1, column 38: WHERE cannot use an aggregate; use HAVING`,
		`SELECT sum(count(*)) FROM source`, `line 1, column 12: an aggregate cannot use an aggregate`,
		`SELECT DISTINCT id FROM source ORDER BY name`, `line 1, column 41: column "name" must be selected to order a DISTINCT result`,
		`SELECT id FROM source ORDER BY 2`, `line 1, column 32: 2 is not a position in the select list, which has 1`,
	)
}

func TestFaults(t *testing.T) {
	table("t string; n int; x double", `{"t":"4","n":2,"x":4}`, `{"t":"n/a","n":0,"x":4.6}`, `{"n":9223372036854775807,"x":1e308}`).check(t,
		`SELECT CAST(t AS INT) FROM source`, `4 | null | #1 t: "n/a" is not an int; TRY_CAST gives null instead`,
		`SELECT TRY_CAST(t AS INT), TRY_CAST(x AS INT) FROM source`, `4 4 | null null | null null`,
		`SELECT CAST(x AS INT) FROM source`, `4 | #1 x: "4.6" has more decimal places than int holds; ROUND it first | #2 x: "1e+308" is too large for int`,
		`SELECT n + 1 FROM source`, `3 | 1 | #2 n: "9223372036854775807" + "1" is out of range for int`,
		`SELECT x * 10 FROM source`, `40.0 | 46.0 | #2 x: "1e+308" * "10.0" is out of range for double`,
		`SELECT x / n, t::int FROM source WHERE x < 5`, `2.0 4 | #1 x: "4.6" is divided by zero; NULLIF(divisor, 0) gives null instead`,
		`SELECT n FROM source WHERE NOT t::int > 9`, `2 | #1 t: "n/a" is not an int; TRY_CAST gives null instead`,
		`SELECT n FROM source WHERE t::int IS NULL`, `9223372036854775807 | #1 t: "n/a" is not an int; TRY_CAST gives null instead`,
		`SELECT CASE WHEN n = 0 THEN error('no stock') ELSE 1 END FROM source`, `1 | 1 | #1 : no stock`,

		// What a row does not reach cannot fail it.
		`SELECT t::int FROM source WHERE t <> 'n/a' AND t::int > 1`, `4`,
		`SELECT t = 'n/a' OR t::int > 1, n <> 0 AND 4 // n = 2 FROM source`, `true true | true false | null false`,
		`SELECT CASE WHEN n <> 0 THEN 4 // n END, COALESCE(n, 1 // 0), if(n = 2, t::int, -1) FROM source`, `2 2 4 | null 0 -1 | 0 9223372036854775807 -1`,
		`SELECT sum(t::int) FILTER (WHERE t <> 'n/a') FROM source`, `4`,

		// A shared expression that is needed for other rows the second time.
		`SELECT CASE WHEN n = 2 THEN upper(t) END, CASE WHEN n = 0 THEN upper(t) END, upper(t) FROM source`, `"4" null "4" | null "N/A" "N/A" | null null null`,
	)
}

func TestTextTakesTheTypeBesideIt(t *testing.T) {
	table("id string; price string; day string; ok string",
		`{"id":"10","price":"9.5","day":"2024-01-02","ok":"true"}`,
		`{"id":"9007199254740993","price":"100","day":"2024-01-02 10:00:00","ok":"false"}`,
		`{"id":"007"}`,
	).check(t,
		`SELECT id FROM source WHERE price > 10`, `"9007199254740993"`,
		`SELECT id FROM source WHERE price > '10'`, `"10" | "9007199254740993"`,
		`SELECT id = 9007199254740992, id = 9007199254740993, id IN (7, 10.0) FROM source`, `false false true | false true false | false false true`,
		`SELECT id + 1 FROM source`, `11.0 | 8.0 | #1 id: "9007199254740993" has too many digits for a double; CAST it to BIGINT or DECIMAL`,
		`SELECT day > DATE '2024-01-02', day::date, year(day) FROM source WHERE ok OR ok = false`, `false "2024-01-02" 2024 | true "2024-01-02" 2024`,
		`SELECT COALESCE(price, 0) FROM source`, `"9.5" | "100" | "0"`,
		`SELECT sum(price), avg(price), max(price), max(price + 0) FROM source`, `109.5 54.75 "9.5" 100.0`,
	)
}

var events = source{lines: []string{
	`{"id":1,"User":{"name":"A\u00e9","roles":[{"r":"x"},{"r":"y"}]},"n":10,"tags":["a",null]}`,
	`{"id":"2","User":null,"n":9.5,"tags":"oops"}`,
	`{"id":3}`,
}}

func TestOpenJSON(t *testing.T) {
	events.check(t,
		`SELECT * FROM S3Object[*] s WHERE s.id = 3`, `{"id":3}`,
		`SELECT s.user.name || '!', s.user.roles[1].r, s['User']['roles'][-2].r AS q, s."user" FROM s3object s WHERE id = '1'`, `"Aé!" "y" "x" null`,
		`SELECT _1.id FROM S3Object[*] WHERE user IS NULL`, `"2" | 3`,
		`SELECT id FROM source WHERE user IS MISSING`, `3`,
		`SELECT id FROM source WHERE user.name IS NOT MISSING`, `1`,
		`SELECT s FROM source s WHERE id > 2`, `{"id":3}`,
		`SELECT n * 2 AS twice, COALESCE(n, 0) FROM source WHERE twice > 19 OR n IS NULL`, `20.0 10 | null 0`,
		`SELECT -n AS n FROM source WHERE n > 9.7`, `-10.0`,
		`SELECT id AS n, n AS id FROM source WHERE n < 10`, `"2" 9.5`,
		`SELECT * EXCLUDE (user, tags) REPLACE (id::int AS id) FROM source`, `{"n":10} 1 | {"n":9.5} 2 | {} 3`,
		`SELECT * EXCLUDE (user, tags), 0 AS n FROM source WHERE id > 1`, `{"id":3} 0 | #1 n: the record has a key "n" too, which the output would hold twice; use * REPLACE (... AS n)`,
		`SELECT n FROM source ORDER BY n`, `9.5 | 10 | null`,
		`SELECT id FROM source WHERE user > 1`, `#0 user: "{\"name\":\"A\\u00e9\",\"roles\":[{\"r\":\"x\"},{\"r\":\"y\"}]}" is not a double; TRY_CAST gives null instead`,
		`SELECT r FROM S3Object[*].x[*].User.roles[0].r`, `"x" | null | null`,
	)
}

func TestUnnest(t *testing.T) {
	events.check(t,
		`SELECT id, t.x FROM source CROSS JOIN UNNEST(tags) AS t(x)`, `1 "a" | 1 null | #1 tags: "\"oops\"" is not a list, which UNNEST needs`,
		`SELECT x, role.r FROM source s, UNNEST(s.tags) t(x), UNNEST(s.user.roles) AS role WHERE id = 1 AND x IS NOT NULL`, `"a" "x" | "a" "y"`,
	)
	table("id int; csv string", `{"id":1,"csv":"1,2"}`, `{"id":2,"csv":"3,x,y,4"}`, `{"id":3}`, `{"id":4,"csv":"5"}`).check(t,
		`SELECT id, p::int FROM source CROSS JOIN UNNEST(string_split(csv, ',')) AS t(p)`, `1 1 | 1 2 | 4 5 | #1 p: "x" is not an int; TRY_CAST gives null instead`,
		`SELECT * FROM source CROSS JOIN UNNEST([id, id * 2]) AS t(p) WHERE p > 5`, `3 null 6 | 4 "5" 8`,
		`SELECT t.* FROM source CROSS JOIN UNNEST([DATE '2024-01-01' + id]) AS t(p) WHERE id = 4`, `"2024-01-05"`,
	)
}

func TestTypedPaths(t *testing.T) {
	point := record.Type{Kind: record.Struct, Fields: []record.Field{{Name: "At", Type: record.Of(record.Date)}, {Name: "ns", Type: record.ListOf(record.Of(record.Int))}}}
	counts := record.Type{Kind: record.Map, Fields: []record.Field{{Name: "key", Type: record.Of(record.String)}, {Name: "value", Type: record.DecimalOf(5, 1)}}}
	source{
		schema: record.Schema{{Name: "p", Type: point}, {Name: "m", Type: counts}, {Name: "k", Type: record.Of(record.String)}},
		lines:  []string{`{"p":{"At":"2024-02-28","ns":[4,5]},"m":{"a":1.5},"k":"a"}`, `{}`},
	}.check(t,
		`SELECT p.at + 2, s.p.ns[1] * 2, m['a'] + 1, m[k], m.A FROM source s`, `"2024-03-01" 10 2.5 1.5 null | null null null null null`,
		`SELECT p.nz FROM source`, `line 1, column 10: unknown member "nz"; did you mean "ns"?`,
		`SELECT sum(n) FROM source CROSS JOIN UNNEST(p.ns) t(n)`, `9`,
	)
}
