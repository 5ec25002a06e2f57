package spec

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
)

const everyKey = `name: air
source:
  url: s3a://landing/air/
  match: "**/*.csv"
  member: "*.csv"
  format: csv
  delimiter: ";"
  quote: ""
  escape: \
  header: no
  skip_rows: 0
  footer: ^Total
  decimal: ","
  thousands: "."
  nulls: [NULL, ~, "", 007]
  encoding: Latin-1
  timezone: Europe/Berlin
  allow_empty: true
  role_arn: arn:aws:iam::011111111111:role/reader
  external_id: 0042
  region: eu-west-1
  kms_key_arn: arn:aws:kms:eu-west-1:011111111111:key/1234abcd
  requester_pays: true
columns:
  code: string
  seen: &time {type: timestamp, format: ["%d/%m/%Y %H:%M", epoch_s]}
  sent: {<<: *time, optional: true}
  price: {type: decimal(10, 2), from: "Price (EUR)"}
query: SELECT *, CAST(seen AS DATE) AS day FROM source
extra_columns: rescue
max_rejects: 0.1%
output:
  url: s3://lake/air
  format: jsonl
  compression: zstd
  level: 7
  partition_by: day
  file_size: 64MiB
  role_arn: arn:aws:iam::222222222222:role/writer
catalog: {database: Lake}
deploy: {create_buckets: [source], account: 012345678901, memory: 2GiB, max_concurrency: 50, alarm_email: ops@example.com}
`

const urls = "source: {url: s3://in/a/}\noutput: {url: s3://out/a/}\n"

func parse(t *testing.T, text string) *Pipeline {
	t.Helper()
	p, err := Parse([]byte(text), "jobs/daily.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func wantError(t *testing.T, err error, line int, part string) {
	t.Helper()
	var got *Error
	if !errors.As(err, &got) || got.Line != line || !strings.Contains(got.Message, part) {
		t.Errorf("got %v\nwant line %d and %s", err, line, part)
	}
}

func TestEveryKey(t *testing.T) {
	p := parse(t, everyKey)
	timestamp, formats := record.Of(record.Timestamp), []string{"%d/%m/%Y %H:%M", "epoch_s"}
	same(t, p.FormatOptions(), format.Options{
		Delimiter: ";", Quote: new(""), Escape: `\`, Header: new(false), SkipRows: new(0), Footer: "^Total", Decimal: ",", Thousands: ".",
		Nulls: []string{"NULL", "~", "", "007"}, Timezone: "Europe/Berlin", Extra: format.ExtraRescue,
		Columns: []format.Column{
			{Field: record.Field{Name: "code", Type: record.Of(record.String)}},
			{Field: record.Field{Name: "seen", Type: timestamp}, Formats: formats},
			{Field: record.Field{Name: "sent", Type: timestamp}, Formats: formats, Optional: true},
			{Field: record.Field{Name: "price", Type: record.DecimalOf(10, 2)}, From: "Price (EUR)"},
		},
	})
	same(t, p.Output, Output{
		URL: store.Location{Bucket: "lake", Key: "air/"}, StateURL: store.Location{Bucket: "lake", Key: "_sluice/air/"},
		Format: format.JSON, Compression: compress.Zstd, Level: 7, PartitionBy: []string{"day"}, FileSize: 64 << 20,
		Delimiter: ",", Header: true, Access: Access{RoleARN: "arn:aws:iam::222222222222:role/writer"},
	})
	same(t, []string{p.Source.URL.String(), p.Source.Encoding, p.Source.ExternalID, p.Source.Account()},
		[]string{"s3://landing/air/", "windows-1252", "0042", "011111111111"})
	same(t, p.Catalog, &Catalog{Database: "lake", Table: "air"})
	same(t, p.Deploy, Deploy{CreateBuckets: []string{SourceBucket}, Account: "012345678901", Memory: 2048, MaxConcurrency: 50, AlarmEmail: "ops@example.com"})
}

func TestSurvivesJSONAndWindowsEditors(t *testing.T) {
	want := parse(t, everyKey)
	saved := parse(t, "\ufeff---\r\n"+strings.ReplaceAll(everyKey, "\n", "\r\n"))
	data, err := json.Marshal(saved)
	if err != nil {
		t.Fatal(err)
	}
	var got Pipeline
	if err := json.Unmarshal(data, &got); err != nil {
		t.Fatal(err)
	}
	want.origin = origin{}
	same(t, &got, want)
}

func TestOutputDefaults(t *testing.T) {
	for text, want := range map[string]string{
		urls:                                "  ,",
		urls + "catalog: {database: lake}":  "parquet snappy ,",
		withSource("format: ndjson"):        "json gzip ,",
		withSource("format: TSV"):           "csv gzip ,",
		withSource("format: text"):          "text gzip ,",
		withSource("format: parquet"):       "parquet snappy ,",
		withOutput("format: tsv"):           "csv gzip \t",
		withOutput(`delimiter: '\t'`):       "  \t",
		withOutput("compression: none"):     " none ,",
		urls + "columns:\ndeploy:\n---\n#x": "  ,",
	} {
		p := parse(t, text)
		same(t, []string{p.Name, string(p.Output.Format) + " " + string(p.Output.Compression) + " " + p.Output.Delimiter}, []string{"daily", want})
	}
}

// withSource and withOutput put their lines on line 4 and after.
func withSource(lines string) string {
	return "output: {url: s3://out/a/}\nsource:\n  url: s3://in/a/\n  " + strings.ReplaceAll(lines, "\n", "\n  ")
}

func withOutput(lines string) string {
	return "source: {url: s3://in/a/}\noutput:\n  url: s3://out/a/\n  " + strings.ReplaceAll(lines, "\n", "\n  ")
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 0, "empty"},
		{"id,n\n1,2\n", 1, "--from"},
		{"source: {url: a}\n", 0, "output.url: is missing"},
		{"\nsource: s3://in/a/\n", 2, "source: expected indented"},
		{urls + "---\n" + urls, 3, "second YAML document"},
		{urls + "colums: {}", 3, `did you mean "columns"`},
		{urls + "partition_by: [a]", 3, "belongs under output"},
		{urls + "name: a\nname: b", 4, "already set on line 3"},
		{urls + "max_rejects: 0.5", 3, "neither a count"},
		{urls + "max_rejects: 101%", 3, "neither a count"},
		{urls + "extra_columns: ignor", 3, `did you mean "ignore"`},
		{urls + "extra_columns: rescue", 3, "needs `columns`"},
		{urls + "extra_columns: rescue\ncolumns:\n  Rescued: int", 5, "rename"},
		{urls + "columns:\n  a: int\n  b: timestmp", 5, `"timestamp"`},
		{urls + "columns:\n  a: int\n  A: int", 5, "letter case"},
		{urls + "columns:\n  a:", 4, "needs a type"},
		{urls + "columns:\n  a: {type: int, fromm: b}", 4, `did you mean "from"`},
		{urls + "columns:\n  a: {type: int, format: '%Y'}", 4, "only for a date"},
		{urls + "columns:\n  a:\n    type: date\n    format: '%Q'", 6, "%Q"},
		{urls + "columns:\n  a:\n    type: date\n    format: %d/%m/%Y", 6, "single quotes"},
		{urls + "columns:\n  a: {type: date, format: CHOOSE} # %d/%m/%Y or %m/%d/%Y", 4, "undecided; replace CHOOSE with the right value (%d/%m/%Y or %m/%d/%Y)"},
		{urls + "columns: &c\n  <<: *c", 4, "earlier mapping"},
		{urls + "catalog: {table: a}", 3, "catalog.database: is missing"},
		{urls + "catalog: {database: \"a`b\"}", 3, "letters, digits"},
		{urls + "deploy: {create_buckets: [outptu]}", 3, `did you mean "output"`},
		{urls + "deploy: {memory: 64}", 3, "128 to 10240"},
		{withSource("delimeter: x"), 4, `did you mean "delimiter"`},
		{withSource("columns: {}"), 4, "top level"},
		{withSource("delimiter: |"), 4, "has no value"},
		{withSource("format: CHOOSE"), 4, "undecided"},
		{withSource("format: parqet"), 4, `did you mean "parquet"`},
		{withSource("format: json\ndelimiter: x"), 5, "only for csv"},
		{withSource("header: maybe"), 4, "neither true nor false"},
		{withSource("skip_rows: -1"), 4, "whole number"},
		{withSource("footer: (a"), 4, "missing closing )"},
		{withSource("match: '[a'"), 4, "not a pattern"},
		{withSource("encoding: latn1"), 4, `did you mean "latin1"`},
		{withSource("timezone: Europe/Berln"), 4, "Europe/Berln"},
		{withSource("role_arn: arn:aws:iam::111111111111:role/*"), 4, "role's ARN"},
		{withSource("external_id: ab"), 4, "needs source.role_arn"},
		{withSource("anonymous: true\nrequester_pays: true"), 4, "no credentials"},
		{withOutput("compression: bzip2"), 4, "not one of"},
		{withOutput("format: csv\nlevel: 12"), 5, "levels 1 to 9"},
		{withOutput("format: parquet\nlevel: 3"), 5, "no levels"},
		{withOutput("file_size: 1,5GB"), 4, "not a size"},
		{withOutput("partition_by: [a, A]"), 4, "twice"},
		{withOutput("partition_by: _file"), 4, "readers skip"},
		{withOutput("state_url: s3://out/a/_state"), 4, "inside the table"},
		{withOutput("state_url: s3://in/a/state"), 4, "inside the source"},
		{withOutput("state_url: s3://out/"), 4, "holds the table"},
		{"source: {url: s3://in/a}\noutput: {url: s3://out}", 2, "state_url"},
		{"source: {url: s3://in/a}\noutput: {url: s3://in/a/b}", 2, "inside the source"},
		{"source: {url: t/in.csv}\noutput: {url: t}", 2, "inside the output"},
	} {
		_, err := Parse([]byte(c.text), "p.yaml")
		wantError(t, err, c.line, c.want)
	}
}

func TestKeysInAURLAreNeverPrinted(t *testing.T) {
	const url = "s3n://AKIAEXAMPLE:hunter2@bucket/a"
	_, inFile := Parse([]byte("source:\n  url: "+url), "p.yaml")
	_, asSection := Parse([]byte("source: "+url), "p.yaml")
	_, inFlag := Overrides{From: url}.Source()
	_, asPath := Load(url)
	for _, err := range []error{inFile, asSection, inFlag, asPath} {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOverrides(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	t.Chdir(dir)
	text := "source: {url: in, anonymous: true}\noutput: {url: ../table, state_url: state}"
	if err := errors.Join(os.MkdirAll("jobs/in", 0o700), os.WriteFile("jobs/p.yaml", []byte(text), 0o600), os.Symlink("jobs/in", "link")); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[Overrides]string{
		{}:                         "jobs/in table/ jobs/state/",
		{To: "table"}:              "jobs/in table/ jobs/state/",
		{From: "new/", To: "test"}: "new/ test/ _sluice/test/",
	} {
		p, err := flags.Load("jobs/p.yaml")
		if err != nil {
			t.Fatal(err)
		}
		got := p.Source.URL.String() + " " + p.Output.URL.String() + " " + p.Output.StateURL.String()
		same(t, strings.ReplaceAll(filepath.ToSlash(got), filepath.ToSlash(dir)+"/", ""), want)
	}
	_, err := Overrides{To: "link/out"}.Load("jobs/p.yaml")
	wantError(t, err, 0, "inside the source")
	_, err = Overrides{From: "a", To: "b", InputFormat: "cvs"}.Load("")
	wantError(t, err, 0, `--input-format: "cvs"`)

	const role = "arn:aws:iam::111111111111:role/r"
	p, err := Overrides{From: "s3://in/logs/*/*.gz", Delimiter: `\t`, NoHeader: true, Encoding: "utf-8-sig", RoleARN: role}.Load("jobs/p.yaml")
	if err != nil {
		t.Fatal(err)
	}
	same(t, p.Source, Source{URL: store.Location{Bucket: "in", Key: "logs/"}, Match: "*/*.gz", Delimiter: "\t", Header: new(false), Access: Access{RoleARN: role}})
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		url, match, key string
		want            bool
	}{
		{"in", "", "in/a/b.csv", true},
		{"", "", "b.csv", true},
		{"in", "", "inbox/b.csv", false},
		{"in/", "", "in/", false},
		{"in/", "**", "in/a_$folder$", false},
		{"in/", "**", "in/_tmp/b.csv", false},
		{"in/", "**", "in/a/.b.csv", false},
		{"_in/", "**/*.csv", "_in/b.csv", true},
		{"in/", "*.csv", "in/a/b.csv", false},
		{"in/_b.csv", "*.json", "in/_b.csv", true},
	} {
		source := Source{URL: store.Location{Bucket: "b", Key: c.url}, Match: c.match}
		if source.Matches(c.key) != c.want {
			t.Errorf("%+v: got the opposite", c)
		}
	}
}

func TestTolerance(t *testing.T) {
	for _, c := range []struct {
		text       string
		most, read int64
	}{{"0", 0, 0}, {"1_000", 1000, 5}, {"0.29%", 29, 10_000}, {"0.1%", 0, 999}, {"010", 10, 0}, {"08 %", 8, 100}, {"100%", 1 << 60, 1 << 60}} {
		tolerance, err := parseTolerance(c.text)
		if err != nil || !tolerance.Allows(c.most, c.read) || tolerance.Allows(c.most+1, c.read) {
			t.Errorf("%+v: got %v, %v", c, tolerance, err)
		}
	}
}

func TestFingerprint(t *testing.T) {
	// Tables hold this value. If it changes, an upgrade makes every loaded file stale.
	const pinned = "f5cdf6d0d1f06b73"
	same(t, parse(t, everyKey).Fingerprint(), pinned)
	for _, edit := range [][2]string{
		{"landing", "other"}, {"lake/air", "lake/b"}, {"**/*.csv", "*"}, {"reader", "r"}, {"level: 7", "level: 1"}, {"64MiB", "1GB"},
		{"0.1%", "7"}, {"2GiB", "512"}, {"jsonl", "ndjson # lines"}, {"Latin-1", "cp1252"}, {"query: ", "query: |\n  "},
		{"  header: no\n  skip_rows: 0\n", "  skip_rows: 0\n  header: false\n"},
	} {
		if parse(t, strings.Replace(everyKey, edit[0], edit[1], 1)).Fingerprint() != pinned {
			t.Errorf("%q changed it", edit)
		}
	}
	for _, edit := range [][2]string{
		{`";"`, `"|"`}, {"  quote: \"\"\n", ""}, {"  skip_rows: 0\n", ""}, {`"", `, ""}, {"Berlin", "Paris"}, {"epoch_s", "epoch_ms"},
		{"10, 2", "10, 3"}, {"(EUR)", ""}, {"FROM source", "FROM source WHERE price > 0"}, {"rescue", "ignore"}, {"zstd", "gzip"}, {"by: day", "by: code"},
	} {
		if parse(t, strings.Replace(everyKey, edit[0], edit[1], 1)).Fingerprint() == pinned {
			t.Errorf("%q did not change it", edit)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	f.Fuzz(func(t *testing.T, text string) {
		var known *Error
		if _, err := Parse([]byte(text), "p.yaml"); err != nil && !errors.As(err, &known) {
			t.Fatalf("%T: %v", err, err)
		}
	})
}
