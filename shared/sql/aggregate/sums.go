package aggregate

import (
	"fmt"
	"math"
	"math/big"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/int128"
	"github.com/sluice-data/sluice/shared/value"
)

type count struct{ counts []int64 }

func (s *count) grow(n int)   { s.counts = grown(s.counts, n) }
func (s *count) bytes() int64 { return 8 * int64(cap(s.counts)) }

func (s *count) add(in input) {
	if len(s.counts) == 1 {
		s.counts[0] += int64(len(in.rows))
		return
	}
	for _, row := range in.rows {
		s.counts[in.groups[row]]++
	}
}

func (s *count) merge(other state, groups []int32) {
	for i, n := range other.(*count).counts {
		s.counts[groups[i]] += n
	}
}

func (s *count) finish(out *record.Vector) error {
	copy(out.Ints, s.counts)
	return nil
}

// exactTotal is a sum of wraps * 2^128 + digits, so that passing 128 bits on the way does no harm.
type exactTotal struct {
	digits       int128.Int
	wraps, count int64
}

func (t *exactTotal) add(n int128.Int, count int64) {
	var ok bool
	if t.digits, ok = int128.Add(t.digits, n); !ok {
		t.wraps += n.Hi>>63 | 1
	}
	t.count += count
}

// exactSum is the sum of ints or decimals, or if its result is a double their mean.
type exactSum struct {
	totals []exactTotal
	scale  int
}

func (s *exactSum) grow(n int)   { s.totals = grown(s.totals, n) }
func (s *exactSum) bytes() int64 { return 32 * int64(cap(s.totals)) }

func (s *exactSum) add(in input) {
	v := &in.args[0]
	if v.Type.Kind == record.Decimal {
		for _, row := range in.rows {
			s.totals[in.groups[row]].add(v.Decimals[row], 1)
		}
		return
	}
	for _, row := range in.rows {
		s.totals[in.groups[row]].add(record.Int128Of(v.Ints[row]), 1)
	}
}

func (s *exactSum) merge(other state, groups []int32) {
	for i, t := range other.(*exactSum).totals {
		s.totals[groups[i]].add(t.digits, t.count)
		s.totals[groups[i]].wraps += t.wraps
	}
}

func (s *exactSum) finish(out *record.Vector) error {
	for i, t := range s.totals {
		switch {
		case t.count == 0:
			out.SetNull(i)
		case out.Type.Kind == record.Double:
			sum := new(big.Int).Lsh(big.NewInt(t.wraps), 128)
			divisor := new(big.Int).Mul(big.NewInt(t.count), int128.Big(int128.Pow10(s.scale)))
			out.Floats[i] = quotient(new(big.Float).SetInt(sum.Add(sum, int128.Big(t.digits))), new(big.Float).SetInt(divisor))
		case t.wraps != 0 || !value.FitsPrecision(t.digits, record.MaxPrecision):
			return fmt.Errorf("the total has more than %d digits; CAST the values to DOUBLE", record.MaxPrecision)
		default:
			out.Decimals[i] = t.digits
		}
	}
	return nil
}

func quotient(a, b *big.Float) float64 {
	q, _ := new(big.Float).SetPrec(53).Quo(a, b).Float64()
	return q
}

// doubleTotal adds doubles with the same result in any order. It cuts each into 64-bit digits at
// fixed binary positions, and sums the top four positions in use apart, with no carry between
// them. So what is lost, 192 bits or more below the largest value, is the same in every order.
type doubleTotal struct {
	digits  [4]int128.Int // the highest first
	top     int           // the position of digits[0]
	special float64       // the sum of the infinities and NaNs
}

func (t *doubleTotal) add(x float64) {
	raw := math.Float64bits(x)
	exponent, mantissa := int(raw>>52&0x7ff), raw&(1<<52-1)
	switch exponent {
	case 0x7ff:
		t.special += x
		return
	case 0:
		exponent = 1
	default:
		mantissa |= 1 << 52
	}
	lo, hi := int128.Int{Lo: mantissa << (exponent & 63)}, int128.Int{Lo: mantissa >> (64 - exponent&63)}
	if x < 0 {
		lo, hi = int128.Neg(lo), int128.Neg(hi)
	}
	t.addDigit(exponent>>6+1, hi)
	t.addDigit(exponent>>6, lo)
}

func (t *doubleTotal) addDigit(position int, digit int128.Int) {
	if position > t.top {
		shift := min(position-t.top, len(t.digits))
		copy(t.digits[shift:], t.digits[:])
		clear(t.digits[:shift])
		t.top = position
	}
	if i := t.top - position; i < len(t.digits) {
		t.digits[i], _ = int128.Add(t.digits[i], digit)
	}
}

func (t *doubleTotal) merge(other *doubleTotal) {
	for i, digit := range other.digits {
		t.addDigit(other.top-i, digit)
	}
	t.special += other.special
}

// workingBits holds the product of two totals.
const workingBits = 768

func (t *doubleTotal) value() *big.Float {
	sum := new(big.Int)
	for _, digit := range t.digits {
		sum.Lsh(sum, 64).Add(sum, int128.Big(digit))
	}
	f := new(big.Float).SetPrec(workingBits).SetInt(sum)
	return f.SetMantExp(f, 64*(t.top-len(t.digits)+1)-1075)
}

// moments is what sums, means and variances of doubles are computed from.
type moments struct {
	counts        count
	sums, squares []doubleTotal
	needsSquares  bool
	least         int64 // the fewest values that have a result
	result        func(n, sum, squares *big.Float) float64
}

func (s *moments) grow(n int) {
	s.counts.grow(n)
	if s.sums = grown(s.sums, n); s.needsSquares {
		s.squares = grown(s.squares, n)
	}
}

func (s *moments) bytes() int64 { return s.counts.bytes() + 80*int64(cap(s.sums)+cap(s.squares)) }

func (s *moments) add(in input) {
	s.counts.add(in)
	for _, row := range in.rows {
		x, group := in.args[0].Floats[row], in.groups[row]
		s.sums[group].add(x)
		if s.needsSquares {
			square := float64(x * x)
			s.squares[group].add(square)
			s.squares[group].add(math.FMA(x, x, -square))
		}
	}
}

func (s *moments) merge(other state, groups []int32) {
	from := other.(*moments)
	s.counts.merge(&from.counts, groups)
	for i := range from.sums {
		if s.sums[groups[i]].merge(&from.sums[i]); s.needsSquares {
			s.squares[groups[i]].merge(&from.squares[i])
		}
	}
}

func (s *moments) finish(out *record.Vector) error {
	for i, n := range s.counts.counts {
		squares := &s.sums[i]
		if s.needsSquares {
			squares = &s.squares[i]
		}
		switch {
		case n < s.least:
			out.SetNull(i)
		case s.sums[i].special != 0:
			out.Floats[i] = squares.special
		default:
			out.Floats[i] = s.result(new(big.Float).SetInt64(n), s.sums[i].value(), squares.value())
			if squares.special != 0 || math.IsInf(out.Floats[i], 0) {
				return fmt.Errorf("the result is out of range for %s", out.Type)
			}
		}
	}
	return nil
}

// variance is (n*squares - sum²) / (n * (n - lost)), where a sample loses one degree of freedom.
func variance(n, sum, squares *big.Float, lost int64) float64 {
	spread := squares.Sub(squares.Mul(squares, n), sum.Mul(sum, sum))
	divisor := new(big.Float).SetPrec(workingBits).SetInt64(-lost)
	return max(quotient(spread, divisor.Mul(divisor.Add(divisor, n), n)), 0)
}
