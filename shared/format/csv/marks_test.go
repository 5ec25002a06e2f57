package csv

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestVectorAndPortableMarksAgree(t *testing.T) {
	set := newByteSet(';', '\n', '"')
	rapid.Check(t, func(t *rapid.T) {
		alphabet := rapid.SampledFrom([]string{";", "ab;\n\"\x00\x7f", "aaaaaaaaaaaa;\xbb\x8a\xa2"}).Draw(t, "alphabet")
		motif := rapid.SliceOfN(rapid.SampledFrom([]byte(alphabet)), 1, 200).Draw(t, "motif")
		text := slices.Repeat(motif, 9000/len(motif))[rapid.IntRange(0, 15).Draw(t, "offset"):rapid.IntRange(15, 8800).Draw(t, "end")]
		if at := rapid.IntRange(0, 2*len(text)).Draw(t, "high byte"); at < len(text) {
			text[at] = 0x80
		}
		var want []fieldEnd
		for i, c := range text {
			if c == ';' || c == '\n' || c == '"' {
				want = append(want, fieldEnd(i))
			}
		}
		got, ascii := set.appendMarks(nil, text)
		if !slices.Equal(got, want) || ascii == slices.ContainsFunc(text, func(c byte) bool { return c >= 0x80 }) {
			t.Fatalf("marks %v, ASCII %t; want %v", got, ascii, want)
		}
		vector, portable := make([]uint64, len(text)/64), make([]uint64, len(text)/64)
		if len(text) >= 64 && (vectorMasks(vector, text, &set) != portableMasks(portable, text, &set) || !slices.Equal(vector, portable)) {
			t.Fatalf("vector masks %x, portable %x", vector, portable)
		}
	})
}
