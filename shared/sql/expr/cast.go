package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/int128"
	"github.com/sluice-data/sluice/shared/suggest"
	"github.com/sluice-data/sluice/shared/value"
)

var typeNames = map[string]record.Kind{
	"int": record.Int, "integer": record.Int, "bigint": record.Int, "smallint": record.Int, "tinyint": record.Int,
	"long": record.Int, "int4": record.Int, "int8": record.Int, "int64": record.Int,
	"double": record.Double, "float": record.Double, "real": record.Double, "float8": record.Double,
	"decimal": record.Decimal, "numeric": record.Decimal,
	"string": record.String, "varchar": record.String, "text": record.String, "char": record.String,
	"bool": record.Bool, "boolean": record.Bool, "date": record.Date, "json": record.JSON,
	"timestamp": record.Timestamp, "timestamptz": record.Timestamp, "datetime": record.Timestamp,
}

// ParseType reads a type as SQL spells it, in lower case and without spaces.
func ParseType(text string) (record.Type, error) {
	if elem, ok := strings.CutSuffix(text, "[]"); ok {
		if strings.Count(elem, "[]") >= jsonpath.MaxNesting {
			return record.Type{}, fmt.Errorf("lists nest at most %d deep", jsonpath.MaxNesting)
		}
		t, err := ParseType(elem)
		return record.ListOf(t), err
	}
	name, size, sized := strings.Cut(text, "(")
	kind, ok := typeNames[name]
	switch {
	case !ok:
		return record.Type{}, fmt.Errorf("unknown type %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(typeNames))))
	case kind != record.Decimal:
		return record.Of(kind), nil
	case !sized:
		return record.DecimalOf(record.MaxPrecision, 9), nil
	case !strings.Contains(size, ","):
		size = strings.TrimSuffix(size, ")") + ",0)"
	}
	return value.ParseType("decimal(" + size)
}

// Cast converts e. A value that does not fit exactly is a fault, or for a constant an error.
func Cast(e *Expr, to record.Type) (*Expr, error) {
	if text, ok := e.text(); ok && (to.Kind == record.Timestamp || to.Kind == record.Date) {
		e = Text(completeIonTime(text))
	}
	cast, err := convert(e, to, false)
	if err == nil && e.constant != nil && cast.constant == nil {
		_, err = cast.Once(nil)
	}
	return cast, err
}

// TryCast converts e, giving null for a value that does not fit exactly.
func TryCast(e *Expr, to record.Type) (*Expr, error) { return convert(e, to, true) }

func convert(e *Expr, to record.Type, soft bool) (*Expr, error) {
	switch {
	case e.is(intervalType.Kind):
		return nil, errInterval
	case e.Type.Equal(to):
		return e, nil
	case e.is(nullType.Kind): // it may be a call that fails, so it is still evaluated
		return apply("typed null", to, strict, func(*call) {}, e), nil
	case to.Kind == record.List && (e.isLoose() || e.is(record.List)):
		return convertList(e, to, soft)
	case e.isLoose() && to.Kind == record.Date: // text with a time of day has a date too
		moment, err := convert(e, timestampType, soft)
		if err != nil {
			return nil, err
		}
		return convert(moment, to, soft)
	}
	if k := conversion(e.Type, to); k != nil {
		return fallible("cast", to, soft, func() kernel { return k }, e), nil
	}
	if e.is(record.String) || e.is(record.JSON) || e.Type.IsJSON() && to.IsJSON() {
		return parse("cast", e, to, nil, soft)
	}
	hint := ""
	if e.isNumber() && (to.Kind == record.Timestamp || to.Kind == record.Date) {
		hint = "; use to_timestamp(seconds), epoch_ms(milliseconds) or strptime"
	}
	return nil, fmt.Errorf("cannot cast %s to %s%s", describe(e), to, hint)
}

// fallible is applyWithState for a strict function that has a TRY_ twin.
func fallible(name string, t record.Type, soft bool, start func() kernel, args ...*Expr) *Expr {
	return applyWithState(fmt.Sprint(name, " ", soft), t, strict, func() kernel {
		k := start()
		return func(c *call) {
			c.soft = soft
			k(c)
		}
	}, args...)
}

// parse reads text or JSON as a declared column would be read.
func parse(name string, e *Expr, to record.Type, formats []string, soft bool) (*Expr, error) {
	options := value.Options{Formats: formats}
	if _, err := value.NewParser(to, options); err != nil {
		return nil, err
	}
	return fallible(fmt.Sprintf("%s %q", name, formats), to, soft, func() kernel {
		parser, _ := value.NewParser(to, options) // checked above
		var current *call
		bad := func(row int, reason string) {
			current.row = int32(row)
			current.failf("%s", adviseTry(reason, name))
		}
		return func(c *call) {
			if current = c; len(c.rows) < c.out.Len() {
				c.nullElsewhere()
			}
			if e.Type.IsJSON() {
				parser.ParseJSON(c.args[0].Strings, c.out, bad)
			} else {
				parser.Parse(c.args[0].Strings, c.out, bad)
			}
			if len(c.out.Strings) == 0 {
				return
			}
			// The parser's strings last until its next call, which may come within this batch.
			for _, c.row = range c.rows {
				if !c.out.IsNull(int(c.row)) {
					c.out.Strings[c.row] = c.keep(append(c.tail(), c.out.Strings[c.row]...))
				}
			}
		}
	}, e), nil
}

// adviseTry replaces a parser's advice, which is about declared columns.
func adviseTry(reason, function string) string {
	if i := strings.LastIndex(reason, "; "); i > strings.LastIndexByte(reason, '"') {
		advice := reason[i+2:]
		reason = reason[:i]
		if cause, _, ok := strings.Cut(advice, ", so "); ok {
			reason += ": " + cause
		} else if function == "cast" && strings.Contains(advice, "`format`") {
			reason += "; strptime reads other formats"
		}
	}
	return fmt.Sprintf("%s; TRY_%s gives null instead", reason, strings.ToUpper(function))
}

func relabel(c *call) { copyRows(c.out, c.args[0], c.rows) }

func (c *call) unquote(json string) string {
	switch {
	case len(json) < 2 || json[0] != '"':
		return json
	case strings.IndexByte(json, '\\') < 0:
		return json[1 : len(json)-1]
	}
	return c.keep(jsonpath.AppendUnquoted(c.tail(), json))
}

func (c *call) show(arg int) string {
	return value.Quote(string(value.AppendText(nil, c.args[arg], int(c.row))))
}

var toJSON = each(texts, func(c *call, row int) string { return c.keep(value.AppendJSON(c.tail(), c.args[0], row)) })

// conversion returns the kernel of a cast that needs no parser, or nil.
func conversion(from, to record.Type) kernel {
	switch {
	case from.Kind == record.JSON && to.Kind == record.String:
		return map1(texts, texts, (*call).unquote)
	case from.IsJSON() && (to.Kind == record.String || to.Kind == record.JSON),
		from.Kind == record.Bool && to.Kind == record.Int:
		return relabel
	case to.Kind == record.String:
		return each(texts, func(c *call, row int) string {
			if v := c.args[0]; len(v.Texts) > 0 && v.Texts[row] != "" {
				return v.Texts[row]
			}
			return c.keep(value.AppendText(c.tail(), c.args[0], row))
		})
	case to.Kind == record.JSON && from.Kind != record.String:
		return toJSON
	}
	switch [2]record.Kind{from.Kind, to.Kind} {
	case [2]record.Kind{record.Int, record.Bool}:
		return map1(ints, ints, func(_ *call, n int64) int64 { return bit(n != 0) })
	case [2]record.Kind{record.Int, record.Double}, [2]record.Kind{record.Bool, record.Double}:
		return map1(ints, floats, func(_ *call, n int64) float64 { return float64(n) })
	case [2]record.Kind{record.Int, record.Decimal}:
		return map1(ints, decimals, func(c *call, n int64) int128.Int { return c.rescale(record.Int128Of(n), 0, to.Precision, to.Scale) })
	case [2]record.Kind{record.Decimal, record.Decimal}:
		return map1(decimals, decimals, func(c *call, n int128.Int) int128.Int { return c.rescale(n, from.Scale, to.Precision, to.Scale) })
	case [2]record.Kind{record.Decimal, record.Double}:
		return map1(decimals, floats, func(_ *call, n int128.Int) float64 { return int128.Float(n, from.Scale) })
	case [2]record.Kind{record.Decimal, record.Int}:
		return map1(decimals, ints, func(c *call, n int128.Int) int64 {
			whole, ok := c.rescale(n, from.Scale, record.MaxPrecision, 0).Int64()
			if !ok {
				c.tooLarge()
			}
			return whole
		})
	case [2]record.Kind{record.Double, record.Int}:
		return map1(floats, ints, doubleToInt)
	case [2]record.Kind{record.Double, record.Decimal}:
		return map1(floats, decimals, doubleToDecimal)
	case [2]record.Kind{record.Date, record.Timestamp}:
		return map1(ints, ints, func(_ *call, days int64) int64 { return days * value.MicrosPerDay })
	case [2]record.Kind{record.Timestamp, record.Date}:
		return func(c *call) {
			micros, out := c.args[0].Ints, c.out.Ints
			for _, row := range c.rows {
				out[row] = value.DayOf(micros[row])
			}
		}
	}
	return nil
}

func (c *call) tooLarge() { c.failf("%s is too large for %s", c.show(0), c.out.Type) }

func (c *call) tooFine() {
	c.failf("%s has more decimal places than %s holds; ROUND it first", c.show(0), c.out.Type)
}

func (c *call) rescale(n int128.Int, from, precision, scale int) int128.Int {
	ok := true
	if scale > from {
		n, ok = int128.Mul(n, int128.Pow10(scale-from))
	} else if scale < from {
		var lost int128.Int
		if n, lost = int128.QuoRem(n, int128.Pow10(from-scale)); lost != (int128.Int{}) {
			c.tooFine()
		}
	}
	if !ok || !value.FitsPrecision(n, precision) {
		c.tooLarge()
	}
	return n
}

func doubleToInt(c *call, x float64) int64 {
	if !(x >= -1<<63 && x < 1<<63) {
		c.tooLarge()
	} else if x != math.Trunc(x) {
		c.tooFine()
	}
	return int64(x)
}

// doubleToDecimal takes a double to be its shortest text, so that 0.1 is one tenth.
func doubleToDecimal(c *call, x float64) int128.Int {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		c.tooLarge()
		return int128.Int{}
	}
	digits, scale := shortestDigits(x)
	switch {
	case scale > c.out.Type.Scale:
		c.tooFine()
	case c.out.Type.Scale-scale > record.MaxPrecision:
		c.tooLarge()
	default:
		return c.rescale(record.Int128Of(digits), scale, c.out.Type.Precision, c.out.Type.Scale)
	}
	return int128.Int{}
}
