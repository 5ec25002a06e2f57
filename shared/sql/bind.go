package sql

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/aggregate"
	"github.com/sluice-data/sluice/shared/sql/expr"
	"github.com/sluice-data/sluice/shared/sql/syntax"
)

// BindOptions adjusts how a query meets its source.
type BindOptions struct {
	// Expose names the output's partition columns. One that lives only inside a Spread column is
	// added as a column of its own, and unless KeepExposed left out of the Spread.
	Expose      []string
	KeepExposed bool
	// Partitions are columns of the source whose values are in File, not in its batches. They
	// follow the others in `*`.
	Partitions record.Schema
	// Open says that the source is JSON which may have other keys than its columns. Then `*` is the
	// whole record, unless Expand makes it the columns.
	Open, Expand bool
	// Unquote is for output that is not JSON. It makes text of each JSON value, so that a string loses
	// its quotes, unless the value is a declared column or was asked for as JSON.
	Unquote bool
	// RenameDuplicates makes a second output column x into x_1. Otherwise it is an error.
	RenameDuplicates bool
	// Now is the value of UTCNOW() and its synonyms. Default: the time of the call to Bind.
	Now time.Time
}

// Program is a query whose names and types are settled.
type Program struct {
	inputs  []format.Column
	schema  record.Schema
	filters []format.Filter
	stages  []stage
	final   *final // nil if the query streams
	binder  *binder
}

// At returns the program with another value for UTCNOW() and its synonyms.
func (p *Program) At(now time.Time) (*Program, error) {
	if !p.binder.usesClock {
		return p, nil
	}
	o := p.binder.options
	o.Now = now
	return p.binder.Bind(p.binder.source, o)
}

// stage is one pass over a batch: it drops the rows that fail a condition, and computes values for
// the rest. The one value of each stage but the last is a list to unnest.
type stage struct {
	conditions, values []*expr.Expr
}

// Inputs lists the columns that the batches given to an Evaluator must have, in order.
func (p *Program) Inputs() []format.Column { return p.inputs }

// Schema lists the columns of the result.
func (p *Program) Schema() record.Schema { return p.schema }

// Filters lists comparisons that every row of the result passes.
func (p *Program) Filters() []format.Filter { return p.filters }

// Computes reports whether the query does more with a column of the source than pass it on.
func (p *Program) Computes(column string) bool {
	for slot, input := range p.inputs {
		reads := func(e *expr.Expr) bool { return e.Reads(len(p.stages) - 1 + slot) }
		changes := func(e *expr.Expr) bool { return reads(e) && (p.final != nil || !e.IsInput()) }
		for _, s := range p.stages {
			if input.Name == column && (slices.ContainsFunc(s.conditions, reads) || slices.ContainsFunc(s.values, changes)) {
				return true
			}
		}
	}
	return false
}

type binder struct {
	*Query
	source     record.Schema
	options    BindOptions
	usesClock  bool
	folderOnly bool // only partition columns are known

	inputs       []format.Column
	slots        map[inputKey]int
	elements     []*named
	aliases      []*named                // of the items bound so far
	hidesColumns func(alias string) bool // nil where every column hides an alias
	// Until grouping is planned, the aggregate calls[i] stands as results[i], an input at slot -1-i.
	calls   []*aggregate.Call
	results []*expr.Expr
}

func newBinder(q *Query, source record.Schema, o BindOptions) *binder {
	if o.Now.IsZero() {
		o.Now = time.Now()
	}
	return &binder{Query: q, source: source, options: o, slots: map[inputKey]int{}}
}

// Bind checks the query against the source's columns. A nil source is JSON of undeclared shape,
// which has a key of any name. The error is an *Error.
func (q *Query) Bind(source record.Schema, o BindOptions) (*Program, error) {
	if o.Open && len(q.inner) > 0 {
		source, o.Expand = nil, false // the columns are those of the record, and not of the row in it
	}
	b := newBinder(q, source, o)
	p := &Program{stages: make([]stage, len(q.tree.Unnests)+1), binder: b}
	if len(q.inner) > 0 && !b.open() {
		return nil, q.tree.Table.Errorf("with declared columns the path must end at its last [*]")
	}
	for i, unnest := range q.tree.Unnests {
		list, err := b.unnest(unnest)
		if err != nil {
			return nil, err
		}
		p.stages[i].values = []*expr.Expr{list}
	}
	outputs, err := b.selectList()
	if err != nil {
		return nil, err
	}
	if err := b.where(p); err != nil {
		return nil, err
	}
	last := &p.stages[len(p.stages)-1]
	for _, o := range outputs {
		if o.value.Type.Kind == record.JSON && b.options.Unquote && !o.spread && !b.meantAsJSON(o) {
			if o.value, err = expr.Cast(o.value, record.Of(record.String)); err != nil {
				return nil, locate(o.at, err)
			}
		}
		p.schema = append(p.schema, record.Field{Name: o.name, Type: o.value.Type, Spread: o.spread})
		last.values = append(last.values, o.value)
	}
	if !q.Streams() {
		if p.final, last.values, err = b.planFinal(outputs); err != nil {
			return nil, err
		}
	}
	p.inputs = b.inputs
	return p, nil
}

func (b *binder) unnest(u syntax.Unnest) (*expr.Expr, error) {
	list, err := b.rowValue(u.List, "UNNEST")
	if err != nil {
		return nil, err
	}
	list, elem, err := expr.List(list)
	if err != nil {
		return nil, locate(u.List.Position, err)
	}
	if indexOf(b.elements, u.Column) >= 0 {
		return nil, u.List.Errorf("two UNNESTs name their element %q", u.Column)
	}
	held := record.Field{Name: u.Column, Type: elem}
	if !elem.IsJSON() {
		held.Type = record.Of(record.JSON)
	}
	element, err := expr.Cast(expr.Input(len(b.elements), held), elem)
	b.elements = append(b.elements, &named{name: u.Column, table: u.Table, value: element})
	return list, locate(u.List.Position, err)
}

// where gives each condition to a stage. Those before the first that needs an element come first.
func (b *binder) where(p *Program) error {
	if b.tree.Where == nil {
		return nil
	}
	condition, err := b.condition(b.tree.Where)
	if err != nil {
		return err
	}
	if condition.ReadsBelow(0) {
		return b.tree.Where.Errorf("WHERE cannot use an aggregate; use HAVING")
	}
	s, elements := &p.stages[0], len(b.elements)
	for _, conjunct := range condition.Conjuncts() {
		if conjunct.ReadsBelow(elements) {
			s = &p.stages[elements]
		}
		s.conditions = append(s.conditions, conjunct)
		slot, op, v, ok := conjunct.Comparison()
		// NaN is greater than every number here, and statistics leave it out.
		if ok && slot >= elements && !v.IsNull(0) && !v.Type.IsJSON() && (v.Type.Kind != record.Double || op[0] != '>' && !math.IsNaN(v.Floats[0])) {
			p.filters = append(p.filters, format.Filter{Column: b.inputs[slot-elements].Name, Op: op, Value: *v})
		}
	}
	return nil
}

// locate gives an error a place in the query, unless it has one.
func locate(at syntax.Position, err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	return at.Errorf("%v", err)
}

func (b *binder) condition(n *syntax.Node) (*expr.Expr, error) {
	e, err := b.expression(n)
	if err == nil {
		e, err = expr.Coerce(e, record.Of(record.Bool))
	}
	return e, locate(n.Position, err)
}

// value binds an expression that becomes a column.
func (b *binder) value(n *syntax.Node) (*expr.Expr, error) {
	e, err := b.expression(n)
	if err == nil {
		e, err = e.Settled()
	}
	return e, locate(n.Position, err)
}

// rowValue is value for a clause that takes no aggregate.
func (b *binder) rowValue(n *syntax.Node, clause string) (*expr.Expr, error) {
	e, err := b.value(n)
	if err == nil && e.ReadsBelow(0) {
		return nil, n.Errorf("%s cannot use an aggregate", clause)
	}
	return e, err
}

func (b *binder) expression(n *syntax.Node) (e *expr.Expr, err error) {
	switch n.Kind {
	case syntax.Null:
		e = expr.Null()
	case syntax.Bool:
		e = expr.Bool(n.Text == "true")
	case syntax.String:
		e = expr.Text(n.Text)
	case syntax.Number:
		e, err = expr.Number(n.Text)
	case syntax.Name:
		e, err = b.name(n)
	case syntax.Member:
		e, err = b.member(n)
	case syntax.Cast, syntax.TryCast:
		e, err = b.cast(n)
	case syntax.Call:
		e, err = b.call(n)
	}
	return e, locate(n.Position, err)
}

func (b *binder) cast(n *syntax.Node) (*expr.Expr, error) {
	e, err := b.expression(n.Args[0])
	if err != nil {
		return nil, err
	}
	t, err := expr.ParseType(n.Text)
	if err != nil {
		return nil, err
	}
	if n.Kind == syntax.TryCast {
		return expr.TryCast(e, t)
	}
	return expr.Cast(e, t)
}

var clockFunctions = []string{"utcnow", "now", "current_timestamp", "current_date", "today"}

func (b *binder) call(n *syntax.Node) (_ *expr.Expr, err error) {
	if n.Text == "[]" && n.Args[0].Kind == syntax.Name && n.Args[1].Kind == syntax.String && b.qualifies(n.Args[0].Text) {
		return b.column(&syntax.Node{Position: n.Args[1].Position, Kind: syntax.Member, Text: n.Args[1].Text, Quoted: true})
	}
	if aggregate.Is(n.Text) {
		return b.aggregate(n)
	}
	if n.Distinct || n.Filter != nil {
		return nil, n.Errorf("DISTINCT and FILTER belong to aggregates, and %s is none", n.Text)
	}
	args := make([]*expr.Expr, len(n.Args))
	for i, arg := range n.Args {
		if args[i], err = b.expression(arg); err != nil {
			return nil, err
		}
	}
	if n.Text == "is missing" && b.options.Open && args[0].IsInput() && b.source.Index(args[0].Column) >= 0 {
		args[0] = b.openKey(args[0].Column, false) // only JSON tells a missing key from a null
	}
	if !slices.Contains(clockFunctions, n.Text) {
		return expr.Call(n.Text, args...)
	}
	if err := expr.CheckCount(n.Text, len(args), 0, 0); err != nil {
		return nil, err
	}
	b.usesClock = true
	now := expr.Constant(new(timestamp(b.options.Now)))
	if n.Text == "current_date" || n.Text == "today" {
		return expr.Call("date", now)
	}
	return now, nil
}

func timestamp(t time.Time) record.Vector {
	return record.Vector{Type: record.Of(record.Timestamp), Ints: []int64{t.UnixMicro()}}
}
