package spec

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// columnKeys is the long form of a column. The short form is its type alone.
type columnKeys struct {
	Type     string   `json:"type"`
	Format   []string `json:"format"`
	From     string   `json:"from"`
	Optional bool     `json:"optional"`
}

func (o *origin) columns(node *yaml.Node) ([]format.Column, error) {
	pairs, err := o.pairs("columns", node)
	if err != nil {
		return nil, err
	}
	if len(pairs) > format.MaxColumns {
		return nil, o.errorf("columns", "%d columns are more than the limit of %d", len(pairs), format.MaxColumns)
	}
	var columns []format.Column
	seen := map[string]string{}
	for _, pair := range pairs {
		key, folded := "columns."+pair.name, strings.ToLower(strings.TrimSpace(pair.name))
		o.lines[key] = pair.line
		if folded == "" {
			return nil, o.errorAt(pair.line, "a column needs a name")
		}
		if other, ok := seen[folded]; ok {
			return nil, o.errorf(key, "differs from %q only in letter case or space; rename one, and name its field in `from`", other)
		}
		seen[folded] = pair.name
		column, err := o.column(key, pair.value)
		if err != nil {
			return nil, err
		}
		column.Name = pair.name
		columns = append(columns, column)
	}
	return columns, nil
}

func (o *origin) column(key string, node *yaml.Node) (column format.Column, err error) {
	var keys columnKeys
	typeKey := key
	if node.Kind == yaml.MappingNode {
		typeKey += ".type"
		err = o.section(key, node, reflect.ValueOf(&keys).Elem())
	} else if !isBlank(node) {
		keys.Type, err = o.scalar(key, node)
	}
	if err != nil {
		return column, err
	}
	if keys.Type == "" {
		return column, o.errorf(key, "needs a type: string, int, double, decimal(p,s), bool, date, timestamp or json")
	}
	column = format.Column{From: keys.From, Formats: keys.Format, Optional: keys.Optional}
	if column.Type, err = value.ParseType(keys.Type); err != nil {
		return column, o.errorf(typeKey, "%v", err)
	}
	if kind := column.Type.Kind; len(keys.Format) > 0 && kind != record.Date && kind != record.Timestamp {
		return column, o.errorf(key+".format", "is only for a date or a timestamp, and this column is %s", column.Type)
	}
	if _, err = value.NewParser(column.Type, value.Options{Formats: keys.Format}); err != nil {
		return column, o.errorf(key+".format", "%v", err)
	}
	return column, nil
}

func (p *Pipeline) checkColumns() error {
	o := &p.origin
	if err := o.oneOf("extra_columns", string(p.ExtraColumns), string(format.ExtraFail), string(format.ExtraIgnore), string(format.ExtraRescue)); err != nil {
		return err
	}
	if p.ExtraColumns != format.ExtraRescue {
		return nil
	}
	if len(p.Columns) == 0 {
		return o.errorf("extra_columns", "rescue keeps the fields that `columns` does not declare, so it needs `columns`")
	}
	if i := p.Declared()[:len(p.Columns)].Index(format.RescuedColumn); i >= 0 {
		return o.errorf("columns."+p.Columns[i].Name, "extra_columns: rescue needs this name; rename the column, and name its field in `from`")
	}
	return nil
}

// Declared is the schema that every source file offers to the query: the declared columns, and the
// rescued one. It is nil without declared columns.
func (p *Pipeline) Declared() record.Schema {
	var schema record.Schema
	for _, column := range p.Columns {
		schema = append(schema, column.Field)
	}
	if p.ExtraColumns == format.ExtraRescue {
		schema = append(schema, record.Field{Name: format.RescuedColumn, Type: record.Of(record.JSON)})
	}
	return schema
}
