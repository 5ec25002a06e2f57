package csv

import (
	"cmp"
	"slices"
	"strings"
)

// spacedOut counts the delimiters of a row that a space follows, and those that a value follows
// at once. It passes over what is in quotes.
func (t *table) spacedOut(r sampleRow) (spaced, tight int) {
	text := strings.TrimSuffix(t.text(r), t.Delimiter)
	for i, part := range strings.Split(text, cmp.Or(t.Quote, "\n")) {
		if i%2 == 0 {
			n := strings.Count(part, t.Delimiter+" ")
			spaced, tight = spaced+n, tight+strings.Count(part, t.Delimiter)-n
		}
	}
	return spaced, tight
}

// isPadded reports whether the rows were typed as `1, a`, with a space after each delimiter.
func (t *table) isPadded() bool {
	rows := 0
	for _, r := range t.rows[t.first:] {
		spaced, tight := t.spacedOut(r)
		if tight > 0 {
			return false
		}
		rows += count(spaced > 0)
	}
	return rows > 1
}

// hasPaddedQuotes reports whether the rows were typed as `1, "a, b"`.
func (t *table) hasPaddedQuotes(atEOF bool) bool {
	padded := t.Dialect
	padded.Delimiter += " "
	if t.Quote == "" || !slices.ContainsFunc(t.rows[t.first:], func(r sampleRow) bool { return strings.Contains(t.text(r), padded.Delimiter+t.Quote) }) {
		return false
	}
	// Only that dialect finds the end of a record with a line break in such quotes.
	s, err := takeSample(padded, t.head, t.rows[t.first].start, atEOF)
	return err == nil && !slices.ContainsFunc(s.rows, func(r sampleRow) bool {
		_, tight := t.spacedOut(r)
		return tight > 0 || strings.HasSuffix(t.text(r), t.Delimiter)
	})
}
