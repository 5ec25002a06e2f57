package json

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/value"
)

// syntaxReason says what is wrong with a bad record. It looks at nothing else, so that the reason
// is the same wherever the blocks were cut.
func syntaxReason(text string) string {
	s := jsonpath.Scanner{Text: text}
	if end := s.Value(0, 0); end != jsonpath.Invalid {
		s.Fail(s.Space(end))
	}
	if rest := text[min(s.Flaw, len(text)):]; rest == "" || isPartOfWord(rest) {
		return "invalid JSON: the record is cut short"
	}
	return fmt.Sprintf("invalid JSON at %s of the record: %s", position(text, s.Flaw), flaw(&s))
}

func isPartOfWord(text string) bool {
	return slices.ContainsFunc([]string{"true", "false", "null"}, func(word string) bool { return text != word && strings.HasPrefix(word, text) })
}

func encodingReason(text string) string {
	i := 0
	for {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Sprintf("byte 0x%02X at %s of the record is not UTF-8; %s", text[i], position(text, i), value.EncodingAdvice)
		}
		i += size
	}
}

func position(text string, offset int) string {
	lineStart := strings.LastIndexByte(text[:offset], '\n') + 1
	column := utf8.RuneCountInString(text[lineStart:offset]) + 1
	if lineStart == 0 {
		return fmt.Sprintf("column %d", column)
	}
	return fmt.Sprintf("line %d, column %d", lineOf(text, offset), column)
}

// flaw describes what stopped a scanner. It shows no more than Starved guarantees to be there.
func flaw(s *jsonpath.Scanner) string {
	rest := s.Text[s.Flaw:]
	switch {
	case s.TooDeep:
		return fmt.Sprintf("arrays and objects nest more than %d deep", jsonpath.MaxNesting)
	case len(rest) >= 6 && strings.EqualFold(rest[:3], `\ud`):
		return fmt.Sprintf("%q is not a character: it may be half of a surrogate pair", rest[:6])
	case rest[0] == '\\':
		return fmt.Sprintf("%.2q is not an escape; a backslash must be doubled", rest)
	case strings.HasPrefix(rest, "NaN"), strings.HasPrefix(rest, "Infinity"):
		return "JSON has no NaN or Infinity; write null, or put the word in quotes"
	case rest[0] < ' ':
		return fmt.Sprintf("a quote is not closed, or the control character %q is not escaped", rest[0])
	default:
		return fmt.Sprintf("unexpected %q", strings.ToValidUTF8(rest[:min(len(rest), 12)], ""))
	}
}

// describe names the kind of the value that starts with first.
func describe(first byte) string {
	switch first {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	case 't', 'f':
		return "a boolean"
	case 'n':
		return "null"
	default:
		return "a number"
	}
}
