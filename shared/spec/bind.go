package spec

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/suggest"
)

// Table is what a pipeline makes of a source of a given format and schema.
type Table struct {
	Program *sql.Program
	// Output is the pipeline's, with Format and Compression settled.
	Output Output
	// Partition and Stored index Program.Schema: the columns in the path, and those in the files.
	Partition, Stored []int
}

// Bind fits the query and the output to a source file: its format, and its format.Layout's schema.
// Its errors are *Error.
func (p *Pipeline) Bind(input format.Name, source record.Schema) (*Table, error) {
	query, err := sql.Parse(p.Query)
	if err != nil {
		return nil, p.queryError(err)
	}
	t := &Table{}
	if t.Output, err = p.outputFor(input); err != nil {
		return nil, err
	}
	t.Program, err = query.Bind(source, sql.BindOptions{
		Expose: p.Output.PartitionBy, KeepExposed: p.Output.KeepPartitionColumns, Unquote: t.Output.Format != format.JSON,
	})
	if err != nil {
		return nil, p.queryError(err)
	}
	if err := p.partition(t); err != nil {
		return nil, err
	}
	if err := p.checkStored(t); err != nil {
		return nil, err
	}
	return t, nil
}

// Resolve binds the pipeline without reading data, for a catalog or DDL. It fails if the columns or
// the output's format depend on the source files.
func (p *Pipeline) Resolve() (*Table, error) {
	source, known := p.knownSource()
	if !known {
		return nil, p.origin.errorf("columns", "must be declared, so that the table's schema is known; `sluice init URL` writes them")
	}
	if p.Output.Format == "" {
		return nil, p.origin.errorf("output.format", "must be set, or else source.format, so that the table's format is known")
	}
	return p.Bind(p.Source.Format, source)
}

func (p *Pipeline) knownSource() (source record.Schema, known bool) {
	return p.Declared(), len(p.Columns) > 0 || p.Source.Format == format.JSON
}

func (p *Pipeline) checkQuery() error {
	query, err := sql.Parse(p.Query)
	if err == nil {
		err = query.RowWise()
	}
	if err != nil {
		return p.queryError(err)
	}
	path, given := strings.TrimSuffix(query.Records(), "[*]"), strings.TrimSuffix(p.Source.Records, "[*]")
	if path != "" && given != "" && path != given {
		return p.origin.errorf("source.records", "differs from the path %q in the query's FROM; keep one", path)
	}
	p.Source.Records = cmp.Or(p.Source.Records, query.Records())
	if p.ExtraColumns == format.ExtraFail && !query.HasStar() {
		p.ExtraColumns = format.ExtraIgnore
	}
	if source, known := p.knownSource(); known {
		_, err = p.Bind(p.Source.Format, source)
	}
	return err
}

func (p *Pipeline) partition(t *Table) error {
	const key = "output.partition_by"
	schema := t.Program.Schema()
	for _, name := range p.Output.PartitionBy {
		i := schema.Index(name)
		if i < 0 {
			return p.origin.errorf(key, "the output has no column %q%s", name, suggest.Hint(name, schema.Names()))
		}
		if kind := schema[i].Type.Kind; kind == record.Binary || kind != record.JSON && schema[i].Type.IsJSON() {
			return p.origin.errorf(key, "%q is %s, which cannot name a folder; select a plain value from it in the query", name, schema[i].Type)
		}
		t.Partition = append(t.Partition, i)
	}
	for i := range schema {
		if p.Output.KeepPartitionColumns || !slices.Contains(t.Partition, i) {
			t.Stored = append(t.Stored, i)
		}
	}
	if len(t.Stored) == 0 && len(t.Partition) > 0 {
		return p.origin.errorf(key, "takes every column, which leaves none for the files; drop one, or set keep_partition_columns")
	}
	return nil
}

func (p *Pipeline) checkStored(t *Table) error {
	stored, name := t.Program.Schema().Pick(t.Stored), t.Output.Format
	open := slices.ContainsFunc(stored, func(f record.Field) bool { return f.Spread })
	switch {
	case open && p.Catalog != nil:
		return p.origin.errorf("catalog", "needs the JSON's columns; declare `columns` (`sluice init URL` writes them), or list them in the query")
	case open && name != format.JSON:
		return p.origin.errorf("output.format", "%s needs the JSON's columns; declare `columns` (`sluice init URL` writes them), or list them in the query", name)
	case name == format.Text && len(stored) != 1:
		return p.origin.errorf("output.format", "text holds one column, and the output has %d; select one, or use csv, jsonl or parquet", len(stored))
	}
	return nil
}

// queryError moves a SQL error from its line in the query to its line in the file.
func (p *Pipeline) queryError(err error) error {
	var at *sql.Error
	lines := strings.Split(p.Query, "\n")
	if !errors.As(err, &at) || at.Line < 1 || at.Line > len(lines) || !p.origin.has("query") {
		return p.origin.errorf("query", "%v", err)
	}
	text := []rune(lines[at.Line-1])
	column := min(max(at.Column-1, 0), len(text))
	before := strings.Join(append(lines[:at.Line-1:at.Line-1], string(text[:column])), "\n")
	return p.origin.errorAt(p.origin.queryLine(before, p.Query), "query: %s\n  %s\n  %s^",
		at.Message, strings.ReplaceAll(string(text), "\t", " "), strings.Repeat(" ", column))
}

// queryLine finds the line of the query's character that follows the text before. However YAML
// folds, indents or quotes the query, its letters and digits stay, so it counts those.
func (o *origin) queryLine(before, query string) int {
	count := func(text string) int { return len(notAlphanumeric.ReplaceAllString(text, "")) }
	left, first := min(count(before), count(query)-1), o.lines["query"]
	for line := first; line <= len(o.text); line++ {
		text := o.text[line-1]
		if line == first {
			text = queryKey.ReplaceAllString(text, "")
		}
		if left -= count(text); left < 0 {
			return line
		}
	}
	return first
}

var (
	notAlphanumeric = regexp.MustCompile(`\\[nt]|[^\pL\pN]`)
	queryKey        = regexp.MustCompile(`^.*?query["']?\s*:\s*([|>#].*)?`)
)
