package expr

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/int128"
	"github.com/sluice-data/sluice/shared/value"
)

// operator is arithmetic on each kind of number. Where a kind is nil, doubles serve.
type operator struct {
	symbol  string
	int     func(a, b int64) (int64, bool)
	decimal func(a, b int128.Int) (int128.Int, bool)
	double  func(a, b float64) float64
	divides bool
}

var (
	plus = operator{symbol: "+", int: addInts, decimal: int128.Add, double: func(a, b float64) float64 { return a + b }}

	minus = operator{
		symbol:  "-",
		int:     func(a, b int64) (int64, bool) { return a - b, (a^b)&(a^(a-b)) >= 0 },
		decimal: func(a, b int128.Int) (int128.Int, bool) { return int128.Add(a, int128.Neg(b)) },
		double:  func(a, b float64) float64 { return a - b },
	}

	times = operator{symbol: "*", int: multiplyInts, decimal: int128.Mul, double: func(a, b float64) float64 { return a * b }}

	over = operator{symbol: "/", divides: true, double: func(a, b float64) float64 { return a / b }}

	wholeOver = operator{
		symbol: "//", divides: true, double: over.double,
		int: func(a, b int64) (int64, bool) { return a / b, a != math.MinInt64 || b != -1 },
		decimal: func(a, b int128.Int) (int128.Int, bool) {
			quotient, _ := int128.QuoRem(a, b)
			return quotient, true
		},
	}

	modulo = operator{
		symbol: "%", divides: true, double: math.Mod,
		int: func(a, b int64) (int64, bool) { return a % b, true },
		decimal: func(a, b int128.Int) (int128.Int, bool) {
			_, remainder := int128.QuoRem(a, b)
			return remainder, true
		},
	}

	power = operator{symbol: "^", double: math.Pow}
)

func addInts(a, b int64) (int64, bool) { return a + b, (a^(a+b))&(b^(a+b)) >= 0 }

func multiplyInts(a, b int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return int64(lo), int64(hi)-a>>63&b-b>>63&a == int64(lo)>>63
}

func addArithmetic(l library) {
	for names, op := range map[string]operator{"*": times, "/": over, "//": wholeOver, "%,mod": modulo, "^,**,pow,power": power} {
		l.add(names, 2, 2, op.build)
	}
	for _, op := range []operator{plus, minus} {
		l.add(op.symbol, 2, 2, func(name string, args []*Expr) (*Expr, error) {
			if args[0].is(record.Date, record.Timestamp) || args[1].is(record.Date, record.Timestamp) {
				return op.onDates(args[0], args[1])
			}
			return op.build(name, args)
		})
	}
	l.add("unary +", 1, 1, func(_ string, args []*Expr) (*Expr, error) { return Operand(args[0]) })
	l.add("unary -", 1, 1, signChange(func(bool) bool { return true }))
	l.add("abs", 1, 1, signChange(func(negative bool) bool { return negative }))
}

func (op operator) build(name string, args []*Expr) (_ *Expr, err error) {
	for i, arg := range args {
		if op.symbol == "//" {
			args[i], err = numeric(arg, intType)
		} else {
			args[i], err = Operand(arg)
		}
		if err != nil {
			return nil, err
		}
	}
	t, err := commonType(args)
	switch {
	case err != nil:
		return nil, err
	case t.Kind == record.Int && op.int != nil:
		return apply(name, t, strict, exactly(op, ints, op.int), args...), nil
	case t.Kind == record.Decimal && op.decimal != nil && (op.symbol != "//" || t.Scale == 0):
		return op.onDecimals(name, t, args)
	}
	return signature(doubleType, map2(floats, floats, floats, func(c *call, a, b float64) float64 {
		result := op.double(a, b)
		if op.divides && b == 0 {
			c.dividedByZero()
		} else if !finite(result) && finite(a) && finite(b) {
			c.overflowed(op.symbol)
		}
		return result
	}), doubleType)(name, args)
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func (c *call) dividedByZero() {
	c.failf("%s is divided by zero; NULLIF(divisor, 0) gives null instead", c.show(0))
}

func (c *call) overflowed(symbol string) {
	c.failf("%s %s %s is out of range for %s", c.show(0), symbol, c.show(1), c.out.Type)
}

func exactly[T comparable](op operator, values func(*record.Vector) []T, f func(a, b T) (T, bool)) kernel {
	return func(c *call) {
		var zero T
		a, b, out, ok := values(c.args[0]), values(c.args[1]), values(c.out), false
		for _, row := range c.rows {
			if op.divides && b[row] == zero {
				c.row = row
				c.dividedByZero()
			} else if out[row], ok = f(a[row], b[row]); !ok {
				c.row = row
				c.overflowed(op.symbol)
			}
		}
	}
}

func (op operator) onDecimals(name string, common record.Type, args []*Expr) (_ *Expr, err error) {
	a, b := asDecimal(args[0]), asDecimal(args[1])
	result := decimalOf(common.Precision-common.Scale+int(bit(!op.divides)), common.Scale)
	if op.symbol == "*" {
		if a.Scale+b.Scale > record.MaxPrecision {
			return nil, fmt.Errorf("%s * %s has more than %d decimal places; CAST one to DOUBLE", a, b, record.MaxPrecision)
		}
		result = decimalOf(a.Precision-a.Scale+b.Precision-b.Scale, a.Scale+b.Scale)
	}
	for i, t := range []record.Type{a, b} {
		if op.symbol != "*" && t.Scale != common.Scale {
			t = common
		}
		if args[i], err = Cast(args[i], t); err != nil {
			return nil, err
		}
	}
	return apply(name, result, strict, exactly(op, decimals, func(a, b int128.Int) (int128.Int, bool) {
		n, ok := op.decimal(a, b)
		return n, ok && value.FitsPrecision(n, result.Precision)
	}), args...), nil
}

// onDates adds days to a date, takes them from it, or counts the days between two.
func (op operator) onDates(a, b *Expr) (*Expr, error) {
	if op.symbol == "+" && !a.is(record.Date) {
		a, b = b, a
	}
	switch {
	case a.is(record.Timestamp) || b.is(record.Timestamp):
		return nil, errors.New("move a timestamp with an INTERVAL, and compare two with date_diff('second', start, end)")
	case op.symbol == "-" && (b.is(record.Date) || b.isLoose()):
		return signature(intType, exactly(op, ints, op.int), dateType)("days between", []*Expr{a, b})
	}
	return signature(dateType, exactly(op, ints, func(days, n int64) (int64, bool) {
		days, ok := op.int(days, n)
		return days, ok && value.MinDate <= days && days <= value.MaxDate
	}), dateType, intType)(op.symbol, []*Expr{a, b})
}

// signChange builds a function that negates the numbers for which flips is true.
func signChange(flips func(negative bool) bool) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		e, err := Operand(args[0])
		if err != nil {
			return nil, err
		}
		k := map1(floats, floats, func(_ *call, x float64) float64 {
			if flips(math.Signbit(x)) {
				return -x
			}
			return x
		})
		if e.is(record.Int) {
			k = map1(ints, ints, func(c *call, n int64) int64 {
				if n == math.MinInt64 {
					c.failf("%s has no opposite that fits an int", c.show(0))
				}
				return n * (1 - 2*bit(flips(n < 0)))
			})
		} else if e.is(record.Decimal) {
			k = map1(decimals, decimals, func(_ *call, n int128.Int) int128.Int {
				if flips(n.Hi < 0) {
					return int128.Neg(n)
				}
				return n
			})
		}
		return apply(name, e.Type, strict, k, e), nil
	}
}
