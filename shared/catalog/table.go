// Package catalog describes a table to the engines that read it: as a Glue table with its
// partitions, as DDL for Athena, and as a load for Redshift.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/suggest"
	"github.com/sluice-data/sluice/shared/table"
)

// Table is what a reader must know of a table.
type Table struct {
	// Database may be empty for DDL.
	Database, Name string
	Location       store.Location
	// Schema is every column, partition columns included.
	Schema               record.Schema
	PartitionBy          []string
	KeepPartitionColumns bool

	Format format.Name
	Codec  compress.Codec
	// Delimiter and Header are for CSV. The default delimiter is a comma.
	Delimiter string
	Header    bool
}

const maxNameLength = 255

var (
	tableName  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,255}$`)
	notInNames = regexp.MustCompile(`[^A-Za-z0-9_]+`)
)

// Check refuses a table that Athena would misread. It cannot see values: a CSV table must also be
// written without line breaks in them.
func (t Table) Check() error {
	if err := t.checkColumnsKnown(); err != nil {
		return err
	}
	if !tableName.MatchString(t.Name) || t.Database != "" && !tableName.MatchString(t.Database) {
		return fmt.Errorf("no table in Athena can be named %q: set catalog.database and catalog.table to letters, digits and underscores", strings.TrimPrefix(t.Database+"."+t.Name, "."))
	}
	if delimiter := t.delimiter(); t.Format == format.CSV && (len(delimiter) != 1 || strings.ContainsAny(delimiter, "\x00\r\n\""+unusedEscape)) {
		return fmt.Errorf("the delimiter %q is not one that Athena can split on: set output.delimiter to one ASCII character, or write parquet", delimiter)
	}
	for _, name := range t.PartitionBy {
		if strings.HasPrefix(name, "_") {
			return fmt.Errorf("partition column %q: Athena skips folders that start with an underscore: rename it in the query", name)
		}
	}
	return checkNames(t.Schema, "")
}

func (t Table) checkColumnsKnown() error {
	if len(t.Schema) == 0 || slices.ContainsFunc(t.Schema, func(f record.Field) bool { return f.Spread }) {
		return errors.New("the table's columns are not known: declare `columns` or give a select list; `sluice init` writes the columns for you")
	}
	for _, name := range t.PartitionBy {
		if t.Schema.Index(name) < 0 {
			return fmt.Errorf("partition_by names %q, which is not a column%s", name, suggest.Hint(name, t.Schema.Names()))
		}
	}
	return nil
}

// checkNames checks columns, or the members of the struct in the column named parent.
func checkNames(fields record.Schema, parent string) error {
	seen := map[string]string{}
	for _, field := range fields {
		name, lower := field.Name, strings.ToLower(field.Name)
		remedy := "rename it in `columns` or in the query"
		if parent != "" {
			name, remedy = parent+"."+name, "select its members under other names, or cast the column to JSON"
		} else if plain := strings.Trim(notInNames.ReplaceAllString(lower, "_"), "_"); plain != "" && plain != lower {
			remedy += fmt.Sprintf(", as in SELECT %s AS %s", quoteIdentifier(name), plain)
		}
		if lower == "" || len(lower) > maxNameLength || notInNames.MatchString(field.Name) {
			return fmt.Errorf("column %q: a name in Athena has up to %d letters, digits and underscores: %s", name, maxNameLength, remedy)
		}
		if other, taken := seen[lower]; taken {
			return fmt.Errorf("column %q: Athena ignores letter case and would take it for %q: %s", name, other, remedy)
		}
		seen[lower] = name
		if err := checkMembers(field.Type, name); err != nil {
			return err
		}
	}
	return nil
}

func checkMembers(t record.Type, column string) error {
	switch t.Kind {
	case record.List:
		return checkMembers(*t.Elem, column)
	case record.Map:
		return checkMembers(t.Fields[1].Type, column)
	case record.Struct:
		return checkNames(t.Fields, column)
	}
	return nil
}

func (t Table) delimiter() string { return cmp.Or(t.Delimiter, ",") }

func (t Table) isPartitionColumn(index int) bool {
	return slices.ContainsFunc(t.PartitionBy, func(name string) bool { return t.Schema.Index(name) == index })
}

// partition is a folder of the table, with its values in the order of the partition columns.
type partition struct {
	location string
	values   []string
}

// partitionsOf returns, once each and in order, the partitions that hold the files.
func (t Table) partitionsOf(files []store.Object) ([]partition, error) {
	if len(t.PartitionBy) == 0 {
		return nil, nil
	}
	folders := make([]string, len(files))
	for i, file := range files {
		folders[i], _ = path.Split(file.Key)
	}
	slices.Sort(folders)
	var partitions []partition
	for _, folder := range slices.Compact(folders) {
		p := partition{location: store.Location{Bucket: t.Location.Bucket, Key: folder}.String()}
		inside, found := strings.CutPrefix(folder, t.Location.Folder().Key)
		for level := range strings.SplitSeq(inside, "/") {
			if _, value, ok := strings.Cut(level, "="); ok {
				// Text that spells the null marker stays escaped, or its folder would have the values of another.
				if plain := table.Unescape(value); plain != table.NullPartition {
					value = plain
				}
				p.values = append(p.values, value)
			}
		}
		if !found || len(p.values) != len(t.PartitionBy) {
			return nil, fmt.Errorf("%s is not a partition of %s", p.location, t.Location)
		}
		partitions = append(partitions, p)
	}
	return partitions, nil
}

// quoteIdentifier quotes a name as standard SQL does.
func quoteIdentifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// quoteText writes a string literal for Hive's DDL or for Redshift. Both give a backslash a
// meaning, and differ only in how they spell a quote.
func quoteText(text, quote string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		switch {
		case c == '\'':
			b.WriteString(quote)
		case c == '\\':
			b.WriteString(`\\`)
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&b, `\%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	return "'" + b.String() + "'"
}

// localNote heads the SQL for a table that AWS cannot reach.
func (t Table) localNote() string {
	if t.Location.IsS3() {
		return ""
	}
	return "-- This table is in a local folder. Load it to an s3:// output before you run this.\n"
}
