package csv

import (
	"cmp"
	"slices"
	"strings"
)

// spacedOut counts the delimiters of a row by what follows: a space, a quote or the row's end, or
// anything else. It passes over what is in quotes.
func (t *table) spacedOut(r sampleRow) (spaced, open, tight int) {
	for i, part := range strings.Split(t.text(r), cmp.Or(t.Quote, "\n")) {
		if i%2 == 0 {
			n, last := strings.Count(part, t.Delimiter+" "), count(strings.HasSuffix(part, t.Delimiter))
			spaced, open, tight = spaced+n, open+last, tight+strings.Count(part, t.Delimiter)-n-last
		}
	}
	return spaced, open, tight
}

// isPadded reports whether the rows were typed as `1, a`, with a space after each delimiter.
func (t *table) isPadded() bool {
	rows := 0
	for _, r := range t.rows[t.first:] {
		spaced, _, tight := t.spacedOut(r)
		if tight > 0 {
			return false
		}
		rows += count(spaced > 0)
	}
	first, _, _ := t.spacedOut(t.rows[t.first])
	return first > 0 && rows > 1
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
		_, open, tight := t.spacedOut(r)
		return open+tight > 0
	})
}
