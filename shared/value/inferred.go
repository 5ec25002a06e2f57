package value

import (
	"strings"

	"github.com/sluice-data/sluice/shared/record"
)

// SafeDigits is how many digits a double always keeps.
const SafeDigits = 15

// WhyCode says what a numeral would lose by becoming a number, or returns "".
func WhyCode(numeral string) string {
	switch digits := strings.TrimPrefix(numeral, "-"); {
	case len(digits) > 1 && digits[0] == '0' && isDigit(digits[1]):
		return "a number would lose the leading zeros"
	case len(numeral) > 1 && numeral[0] == '+' && isDigit(numeral[1]):
		return "a number would lose the +"
	}
	return ""
}

// CountDigits counts those before a numeral's point, but for leading zeros, and those after it.
// floating means that it has an exponent, or is not finite.
func CountDigits(numeral string, point byte) (whole, scale int, floating bool) {
	past := false
	for i := range len(numeral) {
		switch c := numeral[i]; {
		case c == point:
			past = true
		case c|0x20-'a' < 26:
			return whole, scale, true
		case !isDigit(c):
		case past:
			scale++
		case whole > 0 || c != '0':
			whole++
		}
	}
	return whole, scale, false
}

// TooLongForDouble reports whether a numeral has digits that a double would lose. The 16 or 17
// digits with which programs print a double are not such, unless they may be an amount of money.
func TooLongForDouble(numeral string, point byte) bool {
	if len(numeral) <= SafeDigits {
		return false
	}
	if strings.IndexByte(numeral, point) >= 0 {
		numeral = strings.TrimRight(numeral, "0")
	}
	whole, digits, floating := CountDigits(numeral, point)
	if digits += whole; whole == 0 {
		digits = len(strings.TrimLeft(numeral, "-0.,"))
	}
	return !floating && digits > SafeDigits && (digits > 17 || whole > 12)
}

// refuseLosses reports the numerals that a column with an inferred type must not take.
func (p *Parser) refuseLosses(texts []string, out *record.Vector, bad func(int, string)) {
	isDouble := p.typ.Kind == record.Double
	for row, s := range texts {
		if len(s) < 2 || s[0] > '0' && (len(s) <= SafeDigits || !isDouble) && !p.style.doubtGroups || out.IsNull(row) {
			continue
		}
		s = strings.TrimSpace(s)
		loss := WhyCode(s)
		if loss == "" && isDouble && TooLongForDouble(s, p.style.point) {
			loss = "a double would lose some of its digits"
		}
		if p.style.doubtGroups {
			if n, ok := p.style.scan(s, &p.scratch); ok && n.mayBeGrouped() {
				loss = "its point may mark decimals or thousands"
			}
		}
		if loss != "" {
			out.SetNull(row)
			bad(row, Quote(s)+" does not fit the inferred type: "+loss)
		}
	}
}

// jsonClass gives the JSON values of one kind the same first byte.
func jsonClass(first byte) byte {
	switch {
	case first == '-' || isDigit(first):
		return '0'
	case first == 'f':
		return 't'
	}
	return first
}

func jsonClassOf(kind record.Kind) byte {
	switch kind {
	case record.Int, record.Double, record.Decimal:
		return '0'
	case record.Bool:
		return 't'
	default:
		return '"'
	}
}
