package syntax

import (
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/sluice-data/sluice/shared/jsonpath"
)

// lowering turns what the grammar matched into the tree. It keeps the first mistake that it finds.
type lowering struct {
	text       string
	tokens     []lexer.Token
	operations int
	err        error
}

func (l *lowering) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

func unquote(token string) string {
	if token == "" || token[0] != '\'' && token[0] != '"' {
		return token
	}
	quote := token[:1]
	return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote)
}

func name(p lexer.Position, token string) *Node {
	return &Node{Position: at(p), Kind: Name, Text: unquote(token), Quoted: token[0] == '"'}
}

func (n *nameRule) text() string {
	if n == nil {
		return ""
	}
	return unquote(n.Text)
}

func (l *lowering) query(r *selectRule) *Select {
	s := &Select{Table: name(r.Table.Pos, r.Table.Text), Path: l.path(r.Path), Alias: r.Alias.text(), Limit: -1}
	if r.Distinct != nil {
		s.Distinct = new(at(r.Distinct.Pos))
	}
	for _, item := range r.Items {
		s.Items = append(s.Items, l.item(item))
	}
	for _, u := range r.Unnests {
		unnest := Unnest{List: l.or(u.List), Column: u.Table.text()}
		if u.Column != nil {
			unnest.Table, unnest.Column = u.Table.text(), u.Column.text()
		}
		s.Unnests = append(s.Unnests, unnest)
	}
	s.Where, s.Having = l.or(r.Where), l.or(r.Having)
	if r.Group != nil {
		s.Grouped, s.GroupAll, s.GroupBy = new(at(r.Group.Pos)), r.Group.All, l.list(r.Group.Keys...)
	}
	if r.Order != nil {
		s.Ordered = new(at(r.Order.Pos))
		for _, key := range r.Order.Keys {
			s.OrderBy = append(s.OrderBy, Order{Value: l.or(key.Value), Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
	}
	for i, limit := range r.Limits {
		s.Limited = new(at(limit.Pos))
		count, err := strconv.ParseInt(limit.Count, 10, 64)
		switch {
		case err != nil:
			l.fail(s.Limited.Errorf("LIMIT and OFFSET take a whole number, not %s", limit.Count))
		case i > 1 || i == 1 && limit.Offset == r.Limits[0].Offset:
			l.fail(s.Limited.Errorf("a query has one LIMIT and one OFFSET"))
		case limit.Offset:
			s.Offset = count
		default:
			s.Limit = count
		}
	}
	return s
}

func (l *lowering) item(r *itemRule) Item {
	item := Item{Position: at(r.Pos)}
	if r.Star == nil {
		last := l.tokens[tokenAt(l.tokens, r.Value.EndPos)-1]
		item.Value, item.Alias = l.or(r.Value), unquote(r.Alias)
		item.Text = l.text[r.Pos.Offset : last.Pos.Offset+len(last.Value)]
		return item
	}
	item.Star = &Star{Table: r.Star.Table.text()}
	for _, excluded := range r.Star.Exclude {
		item.Star.Exclude = append(item.Star.Exclude, name(excluded.Pos, excluded.Text))
	}
	for _, replace := range r.Star.Replace {
		item.Star.Replace = append(item.Star.Replace, Item{Position: at(replace.Name.Pos), Value: l.or(replace.Value), Alias: replace.Name.text()})
	}
	return item
}

func (l *lowering) path(steps []*stepRule) jsonpath.Path {
	var path jsonpath.Path
	for i, r := range steps {
		switch {
		case i == 0 && r.Bracket == "*":
		case i == 0:
			l.fail(at(r.Pos).Errorf("a path starts with [*], as in S3Object[*].items[*]"))
		case r.Wildcard || r.Bracket == "*":
			path = append(path, jsonpath.Step{Wildcard: true, IsIndex: !r.Wildcard})
		case r.Key != "":
			path = append(path, jsonpath.Step{Key: unquote(r.Key), Exact: r.Key[0] == '"'})
		case r.Bracket[0] == '\'':
			path = append(path, jsonpath.Step{Key: unquote(r.Bracket), Exact: true})
		default:
			index, err := strconv.Atoi(r.Bracket)
			if err != nil {
				l.fail(at(r.Pos).Errorf("%s is not an index", r.Bracket))
			}
			path = append(path, jsonpath.Step{Index: index, IsIndex: true})
		}
	}
	return path
}
