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

// portableMasks gives each 64 bytes of text a mask, with a bit for each byte that is in the set.
// It reports whether they are all ASCII. Its twin, vectorMasks, needs at least one mask.
func portableMasks(masks []uint64, text []byte, s *byteSet) (ascii bool) {
	const gather = 0x0002040810204081 // moves the high bits into the top byte
	var union uint64
	for i := range masks {
		var mask uint64
		for at := 64 * i; at < 64*(i+1); at += 8 {
			word := binary.LittleEndian.Uint64(text[at:])
			mask, union = mask>>8|s.in(word)*gather>>56<<56, union|word
		}
		masks[i] = mask
	}
	return union&highBits == 0
}

// appendMarks appends the offset of each byte of text that is in the set, and reports whether
// all of text is ASCII.
func (s *byteSet) appendMarks(marks []fieldEnd, text []byte) (_ []fieldEnd, ascii bool) {
	var masks [64]uint64
	ascii, base := true, 0
	for len(text)-base >= 64 {
		some := masks[:min(len(masks), (len(text)-base)/64)]
		ascii = vectorMasks(some, text[base:], s) && ascii
		marks, base = appendBits(marks, some, fieldEnd(base)), base+64*len(some)
	}
	var last [64]byte
	valid := uint64(1)<<copy(last[:], text[base:]) - 1
	ascii = portableMasks(masks[:1], last[:], s) && ascii
	masks[0] &= valid
	return appendBits(marks, masks[:1], fieldEnd(base)), ascii
}

// appendBits appends base plus the position of each set bit.
func appendBits(marks []fieldEnd, masks []uint64, base fieldEnd) []fieldEnd {
	count := len(marks)
	marks = slices.Grow(marks, 64*len(masks))
	marks = marks[:cap(marks)]
	for _, mask := range masks {
		free := marks[count:]
		count += bits.OnesCount64(mask)
		// Writing marks in runs, needed or not, spares a mispredicted branch for each mask.
		for mask != 0 {
			run := (*[4]fieldEnd)(free)
			run[0], mask = base+lowestBit(mask), mask&(mask-1)
			run[1], mask = base+lowestBit(mask), mask&(mask-1)
			run[2], mask = base+lowestBit(mask), mask&(mask-1)
			run[3], mask = base+lowestBit(mask), mask&(mask-1)
			free = free[4:]
		}
		base += 64
	}
	return marks[:count]
}

func lowestBit(mask uint64) fieldEnd { return fieldEnd(bits.TrailingZeros64(mask)) }
