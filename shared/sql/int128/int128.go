// Package int128 is exact arithmetic on the digits of decimals.
package int128

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/sluice-data/sluice/shared/record"
)

// Int is a signed integer of 128 bits.
type Int = record.Int128

var powers = func() (p [record.MaxPrecision + 1]Int) {
	p[0] = record.Int128Of(1)
	for i := 1; i < len(p); i++ {
		p[i], _ = Mul(p[i-1], record.Int128Of(10))
	}
	return p
}()

// Pow10 returns 10^n, for n from 0 to 38.
func Pow10(n int) Int { return powers[n] }

// Compare orders two integers.
func Compare(a, b Int) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

// Neg returns -a.
func Neg(a Int) Int {
	lo, borrow := bits.Sub64(0, a.Lo, 0)
	return Int{Hi: -a.Hi - int64(borrow), Lo: lo}
}

// Abs returns a without its sign.
func Abs(a Int) Int {
	if a.Hi < 0 {
		return Neg(a)
	}
	return a
}

// Add returns a+b, wrapped, and whether that is the true sum.
func Add(a, b Int) (Int, bool) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	return Int{Hi: hi, Lo: lo}, (a.Hi^hi)&(b.Hi^hi) >= 0
}

// Mul returns a*b, and whether it fits.
func Mul(a, b Int) (Int, bool) {
	x, y := Abs(a), Abs(b)
	if x.Hi != 0 {
		x, y = y, x
	}
	hi, lo := bits.Mul64(x.Lo, y.Lo)
	over, cross := bits.Mul64(x.Lo, uint64(y.Hi))
	hi, carry := bits.Add64(hi, cross, 0)
	product := Int{Hi: int64(hi), Lo: lo}
	fits := x.Hi == 0 && over == 0 && carry == 0 && product.Hi >= 0
	if a.Hi^b.Hi < 0 {
		product = Neg(product)
	}
	return product, fits
}

// QuoRem divides a by b, which is not zero, towards zero.
func QuoRem(a, b Int) (quotient, remainder Int) {
	x, y := Abs(a), Abs(b)
	if y.Hi == 0 {
		quotient.Hi = int64(uint64(x.Hi) / y.Lo)
		quotient.Lo, remainder.Lo = bits.Div64(uint64(x.Hi)%y.Lo, x.Lo, y.Lo)
	} else {
		q, r := new(big.Int).QuoRem(Big(x), Big(y), new(big.Int))
		quotient, remainder = fromBig(q), fromBig(r)
	}
	if a.Hi^b.Hi < 0 {
		quotient = Neg(quotient)
	}
	if a.Hi < 0 {
		remainder = Neg(remainder)
	}
	return quotient, remainder
}

// Big widens a.
func Big(a Int) *big.Int {
	n := big.NewInt(a.Hi)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.Lo))
}

func fromBig(magnitude *big.Int) Int {
	var b [16]byte
	magnitude.FillBytes(b[:])
	return Int{Hi: int64(binary.BigEndian.Uint64(b[:])), Lo: binary.BigEndian.Uint64(b[8:])}
}

// Float returns the double nearest to a / 10^scale.
func Float(a Int, scale int) float64 {
	if n, ok := a.Int64(); ok && -1<<53 <= n && n <= 1<<53 && scale <= 18 {
		return float64(n) / float64(powers[scale].Lo)
	}
	f, _ := new(big.Rat).SetFrac(Big(a), Big(powers[scale])).Float64()
	return f
}
