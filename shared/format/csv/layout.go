// Package csv reads and writes delimited text.
package csv

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// Dialect is how a file marks its fields and records.
type Dialect struct {
	Delimiter string `json:"delimiter"`
	Quote     string `json:"quote"`            // "" if quoting is off
	Escape    string `json:"escape,omitempty"` // "" if quotes are only doubled
	// CR says that a carriage return ends a line by itself. LF and CRLF always do.
	CR bool `json:"cr,omitempty"`
}

// Layout is what Inspect settled. It is a format.Syntax.
type Layout struct {
	Dialect
	SkipRows  int   `json:"skip_rows,omitempty"` // lines before the header, or before the body if there is none
	HasHeader bool  `json:"has_header"`
	Start     int64 `json:"start"` // of the body
	// Header names each field: trimmed, made unique, and _1, _2... where the file gives no name.
	Header []string `json:"header"`
	// A record has from MinFields to MaxFields fields. Those past Header come from trailing
	// separators, and are empty.
	MinFields int `json:"min_fields"`
	MaxFields int `json:"max_fields"`

	// Columns are the declared columns, else a string column for each name of Header.
	Columns []format.Column `json:"columns"`
	// Fields has the index in Header of each of Columns, or -1 for an optional one that is absent.
	Fields []int `json:"fields"`

	Extra     format.Extra `json:"extra,omitempty"`
	Footer    string       `json:"footer,omitempty"`
	Decimal   string       `json:"decimal,omitempty"` // as set, or "," if the file left no doubt
	Thousands string       `json:"thousands,omitempty"`
	Nulls     []string     `json:"nulls"` // nil: the usual markers, in columns that are not strings
	Timezone  string       `json:"timezone,omitempty"`

	// Padded says that a space follows every delimiter, and so is no part of a value.
	Padded bool `json:"padded,omitempty"`
	// DoubtsTotals makes a reject of a last line that looks like totals.
	DoubtsTotals bool `json:"doubts_totals,omitempty"`
}

// Schema implements format.Layout.
func (l *Layout) Schema() record.Schema {
	schema := make(record.Schema, len(l.Columns), len(l.Columns)+1)
	for i, column := range l.Columns {
		schema[i] = column.Field
	}
	if l.Extra == format.ExtraRescue {
		schema = append(schema, record.Field{Name: format.RescuedColumn, Type: record.Of(record.JSON)})
	}
	return schema
}

// Body implements format.Syntax.
func (l *Layout) Body() int64 { return l.Start }

// Splittable implements format.Syntax.
func (l *Layout) Splittable() bool { return true }

// Lines implements format.Syntax.
func (l *Layout) Lines(text []byte) int { return format.LineEnds(l.CR).Count(text) }

func (l *Layout) scanner() scanner { return newScanner(l.Dialect, l.MaxFields) }

func (l *Layout) footer() (*regexp.Regexp, error) {
	if l.Footer == "" {
		return nil, nil
	}
	footer, err := regexp.Compile(l.Footer)
	if err != nil {
		return nil, fmt.Errorf("footer is not a regular expression: %w", err)
	}
	return footer, nil
}

// newDialect takes the settings that are given. The delimiter may be left empty.
func newDialect(o format.Options) (Dialect, error) {
	d := Dialect{Delimiter: spelledDelimiter(o.Delimiter), Quote: `"`, Escape: o.Escape}
	if o.Quote != nil {
		d.Quote = *o.Quote
	}
	if d.Escape == d.Quote {
		d.Escape = ""
	}
	return d, d.check()
}

// spelledDelimiter reads \t as a tab: shells and single-quoted YAML pass it on as two characters.
func spelledDelimiter(delimiter string) string {
	if delimiter == `\t` {
		return "\t"
	}
	return delimiter
}

func (d Dialect) check() error {
	for _, setting := range [][2]string{{"quote", d.Quote}, {"escape", d.Escape}} {
		if mark := setting[1]; len(mark) > 1 || !utf8.ValidString(mark) || strings.ContainsAny(mark, "\r\n") {
			return fmt.Errorf("%s must be one ASCII character, not %q", setting[0], mark)
		}
	}
	if !utf8.ValidString(d.Delimiter) || strings.ContainsAny(d.Delimiter, "\r\n"+d.Quote+d.Escape) {
		return fmt.Errorf("delimiter %q must be text without a line break, the quote or the escape", d.Delimiter)
	}
	return nil
}
