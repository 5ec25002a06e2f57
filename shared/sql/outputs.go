package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/expr"
	"github.com/sluice-data/sluice/shared/sql/syntax"
	"github.com/sluice-data/sluice/shared/suggest"
)

// output is a column of the result.
type output struct {
	at      syntax.Position
	name    string
	value   *expr.Expr
	node    *syntax.Node // nil for a column of `*`
	spread  bool
	without []string // the keys that a spread leaves out
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (b *binder) selectList() (outputs []output, err error) {
	for _, item := range b.tree.Items {
		if item.Star != nil {
			columns, err := b.star(item)
			if err != nil {
				return nil, locate(item.Position, err)
			}
			outputs = append(outputs, columns...)
			continue
		}
		value, err := b.value(item.Value)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, output{at: item.Position, name: cmp.Or(item.Alias, b.defaultName(item)), value: value, node: item.Value})
		if item.Alias != "" {
			b.aliases = append(b.aliases, &named{name: item.Alias, value: value})
		}
	}
	if len(outputs) == 0 || len(outputs) > format.MaxColumns {
		return nil, b.tree.Items[0].Errorf("the query selects %d columns; it must select from 1 to %d", len(outputs), format.MaxColumns)
	}
	if outputs, err = b.fillSpreads(outputs); err != nil {
		return nil, err
	}
	return outputs, b.separateNames(outputs)
}

func (b *binder) meantAsJSON(o output) bool {
	if n := o.node; n != nil && (n.Kind == syntax.Cast || n.Kind == syntax.TryCast || n.Kind == syntax.Call && strings.Contains(n.Text, "json")) {
		return true
	}
	return o.value.IsInput() && b.source.Index(o.value.Column) >= 0
}

// defaultName is a column's own spelling, the last step of a path, or else the text as written.
func (b *binder) defaultName(item syntax.Item) string {
	n := item.Value
	if n.Kind != syntax.Name && n.Kind != syntax.Member {
		return item.Text
	}
	ofSource := n.Kind == syntax.Name || n.Args[0].Kind == syntax.Name && b.qualifies(n.Args[0].Text)
	if i := b.source.Index(n.Text); i >= 0 && ofSource {
		return b.source[i].Name
	}
	return n.Text
}

func (b *binder) star(item syntax.Item) (outputs []output, err error) {
	star := item.Star
	ofSource := star.Table == "" || b.qualifies(star.Table)
	add := func(name string, value *expr.Expr) {
		outputs = append(outputs, output{at: item.Position, name: name, value: value})
	}
	if ofSource {
		spread := b.open() && !b.options.Expand
		if spread {
			outputs = append(outputs, output{at: item.Position, name: wholeRecord, spread: true})
		}
		for _, field := range b.source {
			if !spread && b.options.Partitions.Index(field.Name) < 0 {
				add(field.Name, nil) // bound below, so that an excluded column is not read
			}
		}
		for _, field := range b.options.Partitions {
			add(field.Name, nil)
		}
	}
	for _, element := range b.elements {
		if star.Table == "" || strings.EqualFold(star.Table, element.table) {
			add(element.name, element.value)
		}
	}
	if len(outputs) == 0 && !ofSource {
		return nil, fmt.Errorf("unknown table %q; name it in FROM source AS %[1]s", star.Table)
	}
	if outputs, err = b.editStar(star, outputs); err != nil {
		return nil, err
	}
	for i, o := range outputs {
		if o.value == nil && !o.spread {
			outputs[i].value = b.declared(o.name)
		}
	}
	return outputs, nil
}

// editStar applies EXCLUDE and REPLACE.
func (b *binder) editStar(star *syntax.Star, outputs []output) ([]output, error) {
	// find returns -1 for a key of the spread, which then leaves it out.
	find := func(at syntax.Position, name string) (int, error) {
		schema := make(record.Schema, len(outputs))
		for i, o := range outputs {
			schema[i].Name = o.name
		}
		switch i := schema.Index(name); {
		case i >= 0 && !outputs[i].spread:
			return i, nil
		case len(outputs) == 0 || !outputs[0].spread:
			return 0, at.Errorf("unknown column %q%s", name, suggest.Hint(name, schema.Names()))
		}
		outputs[0].without = append(outputs[0].without, name)
		return -1, nil
	}
	for _, excluded := range star.Exclude {
		i, err := find(excluded.Position, excluded.Text)
		if err != nil {
			return nil, err
		}
		if i >= 0 {
			outputs = slices.Delete(outputs, i, i+1)
		}
	}
	for _, replace := range star.Replace {
		value, err := b.value(replace.Value)
		if err != nil {
			return nil, err
		}
		i, err := find(replace.Position, replace.Alias)
		if err != nil {
			return nil, err
		}
		if i >= 0 {
			outputs[i].value, outputs[i].node = value, replace.Value
		} else {
			outputs = append(outputs, output{at: replace.Position, name: replace.Alias, value: value, node: replace.Value})
		}
	}
	return outputs, nil
}

// fillSpreads binds each `*` of an open source, now that the other columns are known.
func (b *binder) fillSpreads(outputs []output) (_ []output, err error) {
	first := slices.IndexFunc(outputs, func(o output) bool { return o.spread })
	if first < 0 {
		return outputs, nil
	}
	spread := outputs[first]
	for _, name := range b.options.Expose {
		if containsName(spread.without, name) || slices.ContainsFunc(outputs, func(o output) bool { return strings.EqualFold(o.name, name) }) {
			continue
		}
		key, err := b.column(&syntax.Node{Text: name})
		if err != nil {
			return nil, locate(spread.at, err)
		}
		outputs = append(outputs, output{at: spread.at, name: name, value: key})
		if !b.options.KeepExposed {
			outputs[first].without = append(outputs[first].without, name)
		}
	}
	for i, o := range outputs {
		if o.spread {
			if outputs[i].value, err = b.spread(o.without, outputs); err != nil {
				return nil, locate(o.at, err)
			}
		}
	}
	return outputs, nil
}

// spread is a whole record. In a load it fails if another column would hide one of its keys.
func (b *binder) spread(without []string, outputs []output) (*expr.Expr, error) {
	if len(b.inner) > 0 && len(without) > 0 {
		return nil, fmt.Errorf("%q cannot be taken out of a row unless the path in FROM ends with [*]", without[0])
	}
	whole, err := b.openRow(without)
	if err != nil || len(b.inner) > 0 || b.options.RenameDuplicates {
		return whole, err
	}
	for _, o := range outputs {
		if !o.spread && !containsName(without, o.name) {
			if key := b.openKey(o.name, false); !key.Same(o.value) {
				whole = expr.Lacking(whole, key)
			}
		}
	}
	return whole, nil
}

func (b *binder) separateNames(outputs []output) error {
	// A source may have names that differ only in letter case, and `*` passes those on.
	taken := map[string][]output{}
	clashes := func(o output) bool {
		return slices.ContainsFunc(taken[strings.ToLower(o.name)], func(other output) bool { return other.name == o.name || other.at != o.at })
	}
	for i, o := range outputs {
		if clashes(o) && !b.options.RenameDuplicates {
			return o.at.Errorf("the output has two columns named %q; rename one with AS, or use * REPLACE (... AS %[1]s)", o.name)
		}
		for n := 1; clashes(o); n++ {
			o.name = fmt.Sprintf("%s_%d", outputs[i].name, n)
		}
		outputs[i], taken[strings.ToLower(o.name)] = o, append(taken[strings.ToLower(o.name)], o)
	}
	return nil
}
