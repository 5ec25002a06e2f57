package csv

import (
	"bytes"

	"github.com/sluice-data/sluice/shared/format"
)

// Cut implements format.Syntax. It never cuts after a last line that may be a trailer.
func (l *Layout) Cut(text []byte, limit int, atEOF bool) int {
	if atEOF && limit >= len(text) {
		return len(text)
	}
	s := l.scanner()
	if !l.keepsEndWhole(&s, text, atEOF) {
		_, boundary := s.cut(text, limit, atEOF)
		return boundary
	}
	content := l.contentEnd(&s, text, atEOF)
	before, boundary := s.cut(text, min(limit, content), atEOF)
	switch {
	case boundary < content || limit <= 0:
		return boundary
	case atEOF:
		return len(text)
	default:
		return before
	}
}

// contentEnd is the offset after the last byte that is certainly not blank.
func (l *Layout) contentEnd(s *scanner, text []byte, atEOF bool) int {
	for n := len(l.Delimiter) - 1; n > 0 && !atEOF; n-- {
		if whole, found := bytes.CutSuffix(text, []byte(l.Delimiter[:n])); found {
			return min(len(s.trimBlank(text)), len(s.trimBlank(whole)))
		}
	}
	return len(s.trimBlank(text))
}

// cut returns what Cut does, and the start of the last record that it scanned.
func (s *scanner) cut(text []byte, limit int, atEOF bool) (before, boundary int) {
	if limit = min(limit, len(text)); limit <= 0 {
		return 0, 0
	}
	quote, escape := -1, -1
	for boundary = s.anchor(text, limit-1); boundary < limit; {
		// Lines with no quote and no escape are records.
		if quote < boundary {
			quote = indexBefore(text, s.quote, boundary, limit-1)
		}
		if escape < boundary {
			escape = indexBefore(text, s.escape, boundary, limit-1)
		}
		before = boundary + s.lines.Start(text[boundary:], min(quote, escape)-boundary)
		switch e := s.record(text, before, atEOF, nil); {
		case e.flaw == lineTooLong && atEOF:
			return before, len(text) // for Decode to refuse
		case e.flaw >= undecided:
			return before, before
		default:
			boundary = e.next
		}
	}
	return before, boundary
}

// indexBefore finds c in text[from:to], or else returns to.
func indexBefore(text []byte, c, from, to int) int {
	if c != absent {
		if i := bytes.IndexByte(text[from:to], byte(c)); i >= 0 {
			return from + i
		}
	}
	return to
}

// anchor looks for a boundary shortly before at, so that cut need not scan all that precedes it.
// Only a sound record spans lines. So a line starts a record, whatever came before, if no quoted
// field could soundly go on there. In ordinary text the next opening quote proves that.
func (s *scanner) anchor(text []byte, at int) int {
	const lookBack, lookAhead = 8 << 10, 8 << 10
	if s.quote == absent {
		return 0
	}
	near := text[:min(len(text), at+lookAhead)]
	for step, from := 0, at; step <= lookBack && step < at; step = max(256, 4*step) {
		start := s.lines.Start(text, min(from, at-step))
		if start == 0 {
			break
		}
		if _, f := s.continuation(near, start, false); f != sound && f != undecided && !s.followsEscape(text, start) {
			return start
		}
		from = start - 1
	}
	return 0
}

// followsEscape reports whether the line end before start may be escaped.
func (s *scanner) followsEscape(text []byte, start int) bool {
	return start >= 2 && text[start-1] == '\n' && int(text[start-2]) == s.escape
}

// Guess implements format.Syntax.
func (l *Layout) Guess(text []byte, atEOF bool) int {
	s := l.scanner()
	guess := 0
	for guess == 0 || s.followsEscape(text, guess) {
		_, next, ok := s.lines.Next(text, guess, atEOF)
		if guess = next; !ok || guess == len(text) {
			return len(text)
		}
	}
	if s.quote != absent {
		guess = l.skipOpenField(&s, text, guess, atEOF)
	}
	if l.Footer != "" && atEOF && len(s.trimBlank(text[guess:])) == 0 {
		return len(text)
	}
	return guess
}

// skipOpenField returns the start of a line, unless that seems to lie in a quoted field: then the
// end of its record.
func (l *Layout) skipOpenField(s *scanner, text []byte, start int, atEOF bool) int {
	after, f := s.continuation(text, start, atEOF)
	if f != sound {
		return start
	}
	// Both readings are possible. The quote that would close the field may also be a stray one, as
	// in 7", or open a value that starts with a delimiter or a line break.
	stray := false
	var ends []fieldEnd
	at := start
	for at < after {
		ends = ends[:0]
		e := s.record(text, at, atEOF, &ends)
		if e.flaw != sound || e.end > at && (e.fields < l.MinFields || e.fields > l.MaxFields) {
			return after
		}
		for _, end := range ends {
			raw := text[at:end.offset()]
			stray = stray || bytes.IndexByte(raw, byte(s.quote)) > 0
			at = end.offset() + len(s.delimiter)
		}
		at = e.next
	}
	if _, f := s.continuation(text, at, atEOF); stray && f != sound {
		return after // no more stray quotes follow
	}
	return start
}

var _ format.Syntax = (*Layout)(nil)
