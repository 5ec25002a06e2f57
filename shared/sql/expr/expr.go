// Package expr builds typed expressions and evaluates them over column batches.
//
// Building checks types, inserts casts and folds constants. An expression is immutable and safe to
// share; a Runner holds what one goroutine needs to evaluate it.
package expr

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

var (
	boolType      = record.Of(record.Bool)
	intType       = record.Of(record.Int)
	doubleType    = record.Of(record.Double)
	stringType    = record.Of(record.String)
	dateType      = record.Of(record.Date)
	timestampType = record.Of(record.Timestamp)
	jsonType      = record.Of(record.JSON)
	// These two exist only while building. No column has them.
	nullType     = record.Of("null")
	intervalType = record.Of("interval")
)

// scope is how often an expression's value can change.
type scope int

const (
	never scope = iota
	perFile
	perRow
)

// mode is what a Runner does before it calls a kernel.
type mode int

const (
	strict    mode = iota // evaluates the arguments, and leaves out the rows where one is null
	nullAware             // evaluates the arguments
	lazy                  // nothing: the kernel evaluates each argument on the rows that reach it
)

// kernel computes c.out at c.rows.
type kernel func(c *call)

// Expr is a typed expression.
type Expr struct {
	Type record.Type
	// Column is the first source column that the value comes from. Faults name it.
	Column string

	name     string
	args     []*Expr
	key      [sha256.Size]byte // equal for expressions that compute the same
	scope    scope
	slot     int            // of an input or a file value
	least    int            // the lowest slot of any input that it reads
	constant *record.Vector // one row
	mode     mode
	start    func() kernel // called once by each Runner; nil for a leaf
}

func (e *Expr) seal() *Expr {
	identity := fmt.Appendf(nil, "%q %q %d ", e.name, e.Type, e.slot)
	if e.constant != nil {
		identity = value.AppendJSON(strconv.AppendBool(identity, e.constant.IsNull(0)), e.constant, 0)
	}
	if e.least = math.MaxInt; e.IsInput() {
		e.least = e.slot
	}
	for _, arg := range e.args {
		identity = append(identity, arg.key[:]...)
		e.scope, e.least = max(e.scope, arg.scope), min(e.least, arg.least)
		if e.Column == "" {
			e.Column = arg.Column
		}
	}
	e.key = sha256.Sum256(identity)
	return e
}

// Input is the column of each batch at the given index.
func Input(slot int, field record.Field) *Expr {
	return (&Expr{Type: field.Type, Column: field.Name, name: "input", slot: slot, scope: perRow}).seal()
}

// FileValue is the value given to NewRunner at the given index.
func FileValue(slot int, field record.Field) *Expr {
	return (&Expr{Type: field.Type, Column: field.Name, name: "file", slot: slot, scope: perFile}).seal()
}

// Constant is the value in a vector of one row.
func Constant(v *record.Vector) *Expr { return (&Expr{Type: v.Type, constant: v}).seal() }

// Null is the literal NULL, which takes the type of its surroundings.
func Null() *Expr {
	return Constant(&record.Vector{Type: nullType, Strings: []string{""}, Nulls: []bool{true}})
}

// Text is a string literal.
func Text(s string) *Expr { return Constant(&record.Vector{Type: stringType, Strings: []string{s}}) }

// Bool is TRUE or FALSE.
func Bool(b bool) *Expr { return Constant(&record.Vector{Type: boolType, Ints: []int64{bit(b)}}) }

// Int is an integer literal.
func Int(n int64) *Expr { return Constant(&record.Vector{Type: intType, Ints: []int64{n}}) }

// Same reports whether two expressions compute the same.
func (e *Expr) Same(other *Expr) bool { return e.key == other.key }

// Value returns a constant's one row, and nil for any other expression.
func (e *Expr) Value() *record.Vector { return e.constant }

// IsInput reports whether e is a column of the batch as it stands.
func (e *Expr) IsInput() bool { return e.name == "input" }

// ReadsBelow reports whether e reads an input whose slot is less than the given one.
func (e *Expr) ReadsBelow(slot int) bool { return e.least < slot }

// Reads reports whether e reads the input at a slot.
func (e *Expr) Reads(slot int) bool {
	seen := map[*Expr]bool{}
	var reads func(e *Expr) bool
	reads = func(e *Expr) bool {
		if seen[e] {
			return false
		}
		seen[e] = true
		return e.IsInput() && e.slot == slot || slices.ContainsFunc(e.args, reads)
	}
	return reads(e)
}

// Rebase rewrites e to read a batch whose columns are the values of the given expressions. If e
// needs a column that they do not supply, it returns nil and that column's name.
func (e *Expr) Rebase(columns []*Expr) (rebased *Expr, lacking string) {
	done := map[[sha256.Size]byte]*Expr{}
	for i, column := range columns {
		if column.scope != never {
			done[column.key] = Input(i, record.Field{Name: column.Column, Type: column.Type})
		}
	}
	var rebase func(e *Expr) *Expr
	rebase = func(e *Expr) *Expr {
		switch {
		case done[e.key] != nil:
			return done[e.key]
		case e.scope == never:
			return e
		case len(e.args) == 0:
			lacking = e.Column
			return nil
		}
		clone := *e
		clone.args = make([]*Expr, len(e.args))
		for i, arg := range e.args {
			if clone.args[i] = rebase(arg); clone.args[i] == nil {
				return nil
			}
		}
		done[e.key] = clone.seal()
		return &clone
	}
	rebased = rebase(e)
	return rebased, lacking
}

// Settled returns e with a type that a column can have.
func (e *Expr) Settled() (*Expr, error) {
	switch e.Type.Kind {
	case nullType.Kind:
		return Cast(e, stringType)
	case intervalType.Kind:
		return nil, errInterval
	}
	return e, nil
}

// Comparison reports the input, operator and constant of `input op constant`, written either way round.
func (e *Expr) Comparison() (slot int, op string, constant *record.Vector, ok bool) {
	mirrored, ok := map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}[e.name]
	switch {
	case ok && e.args[0].IsInput() && e.args[1].constant != nil:
		return e.args[0].slot, e.name, e.args[1].constant, true
	case ok && e.args[1].IsInput() && e.args[0].constant != nil:
		return e.args[1].slot, mirrored, e.args[0].constant, true
	}
	return 0, "", nil, false
}

// Conjuncts splits a condition at its ANDs.
func (e *Expr) Conjuncts() []*Expr {
	if e.name != "and" {
		return []*Expr{e}
	}
	return e.args
}

// apply returns a call of a kernel that keeps no state. The name must tell it from every other
// kernel with the same arguments and result type.
func apply(name string, t record.Type, m mode, k kernel, args ...*Expr) *Expr {
	return applyWithState(name, t, m, func() kernel { return k }, args...)
}

func applyWithState(name string, t record.Type, m mode, start func() kernel, args ...*Expr) *Expr {
	e := (&Expr{Type: t, name: name, args: args, mode: m, start: start}).seal()
	// A constant that fails stays a call: it is a fault only on the rows that reach it.
	if !slices.ContainsFunc(args, func(arg *Expr) bool { return arg.constant == nil }) {
		if v, err := e.Once(nil); err == nil {
			return Constant(v)
		}
	}
	return e
}

func (e *Expr) isNull() bool { return e.constant != nil && e.constant.IsNull(0) }

func (e *Expr) is(kinds ...record.Kind) bool { return slices.Contains(kinds, e.Type.Kind) }

func (e *Expr) isNumber() bool { return e.Type.IsNumber() }

// isLoose reports whether e takes its type from what it is compared or computed with.
func (e *Expr) isLoose() bool { return e.is(record.String, record.JSON) }

func (e *Expr) text() (string, bool) {
	if e.constant == nil || !e.is(record.String) || e.isNull() {
		return "", false
	}
	return e.constant.Strings[0], true
}

func (e *Expr) integer() (int64, bool) {
	if e.constant == nil || !e.is(record.Int) || e.isNull() {
		return 0, false
	}
	return e.constant.Ints[0], true
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
