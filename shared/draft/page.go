package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/infer"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/value"
)

// page is what goes into a pipeline file.
type page struct {
	*infer.Findings
	source          spec.Source
	name            string
	table           store.Location
	listed, leftOut int // files
	warnings        []string
}

func (p *page) write() Draft {
	sections := [][]line{p.heading(), p.sourceSection(), p.columnSection(), p.rules(), p.outputSection()}
	texts := make([]string, len(sections))
	for i, section := range sections {
		texts[i] = render(section)
	}
	return Draft{Text: strings.Join(texts, "\n"), Warnings: p.warnings}
}

func (p *page) warn(message string, args ...any) {
	p.warnings = append(p.warnings, oneLine(fmt.Sprintf(message, args...)))
}

func (p *page) whole() bool { return p.Whole && p.listed < mostListed }

func (p *page) heading() []line {
	basis := humanize.Comma(int64(p.Records)) + " " + english.PluralWord(p.Records, "record", "")
	switch {
	case p.Options.Format == format.Parquet:
		basis = "the schema"
	case !p.whole():
		basis = "a sample of " + basis
	}
	return []line{
		{comment: fmt.Sprintf("Written by `sluice init` from %s of %s. Load it with `sluice run`.", basis, english.Plural(p.Files, "file", ""))},
		{code: "name: " + scalar(p.name)},
	}
}

func (p *page) doubts(setting string) bool {
	return slices.ContainsFunc(p.Doubts, func(d infer.Doubt) bool { return d.Setting == setting })
}

func (p *page) headerless() bool { return p.Options.Header != nil && !*p.Options.Header }

func (p *page) sourceSection() []line {
	lines, o := []line{{code: "source:"}}, p.Options
	set := func(isSet bool, key, value, comment string) {
		if isSet && !p.doubts(key) {
			lines = append(lines, line{"  " + key + ": " + value, comment})
		}
	}
	setText := func(key, value, comment string) { set(value != "", key, scalar(value), comment) }
	setText("url", p.source.URL.String(), "")
	if setText("match", p.source.Match, ""); p.leftOut > 0 {
		others := english.Plural(p.leftOut, "file", "") + " of another kind"
		lines[len(lines)-1].comment = "leaves out " + others
		p.warn("source.match leaves out %s", others)
	}
	setText("member", o.Member, "")
	setText("role_arn", p.source.RoleARN, "")
	setText("external_id", p.source.ExternalID, "")
	set(p.source.Anonymous, "anonymous", "true", "")
	setText("format", string(o.Format), "")
	setText("encoding", o.Encoding, "")
	setText("delimiter", cmp.Or(o.Delimiter, p.Delimiter), "")
	setText("escape", o.Escape, `a quote inside a value is written \"`)
	set(p.headerless(), "header", "false", "columns go by position")
	set(p.SkipRows > 0 && !p.headerless(), "skip_rows", strconv.Itoa(p.SkipRows), "lines above the header")
	setText("footer", o.Footer, "the last line is a trailer, not a record; a file without it fails")
	if o.Footer != "" {
		p.warn("source.footer leaves out the last line of each file, which looks like a trailer")
	}
	setText("decimal", o.Decimal, "")
	setText("thousands", o.Thousands, "")
	set(o.Nulls != nil, "nulls", list(o.Nulls), "these mean null, in every column")
	setText("records", o.Records, "each element of this array is a record; the rest of the document is left out")
	for _, doubt := range p.Doubts {
		lines = append(lines, line{"  " + doubt.Setting + ": " + spec.Undecided, doubt.Question})
		p.warn("choose source.%s: %s", doubt.Setting, doubt.Question)
	}
	if o.Format != format.Parquet && slices.ContainsFunc(p.Columns, func(c format.Column) bool { return c.Type.Kind == record.Timestamp }) {
		lines = append(lines, line{"  # timezone: Europe/Berlin", "of times that carry no offset; UTC if not set"})
	}
	return lines
}

// rescues reports whether later records are likely to have keys that the sample did not.
func (p *page) rescues() bool {
	return p.Options.Format == format.JSON && !p.whole() && slices.ContainsFunc(p.Columns, func(c format.Column) bool { return c.Optional })
}

func (p *page) columnSection() []line {
	var reserved []string
	if p.rescues() {
		reserved = []string{format.RescuedColumn}
	}
	names := plainNames(p.Columns, reserved...)
	if slices.ContainsFunc(p.Columns, func(c format.Column) bool { _, err := value.ParseType(c.Type.String()); return err != nil }) {
		return p.ownColumns(names)
	}
	lines := []line{{code: "columns:"}}
	for i, name := range names {
		lines = append(lines, p.column(name, p.Columns[i], p.Notes[i]))
	}
	return lines
}

// ownColumns is for Parquet with types that cannot be declared, and that pass through as they are.
func (p *page) ownColumns(names []string) []line {
	lines := []line{{comment: "The files' own columns are kept, with their types:"}}
	items, renames := make([]string, len(names)), false
	for i, column := range p.Columns {
		lines = append(lines, line{comment: "  " + column.Name + ": " + column.Type.String()})
		items[i], renames = sqlName(column.Name), renames || names[i] != column.Name
		if names[i] != column.Name {
			items[i] += " AS " + sqlName(names[i])
		}
	}
	if renames {
		lines = append(lines, line{"query: " + scalar("SELECT "+strings.Join(items, ", ")+" FROM source"), "names that Athena accepts"})
	}
	return lines
}

func sqlName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (p *page) column(name string, c format.Column, note infer.Note) line {
	var keys, comments []string
	if from := p.from(name, c); from != "" {
		keys = append(keys, "from: "+scalar(from))
	}
	if c.Optional && p.Options.Format != format.JSON {
		keys, comments = append(keys, "optional: true"), append(comments, "only some files have it")
	}
	switch {
	case len(note.Choices) > 0:
		choices := make([]string, len(note.Choices))
		for i, formats := range note.Choices {
			choices[i] = oneOrList(formats)
		}
		question := strings.Join(choices, " or ") + ": no sampled value tells which"
		keys, comments, note = append(keys, "format: "+spec.Undecided), []string{question}, infer.Note{}
		p.warn("choose the format of column %s, %s", name, question)
	case len(c.Formats) > 0:
		keys = append(keys, "format: "+oneOrList(c.Formats))
	}
	if note.Mixed {
		p.warn("column %s is a string: it holds %s", name, note.Remark)
	}
	if note.Remark != "" {
		comments = slices.Insert(comments, 0, note.Remark)
	}
	declaration := c.Type.String()
	if len(keys) > 0 {
		declaration = "{type: " + scalar(declaration) + ", " + strings.Join(keys, ", ") + "}"
	}
	return line{"  " + scalar(name) + ": " + declaration, strings.Join(comments, "; ")}
}

// from returns what a column must be taken from under its new name, or "" if the name finds it.
func (p *page) from(name string, c format.Column) string {
	switch {
	case c.From != "":
		return c.From
	case name == c.Name, p.headerless() && !p.doubts("header"):
		return ""
	case c.Name == spec.Undecided:
		return strings.ToLower(c.Name)
	case p.Options.Format == format.JSON:
		return jsonpath.KeyPath(c.Name)
	default:
		return c.Name
	}
}

func (p *page) rules() []line {
	extra := line{"extra_columns: fail", "a field that is not declared: fail, ignore or rescue"}
	if p.rescues() {
		extra = line{"extra_columns: rescue", "keys that the sample did not have are kept in the column `rescued`"}
	}
	lines := []line{extra, {"max_rejects: 0", `bad records allowed in a file: a count, or "0.1%"`}}
	if p.Bad > 0 {
		p.warn("the sample has %s, which will fail the load unless max_rejects allows it: %s", english.Plural(p.Bad, "bad record", ""), p.FirstBad)
		lines[1].comment += "; the sample has " + strconv.Itoa(p.Bad)
	}
	return lines
}

func (p *page) outputSection() []line {
	return []line{
		{code: "output:"},
		{"  url: " + scalar(p.table.String()), "a folder or s3://bucket/prefix/"},
		{"  format: parquet", "or csv, jsonl"},
		{"  # partition_by: [day]", "columns of the source, or of a `query`"},
		{"# catalog: {database: lake, table: " + p.name + "}", "for Athena, with an output on S3"},
	}
}
