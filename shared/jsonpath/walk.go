package jsonpath

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/record"
)

// Elements yields the text of each element of an array, and nothing for any other value.
func Elements(array string) iter.Seq[string] {
	return func(yield func(string) bool) {
		s := Scanner{Text: array}
		i := s.Space(0)
		for more := s.At(i) == '['; more; more = s.At(i) == ',' {
			start := s.Space(i + 1)
			end := s.Value(start, 0)
			if end == Invalid || !yield(array[start:end]) {
				return
			}
			i = s.Space(end)
		}
	}
}

// Members yields the quoted key and the value's text for each member of an object, and nothing
// for any other value.
func Members(object string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		s := Scanner{Text: object}
		i := s.Space(0)
		for more := s.At(i) == '{'; more; more = s.At(i) == ',' {
			key, start := s.Key(s.Space(i + 1))
			end := s.Value(start, 0)
			if end == Invalid || !yield(key, object[start:end]) {
				return
			}
			i = s.Space(end)
		}
	}
}

// AppendUnquoted appends the text that a JSON string stands for.
func AppendUnquoted(dst []byte, quoted string) []byte {
	if len(quoted) < 2 {
		return dst
	}
	for rest := quoted[1 : len(quoted)-1]; ; {
		i := strings.IndexByte(rest, '\\')
		if i < 0 {
			return append(dst, rest...)
		}
		r, size := unescape(rest[i:])
		if size == 0 {
			r, size = utf8.RuneError, 1
		}
		dst = utf8.AppendRune(append(dst, rest[:i]...), r)
		rest = rest[i+size:]
	}
}

// Unquote returns the text that a JSON string stands for. It allocates only if there are escapes.
func Unquote(quoted string) string {
	if len(quoted) >= 2 && strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	return record.View(AppendUnquoted(make([]byte, 0, len(quoted)), quoted))
}

// AppendCompact appends json without the white space between its tokens.
func AppendCompact(dst []byte, json string) []byte {
	s := Scanner{Text: json}
	start := 0
	for i := 0; uint(i) < uint(len(json)); {
		switch c := json[i]; {
		case c == '"':
			i = s.String(i)
		case IsSpace(c):
			dst = append(dst, json[start:i]...)
			i = s.Space(i)
			start = i
		default:
			i++
		}
	}
	return append(dst, json[start:]...)
}
