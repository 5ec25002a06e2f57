package csv

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	eachByte = 0x0101010101010101
	low7     = eachByte * 0x7f
	highBits = eachByte * 0x80
)

// byteSet finds up to three ASCII characters, eight bytes at a time.
type byteSet struct{ a, b, c uint64 }

func newByteSet(a, b, c byte) byteSet {
	return byteSet{eachByte * uint64(a), eachByte * uint64(b), eachByte * uint64(c)}
}

// in has the high bit set in each byte of word that is in the set.
func (s byteSet) in(word uint64) uint64 {
	low := word & low7
	return ^((low^s.a+low7)&(low^s.b+low7)&(low^s.c+low7) | word) & highBits
}

// mask has a bit for each byte of a chunk that is in the set. all is the union of its words.
func (s byteSet) mask(chunk *[64]byte) (mask, all uint64) {
	const gather = 0x0002040810204081 // moves the high bits into the top byte
	for i := 0; i < 64; i += 16 {
		first, second := binary.LittleEndian.Uint64(chunk[i:i+8]), binary.LittleEndian.Uint64(chunk[i+8:i+16])
		mask = mask>>16 | s.in(first)*gather>>56<<48 | s.in(second)*gather>>56<<56
		all |= first | second
	}
	return mask, all
}

// appendMarks appends the offset of each byte of text that is in the set, and reports whether
// all of text is ASCII.
func (s byteSet) appendMarks(marks []fieldEnd, text []byte) (_ []fieldEnd, ascii bool) {
	var union uint64
	var last [64]byte
	for base := 0; base < len(text); base += 64 {
		chunk, valid := &last, ^uint64(0)
		if rest := text[base:]; len(rest) >= 64 {
			chunk = (*[64]byte)(rest)
		} else {
			valid = 1<<copy(last[:], rest) - 1
		}
		mask, all := s.mask(chunk)
		mask &= valid
		union |= all

		// Writing marks eight at a time, needed or not, spares a mispredicted branch for each chunk.
		marks = slices.Grow(marks, 64)
		free := marks[len(marks):cap(marks)]
		marks = marks[:len(marks)+bits.OnesCount64(mask)]
		for {
			eight := (*[8]fieldEnd)(free)
			eight[0], mask = fieldEnd(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			eight[1], mask = fieldEnd(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			eight[2], mask = fieldEnd(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			eight[3], mask = fieldEnd(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			eight[4], mask = fieldEnd(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			eight[5], mask = fieldEnd(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			eight[6], mask = fieldEnd(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			eight[7], mask = fieldEnd(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			if mask == 0 {
				break
			}
			free = free[8:]
		}
	}
	return marks, union&highBits == 0
}
