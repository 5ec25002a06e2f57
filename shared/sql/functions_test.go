package sql_test

import (
	"strings"
	"testing"
)

// checkValues takes lines of "expressions => values". Most functions are left to the comparison
// with DuckDB.
func checkValues(t *testing.T, lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		list, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		table("id int", `{}`).check(t, "SELECT "+strings.ReplaceAll(list, "~", "`")+" FROM source", want)
	}
}

// A ~ stands for a backtick.
func TestS3SelectFunctions(t *testing.T) {
	checkValues(t, `
		DATE_ADD(year, 5, ~2010-01-01T~), DATE_ADD(month, 13, ~2010T~) => "2015-01-01 00:00:00" "2011-02-01 00:00:00"
		DATE_ADD(day, -1, ~2017-01-10T~), DATE_ADD(minute, 1, ~2017-01-02T03:04:05.006Z~) => "2017-01-09 00:00:00" "2017-01-02 03:05:05.006"
		DATE_DIFF(month, ~2011T~, ~2010T~), DATE_DIFF(month, ~2010T~, ~2010-05T~) => -12 4
		DATE_DIFF(day, ~2010-01-01T23:00~, ~2010-01-02T01:00~), date_diff('day', ~2010-01-01T23:00~, ~2010-01-02T01:00~) => 0 1
		EXTRACT(MONTH FROM ~2010-10T~), EXTRACT(HOUR FROM ~2017-01-02T09:04:05+07:00~), EXTRACT(TIMEZONE_HOUR FROM ~2010T~) => 10 2 0
		TO_STRING(~1969-07-20T20:18Z~, 'MMMM d, y h:m a'), TO_STRING(~1969-07-20T20:18Z~, 'M-d-yy MMMMM') => "July 20, 1969 8:18 PM" "7-20-69 J"
		TO_STRING(~1969-07-20T08:18:01.25Z~, 'y-MM-dd''T''H:m:ss.SSSX xxx é') => "1969-07-20T8:18:01.250Z +00:00 é"
		TO_TIMESTAMP('2007T'), TO_TIMESTAMP('2007-02-23T12:14:33.079-08:00') => "2007-01-01 00:00:00" "2007-02-23 20:14:33.079"
		UTCNOW(), current_date => "2025-06-07 08:09:10" "2025-06-07"
		CHAR_LENGTH('añb'), CHARACTER_LENGTH(''), LOWER('AÉ!'), UPPER('aé!') => 3 0 "aé!" "AÉ!"
		SUBSTRING('12345', 0), SUBSTRING('12345', -4), SUBSTRING('12345' FROM -1 FOR 4), SUBSTRING('12345' FROM 9) => "12345" "12345" "12" ""
		TRIM(LEADING FROM ' a '), TRIM(TRAILING FROM ' a '), TRIM(BOTH '12' FROM '121a21'), TRIM('xax', 'x') => "a " " a" "a" "a"
		NULLIF(1, 1), NULLIF(1, 2), NULLIF(1, '2'), NULLIF(NULL, NULL), NULLIF([1], [1]), COALESCE(NULL, NULL, 'a') => null 1 1 null null "a"
		CAST('2007-04-05T14:30Z' AS TIMESTAMP), CAST(0.456 AS FLOAT), CAST('1' AS BOOL), CAST(1.5 AS DECIMAL) => "2007-04-05 14:30:00" 0.456 true 1.500000000
		1 IN [1, 2], 'a%' LIKE 'a\%' ESCAPE '\', 'ab' LIKE 'a\%' ESCAPE '\', 'aba' LIKE 'ab%ba' => true true false false`)
}

func TestNumbers(t *testing.T) {
	checkValues(t, `
		1 + 2 * 3 - 4, 2 ^ 3 ^ 2, -7 // 2, -7 % 3, 7 / 2, 1 + 2 || 3, - - 1 => 3 64.0 -3 -1 3.5 "33" 1
		0.1 + 0.2, 0.1 + 0.2 = 0.3, 1.50 * 1.5, typeof(1.50 * 1.5), 7.5 % 2 => 0.3 true 2.250 "decimal(5,3)" 1.5
		-9223372036854775808, 9223372036854775808 + 1, 99999999999999999999999999999999999998 + 1 => -9223372036854775808 9223372036854775809 99999999999999999999999999999999999999
		99999999999999999999999999999999999999 + 1 => #0 : "99999999999999999999999999999999999999" + "1" is out of range for decimal(38,0)
		-9223372036854775808 // -1 => #0 : "-9223372036854775808" // "-1" is out of range for int
		4294967296 * 2147483648 => #0 : "4294967296" * "2147483648" is out of range for int
		abs(-9223372036854775808) => #0 : "-9223372036854775808" has no opposite that fits an int
		sqrt(-1) => #0 : sqrt has no finite value at "-1.0"
		round(-2.5), round(9.99, 1), round(125, -1), floor(-0.01), ceil(0.01), trunc(-1.99, 1), log(1000), log(2, 8) => -3 10.0 130 -1 1 -1.9 3.0 3.0
		0.1e0::decimal(3,2), 1e20::decimal(21), 2.00::int, TRY_CAST(1.005 AS DECIMAL(9,2)), TRY_CAST(1000 AS DECIMAL(4,2)) => 0.10 100000000000000000000 2 null null
		'nan'::double > 1e308, 'nan'::double = 'nan'::double, isnan('nan'::double), -0e0 = 0 => true true true true`)
}

func TestTimes(t *testing.T) {
	checkValues(t, `
		DATE '2024-01-31' + INTERVAL 1 MONTH, date_add(DATE '2024-01-31', 2 * INTERVAL '1.5 hours') => "2024-02-29 00:00:00" "2024-01-31 03:00:00"
		DATE '9999-12-31' + INTERVAL 1 DAY => #0 : "9999-12-31 00:00:00" leads to a time outside the years 1 to 9999
		make_date(2021, 2, 31) => #0 : "2021-2-31" is not a date
		strptime('1/10/2021', ['%Y-%m-%d', '%d/%m/%Y']), try_strptime('31/02/2021', '%d/%m/%Y') => "2021-10-01 00:00:00" null
		to_timestamp(1.5), to_timestamp('86400'), epoch_ms(TIMESTAMP '1970-01-01 00:00:01'), make_timestamp(2020, 1, 2, 3, 4, 5.5) => "1970-01-01 00:00:01.5" "1970-01-02 00:00:00" 1000 "2020-01-02 03:04:05.5"
		to_utc_timestamp('2024-10-27 02:30:00', 'Europe/Berlin'), to_utc_timestamp('2024-03-31 02:30:00', 'Europe/Berlin') => "2024-10-27 00:30:00" "2024-03-31 01:30:00"
		from_utc_timestamp('2024-07-01', 'Asia/Tokyo'), '2024-06-01T01:00:00+05:30'::date => "2024-07-01 09:00:00" "2024-05-31"`)
}

func TestTextsListsAndJSON(t *testing.T) {
	checkValues(t, `
		sha1('a'), base64('é'), hex(255), chr(233), hash(1) = hash('1'), hash('a', 'b') = hash('ab') => "86f7e437faa5a7fce15d1ddcb9eaeaea377667b8" "w6k=" "FF" "é" true false
		parse_filename(_file), url_decode('a%20b+'), regexp_replace('ab', '(a)(b)', '\2\\\1$1') => "sales_20240203.csv" "a b+" "b\\a$1"
		repeat('ab', 9999999999) => #0 : the query makes a value longer than 16 MiB
		regexp_split_to_array(' a  b', '\s+'), string_split('', ','), string_split('a,b', ',')[0], list_extract(string_split('a,b', ','), 1) => ["","a","b"] [""] "a" "a"
		list_slice([1, 2, 3], 2, -1), list_distinct([3, NULL, 1, 3]), list_reverse([1, 2.5]), len([]), '[1,"2"]'::int[] => [2,3] [1,3] [2.5,1.0] 0 [1,2]
		TRY_CAST('[1.5]' AS INT[]), TRY_CAST('{}' AS INT[]), '[[1,null],[]]'::varchar[][] => null null [["1",null],[]]
		json_extract('{"a": [1, {"b": "x"}]}', '$.a[1].b'), '{"a":{"b":2}}' -> 'a' ->> 'b', json_keys('{"a":1}'), json_type('[1.5]', '$[0]') => "x" "2" ["a"] "DOUBLE"
		json_valid('{'), json_array_length('[1,2]'), json_array(1, 'a', NULL), json_object('d', DATE '2020-01-01'), to_json('a')::string => false 2 [1,"a",null] {"d":"2020-01-01"} "a"
		'9007199254740993'::json > '9007199254740992'::json, '"\u0061"'::json = '"a"'::json, '10'::json > '9'::json => true true true`)
}
