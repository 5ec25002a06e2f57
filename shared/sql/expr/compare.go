package expr

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/int128"
)

// The outcomes that a comparison accepts, as bits.
const (
	less = 1 << iota
	equal
	greater
)

func addComparisons(l library) {
	for names, accepts := range map[string]int64{
		"=,==": equal, "<>,!=": less | greater, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
	} {
		l.add(names, 2, 2, func(name string, args []*Expr) (*Expr, error) {
			if err := unifyCompared(args); err != nil {
				return nil, err
			}
			return apply(name, boolType, strict, comparison(args[0].Type, accepts), args...), nil
		})
	}
	l.add("is distinct from", 2, 2, func(name string, args []*Expr) (*Expr, error) {
		if err := unifyCompared(args); err != nil {
			return nil, err
		}
		order := OrderOf(args[0].Type)
		return apply(name, boolType, nullAware, each(ints, func(c *call, row int) int64 {
			a, b := c.args[0], c.args[1]
			return bit(a.IsNull(row) != b.IsNull(row) || !a.IsNull(row) && order(a, row, b, row) != 0)
		}), args...), nil
	})
	l.add("between", 3, 3, func(_ string, args []*Expr) (*Expr, error) {
		above, err := Call(">=", args[0], args[1])
		if err != nil {
			return nil, err
		}
		below, err := Call("<=", args[0], args[2])
		if err != nil {
			return nil, err
		}
		return Call("and", above, below)
	})
	l.add("in", 2, many, buildIn)
	l.add("greatest", 1, many, extreme(1))
	l.add("least", 1, many, extreme(-1))
}

// Order compares two rows that are not null, and returns -1, 0 or 1.
type Order func(a *record.Vector, i int, b *record.Vector, j int) int

// OrderOf returns the order of a type. Text goes by its bytes, and NaN after every other double.
func OrderOf(t record.Type) Order {
	switch t.Kind {
	case record.Bool, record.Int, record.Date, record.Timestamp:
		return func(a *record.Vector, i int, b *record.Vector, j int) int { return cmp.Compare(a.Ints[i], b.Ints[j]) }
	case record.Double:
		return func(a *record.Vector, i int, b *record.Vector, j int) int {
			return compareDoubles(a.Floats[i], b.Floats[j])
		}
	case record.Decimal:
		return func(a *record.Vector, i int, b *record.Vector, j int) int {
			return int128.Compare(a.Decimals[i], b.Decimals[j])
		}
	case record.JSON, record.List, record.Struct, record.Map:
		return func(a *record.Vector, i int, b *record.Vector, j int) int {
			return compareJSON(a.Strings[i], b.Strings[j])
		}
	default:
		return func(a *record.Vector, i int, b *record.Vector, j int) int {
			return strings.Compare(a.Strings[i], b.Strings[j])
		}
	}
}

// compareDoubles negates, because cmp.Compare puts NaN first.
func compareDoubles(a, b float64) int { return cmp.Compare(-b, -a) }

// The kinds of JSON value, in their order.
const (
	jsonBool = iota
	jsonNumber
	jsonString
	jsonArray
	jsonObject
	jsonNull
)

func jsonKind(json string) int {
	switch cmp.Or(json, "null")[0] {
	case 't', 'f':
		return jsonBool
	case '"':
		return jsonString
	case '[':
		return jsonArray
	case '{':
		return jsonObject
	case 'n':
		return jsonNull
	}
	return jsonNumber
}

func compareJSON(a, b string) int {
	kind := jsonKind(a)
	switch {
	case a == b || kind != jsonKind(b):
		return cmp.Compare(kind, jsonKind(b))
	case kind == jsonString:
		return strings.Compare(jsonpath.Unquote(a), jsonpath.Unquote(b))
	case kind == jsonArray:
		return slices.CompareFunc(slices.Collect(jsonpath.Elements(a)), slices.Collect(jsonpath.Elements(b)), compareJSON)
	case kind != jsonNumber:
		return strings.Compare(a, b)
	}
	x, _ := strconv.ParseFloat(a, 64) // out of range gives an infinity, which orders well
	y, _ := strconv.ParseFloat(b, 64)
	if x != y || math.Abs(x) < 1<<53 || math.IsInf(x, 0) {
		return cmp.Compare(x, y)
	}
	exactA, _, errA := big.ParseFloat(a, 10, 256, big.ToNearestEven)
	exactB, _, errB := big.ParseFloat(b, 10, 256, big.ToNearestEven)
	if errA != nil || errB != nil {
		return 0
	}
	return exactA.Cmp(exactB)
}

func comparison(t record.Type, accepts int64) kernel {
	switch {
	case t.Kind == record.Int || t.Kind == record.Date || t.Kind == record.Timestamp:
		return func(c *call) {
			a, b, out := c.args[0].Ints, c.args[1].Ints, c.out.Ints
			for _, row := range c.rows {
				out[row] = accepts >> uint(1+bit(a[row] > b[row])-bit(a[row] < b[row])) & 1
			}
		}
	case t.Kind == record.Double:
		return func(c *call) {
			a, b, out := c.args[0].Floats, c.args[1].Floats, c.out.Ints
			for _, row := range c.rows {
				x, y := a[row], b[row]
				out[row] = accepts >> uint(1+bit(x > y)-bit(x < y)+bit(math.IsNaN(x))-bit(math.IsNaN(y))) & 1
			}
		}
	case t.Kind == record.String && (accepts == equal || accepts == less|greater):
		return func(c *call) {
			a, b, out := c.args[0].Strings, c.args[1].Strings, c.out.Ints
			for _, row := range c.rows {
				out[row] = bit(a[row] == b[row]) ^ accepts&less
			}
		}
	}
	order := OrderOf(t)
	return func(c *call) {
		for _, row := range c.rows {
			c.out.Ints[row] = accepts >> uint(1+order(c.args[0], int(row), c.args[1], int(row))) & 1
		}
	}
}

func buildIn(name string, args []*Expr) (_ *Expr, err error) {
	if slices.ContainsFunc(args[1:], varies) {
		tests := []*Expr{Bool(false)}
		for _, arg := range args[1:] {
			test, err := Call("=", args[0], arg)
			if err != nil {
				return nil, err
			}
			tests = append(tests, test)
		}
		return Call("or", tests...)
	}
	if err := unifyCompared(args); err != nil {
		return nil, err
	}
	// The list is searched in order. Its values are kept out of the arguments, so that none
	// is repeated for each row of a batch.
	order, list := OrderOf(args[0].Type), slices.DeleteFunc(slices.Clone(args[1:]), (*Expr).isNull)
	hasNull := len(list) < len(args)-1
	slices.SortFunc(list, func(a, b *Expr) int { return order(a.constant, 0, b.constant, 0) })
	identity := (&Expr{args: args[1:]}).seal().key
	return apply(name+string(identity[:]), boolType, strict, each(ints, func(c *call, row int) int64 {
		_, found := slices.BinarySearchFunc(list, row, func(e *Expr, row int) int { return order(e.constant, 0, c.args[0], row) })
		if !found && hasNull {
			c.null()
		}
		return bit(found)
	}), args[0]), nil
}

// extreme builds GREATEST or LEAST, which skip nulls.
func extreme(sign int) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		if err := unifyValues(args); err != nil {
			return nil, err
		}
		order := OrderOf(args[0].Type)
		return apply(name, args[0].Type, nullAware, func(c *call) {
			for i, row := range c.rows {
				best, at := c.args[0], int(row)
				for _, v := range c.args[1:] {
					if best.IsNull(at) || !v.IsNull(at) && order(v, at, best, at) == sign {
						best = v
					}
				}
				copyRows(c.out, best, c.rows[i:i+1])
			}
		}, args...), nil
	}
}
