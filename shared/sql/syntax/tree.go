// Package syntax turns the text of a query into a tree. It knows nothing of columns or types.
package syntax

import (
	"fmt"

	"github.com/sluice-data/sluice/shared/jsonpath"
)

// Position is a place in a query, counted from 1.
type Position struct{ Line, Column int }

// Error is a mistake in a query.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Errorf returns an *Error at this place.
func (p Position) Errorf(format string, args ...any) error {
	return &Error{Line: p.Line, Column: p.Column, Message: fmt.Sprintf(format, args...)}
}

// Kind says what a Node is, and so what its Text and Args hold.
type Kind int

// The kinds of node. Operators and special forms such as CASE are calls.
const (
	Null    Kind = iota
	Bool         // Text is "true" or "false"
	Number       // Text as written
	String       // Text without its quotes
	Name         // Text names a column, an alias or a table
	Member       // Text names a member of Args[0]
	Call         // Text is the function's name in lower case, or an operator
	Cast         // Text is the type of Args[0] in lower case, without spaces
	TryCast      // as Cast
)

// Node is an expression.
type Node struct {
	Position
	Kind     Kind
	Text     string
	Args     []*Node
	Quoted   bool  // a Name or Member was in double quotes
	Distinct bool  // f(DISTINCT x)
	Filter   *Node // f(x) FILTER (WHERE ...)
}

// Walk calls visit for n, which may be nil, and every node below it.
func (n *Node) Walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, arg := range n.Args {
		arg.Walk(visit)
	}
	n.Filter.Walk(visit)
}

// Select is a whole query. The position of a clause is nil if the query lacks it.
type Select struct {
	Distinct *Position
	Items    []Item
	Table    *Node         // a Name
	Path     jsonpath.Path // after the table's name and its [*]
	Alias    string
	Unnests  []Unnest
	Where    *Node

	Grouped  *Position
	GroupAll bool
	GroupBy  []*Node
	Having   *Node

	Ordered *Position
	OrderBy []Order

	Limited       *Position
	Limit, Offset int64 // Limit is -1 for no limit
}

// Item is one entry of the select list: an expression or a star.
type Item struct {
	Position
	Value *Node
	Alias string
	Text  string // Value as written
	Star  *Star
}

// Star is `*` or `table.*`.
type Star struct {
	Table   string
	Exclude []*Node // Names
	Replace []Item
}

// Unnest is CROSS JOIN UNNEST(List) AS Table(Column).
type Unnest struct {
	List          *Node
	Table, Column string
}

// Order is one key of ORDER BY. Its Value is nil for ALL.
type Order struct {
	Value                  *Node
	Descending, NullsFirst bool
}
