package spec

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
)

const declared = "\ncolumns: {id: int, kind: string}\n"

func TestResolve(t *testing.T) {
	table, err := parse(t, everyKey).Resolve()
	if err != nil {
		t.Fatal(err)
	}
	same(t, table.Program.Schema().Pick(table.Stored).String(), "code string, seen timestamp, sent timestamp, price decimal(10,2), rescued json")
	same(t, table.Program.Schema().Pick(table.Partition).String(), "day date")

	_, err = parse(t, urls).Resolve()
	wantError(t, err, 0, "columns: must be declared")
	_, err = parse(t, urls+declared).Resolve()
	wantError(t, err, 2, "output.format: must be set")
}

func TestBindToAFilesOwnColumns(t *testing.T) {
	p := parse(t, withOutput("partition_by: KIND\nkeep_partition_columns: true"))
	own := record.Schema{{Name: "id", Type: record.Of(record.Int)}, {Name: "kind", Type: record.Of(record.String)}}
	table, err := p.Bind(format.Parquet, own)
	if err != nil {
		t.Fatal(err)
	}
	same(t, [][]int{table.Partition, table.Stored}, [][]int{{1}, {0, 1}})
	same(t, table.Output.Compression, compress.Snappy)

	own[1].Type = record.ListOf(record.Of(record.Int))
	_, err = p.Bind(format.Parquet, own)
	wantError(t, err, 4, "cannot name a folder")
}

func TestTheQueryFillsSettings(t *testing.T) {
	same(t, parse(t, urls+declared+"query: SELECT id FROM source").FormatOptions().Extra, format.ExtraIgnore)
	same(t, parse(t, urls+declared+"query: SELECT * EXCLUDE (id) FROM source").FormatOptions().Extra, format.ExtraFail)
	same(t, parse(t, urls+"query: SELECT * FROM S3Object[*].Records[*] r").Source.Records, "Records[*]")
	same(t, parse(t, withSource("records: Records")+"\nquery: SELECT * FROM S3Object[*].Records[*] r").Source.Records, "Records")
}

func TestMistakesThatBindingFinds(t *testing.T) {
	const query = urls + declared + "query:" // on line 5
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{query + " SELECT knd FROM source", 5, "\"kind\"?\n  SELECT knd FROM source\n         ^"},
		{query + " | # the rows\n  SELECT id,\n\n    knd\n  FROM source", 8, `"kind"`},
		{query + " >-\n  SELECT id\n  FROM source\n  WHERE knd = 'é'", 8, `"kind"`},
		{query + "\n  SELECT 'é' AS e,\n  knd FROM source", 7, `"kind"`},
		{query + " \"SELECT\\nid,\\n\n  knd FROM source\"", 6, `"kind"`},
		{query + " |\n  SELECT id\n  FROM source WHERE\nname: x", 7, "query:"},
		{query + " |\n  SELECT id FROM source\n  ORDER BY id", 7, "ORDER BY"},
		{withOutput("partition_by: [knd]") + declared, 4, `did you mean "kind"`},
		{withOutput("partition_by: [id, kind]") + declared, 4, "leaves none"},
		{withOutput("format: text") + declared, 4, "one column"},
		{withSource("format: json") + "\ncatalog: {database: d}", 5, "declare `columns`"},
		{"source: {url: in, format: json}\noutput: {url: out, format: csv}", 2, "declare `columns`"},
	} {
		_, err := Parse([]byte(c.text), "p.yaml")
		wantError(t, err, c.line, c.want)
	}
}

func TestTheManualCoversEveryKey(t *testing.T) {
	data, err := os.ReadFile("../../docs/pipeline.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(data), "```yaml")
	example, _, _ = strings.Cut(example, "```")
	parse(t, example)
	for _, section := range []reflect.Type{
		reflect.TypeFor[Pipeline](), reflect.TypeFor[Source](), reflect.TypeFor[columnKeys](),
		reflect.TypeFor[Output](), reflect.TypeFor[Catalog](), reflect.TypeFor[Deploy](),
	} {
		names, _ := keysOf(section)
		for _, name := range names {
			if !strings.Contains(string(data), " `"+name+"`") {
				t.Errorf("docs/pipeline.md lacks %s of %s", name, section.Name())
			}
		}
	}
}
