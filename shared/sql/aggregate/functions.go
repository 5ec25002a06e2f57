package aggregate

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/expr"
	"github.com/sluice-data/sluice/shared/value"
)

// Call is one use of an aggregate function.
type Call struct {
	Type record.Type
	// Inputs are the values that it needs of each row.
	Inputs []*expr.Expr

	name       string
	written    []*expr.Expr // the arguments, whether they are DISTINCT, and any filter
	filtered   bool         // the last input is the condition of FILTER
	keepsNulls bool
	newState   func() state
}

type function struct {
	least, most int
	// bind completes a call whose Inputs are its arguments.
	bind func(c *Call) error
}

var (
	boolType   = record.Of(record.Bool)
	intType    = record.Of(record.Int)
	doubleType = record.Of(record.Double)
	stringType = record.Of(record.String)
)

var functions = map[string]function{
	"count": {0, 1, bindCount}, "approx_count_distinct": {1, 1, bindCount}, "count_if": {1, 1, bindCountIf},
	"sum": {1, 1, summing(false)}, "avg": {1, 1, summing(true)}, "mean": {1, 1, summing(true)},
	"min": {1, 1, picking(-1, true)}, "max": {1, 1, picking(1, true)},
	"arg_min": {2, 2, picking(-1, true)}, "min_by": {2, 2, picking(-1, true)},
	"arg_max": {2, 2, picking(1, true)}, "max_by": {2, 2, picking(1, true)},
	"first": {1, 1, withNulls(picking(-1, false))}, "last": {1, 1, withNulls(picking(1, false))},
	"any_value": {1, 1, picking(-1, false)},
	"bool_and":  {1, 1, over(boolType, picking(-1, true))}, "bool_or": {1, 1, over(boolType, picking(1, true))},
	"variance": {1, 1, spread(1, false)}, "var_samp": {1, 1, spread(1, false)}, "var_pop": {1, 1, spread(0, false)},
	"stddev": {1, 1, spread(1, true)}, "stddev_samp": {1, 1, spread(1, true)}, "stddev_pop": {1, 1, spread(0, true)},
	"median": {1, 1, over(doubleType, bindQuantile)}, "quantile_cont": {2, 2, over(doubleType, bindQuantile)},
	"mode":       {1, 1, bindMode},
	"string_agg": {1, 2, over(stringType, bindStringAgg)},
	"list":       {1, 1, withNulls(bindList)}, "array_agg": {1, 1, withNulls(bindList)},
}

// Names lists the aggregate functions.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// Is reports whether a name in lower case is an aggregate function.
func Is(name string) bool { return functions[name].bind != nil }

// Bind checks a call of an aggregate function. filter may be nil.
func Bind(name string, args []*expr.Expr, unique bool, filter *expr.Expr) (_ *Call, err error) {
	f, c := functions[name], &Call{name: name, filtered: filter != nil}
	if c.written = append(slices.Clone(args), expr.Bool(unique)); c.filtered {
		c.written = append(c.written, filter)
	}
	if err := expr.CheckCount(name, len(args), f.least, f.most); err != nil {
		return nil, err
	}
	for _, arg := range args {
		if arg, err = arg.Settled(); err != nil {
			return nil, err
		}
		c.Inputs = append(c.Inputs, arg)
	}
	if err := f.bind(c); err != nil {
		return nil, err
	}
	if unique || name == "approx_count_distinct" {
		if len(c.Inputs) != 1 {
			return nil, fmt.Errorf("DISTINCT applies to one value, and %s has %d here", name, len(c.Inputs))
		}
		inner, pair := c.newState, []record.Type{intType, c.Inputs[0].Type}
		c.newState = func() state { return &distinct{pairs: newTable(pair), inner: inner()} }
	}
	if filter == nil {
		return c, nil
	}
	for i, arg := range c.Inputs { // so that a row that is left out cannot fail
		if c.Inputs[i], err = expr.Call("case", filter, arg); err != nil {
			return nil, err
		}
	}
	c.Inputs = append(c.Inputs, filter)
	return c, nil
}

// Same reports whether two calls compute the same.
func (c *Call) Same(other *Call) bool {
	return c.name == other.name && c.filtered == other.filtered && slices.EqualFunc(c.written, other.written, (*expr.Expr).Same)
}

func withNulls(bind func(*Call) error) func(*Call) error {
	return func(c *Call) error {
		c.keepsNulls = true
		return bind(c)
	}
}

// over converts the first argument.
func over(t record.Type, bind func(*Call) error) func(*Call) error {
	return func(c *Call) (err error) {
		if c.Inputs[0], err = expr.Coerce(c.Inputs[0], t); err != nil {
			return err
		}
		return bind(c)
	}
}

func bindCount(c *Call) error {
	c.Type, c.newState = intType, func() state { return new(count) }
	return nil
}

func bindCountIf(c *Call) (err error) {
	if c.Inputs[0], err = expr.Call("case", c.Inputs[0], expr.Bool(true)); err != nil {
		return err
	}
	return bindCount(c)
}

func summing(mean bool) func(*Call) error {
	return func(c *Call) (err error) {
		if c.Inputs[0].Type.Kind != record.Bool {
			if c.Inputs[0], err = expr.Operand(c.Inputs[0]); err != nil {
				return err
			}
		}
		t := c.Inputs[0].Type
		c.Type, c.newState = doubleType, func() state { return &exactSum{scale: t.Scale} }
		if t.Kind == record.Double {
			c.newState = func() state {
				return &moments{least: 1, result: func(n, sum, _ *big.Float) float64 {
					if !mean {
						n.SetInt64(1)
					}
					return quotient(sum, n)
				}}
			}
		} else if !mean {
			c.Type = record.DecimalOf(record.MaxPrecision, t.Scale)
		}
		return nil
	}
}

func spread(lost int64, root bool) func(*Call) error {
	return over(doubleType, func(c *Call) error {
		c.Type, c.newState = doubleType, func() state {
			return &moments{least: lost + 1, needsSquares: true, result: func(n, sum, squares *big.Float) float64 {
				if root {
					return math.Sqrt(variance(n, sum, squares, lost))
				}
				return variance(n, sum, squares, lost)
			}}
		}
		return nil
	})
}

func picking(sign int, byValue bool) func(*Call) error {
	return func(c *Call) error {
		var types []record.Type
		for _, arg := range c.Inputs {
			types = append(types, arg.Type)
		}
		var order expr.Order
		if byValue {
			order = expr.OrderOf(types[len(types)-1])
		}
		c.Type, c.newState = types[0], func() state { return &pick{best: newColumns(types), order: order, sign: sign} }
		return nil
	}
}

// collect completes a call that sees all the values of its first argument.
func (c *Call) collect(result record.Type, order expr.Order, reduce func(out *column, group int, values *record.Vector, rows []int32)) {
	empty := column{Vector: record.Vector{Type: c.Inputs[0].Type}}
	c.Type, c.Inputs = result, c.Inputs[:1]
	c.newState = func() state { return &collection{values: empty, order: order, reduce: reduce} }
}

// parameter returns the second argument as a constant, or nil if there is none.
func (c *Call) parameter(t record.Type) (*record.Vector, error) {
	if len(c.Inputs) < 2 {
		return nil, nil
	}
	e, err := expr.Coerce(c.Inputs[1], t)
	if err != nil {
		return nil, err
	}
	if e.Value() == nil || e.Value().IsNull(0) {
		return nil, fmt.Errorf("the second argument of %s must be a constant", c.name)
	}
	return e.Value(), nil
}

func bindQuantile(c *Call) error {
	given, err := c.parameter(doubleType)
	if err != nil {
		return err
	}
	quantile := 0.5
	if given != nil {
		quantile = given.Floats[0]
	}
	if !(quantile >= 0 && quantile <= 1) {
		return errors.New("a quantile lies between 0 and 1")
	}
	c.collect(doubleType, expr.OrderOf(doubleType), func(out *column, group int, values *record.Vector, rows []int32) {
		index, fraction := math.Modf(quantile * float64(len(rows)-1))
		x := values.Floats[rows[int(index)]]
		if fraction > 0 && values.Floats[rows[int(index)+1]] != x {
			x = float64(x*(1-fraction)) + float64(values.Floats[rows[int(index)+1]]*fraction)
		}
		out.Floats[group] = x
	})
	return nil
}

// bindMode picks the commonest value, and of several the least.
func bindMode(c *Call) error {
	order := expr.OrderOf(c.Inputs[0].Type)
	c.collect(c.Inputs[0].Type, order, func(out *column, group int, values *record.Vector, rows []int32) {
		best, most, start := 0, 0, 0
		for i, row := range rows {
			if order(values, int(rows[start]), values, int(row)) != 0 {
				start = i
			}
			if i-start > most {
				best, most = start, i-start
			}
		}
		out.set(group, values, int(rows[best]))
	})
	return nil
}

func bindStringAgg(c *Call) error {
	given, err := c.parameter(stringType)
	if err != nil {
		return err
	}
	separator := ","
	if given != nil {
		separator = given.Strings[0]
	}
	c.collect(stringType, nil, func(out *column, group int, values *record.Vector, rows []int32) {
		var b []byte
		for _, row := range rows {
			b = append(append(b, values.Strings[row]...), separator...)
		}
		out.Strings[group] = record.View(b[:len(b)-len(separator)])
	})
	return nil
}

func bindList(c *Call) error {
	c.collect(record.ListOf(c.Inputs[0].Type), nil, func(out *column, group int, values *record.Vector, rows []int32) {
		var b []byte
		for _, row := range rows {
			b = value.AppendJSON(append(b, ','), values, int(row))
		}
		b[0] = '['
		out.Strings[group] = record.View(append(b, ']'))
	})
	return nil
}
