package expr

import (
	"errors"
	"math"
	"time"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// unit is a length of time: so many months, or else so many microseconds.
type unit struct{ months, micros int64 }

var units = map[string]unit{
	"year": {months: 12}, "quarter": {months: 3}, "month": {months: 1},
	"week": {micros: week}, "day": {micros: day}, "hour": {micros: hour}, "minute": {micros: minute},
	"second": {micros: second}, "millisecond": {micros: millisecond}, "microsecond": {micros: 1},
}

func addDateArithmetic(l library) {
	l.add("interval", 0, many, buildInterval)
	l.add("date_add,dateadd", 2, 3, func(_ string, args []*Expr) (*Expr, error) {
		if len(args) == 2 {
			return Call("+", args...)
		}
		interval, err := Call("interval", args[1], args[0])
		if err != nil {
			return nil, err
		}
		return Call("+", args[2], interval)
	})
	l.add("date_trunc,datetrunc", 2, 2, byUnit(timestampType, func(u unit) kernel {
		return map1(ints, ints, func(_ *call, t int64) int64 { return u.truncate(t) })
	}))
	l.add("date_diff,datediff", 3, 3, byUnit(intType, func(u unit) kernel {
		return map2(ints, ints, ints, func(_ *call, from, to int64) int64 { return u.boundaries(from, to) })
	}))
	l.add("date_sub,datesub", 3, 3, byUnit(intType, func(u unit) kernel {
		return map2(ints, ints, ints, func(_ *call, from, to int64) int64 { return u.whole(from, to) })
	}))
	l.add("from_utc_timestamp", 2, 2, inZone(func(t int64, zone *time.Location) int64 { return t + zoneOffset(t, zone) }))
	l.add("to_utc_timestamp", 2, 2, inZone(func(local int64, zone *time.Location) int64 {
		// Around a change of offset, the earlier one wins unless only the later one fits.
		before, after := zoneOffset(local-day, zone), zoneOffset(local+day, zone)
		if zoneOffset(local-before, zone) != before && zoneOffset(local-after, zone) == after {
			return local - after
		}
		return local - before
	}))
}

func byUnit(result record.Type, k func(unit) kernel) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		unitName, u, err := named(units, args[0])
		if err != nil {
			return nil, err
		}
		return signature(result, k(u), timestampType)(name+" "+unitName, args[1:])
	}
}

func (u unit) truncate(t int64) int64 {
	switch {
	case u.months > 0:
		return monthStart(monthsOf(t) / u.months * u.months)
	case u.micros == week:
		return t - floorMod(t+3*day, week) // 1970 began on a Thursday
	}
	return t - floorMod(t, u.micros)
}

func (u unit) boundaries(from, to int64) int64 {
	switch {
	case u.months > 0:
		return monthsOf(to)/u.months - monthsOf(from)/u.months
	case u.micros == week:
		return (value.DayOf(to) - value.DayOf(from)) / 7
	}
	return floorDiv(to, u.micros) - floorDiv(from, u.micros)
}

func (u unit) whole(from, to int64) int64 {
	switch {
	case u.months == 0:
		return (to - from) / u.micros
	case from > to:
		return -u.whole(to, from)
	}
	months := monthsOf(to) - monthsOf(from)
	reached, _ := addMonths(from, months)
	return (months - bit(reached > to)) / u.months
}

// addMonths keeps the day of the month, or takes the last day of a shorter month.
func addMonths(t, n int64) (int64, bool) {
	if n == 0 {
		return t, true
	}
	year, month, date := civil(t)
	months, ok := addInts(year*12+month-1, n)
	if !ok || months < 12 || months >= 10000*12 {
		return 0, false
	}
	date = min(date, int64(value.DaysInMonth(int(months/12), int(months%12)+1)))
	return monthStart(months) + (date-1)*day + floorMod(t, day), true
}

// An interval's two arguments are its months and its microseconds. It is never evaluated itself.
func interval(months, micros *Expr) *Expr {
	return (&Expr{Type: intervalType, name: "interval", args: []*Expr{months, micros}}).seal()
}

// buildInterval takes pairs of a count and a unit.
func buildInterval(_ string, args []*Expr) (*Expr, error) {
	if len(args) == 0 || len(args)%2 != 0 {
		return nil, errors.New("an interval needs a count and a unit, as in INTERVAL 3 DAY or INTERVAL '1 day 2 hours'")
	}
	sum := interval(Int(0), Int(0))
	for i := 0; i < len(args); i += 2 {
		_, u, err := named(units, args[i+1])
		if err != nil {
			return nil, err
		}
		term, err := withInterval("*", []*Expr{interval(Int(u.months), Int(u.micros)), args[i]})
		if err != nil {
			return nil, err
		}
		if sum, err = withInterval("+", []*Expr{sum, term}); err != nil {
			return nil, err
		}
	}
	return sum, nil
}

// withInterval applies an operator to arguments of which one at least is an interval.
func withInterval(name string, args []*Expr) (_ *Expr, err error) {
	switch name {
	case "unary -":
		name, args = "*", []*Expr{args[0], Int(-1)}
	case "date_add":
		name = "+"
	}
	if len(args) != 2 {
		return nil, errInterval
	}
	a, b := args[0], args[1]
	if name != "-" && !b.is(intervalType.Kind) {
		a, b = b, a
	}
	both := a.is(intervalType.Kind)
	switch {
	case !b.is(intervalType.Kind):
		return nil, errInterval
	case name == "-":
		if b, err = withInterval("unary -", []*Expr{b}); err != nil {
			return nil, err
		}
		return withInterval("+", []*Expr{a, b})
	case name == "+" && !both:
		return signature(timestampType, each(ints, shift), timestampType, intType)("shift", []*Expr{a, b.args[0], b.args[1]})
	case name == "+":
		return combine(name, a.args[0], a.args[1], b)
	case name == "*" && !both:
		if a, err = numeric(a, intType); err != nil {
			return nil, err
		}
		return combine(name, a, a, b)
	}
	return nil, errInterval
}

func combine(operator string, months, micros, with *Expr) (_ *Expr, err error) {
	parts := []*Expr{months, micros}
	for i, part := range parts {
		if parts[i], err = Call(operator, part, with.args[i]); err != nil {
			return nil, err
		}
	}
	if err := castEach(parts, intType); err != nil {
		return nil, err
	}
	return interval(parts[0], parts[1]), nil
}

func shift(c *call, row int) int64 {
	t, monthsFit := addMonths(c.args[0].Ints[row], c.args[1].Ints[row])
	t, fits := addInts(t, c.args[2].Ints[row])
	return c.moment(t, monthsFit && fits)
}

func zoneOffset(t int64, zone *time.Location) int64 {
	_, seconds := time.UnixMicro(t).In(zone).Zone()
	return int64(seconds) * second
}

func inZone(convert func(t int64, zone *time.Location) int64) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		zoneName, err := literalText("time zone", args[1])
		if err != nil {
			return nil, err
		}
		zone, err := value.LoadZone(zoneName)
		if err != nil {
			return nil, err
		}
		return signature(timestampType, map1(ints, ints, func(c *call, t int64) int64 { return c.moment(convert(t, zone), true) }), timestampType, stringType)(name, args)
	}
}

func fromSeconds(c *call, seconds float64) int64 {
	whole, fraction := math.Modf(seconds)
	return c.moment(int64(whole)*second+int64(math.Round(fraction*second)), math.Abs(whole) < 1e12)
}
