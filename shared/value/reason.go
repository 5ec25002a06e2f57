package value

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/record"
)

// fault is why a text is not a value. The later ones say more.
type fault uint8

const (
	noFault fault = iota
	malformed
	notInCalendar
	outOfRange
	tooPrecise
	// These refine malformed, when the reason is worded.
	otherSeparators
	dayOrMonthFirst
	faultCount
)

// Quote shows a value in a message: in double quotes, escaped and shortened. Reasons that differ
// only in quoted text have the same cause.
func Quote(s string) string { return string(appendQuoted(nil, s)) }

// NotUTF8 is the reason that a reader gives for text in another encoding.
func NotUTF8(s string) string {
	return Quote(s) + " is not UTF-8; " + EncodingAdvice
}

// EncodingAdvice ends every reason that is about text in another encoding.
const EncodingAdvice = "set `encoding` (--encoding), such as windows-1252 or latin1"

func appendQuoted(dst []byte, s string) []byte {
	const most = 60
	ending := `"`
	if len(s) > most {
		end := most
		for end > most-utf8.UTFMax && !utf8.RuneStart(s[end]) {
			end--
		}
		s, ending = s[:end], `..."`
	}
	for i := range len(s) {
		if s[i]-' ' > '~'-' ' || s[i] == '"' || s[i] == '\\' {
			dst = strconv.AppendQuote(dst, s)
			return append(dst[:len(dst)-1], ending...)
		}
	}
	return append(append(append(dst, '"'), s...), ending...)
}

// reason words a fault. All but the value is worded once, so that bad rows stay cheap.
func (p *Parser) reason(s string, f fault) string {
	if f == malformed {
		f = p.refine(strings.TrimSpace(s))
	}
	if p.advice[f] == "" {
		p.advice[f] = p.advise(f)
	}
	p.scratch = append(appendQuoted(p.scratch[:0], s), p.advice[f]...)
	return string(p.scratch)
}

func (p *Parser) refine(s string) fault {
	switch p.typ.Kind {
	case record.Int, record.Double, record.Decimal:
		if s != "" && isDigit(s[len(s)-1]) && strings.ContainsFunc(s, isSeparator) &&
			!strings.ContainsFunc(s[1:], func(r rune) bool { return (r < '0' || r > '9') && !isSeparator(r) }) && s[0] <= '9' && s[0] >= '+' {
			return otherSeparators
		}
	case record.Date, record.Timestamp:
		if _, rest, ok := cutNumber(s, 1, 2); ok && len(p.formats) == 0 && len(rest) > 3 && strings.Contains("/.-", rest[:1]) && isDigit(rest[1]) {
			return dayOrMonthFirst
		}
	}
	return malformed
}

func isSeparator(r rune) bool {
	return r == '.' || r == ',' || r == '\'' || r == '’' || unicode.IsSpace(r)
}

func (p *Parser) advise(f fault) string {
	start := " is not a " + p.typ.String()
	switch p.typ.Kind {
	case record.Int:
		start = " is not an int"
	case record.Bool:
		return start + "; use true/false, t/f, yes/no, y/n, on/off or 1/0, or declare the column string"
	case record.Date, record.Timestamp:
		return start + p.adviseOnTime(f)
	case record.Double, record.Decimal:
	case record.JSON:
		return " is not valid JSON; correct it, or declare the column string"
	default:
		return start
	}
	switch {
	case f == otherSeparators:
		return start + "; if it is a number, set `decimal` and `thousands` to the separators that it uses"
	case f == malformed:
		return start + "; correct it, list it in `nulls`, or declare the column string"
	case f == tooPrecise && p.typ.Kind == record.Int:
		return start + "; it has a fraction, so declare the column double or decimal(p,s)"
	case f == tooPrecise:
		return start + "; it would be rounded, so declare more digits after the point"
	case p.typ.Kind == record.Int:
		return start + "; it needs more than 64 bits, so declare the column decimal(38,0) or string"
	case p.typ.Kind == record.Decimal:
		return start + "; it is too large, so declare more digits"
	default:
		return start + "; it is out of range, so declare the column string"
	}
}

func (p *Parser) adviseOnTime(f fault) string {
	switch {
	case f == dayOrMonthFirst:
		return "; set `format` to say whether the day or the month comes first, such as %d/%m/%Y or %m/%d/%Y"
	case f == tooPrecise:
		return "; it has a time of day, so declare the column timestamp and cast it to a date in the query"
	case f == outOfRange:
		return "; it is outside the years 1 to 9999, so check it and the column's `format`"
	case f == notInCalendar:
		return "; there is no such day or time, so check it and the column's `format`"
	case len(p.formats) == 0:
		return " in ISO 8601; set the column's `format`, such as %d.%m.%Y %H:%M or epoch_s"
	default:
		return fmt.Sprintf(" in the format %s; correct it, or add its spelling to `format`", strings.Join(p.formats, " or "))
	}
}
