package draft

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// line is one line of a YAML file. Either half may be empty.
type line struct{ code, comment string }

// render lines up the comments of a section, as far as its lines are short.
func render(lines []line) string {
	const widest = 56
	width := 0
	for _, l := range lines {
		if n := utf8.RuneCountInString(l.code); n <= widest && l.comment != "" {
			width = max(width, n)
		}
	}
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(l.code)
		if l.code != "" && l.comment != "" {
			text.WriteString(strings.Repeat(" ", 2+max(0, width-utf8.RuneCountInString(l.code))))
		}
		if l.comment != "" {
			text.WriteString("# " + oneLine(l.comment))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// oneLine keeps users' text from ending a comment, or from steering a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

var (
	plainScalar = regexp.MustCompile(`^(?:[A-Za-z_/]|s3://)[\w./=-]*$`)
	yamlWord    = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off)$`)
)

// scalar spells a text so that YAML reads it back, also between braces.
func scalar(text string) string {
	switch {
	case plainScalar.MatchString(text) && !yamlWord.MatchString(text):
		return text
	case strings.ContainsAny(text, `"\`) && oneLine(text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	default:
		return strconv.Quote(text) // YAML has all of Go's escapes
	}
}

func list(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = scalar(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func oneOrList(texts []string) string {
	if len(texts) == 1 {
		return scalar(texts[0])
	}
	return list(texts)
}
