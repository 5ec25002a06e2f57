package expr

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/int128"
	"github.com/sluice-data/sluice/shared/value"
)

func addMath(l library) {
	for name, f := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "cbrt": math.Cbrt, "exp": math.Exp, "ln": math.Log, "log10": log10, "log2": math.Log2,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"degrees": func(x float64) float64 { return x * (180 / math.Pi) },
		"radians": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		l.fixed(name, doubleType, map1(floats, floats, func(c *call, x float64) float64 {
			result := f(x)
			if !finite(result) && finite(x) {
				c.failf("%s has no finite value at %s", name, c.show(0))
			}
			return result
		}), doubleType)
	}
	l.add("log", 1, 2, func(_ string, args []*Expr) (_ *Expr, err error) {
		for i, arg := range args {
			if args[i], err = Call("log10", arg); err != nil {
				return nil, err
			}
		}
		if len(args) == 1 {
			return args[0], nil
		}
		return Call("/", args[1], args[0])
	})
	l.fixed("atan2", doubleType, map2(floats, floats, floats, func(_ *call, y, x float64) float64 { return math.Atan2(y, x) }), doubleType, doubleType)
	l.fixed("pi", doubleType, each(floats, func(*call, int) float64 { return math.Pi }))
	for name, f := range map[string]func(float64) bool{
		"isnan": math.IsNaN, "isfinite": finite, "isinf": func(x float64) bool { return math.IsInf(x, 0) },
	} {
		l.fixed(name, boolType, map1(floats, ints, func(_ *call, x float64) int64 { return bit(f(x)) }), doubleType)
	}
	l.fixed("sign", intType, map1(floats, ints, func(_ *call, x float64) int64 { return bit(x > 0) - bit(x < 0) }), doubleType)

	l.add("round", 1, 2, rounding(math.Round, func(lost, unit int128.Int) bool {
		rest, _ := int128.Add(unit, int128.Neg(int128.Abs(lost)))
		return int128.Compare(int128.Abs(lost), rest) >= 0
	}))
	l.add("trunc", 1, 2, rounding(math.Trunc, func(_, _ int128.Int) bool { return false }))
	l.add("floor", 1, 1, rounding(math.Floor, func(lost, _ int128.Int) bool { return lost.Hi < 0 }))
	l.add("ceil,ceiling", 1, 1, rounding(math.Ceil, func(lost, _ int128.Int) bool { return lost.Hi >= 0 }))
}

// log10 is exact at powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Abs(whole) < 23 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

// rounding builds a function that drops digits. awayFromZero sees what would be lost, which is not
// zero, and the unit of the last digit that stays.
func rounding(double func(float64) float64, awayFromZero func(lost, unit int128.Int) bool) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		e, err := Operand(args[0])
		if err != nil {
			return nil, err
		}
		places := 0
		if len(args) == 2 {
			n, ok := args[1].integer()
			if !ok || n < -18 || n > record.MaxPrecision {
				return nil, errors.New("the number of places must be a whole number from -18 to 38")
			}
			places = int(n)
		}
		if e.is(record.Double) {
			return apply(name, doubleType, strict, roundDoubles(double, places), e, Int(int64(places))), nil
		}
		from := asDecimal(e)
		if places >= from.Scale {
			return e, nil
		}
		digits, err := Cast(e, from)
		if err != nil {
			return nil, err
		}
		to, unit := decimalOf(from.Precision-from.Scale+1, max(places, 0)), int128.Pow10(min(from.Scale-places, record.MaxPrecision))
		rounded := apply(name, to, strict, map1(decimals, decimals, func(c *call, n int128.Int) int128.Int {
			n, lost := int128.QuoRem(n, unit)
			if lost != (int128.Int{}) && awayFromZero(lost, unit) {
				n, _ = int128.Add(n, record.Int128Of(lost.Hi>>63|1))
			}
			n, ok := int128.Mul(n, int128.Pow10(max(-places, 0)))
			if !ok || !value.FitsPrecision(n, to.Precision) {
				c.tooLarge()
			}
			return n
		}), digits, Int(int64(places)))
		if e.is(record.Int) {
			return Cast(rounded, intType)
		}
		return rounded, nil
	}
}

func roundDoubles(round func(float64) float64, places int) kernel {
	unit := math.Pow10(max(places, -places))
	return map1(floats, floats, func(_ *call, x float64) float64 {
		result := round(x*unit) / unit
		if places < 0 {
			result = round(x/unit) * unit
		}
		if !finite(result) {
			return x
		}
		return result
	})
}

// shortestDigits returns the shortest digits / 10^scale that reads back as x, which is finite.
func shortestDigits(x float64) (digits int64, scale int) {
	var buffer [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], math.Abs(x), 'e', -1, 64), []byte("e"))
	scale = -1
	for _, b := range mantissa {
		if b != '.' {
			digits, scale = digits*10+int64(b-'0'), scale+1
		}
	}
	power, _ := strconv.Atoi(string(exponent))
	if x < 0 {
		digits = -digits
	}
	return digits, scale - power
}
