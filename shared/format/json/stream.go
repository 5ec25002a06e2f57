package json

import (
	"strings"

	"github.com/sluice-data/sluice/shared/jsonpath"
)

// This file finds records that follow one another: on lines, run together or pretty-printed.
//
// A record is a valid value that the end of its line or another object follows. Anything else is a
// bad record, which skipBad delimits. A boundary is the start of a record's line, or the record's
// first byte if it shares the line with the one before.

// cutStream walks records only from the last sure boundary before limit, which is usually the
// start of the record that limit falls in.
func cutStream(text string, limit int, atEOF bool) int {
	if atEOF && limit >= len(text) {
		return len(text)
	}
	s := jsonpath.Scanner{Text: text}
	at := lastSureBoundary(text[:max(0, min(limit, len(text)-1)+1)])
	for at < limit {
		start := skipSpace(text, at)
		end := s.Value(start, 0)
		unsure := end == jsonpath.Invalid && s.Starved()
		if !endsRecord(text, end) {
			var starved bool
			end, starved = skipBad(text, at)
			unsure = unsure || starved
		}
		if !atEOF && (unsure || skipSpace(text, end) == len(text)) {
			break
		}
		if at = boundaryAfter(text, end); at == len(text) {
			break
		}
	}
	return at
}

// lastSureBoundary finds the last line that starts with "{" after one that ends with "}", or
// returns 0. No valid value holds that sequence, and skipBad never passes it.
func lastSureBoundary(text string) int {
	if strings.IndexByte(text, '\n') < 0 { // much faster than the search backwards
		return 0
	}
	for i := len(text) - 1; i > 0; i-- {
		if text[i] == '{' && text[i-1] == '\n' && strings.HasSuffix(trimEnd(text[:i]), "}") {
			return i
		}
	}
	return 0
}

func guessStream(text string) int {
	for i := 1; i < len(text); i++ {
		skipped := strings.IndexByte(text[i:], '{')
		if skipped < 0 {
			break
		}
		i += skipped
		before := trimEnd(text[:i])
		afterObject := before == "" || strings.HasSuffix(before, "}")
		if strings.Contains(text[len(before):i], "\n") {
			if afterObject || text[i-1] == '\n' && !expectsValue(before[len(before)-1]) {
				return boundaryAfter(text, len(before))
			}
		} else if opens, _ := opensMembers(text, i); opens && afterObject {
			return i
		}
	}
	return len(text)
}

// endsRecord reports whether a value that ends at end is a whole record. Otherwise a damaged line
// such as {"a":1},"b":2} would load in part.
func endsRecord(text string, end int) bool {
	if end == jsonpath.Invalid {
		return false
	}
	next := skipBlanks(text, end)
	return next == len(text) || text[next] == '\n' || text[next] == '{' && text[end-1] == '}'
}

// skipBad returns the end of the bad record at a boundary. That is the end of its line, unless an
// object is run together with it, or the next line continues it as a pretty-printer would. Quotes
// are not followed, because a bad record's cannot be trusted. If starved, more text could give
// another end.
func skipBad(text string, boundary int) (end int, starved bool) {
	start := skipSpace(text, boundary)
	indent := start - boundary
	openArrays := 0
	pretty, indented := false, false
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '[':
			openArrays++
		case ']':
			openArrays--
		case '}':
			next := skipBlanks(text, i+1)
			opens, short := opensMembers(text, next)
			if starved = starved || short; !opens {
				continue
			}
			if openArrays <= 0 || text[i-1] == '\n' {
				return i + 1, starved
			}
			// Either the record was cut off inside an array, or the array lacks its commas.
			after, short := skipRun(text, next)
			if after == jsonpath.Invalid {
				return i + 1, starved || short
			}
			i = after - 1
		case '\n':
			end = len(trimEnd(text[:i]))
			next := skipSpace(text, i)
			if next == len(text) {
				return end, starved
			}
			last, first := text[end-1], text[next]
			deeper := next-boundaryAfter(text, i) > indent
			if !pretty {
				continues := deeper && (first != '{' || expectsValue(last)) || first == '"' && (last == '{' || last == ',')
				if !continues || strings.IndexByte(`{["`, text[start]) < 0 {
					return end, starved
				}
				pretty, indented = true, deeper
			} else if first == '{' && !deeper && (indented || last == '}') {
				return end, starved
			}
			i = next - 1
		}
	}
	return len(trimEnd(text)), starved
}

// skipRun returns the end of the objects that are run together at start, if a comma or a bracket
// soon shows them to be an array's elements. Otherwise it returns Invalid.
func skipRun(text string, start int) (end int, starved bool) {
	const soon = 32 << 10
	s := jsonpath.Scanner{Text: text}
	for end = start; s.At(end) == '{' && end-start < soon; end = skipBlanks(text, end) {
		if end = s.Value(end, 0); end == jsonpath.Invalid {
			return end, s.Starved()
		}
	}
	if c := s.At(end); c == ']' || c == ',' {
		return end, false
	}
	return jsonpath.Invalid, end == len(text)
}

// opensMembers reports whether a brace, a plain key and a colon are at i, or else whether the text
// ends too soon to tell.
func opensMembers(text string, i int) (opens, starved bool) {
	if !strings.HasPrefix(text[i:], "{") {
		return false, false
	}
	if i = skipSpace(text, i+1); !strings.HasPrefix(text[i:], `"`) {
		return false, i == len(text)
	}
	length := strings.IndexAny(text[i+1:], "\"{\n")
	if length < 0 || text[i+1+length] != '"' {
		return false, length < 0
	}
	i = skipBlanks(text, i+length+2)
	return strings.HasPrefix(text[i:], ":"), i == len(text)
}

func expectsValue(c byte) bool { return c == '[' || c == ',' || c == ':' }

// boundaryAfter returns the boundary that follows a record's end.
func boundaryAfter(text string, end int) int {
	next := skipSpace(text, end)
	if lineEnd := strings.LastIndexByte(text[end:next], '\n'); lineEnd >= 0 && next < len(text) {
		return end + lineEnd + 1
	}
	return next
}

func skipSpace(text string, i int) int {
	s := jsonpath.Scanner{Text: text}
	return s.Space(i)
}

// skipBlanks skips white space within a line.
func skipBlanks(text string, i int) int {
	for i < len(text) && text[i] != '\n' && jsonpath.IsSpace(text[i]) {
		i++
	}
	return i
}

func trimEnd(text string) string { return strings.TrimRight(text, " \t\r\n") }
