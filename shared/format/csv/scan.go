package csv

import (
	"bytes"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// scanner defines what a record is. Cut, Guess, Decode and Inspect all go by it.
type scanner struct {
	delimiter     string
	quote, escape int // or absent
	lines         format.LineEnds
	// mostQuoted bounds the quoted fields of a record, and so how often a byte can be scanned
	// again after a bad line.
	mostQuoted int
}

const absent = -1

func newScanner(d Dialect, fields int) scanner {
	s := scanner{delimiter: d.Delimiter, quote: absent, escape: absent, lines: format.LineEnds(d.CR), mostQuoted: 2*fields + 8}
	if d.Quote != "" {
		s.quote = int(d.Quote[0])
	}
	if d.Escape != "" {
		s.escape = int(d.Escape[0])
	}
	return s
}

// fieldEnd is the offset at which a field ends, after any closing quote. The next field starts a
// delimiter later.
type fieldEnd uint32

// hasEscapes marks a field that holds a doubled quote or an escape character.
const hasEscapes fieldEnd = 1 << 31

func (e fieldEnd) offset() int { return int(e &^ hasEscapes) }

type flaw uint8

const (
	sound flaw = iota
	// With these, the record is one physical line, and bad.
	unclosed
	textAfterQuote
	tooManyQuoted
	// With these, there is no record.
	undecided   // without more text
	lineTooLong // the file must be refused
)

// extent is where a record ends.
type extent struct {
	end, next int // before and after its line end
	fields    int // how many; of a bad record, how many came before the flaw
	flaw      flaw
}

// record scans the record at start, and appends the ends of its fields to ends unless that is nil.
func (s *scanner) record(text []byte, start int, atEOF bool, ends *[]fieldEnd) extent {
	// Nothing past the size limit may sway the result, but for the LF of a CRLF.
	clipped := len(text) > start+format.MaxRecordBytes
	if clipped {
		text, atEOF = text[:start+format.MaxRecordBytes+1], false
	}
	lineEnd, lineNext, ok := s.lines.Next(text, start, atEOF)
	switch {
	case clipped && (!ok || lineNext-start > format.MaxRecordBytes):
		return extent{flaw: lineTooLong}
	case !ok:
		return extent{flaw: undecided}
	}
	w := walk{scanner: s, text: text, atEOF: atEOF, at: start, lineEnd: lineEnd, lineNext: lineNext, ends: ends}
	flaw := w.fields(false)
	if flaw == sound && w.lineNext-start <= format.MaxRecordBytes {
		return extent{end: w.at, next: w.lineNext, fields: w.count}
	}
	if flaw == undecided && !clipped {
		return extent{flaw: undecided}
	}
	if w.spilled {
		// A block may end before whatever went wrong in a later line, so the reason cannot name it.
		flaw, w.count = unclosed, w.firstLineCount
	}
	return extent{end: lineEnd, next: lineNext, fields: w.count, flaw: flaw}
}

// continuation scans from the start of a line as if a quoted field were open there.
func (s *scanner) continuation(text []byte, start int, atEOF bool) (next int, f flaw) {
	w := walk{scanner: s, text: text, atEOF: atEOF, at: start, lineEnd: start - 1}
	f = w.fields(true)
	return w.lineNext, f
}

// walk is one pass over a record.
type walk struct {
	*scanner
	text  []byte
	atEOF bool
	ends  *[]fieldEnd

	at                int
	lineEnd, lineNext int // of the line that at is in
	count             int // fields so far
	escapes           fieldEnd
	spilled           bool // the record goes past its first line
	firstLineCount    int  // fields before the one that did
}

func (w *walk) fields(open bool) flaw {
	for quoted := 0; ; w.at += len(w.delimiter) {
		w.escapes = 0
		if !open && w.at < w.lineEnd && int(w.text[w.at]) == w.quote {
			open = true
			w.at++
		}
		var f flaw
		if open {
			if quoted++; quoted > w.mostQuoted {
				return tooManyQuoted
			}
			f, open = w.quotedField(), false
		} else {
			f = w.bareField()
		}
		if f != sound {
			return f
		}
		if w.count++; w.ends != nil && w.count <= format.MaxColumns+1 {
			*w.ends = append(*w.ends, fieldEnd(w.at)|w.escapes)
		}
		if w.at == w.lineEnd {
			return sound
		}
	}
}

func (w *walk) atDelimiter() bool {
	return strings.HasPrefix(record.View(w.text[w.at:w.lineEnd]), w.delimiter)
}

func (w *walk) bareField() flaw {
	if w.escape == absent {
		if i := strings.Index(record.View(w.text[w.at:w.lineEnd]), w.delimiter); i >= 0 {
			w.at += i
		} else {
			w.at = w.lineEnd
		}
		return sound
	}
	for w.at < w.lineEnd && (w.text[w.at] != w.delimiter[0] || !w.atDelimiter()) {
		if w.at++; int(w.text[w.at-1]) != w.escape {
			continue
		}
		w.escapes = hasEscapes
		if w.at < w.lineEnd {
			w.at++
		} else if w.at < len(w.text) && w.text[w.at] == '\n' {
			if w.at++; w.at == len(w.text) {
				return w.outOfText()
			}
			if !w.findLine() {
				return undecided
			}
		}
	}
	return sound
}

// quotedField starts after the opening quote.
func (w *walk) quotedField() flaw {
	for {
		i := bytes.IndexByte(w.text[w.at:], byte(w.quote))
		if i < 0 {
			return w.outOfText()
		}
		before := w.text[w.at : w.at+i]
		w.at += i + 1
		if w.escape != absent && bytes.IndexByte(before, byte(w.escape)) >= 0 {
			if w.escapes = hasEscapes; w.endsInEscape(before) {
				continue
			}
		}
		if w.at < len(w.text) && int(w.text[w.at]) == w.quote {
			w.at, w.escapes = w.at+1, hasEscapes
			continue
		}
		switch {
		case w.at > w.lineEnd && !w.findLine():
			return undecided
		case w.at < w.lineEnd && !w.atDelimiter():
			return textAfterQuote
		default:
			return sound
		}
	}
}

// endsInEscape reports whether text ends in an escape character that is not itself escaped.
func (s *scanner) endsInEscape(text []byte) bool {
	i := len(text)
	for i > 0 && int(text[i-1]) == s.escape {
		i--
	}
	return (len(text)-i)%2 == 1
}

func (w *walk) spill() {
	if !w.spilled {
		w.spilled, w.firstLineCount = true, w.count
	}
}

// findLine catches up after at has passed a line end.
func (w *walk) findLine() (ok bool) {
	w.spill()
	w.lineEnd, w.lineNext, ok = w.lines.Next(w.text, w.at, w.atEOF)
	return ok
}

func (w *walk) outOfText() flaw {
	if w.spill(); w.atEOF {
		return unclosed
	}
	return undecided
}

// isQuoted takes a field as it stands in the file.
func (s *scanner) isQuoted(raw string) bool { return raw != "" && int(raw[0]) == s.quote }

// content returns a field without its quotes and escapes.
func (s *scanner) content(raw string, end fieldEnd, arena *record.Arena) string {
	quoted := s.isQuoted(raw)
	if quoted {
		raw = raw[1 : len(raw)-1]
	}
	if end&hasEscapes == 0 {
		return raw
	}
	out := arena.Tail()
	if s.escape == absent {
		for i := strings.IndexByte(raw, byte(s.quote)); i >= 0; i = strings.IndexByte(raw, byte(s.quote)) {
			out, raw = append(out, raw[:i+1]...), raw[i+2:]
		}
		return arena.Keep(append(out, raw...))
	}
	for i := 0; i < len(raw); i++ {
		if c := int(raw[i]); i+1 < len(raw) && (c == s.escape && s.isEscapable(raw[i+1]) || c == s.quote && quoted) {
			i++
		}
		out = append(out, raw[i])
	}
	return arena.Keep(out)
}

// isEscapable leaves an escape character before any other in the value, as in C:\data or \N.
func (s *scanner) isEscapable(c byte) bool {
	return int(c) == s.quote || int(c) == s.escape || c == s.delimiter[0] || c == '\n' || c == '\r'
}

// trimBlank drops the spaces, delimiters and line ends that text ends with, and the Ctrl-Z with
// which DOS programs end a file.
func (s *scanner) trimBlank(text []byte) []byte {
	for len(text) > 0 {
		switch c := text[len(text)-1]; {
		case c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == ctrlZ:
			text = text[:len(text)-1]
		case c == s.delimiter[len(s.delimiter)-1] && strings.HasSuffix(record.View(text), s.delimiter):
			text = text[:len(text)-len(s.delimiter)]
		default:
			return text
		}
	}
	return text
}

const ctrlZ = 0x1a
