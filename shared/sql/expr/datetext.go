package expr

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

func addDateTexts(l library) {
	l.add("strptime", 2, 2, strptime(false))
	l.add("try_strptime", 2, 2, strptime(true))
	l.add("strftime", 2, 2, printing(func(format string) (timePrinter, error) {
		printer, err := value.NewTimePrinter(format)
		return printer.Append, err
	}))
	l.add("to_string", 2, 2, printing(compileIonFormat))
	l.add("to_timestamp", 1, 1, buildToTimestamp)
}

func strptime(soft bool) builder {
	return func(_ string, args []*Expr) (*Expr, error) {
		var formats []string
		if format, ok := args[1].text(); ok {
			formats = append(formats, format)
		} else if args[1].constant != nil && args[1].Type.Equal(record.ListOf(stringType)) {
			for format := range jsonpath.Elements(args[1].constant.Strings[0]) {
				formats = append(formats, jsonpath.Unquote(format))
			}
		}
		if len(formats) == 0 {
			return nil, errors.New("the format must be a string in single quotes, or a list of them in brackets")
		}
		text, err := Coerce(args[0], stringType)
		if err != nil {
			return nil, err
		}
		return parse("strptime", text, timestampType, formats, soft)
	}
}

type timePrinter func(dst []byte, micros int64) []byte

func printing(compile func(format string) (timePrinter, error)) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		if _, ok := args[1].text(); !ok && args[1].is(record.Date, record.Timestamp) {
			args[0], args[1] = args[1], args[0]
		}
		format, err := literalText("format", args[1])
		if err != nil {
			return nil, err
		}
		write, err := compile(format)
		if err != nil {
			return nil, err
		}
		return signature(stringType, map1(ints, texts, func(c *call, t int64) string { return c.keep(write(c.tail(), t)) }), timestampType, stringType)(name, args)
	}
}

// buildToTimestamp reads a time as text, as S3 Select does, or as seconds since 1970, as DuckDB does.
func buildToTimestamp(name string, args []*Expr) (*Expr, error) {
	switch e := args[0]; {
	case e.is(record.Int):
		return sinceEpoch(second)(name, args)
	case e.isNumber():
		return signature(timestampType, map1(floats, ints, fromSeconds), doubleType)(name, args)
	case !e.isLoose():
		return Coerce(e, timestampType)
	}
	text, err := signature(stringType, map1(texts, texts, func(_ *call, s string) string { return completeIonTime(s) }), stringType)("ion time", args)
	if err != nil {
		return nil, err
	}
	return parse("cast", text, timestampType, []string{"iso", "epoch_s"}, false)
}

// completeIonTime turns Amazon Ion's short timestamps, such as 2007T and 2007-02T, into dates.
func completeIonTime(s string) string {
	date, short := strings.CutSuffix(s, "T")
	if short && (len(date) == 4 || len(date) == 7 || len(date) == 10) {
		return date + "0000-01-01"[len(date):]
	}
	return s
}

// ionLayouts are the runs of letters in a TO_STRING pattern that a layout of package time prints.
var ionLayouts = map[string]string{
	"yy": "06", "yyyy": "2006", "M": "1", "MM": "01", "MMM": "Jan", "MMMM": "January", "d": "2", "dd": "02",
	"a": "PM", "h": "3", "hh": "03", "HH": "15", "m": "4", "mm": "04", "s": "5", "ss": "05",
	"X": "Z07", "XX": "Z0700", "XXX": "Z07:00", "XXXX": "Z0700", "XXXXX": "Z07:00",
	"x": "-07", "xx": "-0700", "xxx": "-07:00", "xxxx": "-0700", "xxxxx": "-07:00",
}

type timeField func(dst []byte, t time.Time) []byte

func ionField(run string) timeField {
	number := func(f func(time.Time) int) timeField {
		return func(dst []byte, t time.Time) []byte { return strconv.AppendInt(dst, int64(f(t)), 10) }
	}
	switch layout, ok := ionLayouts[run]; {
	case ok:
		return func(dst []byte, t time.Time) []byte { return t.AppendFormat(dst, layout) }
	case run == "y" || run == "yyy":
		return number(time.Time.Year)
	case run == "H":
		return number(time.Time.Hour)
	case run == "n":
		return number(time.Time.Nanosecond)
	case run == "MMMMM":
		return func(dst []byte, t time.Time) []byte { return append(dst, t.Month().String()[0]) }
	case run[0] == 'S' && len(run) <= 9:
		return func(dst []byte, t time.Time) []byte {
			var digits [10]byte
			return append(dst, t.AppendFormat(digits[:0], ".000000000")[1:1+len(run)]...)
		}
	}
	return nil
}

func compileIonFormat(pattern string) (timePrinter, error) {
	var fields []timeField
	for quoted := false; pattern != ""; {
		run := pattern[:1]
		field := timeField(func(dst []byte, _ time.Time) []byte { return append(dst, run[0]) })
		switch letter := run[0] | 0x20; {
		case strings.HasPrefix(pattern, "''"):
			run = "''"
		case run == "'":
			quoted, pattern = !quoted, pattern[1:]
			continue
		case !quoted && 'a' <= letter && letter <= 'z':
			run = pattern[:len(pattern)-len(strings.TrimLeft(pattern, run))]
			if field = ionField(run); field == nil {
				return nil, fmt.Errorf("%q means nothing in a TO_STRING pattern; put text in quotes, or for %%Y and the like use strftime", run)
			}
		}
		fields, pattern = append(fields, field), pattern[len(run):]
	}
	return func(dst []byte, micros int64) []byte {
		t := clock(micros)
		for _, field := range fields {
			dst = field(dst, t)
		}
		return dst
	}, nil
}
