package query

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/infer"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/store"
)

// columns is what is known so far of the files' columns.
type columns struct {
	list    []format.Column
	options scan.Options
	// doubts says, by name, why a column that may not be text is read as text.
	doubts map[string]string
	given  record.Schema
}

func inferColumns(ctx context.Context, from store.Store, files []store.Object, o scan.Options, given record.Schema) (*columns, error) {
	found, err := infer.Columns(ctx, from, files, o, infer.Quick)
	if err != nil {
		return nil, err
	}
	c := &columns{options: found.Options, doubts: map[string]string{}, given: given}
	for i, column := range found.Columns {
		if c.add(column); column.Type.Kind == record.String && found.Notes[i].InDoubt && given.Index(column.Name) < 0 {
			c.doubts[column.Name] = found.Notes[i].Remark
		}
	}
	for _, field := range given {
		i := c.index(field.Name)
		if i < 0 {
			i = len(c.list)
			c.add(format.Column{Field: field})
		}
		if c.list[i].Type, c.list[i].Inferred = field.Type, false; !isTime(field.Type) {
			c.list[i].Formats = nil
		}
	}
	return c, nil
}

func (c *columns) isJSON() bool { return c.options.Format == format.JSON }

// add takes a column that any file may lack.
func (c *columns) add(column format.Column) {
	column.Optional = true
	c.list = append(c.list, column)
}

func (c *columns) index(name string) int { return c.schema().Index(name) }

func (c *columns) schema() record.Schema {
	schema := make(record.Schema, len(c.list))
	for i, column := range c.list {
		schema[i] = column.Field
	}
	return schema
}

// scanOptions declares the columns as they are now. JSON stays open, and is asked for each by name.
func (c *columns) scanOptions() scan.Options {
	o := c.options
	if !c.isJSON() {
		o.Columns, o.Extra = slices.Clone(c.list), format.ExtraIgnore
	}
	return o
}

// widened returns a column with a type that also holds a value which it refused.
func (c *columns) widened(column format.Column, text string) format.Column {
	wider := infer.Widen(column, text)
	if c.isJSON() && wider.Type.Kind == record.String && (!isTime(column.Type) || !strings.HasPrefix(text, `"`)) {
		wider.Type = record.Of(record.JSON)
	}
	return wider
}

func isTime(t record.Type) bool { return t.Kind == record.Date || t.Kind == record.Timestamp }
