package csv

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// noFooter is the `footer` that says that the last line is a record, whatever it looks like.
const noFooter = "none"

var totalWords = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "gesamtsumme", "totale", "totaal"}

// IsTotals reports whether a line is a spreadsheet's row of totals: that word, and then only numbers.
func (d Dialect) IsTotals(line string) bool {
	first, rest, _ := strings.Cut(line, d.Delimiter)
	first = strings.Trim(first, " :"+d.Quote)
	return slices.ContainsFunc(totalWords, func(word string) bool { return strings.EqualFold(word, first) }) &&
		strings.ContainsAny(rest, "0123456789") && !strings.ContainsFunc(rest, func(r rune) bool { return unicode.IsLetter(r) || r == '\n' || r == '\r' })
}

// doubtsTotals reports whether totals on the last line would be out of place. They are not where
// other rows have them, or there are no others, or nobody said what the file should hold.
func (l *Layout) doubtsTotals(t *table, footer string) bool {
	rows := t.rows[min(t.first, len(t.rows)-1) : len(t.rows)-1]
	return footer == "" && len(rows) > 0 && len(l.Header) > 1 &&
		!slices.ContainsFunc(rows, func(r sampleRow) bool { return l.IsTotals(t.text(r)) })
}

// keepsEndWhole reports whether the last line of text that is not blank must stay in one block
// with what follows, so that the decoder can tell whether it ends the file.
func (l *Layout) keepsEndWhole(s *scanner, text []byte, atEOF bool) bool {
	if l.Footer != "" || !l.DoubtsTotals {
		return l.Footer != ""
	}
	content := l.contentEnd(s, text, atEOF)
	if content == 0 {
		return false
	}
	line := text[s.lines.Start(text, content-1):content]
	return l.IsTotals(record.View(line))
}

// rejectTotals keeps the sum of a column from being loaded as one more of its values.
func (d *decoder) rejectTotals(block []byte) {
	row, source := len(d.rows)-1, len(d.records.Spans)-1
	if row < 0 || int(d.sources[row]) != source {
		return
	}
	span := d.records.Spans[source]
	if line := record.View(block[span.Start:span.End]); d.layout.IsTotals(line) {
		word, _, _ := strings.Cut(line, d.layout.Delimiter)
		d.reject(row, "", "the last line, "+value.Quote(line)+", looks like totals; set `footer` to '^"+word+"' to leave it out, or to "+noFooter+" to load it")
	}
}
