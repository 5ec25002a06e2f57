package value

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/sluice-data/sluice/shared/record"
)

// AppendText appends a row as text formats write it, without any quoting. A null is nothing, and
// binary is base64.
func AppendText(dst []byte, v *record.Vector, row int) []byte {
	if v.IsNull(row) {
		return dst
	}
	if len(v.Texts) > 0 && v.Texts[row] != "" {
		return append(dst, v.Texts[row]...)
	}
	switch v.Type.Kind {
	case record.Int:
		return AppendInt(dst, v.Ints[row])
	case record.Timestamp:
		return AppendTimestamp(dst, v.Ints[row])
	case record.Date:
		return AppendDate(dst, v.Ints[row])
	case record.Double:
		return AppendDouble(dst, v.Floats[row])
	case record.Decimal:
		return AppendDecimal(dst, v.Decimals[row], v.Type.Scale)
	case record.Bool:
		return strconv.AppendBool(dst, v.Ints[row] != 0)
	case record.Binary:
		return base64.StdEncoding.AppendEncode(dst, record.Bytes(v.Strings[row]))
	default:
		return append(dst, v.Strings[row]...)
	}
}

// AppendJSON appends a row as JSON. Dates, timestamps, binary and the doubles that JSON lacks
// ("NaN", "Infinity", "-Infinity") are strings.
func AppendJSON(dst []byte, v *record.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case record.String:
		return AppendJSONString(dst, v.Strings[row])
	case record.Date, record.Timestamp, record.Binary:
		return append(AppendText(append(dst, '"'), v, row), '"')
	case record.Double:
		switch x := v.Floats[row]; {
		case math.IsNaN(x):
			return append(dst, `"NaN"`...)
		case math.IsInf(x, 1):
			return append(dst, `"Infinity"`...)
		case math.IsInf(x, -1):
			return append(dst, `"-Infinity"`...)
		}
	}
	return AppendText(dst, v, row)
}

// AppendJSONString appends valid UTF-8 as a JSON string, escaping only what JSON requires.
func AppendJSONString(dst []byte, s string) []byte {
	const ones, hex = 0x0101010101010101, "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(s); {
		if i+8 <= len(s) {
			word := load64(s[i:])
			special := ((word - ones*' ') | (word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones)) &^ word & (ones * 0x80)
			if special == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(special) / 8
		}
		c := s[i]
		if i++; c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = append(dst, s[start:i-1]...), i
		switch {
		case c >= ' ':
			dst = append(dst, '\\', c)
		case c >= '\b' && c <= '\r' && c != '\v':
			dst = append(dst, '\\', "btn-fr"[c-'\b'])
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, s[start:]...), '"')
}

// digitPairs holds 00 to 99 as little-endian text. It is longer so that a byte can index it.
var digitPairs = func() (pairs [256]uint16) {
	for n := range uint16(100) {
		pairs[n] = '0' + n/10 | ('0'+n%10)<<8
	}
	return pairs
}()

func pair(n uint32) uint64 { return uint64(digitPairs[byte(n)]) }

// eightText spells n, below 10^8, with leading zeros.
func eightText(n uint32) uint64 {
	high, low := n/10000, n%10000
	return pair(high/100) | pair(high%100)<<16 | pair(low/100)<<32 | pair(low%100)<<48
}

// AppendInt appends an int.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendUint(append(dst, '-'), -uint64(n))
	}
	return appendUint(dst, uint64(n))
}

func appendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendUint(dst, n/1e8), eightText(uint32(n%1e8)))
	}
	word := eightText(uint32(n))
	zeros := bits.TrailingZeros64(word^zeroDigits|1<<56) / 8
	dst = binary.LittleEndian.AppendUint64(dst, word>>(zeros*8&63))
	return dst[:len(dst)-zeros]
}

// AppendDouble appends the shortest text that reads back as x, spelled as DuckDB and Python do.
func AppendDouble(dst []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, "nan"...)
	case math.IsInf(x, 1):
		return append(dst, "inf"...)
	case math.IsInf(x, -1):
		return append(dst, "-inf"...)
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.AppendFloat(dst, x, 'e', -1, 64)
	case size == math.Trunc(size):
		if math.Signbit(x) {
			dst = append(dst, '-')
		}
		return append(appendUint(dst, uint64(size)), ".0"...)
	case size < 1e7:
		// A numeral of up to 15 digits that reads back is the shortest.
		if digits := int64(size*1e8 + 0.5); float64(digits)/1e8 == size {
			if x < 0 {
				dst = append(dst, '-')
			}
			return appendFraction(appendUint(dst, uint64(digits)/1e8), uint32(uint64(digits)%1e8))
		}
	}
	return strconv.AppendFloat(dst, x, 'f', -1, 64)
}

// AppendDecimal appends n / 10^scale with all the digits of its scale.
func AppendDecimal(dst []byte, n record.Int128, scale int) []byte {
	if n.Hi < 0 {
		dst = append(dst, '-')
	}
	start := len(dst)
	if u := magnitude(n); u.hi == 0 {
		dst = appendUint(dst, u.lo)
	} else {
		high, low := bits.Div64(u.hi, u.lo, 1e19)
		dst = appendUint(dst, high)
		dst = padDigits(appendUint(dst, low), len(dst), 19)
	}
	if scale == 0 {
		return dst
	}
	dst = padDigits(dst, start, scale+1)
	return slices.Insert(dst, len(dst)-scale, '.')
}

// padDigits puts zeros before dst[start:] until it is that wide.
func padDigits(dst []byte, start, width int) []byte {
	const zeros = "0000000000000000000000000000000000000000"
	return slices.Insert(dst, start, record.Bytes(zeros[:max(0, width-len(dst)+start)])...)
}

// AppendDate appends days since 1970-01-01 as YYYY-MM-DD.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	if year < 0 { // only Parquet input holds such years
		dst, year = append(dst, '-'), -year
	}
	if year > 9999 {
		dst, year = appendUint(dst, uint64(year/10000)), year%10000
	}
	dst = binary.LittleEndian.AppendUint64(dst, pair(uint32(year)/100)|pair(uint32(year)%100)<<16|'-'<<32|pair(uint32(month))<<40|'-'<<56)
	return binary.LittleEndian.AppendUint16(dst, uint16(pair(uint32(day))))
}

// AppendTimestamp appends YYYY-MM-DD HH:MM:SS, and a fraction if there is one.
func AppendTimestamp(dst []byte, micros int64) []byte {
	days := DayOf(micros)
	return appendClock(AppendDate(dst, days), uint64(micros-days*MicrosPerDay))
}

// TimestampPrinter is AppendTimestamp for a column, in which neighbours often share their date.
// The zero value is ready to use, by one goroutine.
type TimestampPrinter struct {
	midnight, span uint64 // of the last date
	date           [len("2006-01-02")]byte
}

// Append appends what AppendTimestamp does.
func (p *TimestampPrinter) Append(dst []byte, micros int64) []byte {
	if uint64(micros)-p.midnight >= p.span {
		if micros < MinTimestamp || micros > MaxTimestamp {
			return AppendTimestamp(dst, micros)
		}
		days := DayOf(micros)
		p.midnight, p.span = uint64(days*MicrosPerDay), MicrosPerDay
		AppendDate(p.date[:0], days)
	}
	dst = binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(p.date[:8]))
	return appendClock(append(dst, p.date[8], p.date[9]), uint64(micros)-p.midnight)
}

// appendClock appends a space and a time of day.
func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := uint32(micros/microsPerSecond), uint32(micros%microsPerSecond)
	minutes := seconds / 60
	dst = binary.LittleEndian.AppendUint64(append(dst, ' '), pair(minutes/60)|':'<<16|pair(minutes%60)<<24|':'<<40|pair(seconds%60)<<48)
	if fraction == 0 {
		return dst
	}
	return appendFraction(dst, fraction*100)
}

// appendFraction appends a point and n / 10^8, which is not 0, without trailing zeros.
func appendFraction(dst []byte, n uint32) []byte {
	word := eightText(n)
	dst = binary.LittleEndian.AppendUint64(append(dst, '.'), word)
	return dst[:len(dst)-bits.LeadingZeros64(word^zeroDigits)/8]
}
