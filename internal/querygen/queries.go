package querygen

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// grammar lists the ways to write each {symbol}. Deep down only its leaves are used.
//
// The queries keep clear of faults and of the documented differences from DuckDB, and each has one
// right order of rows. Inexact functions appear only outermost, where a last bit decides nothing.
var grammar = map[string]struct{ leaves, branches string }{
	"int": {`n; n; k; id; {small}; CAST(NULL AS BIGINT)`, `
		({int} + {int}); ({int} - {int}); ({int} * {small}); (n * {int}); ({int} // NULLIF({int}, 0)); ({int} % NULLIF({int}, 0))
		(- {int}); abs({int}); CAST(sign({number}) AS BIGINT); round({int}, -1); length({text}); strlen({text}); strpos({text}, {needle})
		position({needle} IN {text}); ascii({text}); CAST({bool} AS BIGINT); CAST(floor({decimal}) AS BIGINT); CAST(CAST({int} AS VARCHAR) AS BIGINT)
		TRY_CAST(tag AS BIGINT); EXTRACT({part} FROM {time}); date_part('{part}', {date}); year({date}); dayofyear({time}); isodow({date})
		({date} - {date}); date_diff('{unit}', {time}, {time}); date_sub('{unit}', {time}, {time}); len(string_split({text}, {needle}))
		CASE WHEN {bool} THEN {int} WHEN {bool} THEN {int} END; CASE {int} WHEN {small} THEN {int} ELSE {int} END; COALESCE({int}, {int})
		greatest({int}, {int}); least({int}, {int}, {int}); if({bool}, {int}, {int}); list_extract([{int}, {int}], {small})
		list_position(string_split({text}, ','), {needle}); CASE WHEN k <> 0 THEN n // k ELSE {int} END`},
	"decimal": {`price; price; 1.5; -0.25; 19.99`, `
		({decimal} + {decimal}); ({decimal} - {int}); (price * {small}); (price * 1.5); (price % 0.3); (- {decimal}); abs({decimal})
		round({decimal}, 1); round({decimal}); trunc({decimal}); floor({decimal}); ceil({decimal}); CAST(n AS DECIMAL(12,3))
		COALESCE({decimal}, {int}); CASE WHEN {bool} THEN {decimal} ELSE {decimal} END; greatest({decimal}, {decimal})`},
	"double": {`x; x; 2.5e0; 1e-3`, `
		({double} + {double}); ({double} - {int}); ({double} * price); ({int} / NULLIF({int}, 0)); ({double} / NULLIF({double}, 0))
		({double} % 2); abs({double}); floor({double}); ceil({double}); round({double}); round({double}, 2); sqrt(abs({double}))
		CAST({int} AS DOUBLE); CAST(price AS DOUBLE); CAST(CAST({double} AS VARCHAR) AS DOUBLE); COALESCE({double}, {int})
		least({double}, {double}); CASE WHEN {bool} THEN {double} ELSE price END`},
	"text": {`s; s; s; tag; {needle}; ''`, `
		({text} || {text}); concat({text}, {int}, {text}); concat_ws('-', {text}, {text}); upper({text}); lower({text}); trim({text})
		ltrim({text}, 'a '); rtrim({text}, 'c!'); TRIM(BOTH 'a' FROM {text}); substring({text}, k + 1); substring({text}, k, 3)
		SUBSTRING({text} FROM 2 FOR k); left({text}, {small}); right({text}, {small}); replace({text}, {needle}, {text}); reverse({text})
		repeat({text}, k); lpad({text}, 6, 'é*'); rpad({text}, CAST(k AS INTEGER), '.'); split_part({text}, {needle}, {small}); translate({text}, 'abé', 'Xü')
		md5({text}); sha256({text}); hex({text}); regexp_extract({text}, {regexp}); regexp_extract({text}, '(\w)(\w)?', 2)
		regexp_replace({text}, {regexp}, '<\0>'); regexp_replace({text}, {regexp}, '', 'g'); CAST({int} AS VARCHAR); CAST(price AS VARCHAR)
		CAST(x AS VARCHAR); CAST({date} AS VARCHAR); CAST({time} AS VARCHAR); CAST({bool} AS VARCHAR); strftime({time}, {format})
		dayname({date}); monthname({time}); COALESCE({text}, {text}); NULLIF({text}, {text}); CASE WHEN {bool} THEN {text} END
		greatest({text}, {text}); array_to_string(regexp_split_to_array({text}, '[a-c]+|\s'), '|'); array_to_string(list_sort(string_split({text}, ',')), '+')
		list_extract(regexp_extract_all({text}, '\w+'), {small}); (json_object('a', {text}) ->> '$.a'); (to_json({text}) ->> '$')`},
	"date": {`d; d; DATE '2021-01-31'`, `
		({date} + 30); ({date} - CAST(k AS INTEGER)); CAST({time} AS DATE); last_day({date}); make_date(2020 + k, k + 1, 28)
		COALESCE({date}, {date}); least({date}, {date}); CAST(CAST({time} AS VARCHAR) AS DATE)`},
	"time": {`ts; ts; TIMESTAMP '2021-02-28 23:00:00'`, `
		({time} + INTERVAL 1 {unit}); ({date} - INTERVAL (k) {unit}); ({time} - INTERVAL '1 month 36 hours'); CAST({date} AS TIMESTAMP)
		CAST(date_trunc('{unit}', {time}) AS TIMESTAMP); strptime(strftime({time}, '%d/%m/%Y %I:%M:%S %p'), '%d/%m/%Y %I:%M:%S %p')
		make_timestamp(n * 1000000007); epoch_ms(n * 86400001); COALESCE({time}, {date}); greatest({time}, {time})`},
	"bool": {`flag; (n > 1); (s IS NULL); (tag = 'red'); (x <= 1.5)`, `
		({int} {compare} {int}); ({number} {compare} {number}); ({text} {compare} {text}); ({date} {compare} {time}); ({time} {compare} '2021-01-31')
		(big {compare} 9007199254740993); (n = '10'); ({bool} = {bool}); ({bool} AND {bool}); ({bool} OR {bool}); ({bool} OR {bool} AND NOT {bool})
		(NOT {bool}); ({any} IS {not} NULL); ({bool} IS {not} TRUE); ({int} IS {not} DISTINCT FROM {int}); ({number} {not} BETWEEN {int} AND {decimal})
		({int} {not} IN (1, 2, {small})); ({int} {not} IN (0, NULL)); ({text} {not} IN ('a', 'red', {text})); (price IN (0.5, 100, 1.255))
		({text} {not} LIKE {like}); ({text} ILIKE {like}); ({text} LIKE '%!%%' ESCAPE '!'); (s LIKE '%' || tag); starts_with({text}, {needle})
		ends_with({text}, {needle}); contains({text}, {text}); regexp_matches({text}, {regexp}); regexp_full_match({text}, {regexp}, 'i')
		list_contains([1, k, n], {int})`},
	"number":  {`{int}; {decimal}; {double}`, ``},
	"any":     {`{int}; {decimal}; {double}; {text}; {text}; {date}; {time}; {bool}; big`, ``},
	"output":  {`{any}; {any}; {any}; {any}; {any}; {any}; ln(abs({number}) + 1); exp(k); pow(k, 1.5); epoch({time}); log(id + 1)`, ``},
	"key":     {`k; tag; s; flag; d; price; x; big; {any}; {any}`, ``},
	"small":   {`0; 1; 2; 3; 5; -1; -2`, ``},
	"needle":  {`'a'; 'b'; ','; ' '; 'é'; 'ab'; 'e'`, ``},
	"like":    {`'a%'; '%c'; '%e%'; '_'; 'a_b'; '%'; ''; 'r%d'; '%a%b%'; '__%'; 'red'; '%É'`, ``},
	"regexp":  {`'[a-c]+'; '\s+'; '^.'; '\d'; 'e|r'; '[^a-z]'; 'red$'`, ``},
	"format":  {`'%Y-%m-%d'; '%H:%M:%S'; '%d %b %y'; '%j %A'; '%I %p'; '%Y%m%dT%H%M%S.%f'`, ``},
	"compare": {`=; <>; <; <=; >; >=`, ``},
	"not":     {` ; NOT`, ``},
	"part":    {`year; quarter; month; week; day; hour; minute; second; dow; doy; millisecond`, ``},
	"unit":    {`year; quarter; month; week; day; hour; minute; second`, ``},
	"aggregate": {`count(*); count({any}); count(DISTINCT {any}); sum({number}); sum({number}); sum(big); sum(DISTINCT {int}); avg({number}); min({any}); max({any})
		count(*) FILTER (WHERE {bool}); sum({int}) FILTER (WHERE {bool}); bool_and({bool}); bool_or({bool}); stddev({int}); var_pop(x); median({double})
		quantile_cont(x, 0.9); arg_max(id, id % 7 * 1000 + id); first({any}); last(s); any_value(tag); string_agg({text}, '|'); (max(n) - min(n)); COALESCE(sum(k), 0) * 2`, ``},
	"where":     {` ; WHERE {bool}; WHERE {bool}; WHERE {bool} AND {bool}`, ``},
	"direction": {` ; DESC; ASC NULLS FIRST; DESC NULLS FIRST; DESC NULLS LAST`, ``},
	"limit":     {` ;  ; LIMIT 5; LIMIT 20 OFFSET 3; LIMIT 1; OFFSET 2`, ``},
	"query": {`SELECT {output}, {output}, {output} FROM source {where}
		SELECT id, {output} AS a, {output} AS b FROM source {where} {limit}
		SELECT {output}, {output} FROM source
		SELECT * EXCLUDE (big) REPLACE ({text} AS s), {int} AS a FROM source WHERE a > 0 OR {bool}
		SELECT id, {any} AS a FROM source {where} ORDER BY a {direction}, COALESCE({any}, NULL) {direction}, id {limit}
		SELECT DISTINCT {key}, {key} FROM source {where} ORDER BY 1 {direction}, 2 {direction} {limit}
		SELECT {aggregate}, {aggregate}, {aggregate} FROM source {where}
		SELECT {key} AS a, {aggregate}, {aggregate} FROM source {where} GROUP BY a ORDER BY a {direction} {limit}
		SELECT {key}, {key}, {aggregate} FROM source {where} GROUP BY 1, 2 HAVING count(*) > {small} ORDER BY 1, 2 {direction}
		SELECT tag, k, {aggregate} FROM source {where} GROUP BY ALL ORDER BY count(*) DESC, tag, k {limit}
		SELECT w, count(*) FROM source CROSS JOIN UNNEST(string_split({text}, {needle})) AS t(w) {where} GROUP BY w ORDER BY 2 DESC, 1 {limit}`, ``},
}

var symbol = regexp.MustCompile(`\{[a-z]+\}`)

type generator struct{ *rand.Rand }

func (g generator) expand(template string, depth int) string {
	return symbol.ReplaceAllStringFunc(template, func(name string) string {
		rule, below := grammar[strings.Trim(name, "{}")], depth
		choices := rule.leaves
		if rule.branches != "" && depth > 0 && g.IntN(4) > 0 {
			choices, below = strings.TrimSpace(rule.branches), depth-1
		}
		options := strings.FieldsFunc(choices, func(r rune) bool { return r == ';' || r == '\n' })
		return g.expand(strings.TrimSpace(options[g.IntN(len(options))]), below)
	})
}

// Queries returns queries over the table, which they call source.
func Queries(seed uint64, count int) []string {
	g, queries := generator{rand.New(rand.NewPCG(seed, 2))}, make([]string, count)
	for i := range queries {
		queries[i] = g.expand("{query}", 1+i%3)
	}
	return queries
}
