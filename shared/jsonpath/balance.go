package jsonpath

import (
	"encoding/binary"
	"math/bits"

	"github.com/sluice-data/sluice/shared/record"
)

// Balance returns the offset after the bracket that closes the one at i. It follows only quotes,
// backslashes and brackets, so it is faster than Value, agrees with it on valid JSON, and also
// finds the end of most bad JSON.
func (s *Scanner) Balance(i int) int {
	text := record.Bytes(s.Text)
	depth := 0
	var quotes uint64 // has an odd number of bits inside a string
	for i < len(text) {
		for ; i+8 <= len(text); i += 8 {
			word := binary.LittleEndian.Uint64(text[i : i+8])
			low := word &^ highBits
			found := (highBits - (low ^ '"'*lowBits)) &^ word & highBits
			// With bit 5 set, the brackets and the backslash are among the last five of ASCII.
			if marks := ((low | 0x20*lowBits) + 5*lowBits) &^ word & highBits; marks != 0 {
				quotes ^= found & (marks - 1) &^ marks
				i += bits.TrailingZeros64(marks) / 8
				break
			}
			quotes ^= found
		}
		switch c := s.At(i); {
		case c == '\\':
			i++
		case c == '"':
			quotes ^= 1
		case bits.OnesCount64(quotes)&1 != 0:
		case c|0x20 == '{':
			depth++
		case c|0x20 == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
		i++
	}
	return s.Fail(len(text))
}
