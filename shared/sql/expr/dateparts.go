package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/suggest"
	"github.com/sluice-data/sluice/shared/value"
)

// Lengths of time in microseconds.
const (
	millisecond = 1000
	second      = 1000 * millisecond
	minute      = 60 * second
	hour        = 60 * minute
	day         = value.MicrosPerDay
	week        = 7 * day
)

func floorDiv(a, b int64) int64 { return a/b - bit(a%b < 0) }
func floorMod(a, b int64) int64 { return a - floorDiv(a, b)*b }

func civil(t int64) (year, month, date int64) {
	y, m, d := value.Civil(value.DayOf(t))
	return int64(y), int64(m), int64(d)
}

func monthsOf(t int64) int64 {
	year, month, _ := civil(t)
	return year*12 + month - 1
}

func monthStart(months int64) int64 { return value.Days(int(months/12), int(months%12)+1, 1) * day }

func clock(t int64) time.Time { return time.UnixMicro(t).UTC() }

var dateParts = map[string]func(t int64) int64{
	"year":            func(t int64) int64 { return monthsOf(t) / 12 },
	"quarter":         func(t int64) int64 { return monthsOf(t)%12/3 + 1 },
	"month":           func(t int64) int64 { return monthsOf(t)%12 + 1 },
	"day":             func(t int64) int64 { _, _, date := civil(t); return date },
	"hour":            func(t int64) int64 { return floorMod(t, day) / hour },
	"minute":          func(t int64) int64 { return floorMod(t, hour) / minute },
	"second":          func(t int64) int64 { return floorMod(t, minute) / second },
	"millisecond":     func(t int64) int64 { return floorMod(t, minute) / millisecond },
	"microsecond":     func(t int64) int64 { return floorMod(t, minute) },
	"week":            func(t int64) int64 { _, n := clock(t).ISOWeek(); return int64(n) },
	"isoyear":         func(t int64) int64 { year, _ := clock(t).ISOWeek(); return int64(year) },
	"dayofweek":       func(t int64) int64 { return floorMod(value.DayOf(t)+4, 7) },
	"isodow":          func(t int64) int64 { return floorMod(value.DayOf(t)+3, 7) + 1 },
	"dayofyear":       func(t int64) int64 { return int64(clock(t).YearDay()) },
	"timezone_hour":   func(int64) int64 { return 0 },
	"timezone_minute": func(int64) int64 { return 0 },
}

var partSynonyms = map[string]string{"dow": "dayofweek", "weekday": "dayofweek", "doy": "dayofyear", "dayofmonth": "day", "weekofyear": "week"}

// named finds a unit of time in a table, by a literal in any case, singular or plural.
func named[T any](table map[string]T, e *Expr) (name string, found T, err error) {
	if name, err = literalText("unit", e); err != nil {
		return "", found, err
	}
	singular := strings.TrimSuffix(strings.ToLower(name), "s")
	if synonym, ok := partSynonyms[singular]; ok {
		singular = synonym
	}
	found, ok := table[singular]
	if !ok {
		err = fmt.Errorf("unknown unit %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(table))))
	}
	return singular, found, err
}

func addDateParts(l library) {
	for name, part := range dateParts {
		l.fixed(name, intType, map1(ints, ints, func(_ *call, t int64) int64 { return part(t) }), timestampType)
	}
	for synonym, name := range partSynonyms {
		l[synonym] = l[name]
	}
	l.add("date_part,datepart", 2, 2, func(_ string, args []*Expr) (*Expr, error) {
		if text, _ := args[0].text(); strings.EqualFold(text, "epoch") {
			return Call("epoch", args[1])
		}
		name, _, err := named(dateParts, args[0])
		if err != nil {
			return nil, err
		}
		return Call(name, args[1])
	})
	l.fixed("dayname", stringType, map1(ints, texts, func(_ *call, t int64) string { return clock(t).Weekday().String() }), timestampType)
	l.fixed("monthname", stringType, map1(ints, texts, func(_ *call, t int64) string { return clock(t).Month().String() }), timestampType)
	l.fixed("last_day", dateType, map1(ints, ints, func(_ *call, t int64) int64 { return monthStart(monthsOf(t)+1)/day - 1 }), timestampType)
	l.add("date", 1, 1, func(_ string, args []*Expr) (*Expr, error) { return Cast(args[0], dateType) })
	l.fixed("epoch", doubleType, map1(ints, floats, func(_ *call, t int64) float64 { return float64(t) / second }), timestampType)
	l.fixed("epoch_us", intType, relabel, timestampType)
	l.add("epoch_ms", 1, 1, func(name string, args []*Expr) (*Expr, error) {
		if args[0].is(record.Date, record.Timestamp) {
			return signature(intType, map1(ints, ints, func(_ *call, t int64) int64 { return floorDiv(t, millisecond) }), timestampType)(name, args)
		}
		return sinceEpoch(millisecond)(name, args)
	})
	l.fixed("make_date", dateType, each(ints, makeDate), intType, intType, intType)
	l.add("make_timestamp", 1, 6, func(name string, args []*Expr) (*Expr, error) {
		if len(args) == 1 {
			return sinceEpoch(1)(name, args)
		}
		if len(args) != 6 {
			return nil, fmt.Errorf("%s takes microseconds, or year, month, day, hour, minute and second", name)
		}
		return signature(timestampType, each(ints, makeTimestamp), intType, intType, intType, intType, intType, doubleType)(name, args)
	})
}

// moment fails the row unless t was computed without overflow and is a valid timestamp.
func (c *call) moment(t int64, ok bool) int64 {
	if !ok || t < value.MinTimestamp || t > value.MaxTimestamp {
		c.failf("%s leads to a time outside the years 1 to 9999", c.show(0))
	}
	return t
}

func sinceEpoch(unit int64) builder {
	return signature(timestampType, map1(ints, ints, func(c *call, n int64) int64 { return c.moment(multiplyInts(n, unit)) }), intType)
}

func makeDate(c *call, row int) int64 {
	year, month, date := int(c.args[0].Ints[row]), int(c.args[1].Ints[row]), int(c.args[2].Ints[row])
	if year < 1 || year > 9999 || month < 1 || month > 12 || date < 1 || date > value.DaysInMonth(year, month) {
		c.failf(`"%d-%d-%d" is not a date`, year, month, date)
		return 0
	}
	return value.Days(year, month, date)
}

func makeTimestamp(c *call, row int) int64 {
	h, m, s := c.args[3].Ints[row], c.args[4].Ints[row], c.args[5].Floats[row]
	if h < 0 || h > 23 || m < 0 || m > 59 || !(s >= 0 && s < 60) {
		c.failf(`"%d:%d:%v" is not a time of day`, h, m, s)
	}
	return c.moment(makeDate(c, row)*day+h*hour+m*minute+int64(math.Round(s*second)), true)
}
