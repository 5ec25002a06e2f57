package value

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
)

// The loops of this file read a column's commonest spellings. Each starts at a row, and returns
// the first row that it cannot read, which then takes the general path.

const zeroDigits = 0x3030303030303030

func load32(s string) uint64 { return uint64(binary.LittleEndian.Uint32(record.Bytes(s))) }
func load64(s string) uint64 { return binary.LittleEndian.Uint64(record.Bytes(s)) }

// nonDigits has the high bit set in the first byte of a word that is above 9, and none before it.
func nonDigits(word uint64) uint64 { return (word | (word + 0x7676767676767676)) & 0x8080808080808080 }

func allDigits(word uint64) bool { return nonDigits(word) == 0 }

// eightDigits is the number whose digits are the bytes of a word, the lowest first.
func eightDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// lastBytes masks the last 1 to 7 bytes of a word, and at index 0 all 8.
var lastBytes = [8]uint64{1<<64 - 1, 1<<64 - 1<<56, 1<<64 - 1<<48, 1<<64 - 1<<40, 1<<64 - 1<<32, 1<<64 - 1<<24, 1<<64 - 1<<16, 1<<64 - 1<<8}

// LastDigits reads the last n bytes, 1 to 8, of a little-endian word as a number, and reports
// whether they are digits. It lets a reader that can see around a field convert it with no branch.
func LastDigits(word uint64, n uint) (uint64, bool) {
	word = (word ^ zeroDigits) & lastBytes[n&7]
	return eightDigits(word), allDigits(word)
}

// IntUnit says that an integer whose magnitude is at most limit parses as itself times unit. The
// unit is 0 if the parser reads integers in no such way.
func (p *Parser) IntUnit() (unit int64, limit uint64) {
	switch {
	case p.typ.Kind == record.Int:
		return 1, math.MaxInt64
	case p.typ.Kind == record.Timestamp && p.times[0].epoch:
		micros := powersOfTen[p.times[0].scale].lo
		return int64(micros), -MinTimestamp / micros
	default:
		return 0, 0
	}
}

// fastInts reads integers of up to 16 digits that are spelled as they print, times a unit, if
// their magnitude is at most limit.
func fastInts(texts []string, out []int64, row int, unit int64, limit uint64) int {
	out = out[:len(texts)]
	for ; uint(row) < uint(len(texts)); row++ {
		s, factor := texts[row], unit
		if len(s) == 0 {
			break
		}
		if s[0] <= '0' && len(s) > 1 {
			if s[0] != '-' || s[1] == '0' {
				break
			}
			s, factor = s[1:], -unit
		}
		var word, high uint64
		switch n := uint(len(s)); {
		case n < 4:
			word = (uint64(s[0]) | uint64(s[n>>1])<<(n>>1*8&63) | uint64(s[n-1])<<((n-1)*8&63) ^ zeroDigits) << ((64 - n*8) & 63)
		case n <= 8:
			word = (load32(s) | load32(s[n-4:])<<((n-4)*8&63) ^ zeroDigits) << ((64 - n*8) & 63)
		case n <= 16:
			word, high = load64(s[n-8:])^zeroDigits, (load64(s)^zeroDigits)<<((128-n*8)&63)
			if !allDigits(high) {
				return row
			}
			high = eightDigits(high) * 1e8
		default:
			return row
		}
		value := high + eightDigits(word)
		if !allDigits(word) || value > limit {
			break
		}
		out[row] = int64(value) * factor
	}
	return row
}

// shortNumeral reads [-]digits[.digits] of at most 19 digits. tidy reports that the whole part has
// no zero to spare and that the point is a full stop.
func shortNumeral(s string, point byte) (digits uint64, places int, negative, tidy, ok bool) {
	sign := 0
	if negative = s != "" && s[0] == '-'; negative {
		sign = 1 // signs are hard to predict, and this takes no branch
	}
	s = s[sign:]
	i := 0
	if len(s) >= 8 {
		word := load64(s) ^ zeroDigits
		i = bits.TrailingZeros64(nonDigits(word)) / 8
		digits = eightDigits(word << (64 - 8*uint(i)))
	}
	for ; i < len(s) && isDigit(s[i]); i++ {
		digits = digits*10 + uint64(s[i]-'0')
	}
	if tidy = i == 1 || i > 1 && s[0] != '0'; i == len(s) {
		return digits, 0, negative, tidy, 0 < i && i < 20
	}
	if places = len(s) - i - 1; i == 0 || s[i] != point || places == 0 || len(s) > 20 {
		return 0, 0, false, false, false
	}
	if len(s) < 8 {
		for i++; i < len(s) && isDigit(s[i]); i++ {
			digits = digits*10 + uint64(s[i]-'0')
		}
		return digits, places, negative, tidy && point == '.', i == len(s)
	}
	left := places
	for ; left > 8; left -= 8 {
		eight, ok := LastDigits(load64(s[len(s)-left:]), 8)
		if digits = digits*1e8 + eight; !ok {
			return 0, 0, false, false, false
		}
	}
	last, ok := LastDigits(load64(s[len(s)-8:]), uint(left))
	return digits*powersOfTen[left].lo + last, places, negative, tidy && point == '.', ok
}

// fastDoubles reads plain numerals as their digits divided by a power of ten.
func fastDoubles(texts []string, out *record.Vector, row int, point byte) int {
	floats, kept := out.Floats[:len(texts)], out.Texts[:len(texts)]
	for ; uint(row) < uint(len(texts)); row++ {
		s := texts[row]
		digits, places, negative, tidy, ok := shortNumeral(s, point)
		if !ok {
			x, ok := longDouble(s, point)
			if !ok {
				break
			}
			floats[row], kept[row] = x, ""
			continue
		}
		var x float64
		if len(s) < 16 { // both are exact as doubles, so their quotient is rounded correctly
			x = float64(int64(digits)) / float64(int64(powersOfTen[places].lo))
		} else {
			x = roundedQuotient(digits, powersOfTen[places].lo)
		}
		// Up to 15 digits, no shorter numeral gives the same double.
		if !tidy || places == 0 || digits >= 1e15 || places > 1 && (s[len(s)-1] == '0' || x < 1e-4) {
			kept[row] = ""
		}
		var sign uint64
		if negative {
			sign = 1 << 63
		}
		floats[row] = math.Float64frombits(math.Float64bits(x) | sign)
	}
	return row
}

// roundedQuotient is the double nearest to n/d.
func roundedQuotient(n, d uint64) float64 {
	nShift, dShift := bits.LeadingZeros64(n), bits.LeadingZeros64(d)
	n <<= nShift
	quotient, remainder := bits.Div64(n>>2, n<<62, d<<dShift)
	// The quotient has 62 bits or 63. A remainder, as its last bit, tips what would be a tie.
	return float64(int64(quotient|min(remainder, 1))) * math.Float64frombits(uint64(1023+dShift-nShift-62)<<52)
}

// longDouble leaves a numeral to strconv, but for what that reads and we must not: hexadecimal,
// underscores, and underflow to zero.
func longDouble(s string, point byte) (float64, bool) {
	if point != '.' || len(s) < 4 || !isDigit(s[len(s)-1]) || s[1]|0x20 == 'x' || s[2]|0x20 == 'x' || strings.IndexByte(s, '_') >= 0 {
		return 0, false
	}
	x, err := strconv.ParseFloat(s, 64)
	return x, err == nil && x != 0
}

func fastDecimals(texts []string, out *record.Vector, row int, point byte, t record.Type) int {
	for ; row < len(texts); row++ {
		digits, places, negative, tidy, ok := shortNumeral(texts[row], point)
		padding := t.Scale - places
		room := min(t.Precision, 19) - padding
		if !ok || padding < 0 || room < 0 || digits >= powersOfTen[room].lo {
			break
		}
		if !tidy || padding > 0 || negative && digits == 0 {
			out.Texts[row] = ""
		}
		out.Decimals[row] = uint128{lo: digits * powersOfTen[padding].lo}.signed(negative)
	}
	return row
}

// pairsOf reads eight bytes shaped as "12:34:56", with the separators that shape has.
func pairsOf(word, shape uint64) (first, second, third int, ok bool) {
	word ^= shape
	pairs := word*10 + word>>8
	return int(pairs & 0xff), int(pairs >> 24 & 0xff), int(pairs >> 48 & 0xff), allDigits(word) && word&0x0000ff0000ff0000 == 0
}

const (
	dateShape  = 0x30302d30302d3030 // "00-00-00"
	clockShape = 0x30303a30303a3030 // "00:00:00"
)

// isoDate reads the YYYY-MM-DD that s, of ten bytes or more, starts with.
func isoDate(s string) (days int64, ok bool) {
	year, month, day, ok := pairsOf(load64(s[2:]), dateShape)
	year += int(s[0]-'0')*1000 + int(s[1]-'0')*100
	if !ok || !isDigit(s[0]) || !isDigit(s[1]) || !validDate(year, month, day) {
		return 0, false
	}
	return Days(year, month, day), true
}

func fastDates(texts []string, out []int64, row int) int {
	for ; row < len(texts) && len(texts[row]) == len("2006-01-02"); row++ {
		days, ok := isoDate(texts[row])
		if !ok {
			break
		}
		out[row] = days
	}
	return row
}

// fastTimestamps reads ISO 8601 with seconds, and any fraction and offset.
func fastTimestamps(texts []string, out *record.Vector, row int, clock *zoneClock) int {
	const width = len("2006-01-02 15:04:05")
	for ; row < len(texts) && len(texts[row]) >= width; row++ {
		s := texts[row]
		days, dateOK := isoDate(s)
		hour, minute, second, ok := pairsOf(load64(s[11:]), clockShape)
		if !dateOK || !ok || hour > 23 || minute > 59 || second > 59 || s[10] != ' ' && s[10] != 'T' {
			break
		}
		micros := (days*secondsPerDay + int64(hour*3600+minute*60+second)) * microsPerSecond
		canonical, rest := s[10] == ' ', s[width:]
		if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
			var fraction int
			fraction, rest = cutFraction(rest[1:])
			micros += int64(fraction)
			canonical = canonical && len(s) <= width+7 && s[len(s)-1] != '0'
		}
		if rest != "" {
			offset, after, ok := cutZone(rest)
			if !ok || after != "" {
				break
			}
			micros, canonical = micros-int64(offset)*microsPerSecond, false
		} else if clock.zone != nil {
			micros, canonical = clock.toUTC(micros), false
		}
		if micros < MinTimestamp || micros > MaxTimestamp {
			break
		}
		if out.Ints[row] = micros; !canonical {
			out.Texts[row] = ""
		}
	}
	return row
}

// fastClocked reads a format that ends in a clock. It takes the clock from the end in one word,
// and reads the date before it only where that differs from the last row's.
func fastClocked(texts []string, out []int64, row int, f *clockedFormat, clock *zoneClock) int {
	lastDate, midnight := "", int64(0)
	for ; row < len(texts) && len(texts[row]) > len(" 15:04:05 PM"); row++ {
		s, half := texts[row], 0
		if f.twelveHour {
			switch s[len(s)-3:] {
			case " AM", " am":
			case " PM", " pm":
				half = 12
			default:
				return row
			}
			s = s[:len(s)-3]
		}
		word, dateEnd := load64(s[len(s)-8:]), len(s)-8
		if !isDigit(byte(word)) { // an hour of one digit
			word, dateEnd = word&^0xff|'0', dateEnd+1
		}
		hour, minute, second, ok := pairsOf(word, clockShape)
		if !ok || hour > 23 || minute > 59 || second > 59 || f.twelveHour && uint(hour-1) > 11 {
			break
		}
		if f.twelveHour && hour == 12 {
			hour = 0
		}
		if s[:dateEnd] != lastDate {
			var m moment
			if lastDate = s[:dateEnd]; !f.date.read(lastDate, &m) {
				break
			}
			if midnight, ok = m.wall(); !ok {
				break
			}
		}
		micros := midnight + int64((hour+half)*3600+minute*60+second)*microsPerSecond
		if clock.zone != nil {
			if micros = clock.toUTC(micros); micros < MinTimestamp || micros > MaxTimestamp {
				break
			}
		}
		out[row] = micros
	}
	return row
}
