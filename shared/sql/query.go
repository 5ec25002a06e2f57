// Package sql parses a query, checks it against a source's columns and runs it over batches.
//
//	Parse -> Query -> Bind -> Program -> Evaluator (each batch) -> Accumulator (unless it streams)
//
// A Query and a Program never change, and serve any number of goroutines.
package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/aggregate"
	"github.com/sluice-data/sluice/shared/sql/expr"
	"github.com/sluice-data/sluice/shared/sql/syntax"
	"github.com/sluice-data/sluice/shared/suggest"
)

// Error is a mistake in a query, with its line and column.
type Error = syntax.Error

// Query is a parsed query.
type Query struct {
	tree *syntax.Select
	// The path in FROM is cut after its last wildcard: records leads to the records, and inner from
	// each to its row.
	records, inner jsonpath.Path
}

var tables = []string{"source", "s3object"}

// Parse reads a query. Its error is an *Error.
func Parse(text string) (*Query, error) {
	tree, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(tables, strings.ToLower(tree.Table.Text)) {
		return nil, tree.Table.Errorf("unknown table %q; write FROM source", tree.Table.Text)
	}
	q := &Query{tree: tree, records: tree.Path}
	for i, step := range tree.Path {
		if step.Wildcard {
			q.records, q.inner = tree.Path[:i+1], tree.Path[i+1:]
		}
	}
	unknown := q.find(func(n *syntax.Node) bool { return n.Kind == syntax.Call && !isFunction(n.Text) })
	switch {
	case unknown == nil:
		return q, nil
	case unknown.Text == "unnest":
		return nil, unknown.Errorf("UNNEST goes after the table: FROM source CROSS JOIN UNNEST(list) AS t(x)")
	}
	known := slices.Concat(expr.Names(), aggregate.Names(), clockFunctions)
	return nil, unknown.Errorf("unknown function %q%s", unknown.Text, suggest.Hint(unknown.Text, known))
}

func isFunction(name string) bool {
	return expr.Is(name) || aggregate.Is(name) || slices.Contains(clockFunctions, name)
}

// walk visits every expression of the query, at every depth.
func (q *Query) walk(visit func(*syntax.Node)) {
	for _, item := range q.tree.Items {
		item.Value.Walk(visit)
		if item.Star != nil {
			for _, replace := range item.Star.Replace {
				replace.Value.Walk(visit)
			}
		}
	}
	for _, unnest := range q.tree.Unnests {
		unnest.List.Walk(visit)
	}
	for _, n := range append([]*syntax.Node{q.tree.Where, q.tree.Having}, q.tree.GroupBy...) {
		n.Walk(visit)
	}
	for _, key := range q.tree.OrderBy {
		key.Value.Walk(visit)
	}
}

func (q *Query) find(match func(*syntax.Node) bool) (first *syntax.Node) {
	q.walk(func(n *syntax.Node) {
		if first == nil && match(n) {
			first = n
		}
	})
	return first
}

// combining finds the first thing that makes one row of the result depend on others.
func (q *Query) combining() (what string, at *syntax.Position) {
	switch call := q.find(func(n *syntax.Node) bool { return n.Kind == syntax.Call && aggregate.Is(n.Text) }); {
	case call != nil:
		return strings.ToUpper(call.Text), &call.Position
	case q.tree.Grouped != nil:
		return "GROUP BY", q.tree.Grouped
	case q.tree.Having != nil:
		return "HAVING", &q.tree.Having.Position
	case q.tree.Distinct != nil:
		return "DISTINCT", q.tree.Distinct
	}
	return "ORDER BY", q.tree.Ordered
}

// RowWise refuses a query that a load cannot run: one with aggregates, DISTINCT, ORDER BY or LIMIT.
func (q *Query) RowWise() error {
	what, at := q.combining()
	if at == nil {
		what, at = "LIMIT or OFFSET", q.tree.Limited
	}
	if at != nil {
		return at.Errorf("a load takes each record by itself, so it cannot use %s; `sluice query` can", what)
	}
	return nil
}

// Streams reports whether the batches of an Evaluator, in file order and cut to Limit, are the
// result. If not, they must go through an Accumulator.
func (q *Query) Streams() bool {
	_, at := q.combining()
	return at == nil
}

// Limit returns how many rows to give, or -1 for all, after how many to skip.
func (q *Query) Limit() (limit, offset int64) { return q.tree.Limit, q.tree.Offset }

// HasStar reports whether the select list has a star that takes the source's columns.
func (q *Query) HasStar() bool {
	return slices.ContainsFunc(q.tree.Items, func(item syntax.Item) bool {
		return item.Star != nil && (item.Star.Table == "" || q.isTable(item.Star.Table))
	})
}

// Records returns the path to the records that follows FROM S3Object[*], or "".
func (q *Query) Records() string {
	var b strings.Builder
	for _, step := range q.records {
		switch {
		case step.Wildcard && step.IsIndex:
			b.WriteString("[*]")
		case step.IsIndex:
			b.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Wildcard:
			b.WriteString(".*")
		case step.Exact:
			b.WriteString("." + quoteKey(step.Key))
		default:
			b.WriteString("." + step.Key)
		}
	}
	if strings.HasPrefix(b.String(), ".*") {
		return "$" + b.String()
	}
	return strings.TrimPrefix(b.String(), ".")
}

func quoteKey(key string) string { return `"` + strings.ReplaceAll(key, `"`, `""`) + `"` }

// isTable reports whether a name stands for the source's row.
func (q *Query) isTable(name string) bool {
	return strings.EqualFold(name, q.tree.Alias) || strings.EqualFold(name, q.tree.Table.Text)
}

// endsPath reports whether a name is the last key in FROM, which names the row if no alias does.
func (q *Query) endsPath(name string) bool {
	path := q.tree.Path
	return q.tree.Alias == "" && len(path) > 0 && strings.EqualFold(path[len(path)-1].Key, name)
}

// Admits reports whether a folder can hold rows that pass WHERE, given the partition columns that
// its path settles and one row of each. Conditions that need any other column count as met.
func (q *Query) Admits(partitions record.Schema, values []record.Vector) bool {
	b := newBinder(q, record.Schema{}, BindOptions{Partitions: partitions})
	b.folderOnly = true
	for _, conjunct := range conjuncts(q.tree.Where) {
		condition, err := b.condition(conjunct)
		if err != nil {
			continue
		}
		v, err := condition.Once(File{Partitions: values}.values())
		if err == nil && (v.IsNull(0) || v.Ints[0] == 0) {
			return false
		}
	}
	return true
}

func conjuncts(n *syntax.Node) (all []*syntax.Node) {
	if n == nil {
		return nil
	}
	if n.Kind != syntax.Call || n.Text != "and" {
		return []*syntax.Node{n}
	}
	for _, arg := range n.Args {
		all = append(all, conjuncts(arg)...)
	}
	return all
}
