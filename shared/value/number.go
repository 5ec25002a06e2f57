package value

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/record"
)

// number is a decimal numeral taken apart: whole.fraction × 10^exponent.
type number struct {
	negative        bool
	whole, fraction string
	exponent        int
}

// numberStyle is how a source spells its numbers.
type numberStyle struct {
	point       byte
	thousands   string // each character that may stand between groups of digits
	doubtGroups bool
}

var plainNumbers = numberStyle{point: '.'}

func isDigit(c byte) bool { return c-'0' < 10 }

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

func cutSign(s string) (negative bool, rest string) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[0] == '-', s[1:]
	}
	if rest, ok := strings.CutPrefix(s, "\u2212"); ok { // the typographic minus
		return true, rest
	}
	return false, s
}

// scan takes a numeral apart. The result may point into scratch.
func (style numberStyle) scan(s string, scratch *[]byte) (n number, ok bool) {
	n.negative, s = cutSign(s)
	n.whole, s = cutDigits(s)
	if style.thousands != "" && n.whole != "" && len(n.whole) <= 3 && n.whole[0] != '0' {
		if n.whole, s, ok = style.joinGroups(n.whole, s, scratch); !ok {
			return n, false
		}
	}
	if s != "" && s[0] == style.point {
		n.fraction, s = cutDigits(s[1:])
	}
	if n.whole == "" && n.fraction == "" {
		return n, false
	}
	if s != "" && s[0]|0x20 == 'e' {
		negative, rest := cutSign(s[1:])
		var digits string
		if digits, s = cutDigits(rest); digits == "" {
			return n, false
		}
		for i := range len(digits) {
			n.exponent = min(n.exponent*10+int(digits[i]-'0'), 1e8)
		}
		if negative {
			n.exponent = -n.exponent
		}
	}
	return n, s == ""
}

// joinGroups reads the groups of digits that follow the first: threes, or as in India twos and a
// last three.
func (style numberStyle) joinGroups(first, s string, scratch *[]byte) (whole, rest string, ok bool) {
	digits := append((*scratch)[:0], first...)
	twos, threes := 0, 0
	for s != "" {
		separator, size := utf8.DecodeRuneInString(s)
		if !strings.ContainsRune(style.thousands, separator) {
			break
		}
		var group string
		switch group, s = cutDigits(s[size:]); {
		case len(group) == 3:
			threes++
		case len(group) == 2 && threes == 0:
			twos++
		default:
			return "", "", false
		}
		digits = append(digits, group...)
	}
	*scratch = digits
	return record.View(digits), s, twos == 0 || threes == 1 && len(first) < 3
}

// scaled returns the magnitude of n × 10^scale, which may have that many digits. With tooPrecise
// it is cut toward zero.
func (n number) scaled(scale, precision int) (u uint128, f fault) {
	wanted := len(n.whole) + n.exponent + scale // digits before the new point
	significant := 0
	for _, digits := range [2]string{n.whole, n.fraction} {
		for i := range len(digits) {
			digit := digits[i] - '0'
			switch {
			case wanted <= 0 && digit != 0:
				return u, tooPrecise
			case wanted > 0 && (significant > 0 || digit != 0):
				if significant++; significant > precision {
					return u, outOfRange
				}
				u = u.pushDigit(digit)
			}
			wanted--
		}
	}
	if significant > 0 && significant+wanted > precision {
		return u, outOfRange
	}
	for ; significant > 0 && wanted > 0; wanted-- {
		u = u.pushDigit(0)
	}
	return u, noFault
}

// scaledInt is scaled for a result of 64 bits, with its sign.
func (n number) scaledInt(scale int) (int64, fault) {
	u, f := n.scaled(scale, 19)
	result, fits := u.signed(n.negative).Int64()
	if !fits {
		return 0, outOfRange
	}
	return result, f
}

// mayBeGrouped reports whether the point could as well part thousands.
func (n number) mayBeGrouped() bool {
	return len(n.fraction) == 3 && len(n.whole) <= 3 && n.whole >= "1"
}

func (p *Parser) parseInt(s string) (int64, fault) {
	n, ok := p.style.scan(s, &p.scratch)
	if !ok || p.style.doubtGroups && n.mayBeGrouped() {
		return 0, malformed
	}
	return n.scaledInt(0)
}

func (p *Parser) parseDecimal(s string) (record.Int128, fault) {
	n, ok := p.style.scan(s, &p.scratch)
	if !ok {
		return record.Int128{}, malformed
	}
	u, f := n.scaled(p.typ.Scale, p.typ.Precision)
	return u.signed(n.negative), f
}

func (p *Parser) parseDouble(s string) (float64, fault) {
	n, ok := p.style.scan(s, &p.scratch)
	if !ok {
		return parseNonFinite(s)
	}
	if p.style.point != '.' || p.style.thousands != "" || s[0] >= utf8.RuneSelf {
		text := p.respelled[:0]
		if n.negative {
			text = append(text, '-')
		}
		text = append(append(append(text, n.whole...), '.'), n.fraction...)
		p.respelled = strconv.AppendInt(append(text, 'e'), int64(n.exponent), 10)
		s = record.View(p.respelled)
	}
	x, err := strconv.ParseFloat(s, 64)
	if err != nil || x == 0 && strings.Trim(n.whole, "0")+strings.Trim(n.fraction, "0") != "" {
		return 0, outOfRange
	}
	return x, noFault
}

func parseNonFinite(s string) (float64, fault) {
	negative, word := cutSign(s)
	switch {
	case strings.EqualFold(word, "nan"):
		return math.NaN(), noFault
	case !strings.EqualFold(word, "inf") && !strings.EqualFold(word, "infinity"):
		return 0, malformed
	case negative:
		return math.Inf(-1), noFault
	default:
		return math.Inf(1), noFault
	}
}

func parseBool(s string) (int64, fault) {
	var lower [5]byte
	if len(s) > len(lower) {
		return 0, malformed
	}
	for i := range len(s) {
		if lower[i] = s[i]; s[i]-'A' < 26 {
			lower[i] |= 0x20
		}
	}
	switch string(lower[:len(s)]) {
	case "true", "t", "yes", "y", "on", "1":
		return 1, noFault
	case "false", "f", "no", "n", "off", "0":
		return 0, noFault
	}
	return 0, malformed
}
