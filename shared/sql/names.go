package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/expr"
	"github.com/sluice-data/sluice/shared/sql/syntax"
	"github.com/sluice-data/sluice/shared/suggest"
)

// fileColumns come first among a File's values, before its partitions.
var fileColumns = record.Schema{
	{Name: "_file", Type: record.Of(record.String)},
	{Name: "_modified", Type: record.Of(record.Timestamp)},
}

// wholeRecord names the column that holds a record of undeclared shape.
const wholeRecord = "*"

// position returns n for the name _n, and otherwise 0.
func position(name string) int {
	digits, ok := strings.CutPrefix(name, "_")
	if n, err := strconv.ParseUint(digits, 10, 31); ok && err == nil {
		return int(n)
	}
	return 0
}

// input returns the expression for a column that the reader must supply. The first slots of a
// batch are the elements of each UNNEST, and the inputs follow.
func (b *binder) input(column format.Column) *expr.Expr {
	key := inputKey{column.Name, column.From, strings.Join(column.Without, "\x00"), column.Spread, column.Optional}
	slot, ok := b.slots[key]
	if !ok {
		slot = len(b.tree.Unnests) + len(b.inputs)
		b.slots[key], b.inputs = slot, append(b.inputs, column)
	}
	return expr.Input(slot, column.Field)
}

type inputKey struct {
	name, from, without string
	spread, undeclared  bool
}

func (b *binder) open() bool { return b.source == nil || b.options.Open }

// openKey reads a key of a record of undeclared shape.
func (b *binder) openKey(name string, exact bool) *expr.Expr {
	column := format.Column{Field: record.Field{Name: name, Type: record.Of(record.JSON)}, Optional: true}
	if exact {
		column.From = quoteKey(name)
	}
	return b.input(column)
}

// openRow is the row of an open source as one value, without some of its keys.
func (b *binder) openRow(without []string) (e *expr.Expr, err error) {
	inner := b.inner
	if len(inner) > 0 && !inner[0].IsIndex {
		e, inner = b.openKey(inner[0].Key, inner[0].Exact), inner[1:]
	} else {
		e = b.input(format.Column{Field: record.Field{Name: wholeRecord, Type: record.Of(record.JSON), Spread: true}, Without: without})
	}
	for _, step := range inner {
		if step.IsIndex {
			e, err = expr.Call("[]", e, expr.Int(int64(step.Index)))
		} else {
			e, err = expr.Member(e, step.Key, step.Exact)
		}
		if err != nil {
			return nil, err
		}
	}
	return e, nil
}

// row is the source's row as one JSON value.
func (b *binder) row() (*expr.Expr, error) {
	if b.open() {
		return b.openRow(nil)
	}
	var pairs []*expr.Expr
	for _, field := range b.source {
		pairs = append(pairs, expr.Text(field.Name), b.input(format.Column{Field: field}))
	}
	return expr.Call("json_object", pairs...)
}

// namesRow reports whether a name that is no column stands for the source's row.
func (b *binder) namesRow(name string) bool {
	return b.isTable(name) || b.endsPath(name) || name == "_1" && b.open() && b.tree.Alias == ""
}

// declared finds a column that the source is known to have, or returns nil.
func (b *binder) declared(name string) *expr.Expr {
	if i := b.options.Partitions.Index(name); i >= 0 {
		return expr.FileValue(len(fileColumns)+i, b.options.Partitions[i])
	}
	if b.folderOnly {
		return nil
	}
	i := b.source.Index(name)
	if n := position(name); i < 0 && n <= len(b.source) && !b.open() {
		i = n - 1
	}
	if i >= 0 {
		return b.input(format.Column{Field: b.source[i]})
	}
	if i := fileColumns.Index(name); i >= 0 {
		return expr.FileValue(i, fileColumns[i])
	}
	return nil
}

// column finds a column of the source.
func (b *binder) column(n *syntax.Node) (*expr.Expr, error) {
	if e := b.declared(n.Text); e != nil {
		return e, nil
	}
	if !b.open() {
		return nil, b.unknownColumn(n)
	}
	if !n.Quoted && suggest.IsSlip(n.Text, b.source.Names()) {
		return nil, n.Errorf("no sampled record has the key %q%s If later records have it, put it in double quotes", n.Text, suggest.Hint(n.Text, b.source.Names()))
	}
	if len(b.inner) == 0 {
		return b.openKey(n.Text, n.Quoted), nil
	}
	row, err := b.openRow(nil)
	if err != nil {
		return nil, err
	}
	return expr.Member(row, n.Text, n.Quoted)
}

func (b *binder) unknownColumn(n *syntax.Node) error {
	if position(n.Text) > 0 {
		return n.Errorf("there is no column %s: the source has %d", n.Text, len(b.source))
	}
	names := slices.Concat(b.source.Names(), b.options.Partitions.Names(), fileColumns.Names())
	for _, known := range slices.Concat(b.elements, b.aliases) {
		names = append(names, known.name)
	}
	hint := suggest.Hint(n.Text, names)
	if n.Quoted && n.Kind == syntax.Name {
		hint += " Text goes in single quotes"
	}
	return n.Errorf("unknown column %q%s", n.Text, hint)
}

// named is an alias of the select list, or the element of an UNNEST.
type named struct {
	name, table string
	value       *expr.Expr
}

func indexOf(list []*named, name string) int {
	return slices.IndexFunc(list, func(known *named) bool { return strings.EqualFold(known.name, name) })
}

// name resolves a bare name.
func (b *binder) name(n *syntax.Node) (*expr.Expr, error) {
	alias := indexOf(b.aliases, n.Text)
	if alias >= 0 && b.hidesColumns != nil && b.hidesColumns(n.Text) {
		return b.aliases[alias].value, nil
	}
	if i := indexOf(b.elements, n.Text); i >= 0 {
		return b.elements[i].value, nil
	}
	if e := b.declared(n.Text); e != nil {
		return e, nil
	}
	if alias >= 0 && !b.selectsKey(n.Text) {
		return b.aliases[alias].value, nil
	}
	if b.namesRow(n.Text) && !b.folderOnly {
		return b.row()
	}
	return b.column(n)
}

// selectsKey reports whether an open source is known to have a key, because the select list reads
// it before any alias of that name, or by itself.
func (b *binder) selectsKey(name string) (found bool) {
	if !b.open() {
		return false
	}
	aliased := false
	for _, item := range b.tree.Items {
		item.Value.Walk(func(n *syntax.Node) {
			isKey := n.Kind == syntax.Name && (!aliased || n == item.Value) ||
				n.Kind == syntax.Member && n.Args[0].Kind == syntax.Name && b.isTable(n.Args[0].Text)
			found = found || isKey && strings.EqualFold(n.Text, name)
		})
		aliased = aliased || strings.EqualFold(item.Alias, name)
	}
	return found
}

// member resolves table.column, or a step into a nested value.
func (b *binder) member(n *syntax.Node) (*expr.Expr, error) {
	if owner := n.Args[0]; owner.Kind == syntax.Name {
		for _, element := range b.elements {
			if strings.EqualFold(element.table, owner.Text) && strings.EqualFold(element.name, n.Text) {
				return element.value, nil
			}
		}
		if b.qualifies(owner.Text) {
			return b.column(n)
		}
	}
	owner, err := b.expression(n.Args[0])
	if err != nil {
		return nil, err
	}
	return expr.Member(owner, n.Text, n.Quoted)
}

// qualifies reports whether name.x means the column x of the source.
func (b *binder) qualifies(name string) bool {
	if strings.EqualFold(name, b.tree.Alias) {
		return true
	}
	i := b.source.Index(name)
	hidden := indexOf(b.elements, name) >= 0 || i >= 0 && b.source[i].Type.IsJSON()
	return !hidden && (b.namesRow(name) || name == "_1" && i < 0)
}
