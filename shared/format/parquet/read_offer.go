package parquet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/suggest"
)

// offered is a column of the layout's schema, and where the file holds it.
type offered struct {
	format.Column
	node *node         // nil if the file lacks it
	path jsonpath.Path // the rest of the way, inside the node's JSON text
}

// offer matches the declared columns with the file's, or offers the file's own.
func offer(columns []*node, o format.Options) ([]offered, error) {
	var offers []offered
	if len(o.Columns) == 0 {
		seen := make(map[string]bool, len(columns))
		for _, n := range columns {
			if seen[n.Name] {
				return nil, format.Failf(0, "two columns are named %q; write the file with distinct names", n.Name)
			}
			seen[n.Name] = true
			offers = append(offers, offered{Column: format.Column{Field: n.Field}, node: n})
		}
		return offers, nil
	}
	taken := make(map[*node]bool, len(o.Columns))
	for _, column := range o.Columns {
		found, top, err := locate(columns, column)
		if err != nil {
			return nil, err
		}
		offers, taken[top] = append(offers, found), true
	}
	extra := slices.DeleteFunc(slices.Clone(columns), func(n *node) bool { return taken[n] })
	switch {
	case o.Extra == format.ExtraRescue:
		rescued := offered{Column: format.Column{Field: record.Field{Name: format.RescuedColumn, Type: record.Of(record.JSON)}}}
		if len(extra) > 0 {
			rescued.node = group(format.RescuedColumn, record.Struct, place{}, extra)
		}
		offers = append(offers, rescued)
	case o.Extra != format.ExtraIgnore && len(extra) > 0:
		return nil, format.Failf(0, "column %q is not declared; add it to columns, or set extra_columns to ignore or rescue", extra[0].Name)
	}
	return offers, nil
}

// locate finds a declared column, and the column of the file that it is or lies in.
func locate(columns []*node, column format.Column) (found offered, top *node, err error) {
	found.Column = column
	name := cmp.Or(column.From, column.Name)
	if top, err = member(columns, jsonpath.Step{Key: name}); top != nil || err != nil {
		found.node = top
		return found, top, err
	}
	siblings := columns
	if path, parseErr := jsonpath.Parse(column.From); parseErr == nil {
		// Going down through structs leaves their other fields unread.
		for len(path) > 0 && !path[0].IsIndex && (top == nil || found.node.Type.Kind == record.Struct) {
			if top != nil {
				siblings = found.node.children
			}
			if found.node, err = member(siblings, path[0]); err != nil {
				return found, nil, err
			}
			if top = cmp.Or(top, found.node); found.node == nil {
				name = path[0].Key
				break
			}
			path = path[1:]
		}
		if found.path = path; found.node != nil && len(path) > 0 && !found.node.Type.IsJSON() {
			found.node = nil
		}
	}
	if found.node == nil && !column.Optional {
		var names []string
		for _, n := range siblings {
			names = append(names, n.Name)
		}
		return found, nil, format.Failf(0, "the file has no column %q; if it may be missing, mark it optional%s",
			cmp.Or(column.From, column.Name), suggest.Hint(name, names))
	}
	return found, top, nil
}

// member finds the node of that exact name, or else the one that differs only in letter case and
// surrounding space.
func member(nodes []*node, step jsonpath.Step) (*node, error) {
	var exact, loose []*node
	for _, n := range nodes {
		if n.Name == step.Key {
			exact = append(exact, n)
		} else if !step.Exact && strings.EqualFold(strings.TrimSpace(n.Name), strings.TrimSpace(step.Key)) {
			loose = append(loose, n)
		}
	}
	if len(exact) == 0 {
		exact = loose
	}
	switch len(exact) {
	case 0:
		return nil, nil
	case 1:
		return exact[0], nil
	default:
		return nil, format.Failf(0, "both %q and %q match %q; give the exact name in from", exact[0].Name, exact[1].Name, step.Key)
	}
}
