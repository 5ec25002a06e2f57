// Package jsonpath checks, walks and searches JSON text without decoding it.
//
// Scanner and Valid take any text. Everything else is for text that has passed them: given other
// text it stops early, and never panics.
package jsonpath

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/record"
)

// MaxNesting is the most arrays and objects that may be open at once.
const MaxNesting = 256

// Invalid is the offset that a Scanner returns for text that is not JSON.
const Invalid = -1

// Scanner checks JSON syntax. Its methods take the offset at which something starts, and return
// the offset after it, or Invalid. It refuses half a surrogate pair, which no UTF-8 text can hold,
// and leaves checking the UTF-8 itself to the caller, who can do that for many values at once.
type Scanner struct {
	Text string
	Flaw int // the offset at which the latest Invalid was found
	// The scanner sets these when it meets the thing, and never clears them.
	Spaced  bool // white space between tokens
	TooDeep bool // nesting past MaxNesting
}

// Valid reports whether json is one JSON value in valid UTF-8, nested within MaxNesting.
func Valid(json string) bool {
	s := Scanner{Text: json}
	end := s.Value(s.Space(0), 0)
	return end != Invalid && s.Space(end) == len(json) && utf8.ValidString(json)
}

// At returns the byte at an offset, or 0 outside the text.
func (s *Scanner) At(i int) byte {
	if uint(i) < uint(len(s.Text)) {
		return s.Text[i]
	}
	return 0
}

// Space skips any white space.
func (s *Scanner) Space(i int) int {
	for uint(i) < uint(len(s.Text)) && IsSpace(s.Text[i]) {
		s.Spaced = true
		i++
	}
	return i
}

// IsSpace reports whether JSON takes c as white space.
func IsSpace(c byte) bool { return c <= ' ' && (1<<' '|1<<'\t'|1<<'\n'|1<<'\r')>>c&uint64(1) != 0 }

// Fail notes a flaw at i, unless i is already Invalid, and returns Invalid.
func (s *Scanner) Fail(i int) int {
	if i != Invalid {
		s.Flaw = i
	}
	return Invalid
}

// Starved reports whether the flaw is so near the end that more text might have mended it.
func (s *Scanner) Starved() bool { return s.Flaw+len(`\ud83d\ude00`) > len(s.Text) }

// Key scans a member's key and colon. It returns the quoted key and the offset of the value.
func (s *Scanner) Key(i int) (quoted string, value int) {
	if s.At(i) != '"' {
		return "", s.Fail(i)
	}
	end := s.String(i)
	colon := s.Space(end)
	if s.At(colon) != ':' {
		return "", s.Fail(colon)
	}
	return s.Text[i:end], s.Space(colon + 1)
}

// Value scans any value that lies inside depth arrays and objects.
func (s *Scanner) Value(i, depth int) int {
	switch s.At(i) {
	case '"':
		return s.String(i)
	case '{':
		return s.container(i, depth+1, '}')
	case '[':
		return s.container(i, depth+1, ']')
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	default:
		return s.number(i)
	}
}

func (s *Scanner) container(i, depth int, closer byte) int {
	if depth > MaxNesting {
		s.TooDeep = true
		return s.Fail(i)
	}
	if i = s.Space(i + 1); s.At(i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			_, i = s.Key(i)
		}
		i = s.Space(s.Value(i, depth))
		switch s.At(i) {
		case ',':
			i = s.Space(i + 1)
		case closer:
			return i + 1
		default:
			return s.Fail(i)
		}
	}
}

func (s *Scanner) word(i int, word string) int {
	if end := i + len(word); end <= len(s.Text) && s.Text[i:end] == word {
		return end
	}
	return s.Fail(i)
}

func (s *Scanner) number(i int) int {
	if s.At(i) == '-' {
		i++
	}
	if s.At(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.At(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.At(i)|0x20 == 'e' {
		if i++; s.At(i) == '+' || s.At(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *Scanner) digits(start int) int {
	i := start
	for s.At(i)-'0' < 10 {
		i++
	}
	if i == start {
		return s.Fail(i)
	}
	return i
}

// String scans the string whose opening quote is at i.
func (s *Scanner) String(i int) int {
	text := record.Bytes(s.Text)
	for i++; ; {
		for ; i+8 <= len(text); i += 8 {
			if found := specialBytes(binary.LittleEndian.Uint64(text[i : i+8])); found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch c := s.At(i); {
		case c == '"':
			return i + 1
		case c == '\\':
			_, size := unescape(s.Text[i:])
			if size == 0 {
				return s.Fail(i)
			}
			i += size
		case c < ' ':
			return s.Fail(i)
		default:
			i++
		}
	}
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// specialBytes sets the high bit of the first quote, backslash or control character among eight
// bytes. Flipping bit 1 moves the quote next to the control characters, so one test finds both.
func specialBytes(w uint64) uint64 {
	return (((w ^ 2*lowBits) - 0x21*lowBits) | ((w ^ '\\'*lowBits) - lowBits)) &^ w & highBits
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape reads the escape that starts text. The size is 0 if it is not valid.
func unescape(text string) (r rune, size int) {
	if len(text) >= 2 && shortEscapes[text[1]] != 0 {
		return rune(shortEscapes[text[1]]), 2
	}
	switch r = codeUnit(text); {
	case r < 0:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, 6
	}
	if r = utf16.DecodeRune(r, codeUnit(text[6:])); r == utf8.RuneError {
		return 0, 0
	}
	return r, 12
}

// codeUnit reads the \uXXXX that starts text, or returns -1.
func codeUnit(text string) (r rune) {
	if len(text) < 6 || text[:2] != `\u` {
		return -1
	}
	for _, c := range []byte(text[2:6]) {
		switch {
		case c-'0' < 10:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}
