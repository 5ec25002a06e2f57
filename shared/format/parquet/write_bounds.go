package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/record"
)

// maxBoundBytes is the length past which the minimum or maximum of strings is shortened.
const maxBoundBytes = 64

// bounds are the least and greatest values of a chunk, as statistics spell them.
type bounds struct {
	known       bool
	least, most []byte
}

func (b *bounds) setWords(least, most uint64, width int) {
	b.known = true
	b.least = binary.LittleEndian.AppendUint64(nil, least)[:width]
	b.most = binary.LittleEndian.AppendUint64(nil, most)[:width]
}

func (b *bounds) addBooleans(values []byte) {
	if len(values) > 0 {
		b.setWords(uint64(slices.Min(values)), uint64(slices.Max(values)), 1)
	}
}

// addDoubles leaves a chunk with a NaN unbounded: readers disagree on where NaN sorts, and those
// that put it last would skip it.
func (b *bounds) addDoubles(values []float64) {
	least, most := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if v >= least && v <= most {
			continue
		}
		if math.IsNaN(v) {
			return
		}
		least, most = min(least, v), max(most, v)
	}
	if least == 0 {
		least = math.Copysign(0, -1)
	}
	if most == 0 {
		most = 0 // not -0
	}
	if len(values) > 0 {
		b.setWords(math.Float64bits(least), math.Float64bits(most), 8)
	}
}

// addDecimals takes big-endian integers in two's complement, of more than 8 bytes.
func (b *bounds) addDecimals(values []byte, width int) {
	less := func(x, y []byte) bool {
		hx, hy := int64(binary.BigEndian.Uint64(x)), int64(binary.BigEndian.Uint64(y))
		return hx < hy || hx == hy && binary.BigEndian.Uint64(x[width-8:]) < binary.BigEndian.Uint64(y[width-8:])
	}
	for v := range slices.Chunk(values, width) {
		switch {
		case !b.known:
			*b = bounds{known: true, least: v, most: v}
		case less(v, b.least):
			b.least = v
		case less(b.most, v):
			b.most = v
		}
	}
}

// addStrings takes the first count PLAIN strings, which slack follows, and returns their size.
func (b *bounds) addStrings(plain []byte, count int) int {
	plain = plain[:cap(plain)]
	at := 0
	low, high := sortPrefix(b.least), sortPrefix(b.most)
	for range count {
		head := (*[12]byte)(plain[at:])
		size := int(binary.LittleEndian.Uint32(head[:]))
		prefix := binary.BigEndian.Uint64(head[4:]) & leadingBytes[min(size, 8)]
		at += 4 + size
		// Empty strings may be frequent and scattered. They must not cost a mispredicted branch each.
		if prefix-low-1 < high-low-1 && low != high || size|len(b.least) == 0 && b.known {
			continue
		}
		v := plain[at-size : at]
		if !b.known || bytes.Compare(v, b.least) < 0 {
			b.least, low = v, prefix
		}
		if !b.known || bytes.Compare(v, b.most) > 0 {
			b.most, high = v, prefix
		}
		b.known = true
	}
	return at
}

// leadingBytes masks the first n bytes of a big-endian word.
var leadingBytes = [9]uint64{0, 0xff << 56, 0xffff << 48, 0xffffff << 40, 0xffffffff << 32, 0xffffffffff << 24,
	0xffffffffffff << 16, 0xffffffffffffff << 8, 0xffffffffffffffff}

// sortPrefix returns a number whose order is that of the first 8 bytes of v.
func sortPrefix(v []byte) uint64 {
	var word [8]byte
	copy(word[:], v)
	return binary.BigEndian.Uint64(word[:])
}

func (b *bounds) statistics(c *chunk) statistics {
	var s statistics
	s.Nulls.Set(int64(c.levels - c.count))
	if !b.known {
		return s
	}
	least, most := b.least, b.most
	if c.physical == pq.ByteArray {
		text := c.typ.Kind != record.Binary
		least = shorten(least, text)
		if len(most) > maxBoundBytes {
			if most = successor(shorten(most, text), text); most == nil {
				return s
			}
		}
	}
	s.Min.Set(string(least))
	s.Max.Set(string(most))
	if c.physical != pq.ByteArray && c.physical != pq.FixedLenByteArray {
		s.SignedMin, s.SignedMax = s.Min, s.Max
	}
	return s
}

// shorten cuts v to maxBoundBytes, and text between characters.
func shorten(v []byte, text bool) []byte {
	if len(v) <= maxBoundBytes {
		return v
	}
	end := maxBoundBytes
	for text && end > 0 && !utf8.RuneStart(v[end]) {
		end--
	}
	return v[:end]
}

// successor returns a value above all that begin with prefix, or nil if there is none.
func successor(prefix []byte, text bool) []byte {
	for len(prefix) > 0 {
		if !text {
			last := prefix[len(prefix)-1]
			if prefix = prefix[:len(prefix)-1]; last < math.MaxUint8 {
				return append(slices.Clip(prefix), last+1)
			}
			continue
		}
		last, size := utf8.DecodeLastRune(prefix)
		// A surrogate is appended as U+FFFD, which is greater too.
		if prefix = prefix[:len(prefix)-size]; last < unicode.MaxRune {
			return utf8.AppendRune(slices.Clip(prefix), last+1)
		}
	}
	return nil
}
