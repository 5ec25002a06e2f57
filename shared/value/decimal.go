package value

import (
	"encoding/binary"
	"math/bits"

	"github.com/cockroachdb/apd/v3"

	"github.com/sluice-data/sluice/shared/record"
)

// uint128 is the magnitude of a decimal.
type uint128 struct{ hi, lo uint64 }

var powersOfTen = func() (powers [record.MaxPrecision + 1]uint128) {
	powers[0].lo = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1].pushDigit(0)
	}
	return powers
}()

// pushDigit returns 10u + digit.
func (u uint128) pushDigit(digit byte) uint128 {
	hi, lo := bits.Mul64(u.lo, 10)
	lo, carry := bits.Add64(lo, uint64(digit), 0)
	return uint128{u.hi*10 + hi + carry, lo}
}

func (u uint128) less(other uint128) bool {
	return u.hi < other.hi || u.hi == other.hi && u.lo < other.lo
}

func (u uint128) negated() uint128 {
	lo, borrow := bits.Sub64(0, u.lo, 0)
	return uint128{-u.hi - borrow, lo}
}

func (u uint128) signed(negative bool) record.Int128 {
	if negative {
		u = u.negated()
	}
	return record.Int128{Hi: int64(u.hi), Lo: u.lo}
}

func magnitude(n record.Int128) uint128 {
	u := uint128{uint64(n.Hi), n.Lo}
	if n.Hi < 0 {
		return u.negated()
	}
	return u
}

// FitsPrecision reports whether n has at most that many digits.
func FitsPrecision(n record.Int128, precision int) bool {
	return magnitude(n).less(powersOfTen[precision])
}

// ToAPD sets d to n / 10^scale, and returns d.
func ToAPD(d *apd.Decimal, n record.Int128, scale int) *apd.Decimal {
	u := magnitude(n)
	if u.hi == 0 {
		d.Coeff.SetUint64(u.lo)
	} else {
		var bytes [16]byte
		binary.BigEndian.PutUint64(bytes[:], u.hi)
		binary.BigEndian.PutUint64(bytes[8:], u.lo)
		d.Coeff.SetBytes(bytes[:])
	}
	d.Form, d.Negative, d.Exponent = apd.Finite, n.Hi < 0, int32(-scale)
	return d
}

// FromAPD returns the digits of d in a decimal type. It reports false if d would have to be
// rounded, or is too large.
func FromAPD(d *apd.Decimal, t record.Type) (record.Int128, bool) {
	if d.Form != apd.Finite {
		return record.Int128{}, false
	}
	var digits [64]byte
	n := number{negative: d.Negative, whole: record.View(d.Coeff.Append(digits[:0], 10)), exponent: int(d.Exponent)}
	u, fault := n.scaled(t.Scale, t.Precision)
	return u.signed(d.Negative), fault == noFault
}
