package int128

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-data/sluice/shared/record"
)

func TestAgainstBigIntegers(t *testing.T) {
	number := rapid.OneOf(rapid.Map(rapid.Int64(), record.Int128Of), rapid.Custom(func(t *rapid.T) Int {
		return Int{Hi: rapid.Int64Range(-1<<63+1, 1<<63-1).Draw(t, "hi"), Lo: rapid.Uint64().Draw(t, "lo")}
	}))
	rapid.Check(t, func(t *rapid.T) {
		a, b := number.Draw(t, "a"), number.Draw(t, "b")
		check := func(op string, got Int, ok bool, want *big.Int) {
			if ok && Big(got).Cmp(want) != 0 || !ok && want.BitLen() < 128 {
				t.Fatalf("%v %s %v = %v, %v; want %v", Big(a), op, Big(b), Big(got), ok, want)
			}
		}
		sum, ok := Add(a, b)
		check("+", sum, ok, new(big.Int).Add(Big(a), Big(b)))
		product, ok := Mul(a, b)
		check("*", product, ok, new(big.Int).Mul(Big(a), Big(b)))
		if b != (Int{}) {
			quotient, remainder := QuoRem(a, b)
			check("/", quotient, true, new(big.Int).Quo(Big(a), Big(b)))
			check("%", remainder, true, new(big.Int).Rem(Big(a), Big(b)))
		}
		if Compare(a, b) != Big(a).Cmp(Big(b)) {
			t.Fatalf("Compare(%v, %v) = %d", Big(a), Big(b), Compare(a, b))
		}
	})
}
