package sql

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/aggregate"
	"github.com/sluice-data/sluice/shared/sql/expr"
	"github.com/sluice-data/sluice/shared/sql/syntax"
)

// final is the part of a query that needs every row.
type final struct {
	grouped bool
	keys    []record.Type
	calls   []*aggregate.Call
	// post is HAVING, and the values to sort, over the keys and the results of the calls.
	post     stage
	distinct bool // of rows that are grouped already

	types         []record.Type // of the rows to sort: the outputs, then any other sort keys
	order         []aggregate.SortKey
	limit, offset int64
}

func (b *binder) aggregate(n *syntax.Node) (_ *expr.Expr, err error) {
	if b.folderOnly {
		return nil, errors.New("an aggregate says nothing of one folder")
	}
	defer func(outside func(string) bool) { b.hidesColumns = outside }(b.hidesColumns)
	b.hidesColumns = nil
	args := make([]*expr.Expr, len(n.Args))
	for i, arg := range n.Args {
		if args[i], err = b.rowValue(arg, "an aggregate"); err != nil {
			return nil, err
		}
	}
	var filter *expr.Expr
	if n.Filter != nil {
		if filter, err = b.condition(n.Filter); err != nil {
			return nil, err
		}
		if filter.ReadsBelow(0) {
			return nil, n.Filter.Errorf("FILTER cannot use an aggregate")
		}
	}
	call, err := aggregate.Bind(n.Text, args, n.Distinct, filter)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(b.calls, call.Same)
	if i < 0 {
		i = len(b.calls)
		b.calls, b.results = append(b.calls, call), append(b.results, expr.Input(-1-i, record.Field{Name: n.Text, Type: call.Type}))
	}
	return b.results[i], nil
}

// planFinal also returns what an Evaluator must compute for each row.
func (b *binder) planFinal(outputs []output) (*final, []*expr.Expr, error) {
	f := &final{limit: b.tree.Limit, offset: b.tree.Offset}
	sorted, err := b.orderBy(f, outputs)
	if err != nil {
		return nil, nil, err
	}
	for _, o := range sorted {
		f.types, f.post.values = append(f.types, o.value.Type), append(f.post.values, o.value)
	}
	keys, err := b.groupBy(outputs)
	if err != nil {
		return nil, nil, err
	}
	var having *expr.Expr
	if b.tree.Having != nil {
		if having, err = b.having(keys); err != nil {
			return nil, nil, err
		}
	}
	f.grouped = b.tree.Grouped != nil || having != nil || len(b.calls) > 0
	f.distinct = f.grouped && b.tree.Distinct != nil
	advice := "must be in GROUP BY, or inside an aggregate such as ANY_VALUE"
	if !f.grouped && b.tree.Distinct == nil {
		return f, f.post.values, nil
	} else if !f.grouped {
		f.grouped, keys, advice = true, slices.Clone(f.post.values[:len(outputs)]), "must be selected to order a DISTINCT result"
	}
	grouped := slices.Concat(keys, b.results)
	if having != nil {
		sorted = append(sorted, output{at: b.tree.Having.Position, value: having})
	}
	for i, o := range sorted {
		rebased, lacking := o.value.Rebase(grouped)
		if rebased == nil {
			return nil, nil, o.at.Errorf("column %q %s", lacking, advice)
		}
		if i < len(f.post.values) {
			f.post.values[i] = rebased
		} else {
			f.post.conditions = rebased.Conjuncts()
		}
	}
	for _, key := range keys {
		f.keys = append(f.keys, key.Type)
	}
	f.calls = b.calls
	for _, call := range b.calls {
		keys = append(keys, call.Inputs...)
	}
	return f, keys, nil
}

// having binds HAVING, where outside aggregates an alias hides a column that is not a key.
func (b *binder) having(keys []*expr.Expr) (*expr.Expr, error) {
	b.hidesColumns = func(alias string) bool {
		return !slices.ContainsFunc(keys, func(key *expr.Expr) bool { return key.IsInput() && strings.EqualFold(key.Column, alias) })
	}
	return b.condition(b.tree.Having)
}

// byPosition reads a number in GROUP BY or ORDER BY as an index of the outputs. Else it gives -1.
func byPosition(n *syntax.Node, outputs []output) (int, error) {
	if n.Kind != syntax.Number {
		return -1, nil
	}
	i, err := strconv.Atoi(n.Text)
	if err != nil || i < 1 || i > len(outputs) {
		return 0, n.Errorf("%s is not a position in the select list, which has %d", n.Text, len(outputs))
	}
	return i - 1, nil
}

func (b *binder) groupBy(outputs []output) (keys []*expr.Expr, err error) {
	for _, o := range outputs {
		if b.tree.GroupAll && !o.value.ReadsBelow(0) && o.value.Value() == nil {
			keys = append(keys, o.value)
		}
	}
	for _, n := range b.tree.GroupBy {
		i, err := byPosition(n, outputs)
		if err != nil {
			return nil, err
		}
		var key *expr.Expr
		if i >= 0 {
			key = outputs[i].value
		} else if key, err = b.value(n); err != nil {
			return nil, err
		}
		if key.ReadsBelow(0) {
			return nil, n.Errorf("GROUP BY cannot use an aggregate")
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// orderBy returns the outputs, followed by the sort keys that are not among them.
func (b *binder) orderBy(f *final, outputs []output) ([]output, error) {
	sorted := slices.Clone(outputs)
	for _, key := range b.tree.OrderBy {
		add := func(column int) {
			f.order = append(f.order, aggregate.SortKey{Column: column, Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
		n := key.Value
		if n == nil {
			for i := range outputs {
				add(i)
			}
			continue
		}
		i, err := byPosition(n, outputs)
		if err != nil {
			return nil, err
		}
		if n.Kind == syntax.Name { // here an alias hides a column
			i = slices.IndexFunc(outputs, func(o output) bool { return strings.EqualFold(o.name, n.Text) })
		}
		if i < 0 {
			value, err := b.value(n)
			if err != nil {
				return nil, err
			}
			if i = slices.IndexFunc(sorted, func(o output) bool { return o.value.Same(value) }); i < 0 {
				i, sorted = len(sorted), append(sorted, output{at: n.Position, value: value})
			}
		}
		add(i)
	}
	return sorted, nil
}
