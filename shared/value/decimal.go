package value

import (
	"math/bits"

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
