package expr

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// exactDigits is how many decimal digits a double always keeps.
const exactDigits = 15

// Number reads a numeric literal: an int, else a decimal, or with an exponent a double.
func Number(text string) (*Expr, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(n), nil
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-0"), ".")
	t := record.DecimalOf(max(len(whole), 1)+len(fraction), len(fraction))
	if t.Precision > record.MaxPrecision || strings.Trim(whole+fraction, "0123456789") != "" || strings.ContainsAny(text, "eE") {
		t = doubleType
	}
	return Cast(Text(text), t)
}

// Coerce converts e where it needs no CAST: from text and JSON, to text, and to a wider type.
func Coerce(e *Expr, to record.Type) (*Expr, error) {
	switch {
	case to.Kind == record.Double && e.isLoose():
		return numeric(e, to)
	case e.Type.Kind == to.Kind, e.is(nullType.Kind), e.isLoose(),
		to.Kind == record.String, to.Kind == record.JSON,
		to.Kind == record.Timestamp && e.is(record.Date),
		(to.Kind == record.Int || to.Kind == record.Decimal || to.Kind == record.Double) && e.isNumber():
		return Cast(e, to)
	}
	return nil, fmt.Errorf("expected %s, not %s; convert it with CAST", to, describe(e))
}

func describe(e *Expr) string {
	if e.IsInput() {
		return fmt.Sprintf("%s (%s)", e.Type, e.Column)
	}
	return e.Type.String()
}

// numeric returns e as a number. A column of text or JSON is read as the given type.
func numeric(e *Expr, loose record.Type) (*Expr, error) {
	text, literal := e.text()
	switch {
	case e.isNumber():
		return e, nil
	case e.is(nullType.Kind):
		return Cast(e, intType)
	case !e.isLoose():
		return nil, fmt.Errorf("expected a number, not %s", describe(e))
	case literal && loose.Kind != record.Double:
		return Number(strings.TrimSpace(text))
	}
	parsed, err := Cast(e, loose)
	if err != nil || loose.Kind != record.Double {
		return parsed, err
	}
	return apply("exact double", doubleType, strict, map2(floats, texts, floats, func(c *call, x float64, text string) float64 {
		if math.Abs(x) >= 1<<53 && !strings.ContainsAny(text, "eEnN") {
			c.failf("%s has too many digits for a double; CAST it to BIGINT or DECIMAL", value.Quote(strings.Trim(text, `"`)))
		}
		return x
	}), parsed, e), nil
}

// Operand is numeric for arithmetic: a quoted number is that number, and other text a double.
func Operand(e *Expr) (*Expr, error) {
	if _, literal := e.text(); literal {
		return numeric(e, intType)
	}
	return numeric(e, doubleType)
}

// asDecimal is the narrowest decimal type that holds every value of an int or decimal.
func asDecimal(e *Expr) record.Type {
	if e.is(record.Decimal) {
		return e.Type
	}
	if n, ok := e.integer(); ok {
		return record.DecimalOf(len(strings.TrimPrefix(strconv.FormatInt(n, 10), "-")), 0)
	}
	return record.DecimalOf(19, 0)
}

func decimalOf(whole, scale int) record.Type {
	return record.DecimalOf(max(min(whole+scale, record.MaxPrecision), 1), scale)
}

// commonType is the type that typed expressions, one or more, all widen to.
func commonType(args []*Expr) (record.Type, error) {
	t, whole, scale := args[0].Type, 0, 0
	for _, arg := range args {
		d := asDecimal(arg)
		whole, scale = max(whole, d.Precision-d.Scale), max(scale, d.Scale)
		switch {
		case arg.Type.Equal(t):
		case arg.isNumber() && args[0].isNumber():
			if t.Kind != record.Double {
				t = record.Of(record.Decimal)
			}
			if arg.is(record.Double) {
				t = doubleType
			}
		case arg.is(record.Date, record.Timestamp) && args[0].is(record.Date, record.Timestamp):
			t = timestampType
		case arg.Type.IsJSON() && t.IsJSON():
			t = jsonType
		default:
			return t, fmt.Errorf("%s and %s do not go together; convert one with CAST", describe(args[0]), describe(arg))
		}
	}
	if t.Kind == record.Decimal {
		t = decimalOf(whole, scale)
	}
	return t, nil
}

func split(args []*Expr) (typed, loose []*Expr) {
	for _, arg := range args {
		if arg.isLoose() {
			loose = append(loose, arg)
		} else if !arg.is(nullType.Kind) {
			typed = append(typed, arg)
		}
	}
	return typed, loose
}

func varies(e *Expr) bool { return e.constant == nil }

func looseType(loose []*Expr) record.Type {
	if len(loose) == 0 {
		return nullType
	}
	if slices.ContainsFunc(loose, func(e *Expr) bool { return e.is(record.String) }) {
		return stringType
	}
	return jsonType
}

// unify converts args in place to one type. readNumber says how text or JSON becomes a number
// beside numbers of the given type.
func unify(args []*Expr, readNumber func(e *Expr, beside record.Type) (*Expr, error)) error {
	typed, loose := split(args)
	if len(typed) == 0 {
		return castEach(args, looseType(loose))
	}
	t, err := commonType(typed)
	if err != nil {
		return err
	}
	for i, arg := range args {
		text, literal := arg.text()
		switch {
		case !arg.isLoose():
		case typed[0].isNumber() && literal:
			args[i], err = Operand(arg)
		case typed[0].isNumber():
			args[i], err = readNumber(arg, t)
		case t.Kind == record.Date && (!literal || strings.Contains(text, ":")):
			args[i], err = Cast(arg, timestampType)
		default:
			args[i], err = Cast(arg, t)
		}
		if err != nil {
			return err
		}
	}
	typed, _ = split(args)
	if t, err = commonType(typed); err != nil {
		return err
	}
	return castEach(args, t)
}

func castEach(args []*Expr, t record.Type) (err error) {
	for i, arg := range args {
		if args[i], err = Cast(arg, t); err != nil {
			return err
		}
	}
	return nil
}

// unifyValues is unify for values that become a result.
func unifyValues(args []*Expr) error {
	return unify(args, func(e *Expr, _ record.Type) (*Expr, error) { return Operand(e) })
}

// unifyChoices is unify for the branches of CASE and COALESCE. A constant fallback does not
// retype a column of text or JSON.
func unifyChoices(args []*Expr) error {
	if typed, loose := split(args); slices.ContainsFunc(loose, varies) && !slices.ContainsFunc(typed, varies) {
		return castEach(args, looseType(loose))
	}
	return unifyValues(args)
}

// unifyCompared is unify for a comparison. Constants take the type of the first column where that
// is exact, so that the column needs no cast and can prune a file.
func unifyCompared(args []*Expr) error {
	if i := slices.IndexFunc(args, varies); i >= 0 && args[i].is(record.Decimal, record.Int) {
		for j, arg := range args {
			if arg.constant != nil && arg.is(record.Int, record.Decimal) {
				if exact, err := Cast(arg, args[i].Type); err == nil {
					args[j] = exact
				}
			}
		}
	}
	return unify(args, func(e *Expr, beside record.Type) (*Expr, error) {
		switch {
		case beside.Kind == record.Double || !slices.ContainsFunc(args, outgrowsDouble):
			return Cast(e, doubleType)
		case beside.Kind == record.Int:
			return Cast(e, record.DecimalOf(record.MaxPrecision, 18))
		default:
			return Cast(e, record.DecimalOf(record.MaxPrecision, max(beside.Scale, min(18, record.MaxPrecision-beside.Precision+beside.Scale))))
		}
	})
}

func outgrowsDouble(e *Expr) bool {
	return e.is(record.Int, record.Decimal) && asDecimal(e).Precision > exactDigits
}
