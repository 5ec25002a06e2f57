package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
	"github.com/parquet-go/bitpack/unsafecast"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// plainDecoder turns PLAIN values into those of a leaf's type.
type plainDecoder struct {
	inputLeaf
	zone *value.Parser // moves local timestamps to UTC; nil if they stay
	// shortest takes a 32-bit float as the number it prints as, 0.1 and not 0.10000000149.
	shortest bool

	ints  []int64
	texts []string
}

// appendPlain appends n values to out, and returns what follows them.
func (d *plainDecoder) appendPlain(out *values, plain []byte, n int) ([]byte, error) {
	size := n * d.width
	if size > len(plain) {
		return nil, errPageEnds
	}
	switch d.physical {
	case pq.Boolean: // only statistics come this way
		for _, b := range plain[:size] {
			out.Ints = append(out.Ints, int64(b&1))
		}
	case pq.Int32, pq.Int64:
		d.appendIntegers(out, plain[:size], n)
	case pq.Int96:
		d.appendInt96(out, plain[:size])
	case pq.Double:
		copy(unsafecast.Slice[byte](extend(&out.Floats, n)), plain[:size])
	case pq.Float:
		floats := extend(&out.Floats, n)
		for i := range floats {
			if floats[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(plain[4*i:]))); d.shortest {
				floats[i], _ = strconv.ParseFloat(strconv.FormatFloat(floats[i], 'g', -1, 32), 64) // reads all that FormatFloat writes
			}
		}
	default:
		return d.appendBytes(out, plain, n)
	}
	return plain[size:], nil
}

func (d *plainDecoder) appendIntegers(out *values, plain []byte, n int) {
	base := out.Len()
	var ints []int64
	if kind := d.typ.Kind; kind == record.Int || kind == record.Date || kind == record.Timestamp {
		ints = extend(&out.Ints, n)
	} else {
		d.ints = record.Resize(d.ints, n)
		ints = d.ints
	}
	switch {
	case d.width == 8:
		copy(unsafecast.Slice[byte](ints), plain)
	case d.meaning == asUnsigned:
		for i := range ints {
			ints[i] = int64(binary.LittleEndian.Uint32(plain[4*i:]))
		}
	default:
		for i := range ints {
			ints[i] = int64(int32(binary.LittleEndian.Uint32(plain[4*i:])))
		}
	}
	switch d.meaning {
	case asDate:
		checkDates(out, base)
	case asTime:
		d.appendTimes(out, ints)
	case asTimestamp:
		d.finishTimestamps(out, base, ints)
	case asUnsigned:
		if d.width == 8 {
			for _, v := range ints {
				out.Decimals = append(out.Decimals, record.Int128{Lo: uint64(v)})
			}
		}
	case asDecimal:
		for i, decimals := 0, extend(&out.Decimals, n); i < n; i++ {
			if decimals[i] = record.Int128Of(ints[i]); !value.FitsPrecision(decimals[i], d.typ.Precision) {
				d.refuseDecimal(out, base+i, string(value.AppendDecimal(nil, decimals[i], d.scale)))
			}
		}
	}
}

func (d *plainDecoder) refuseDecimal(out *values, row int, text string) {
	out.refuse(row, text, "has more digits than the file's own type, "+d.typ.String())
}

// refuse marks a row as bad. The reason goes on from the value's text.
func (v *values) refuse(row int, text, reason string) {
	json := value.AppendJSONString(nil, strings.ToValidUTF8(text, "\uFFFD"))
	v.bad = append(v.bad, badValue{row, string(json), value.Quote(text) + " " + reason})
}

func (d *plainDecoder) appendBytes(out *values, plain []byte, n int) ([]byte, error) {
	size, lengths := n*d.width, 0
	if d.width == 0 {
		for range n {
			if size+4 > len(plain) {
				return nil, errPageEnds
			}
			length := int(binary.LittleEndian.Uint32(plain[size:]))
			size, lengths = size+4+length, lengths|length
		}
		if size > len(plain) {
			return nil, errPageEnds
		}
	}
	base, all := out.Len(), record.View(plain[:size])
	var texts []string
	if d.meaning == asStored || d.meaning == asText {
		texts, all = extend(&out.Strings, n), out.arena.Keep(append(out.arena.Tail(), all...))
	} else {
		d.texts = record.Resize(d.texts, n)
		texts = d.texts
	}
	for i, at, length := 0, 0, d.width; i < len(texts); i, at = i+1, at+length {
		if d.width == 0 {
			length, at = int(binary.LittleEndian.Uint32(plain[at:])), at+4
		}
		texts[i] = all[at : at+length]
	}
	// Short lengths are ASCII, so they cannot complete a broken character: one check covers all.
	if d.meaning == asStored || d.meaning == asText && d.width == 0 && lengths < utf8.RuneSelf && utf8.ValidString(all) {
		return plain[size:], nil
	}
	for i, text := range texts {
		d.finishBytes(out, base+i, text)
	}
	return plain[size:], nil
}

func (d *plainDecoder) finishBytes(out *values, row int, text string) {
	switch d.meaning {
	case asText:
		if !utf8.ValidString(text) {
			out.refuse(row, text, "is not UTF-8 text")
		}
	case asJSON:
		if !jsonpath.Valid(text) {
			out.refuse(row, text, "is not JSON; declare the column as string to keep it")
			text = "null"
		}
		out.Strings = append(out.Strings, out.arena.Keep(jsonpath.AppendCompact(out.arena.Tail(), text)))
	case asUUID:
		out.Strings = append(out.Strings, out.arena.Keep(appendUUID(out.arena.Tail(), record.Bytes(text))))
	case asFloat16:
		out.Floats = append(out.Floats, float16(binary.LittleEndian.Uint16(record.Bytes(text))))
	default:
		d.appendDecimal(out, row, text)
	}
}

// appendDecimal takes a big-endian integer in two's complement.
func (d *plainDecoder) appendDecimal(out *values, row int, digits string) {
	const widest = 64 // bytes; more than any precision needs
	n, fits := int128(digits)
	switch {
	case d.typ.Kind == record.Decimal:
		if out.Decimals = append(out.Decimals, n); fits && value.FitsPrecision(n, d.typ.Precision) {
			return
		}
	case len(digits) <= widest:
		out.Strings = append(out.Strings, wideDecimal(digits, d.scale))
		return
	default:
		out.Strings = append(out.Strings, "")
	}
	if len(digits) > widest {
		d.refuseDecimal(out, row, fmt.Sprintf("0x%x", digits))
	} else {
		d.refuseDecimal(out, row, wideDecimal(digits, d.scale))
	}
}

func int128(digits string) (n record.Int128, fits bool) {
	if len(digits) > 0 {
		n = record.Int128Of(int64(int8(digits[0])) >> 7)
	}
	fits = true
	for ; len(digits) >= 8; digits = digits[8:] {
		_, narrow := n.Int64()
		n, fits = record.Int128{Hi: int64(n.Lo), Lo: binary.BigEndian.Uint64(record.Bytes(digits))}, fits && narrow
	}
	for i := range len(digits) {
		fits = fits && n.Hi>>55 == n.Hi>>63
		n = record.Int128{Hi: n.Hi<<8 | int64(n.Lo>>56), Lo: n.Lo<<8 | uint64(digits[i])}
	}
	return n, fits
}

func wideDecimal(digits string, scale int) string {
	n := new(big.Int).SetBytes(record.Bytes(digits))
	if len(digits) > 0 && int8(digits[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(n), int32(-scale)).Text('f')
}

func appendUUID(dst, id []byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for _, part := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), part)
	}
	return dst
}

func float16(half uint16) float64 {
	exponent, fraction := int(half>>10&0x1f), float64(half&0x3ff)
	var x float64
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		x = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		x = math.Inf(1)
	default:
		return math.NaN()
	}
	return math.Copysign(x, float64(int16(half)))
}
