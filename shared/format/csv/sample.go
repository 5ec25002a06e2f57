package csv

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// A sample is the records in the first sampleBytes, and no fewer than leastSampleRows.
const (
	sampleBytes     = 48 << 10
	mostSampleRows  = 1000
	leastSampleRows = 8
	mostTitleRows   = 100
)

// sample is the start of a file as one dialect reads it, without blank lines.
type sample struct {
	Dialect
	head []byte
	rows []sampleRow
}

type sampleRow struct {
	extent
	start      int
	cells      []string // nil if the record is bad
	afterBlank bool
}

func takeSample(d Dialect, head []byte, from int, atEOF bool) (*sample, error) {
	s, scan := &sample{Dialect: d, head: head}, newScanner(d, format.MaxColumns)
	var arena record.Arena
	var ends []fieldEnd
	afterBlank := false
	for at := from; len(s.rows) < leastSampleRows || at-from < sampleBytes && len(s.rows) < mostSampleRows; {
		if at == len(head) && atEOF {
			break
		}
		ends = ends[:0]
		r := sampleRow{extent: scan.record(head, at, atEOF, &ends), start: at, afterBlank: afterBlank}
		switch {
		case r.flaw == lineTooLong:
			return nil, format.Failf(s.line(r), longLine, format.MaxRecordBytes>>20)
		case r.flaw == undecided && (len(s.rows) >= leastSampleRows || len(s.rows) > 0 && len(head) > format.MaxRecordBytes):
			return s, nil
		case r.flaw == undecided:
			return nil, format.ErrShortHead
		}
		if afterBlank = len(scan.trimBlank(head[at:r.end])) == 0; !afterBlank {
			for i := 0; i < len(ends) && r.flaw == sound; i++ {
				r.cells = append(r.cells, strings.TrimSpace(scan.content(record.View(head[at:ends[i].offset()]), ends[i], &arena)))
				at = ends[i].offset() + len(d.Delimiter)
			}
			s.rows = append(s.rows, r)
		}
		at = r.next
	}
	return s, nil
}

func (s *sample) line(r sampleRow) int64 {
	return int64(format.LineEnds(s.CR).Count(s.head[:r.start])) + 1
}

func (s *sample) text(r sampleRow) string { return record.View(s.head[r.start:r.end]) }

// filled counts the cells that are not empty.
func (r sampleRow) filled() (n int) {
	for _, cell := range r.cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// used counts the cells up to the last one that is not empty.
func (r sampleRow) used() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// usualWidth is the commonest number of fields; of several, the one that got there first.
func usualWidth(rows []sampleRow) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		if n := len(r.cells); n > 0 {
			if counts[n]++; counts[n] > counts[width] {
				width = n
			}
		}
	}
	return width
}

// dataShape matches numbers, dates, times, IP and email addresses: what nobody names a column.
var dataShape = regexp.MustCompile(`^(?:[-+]?[.,]?\d[-+\d.,:/ TZ]*(?:[eE][-+]?\d+| [AaPp][Mm])?|[^@\s]+@[^@\s]+\.\w+|\d\d?[- ][A-Za-z]{3}[- ]\d+)$`)

// periodShape matches years and months, which are data, but also name the columns of reports.
var periodShape = regexp.MustCompile(`^(?:19|20)\d\d(?:-\d\d)?$`)

// columnHoldsData reports whether most values of a column, in the first of rows, are plainly data.
func columnHoldsData(rows []sampleRow, column int) bool {
	balance := 0
	for _, r := range rows[:min(len(rows), 20)] {
		switch {
		case column >= len(r.cells) || r.cells[column] == "" || IsUsualNull(r.cells[column]):
		case dataShape.MatchString(r.cells[column]):
			balance++
		default:
			balance--
		}
	}
	return balance > 0
}

// looks says whether a row is plainly a header (words above data) or plainly data. It may be neither.
func (s *sample) looks(row int) (header, data bool) {
	words, years, values := 0, 0, 0
	for column, cell := range s.rows[row].cells {
		switch {
		case cell == "" || IsUsualNull(cell):
		case periodShape.MatchString(cell):
			years++
		case dataShape.MatchString(cell):
			values++
		case columnHoldsData(s.rows[row+1:], column):
			words++
		}
	}
	return words > values, words <= values && years+values > 0
}

// findTable returns the index of the header among the rows, going by their shapes alone. If that is
// in doubt it returns its best guess.
func (s *sample) findTable() (row int, sure bool) {
	width := usualWidth(s.rows)
	if len(s.rows) > 1 && len(s.rows[0].cells) < 2 {
		width = usualWidth(s.rows[1:]) // so that a title does not outvote a short table
	}
	row = slices.IndexFunc(s.rows[:min(len(s.rows), mostTitleRows)], func(r sampleRow) bool {
		return r.filled() > 1 && !s.isComment(r, width) && (len(r.cells) == width || s.trailingWidth(r) > 0)
	})
	if row == 0 && s.hasGroupRow() {
		return 1, false
	}
	if row <= 0 {
		return s.afterPreamble()
	}
	header, data := s.looks(row)
	titles := !slices.ContainsFunc(s.rows[:row], func(r sampleRow) bool { return r.filled() > 1 && !s.isComment(r, width) })
	first := s.rows[0]
	switch {
	case !data && s.rows[row].afterBlank, header && titles:
		return row, true
	case !titles && (data || len(first.cells) >= width || len(first.cells) == len(s.rows[1].cells) && row > 1):
		return 0, true // the rows of another width are bad records
	case len(first.cells) == width && (data || first.cells[0] == ""):
		return 0, true // a header with gaps
	case len(first.cells) == 1 && data && !slices.ContainsFunc(s.rows, func(r sampleRow) bool { return len(r.cells) > 2 }):
		return 0, true // one column, perhaps with decimal commas
	default:
		return row, false
	}
}

// hasGroupRow reports whether the first row, with gaps, may name groups of the columns that the second names.
func (s *sample) hasGroupRow() bool {
	if len(s.rows) < 3 || s.rows[0].filled()+1 >= s.rows[1].filled() || s.rows[1].filled() != len(s.rows[0].cells) ||
		slices.ContainsFunc(s.rows[1].cells, dataShape.MatchString) {
		return false
	}
	header, _ := s.looks(1)
	return header
}

// afterPreamble looks for a plain header below first rows that are as wide as the table: a title
// with a comma in it, or labelled values and a blank line.
func (s *sample) afterPreamble() (row int, sure bool) {
	for row = 1; row < min(len(s.rows), leastSampleRows); row++ {
		r, spaced := s.rows[row], s.Delimiter+" "
		prose := row == 1 && strings.Contains(s.text(s.rows[0]), spaced) && !strings.Contains(s.text(r), spaced)
		if !r.afterBlank && !prose || r.filled() < 2 || slices.ContainsFunc(r.cells, dataShape.MatchString) {
			continue
		}
		narrower := !slices.ContainsFunc(s.rows[:row], func(above sampleRow) bool { return above.used() >= r.used() })
		if header, _ := s.looks(row); header && (narrower || row == 1) {
			return row, narrower || prose && r.afterBlank
		}
	}
	return 0, true
}

func (s *sample) isComment(r sampleRow, width int) bool {
	return s.head[r.start] == '#' && len(r.cells) != width
}

// trailingWidth returns the width of the rows below a header if they all differ from it only by
// one trailing separator, and else 0.
func (s *sample) trailingWidth(header sampleRow) int {
	below := s.rows[slices.IndexFunc(s.rows, func(r sampleRow) bool { return r.start == header.start })+1:]
	width := usualWidth(below)
	if width != len(header.cells)+1 && (width >= len(header.cells) || width < header.used()) {
		return 0
	}
	if slices.ContainsFunc(below, func(r sampleRow) bool { return len(r.cells) == width && r.used() > len(header.cells) }) {
		return 0
	}
	return width
}

// misfits counts the rows from a first one on that differ from it in width.
func (s *sample) misfits(first int) (n int) {
	width, trailing := len(s.rows[first].cells), s.trailingWidth(s.rows[first])
	for _, r := range s.rows[first:] {
		if len(r.cells) != width && (trailing == 0 || len(r.cells) != trailing) {
			n++
		}
	}
	return n
}

var (
	commaNumber   = regexp.MustCompile(`^[-+]?(?:\d*|\d{1,3}(?:\.\d{3})+),\d+(?:[eE][-+]?\d+)?$`)
	pointNumber   = regexp.MustCompile(`^[-+]?[\d,]*\.\d+(?:[eE][-+]?\d+)?$`)
	groupedNumber = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:[.,]\d{3}|(?:\.\d{3})+)$`)
)

// settleDecimal takes a decimal comma if some number can only have that, and none only a point.
// Semicolons come from the countries that write a thousand as 1.000, so there a point needs proof too.
func (l *Layout) settleDecimal(t *table) error {
	var comma bool
	var doubt error
	for i, column := range l.Columns {
		kind := column.Type.Kind
		if l.Fields[i] < 0 || kind != record.Double && kind != record.Decimal && kind != record.Int {
			continue
		}
		for _, r := range t.rows[t.first:] {
			if len(r.cells) < l.MinFields || len(r.cells) > l.MaxFields {
				continue
			}
			switch cell := r.cells[l.Fields[i]]; {
			case !strings.ContainsAny(cell, ".,"):
			case groupedNumber.MatchString(cell):
				// An int refuses such a value by itself.
				if doubt == nil && kind != record.Int && strings.Count(cell, ".") == 1 {
					doubt = format.Failf(t.line(r), "column %s: %s may have decimals or thousands; set `decimal` to \".\", or `thousands` to \".\"", column.Name, value.Quote(cell))
				}
			case commaNumber.MatchString(cell):
				comma = true
			case pointNumber.MatchString(cell):
				return nil
			}
		}
	}
	switch {
	case comma:
		l.Decimal = ","
	case strings.TrimSpace(l.Delimiter) == ";" && l.Thousands != ".":
		return doubt
	}
	return nil
}

// failf returns an error about a row, whose message starts with the row's text.
func (s *sample) failf(row int, message string, args ...any) error {
	return format.Failf(s.line(s.rows[row]), "%s "+message, append([]any{value.Quote(s.text(s.rows[row]))}, args...)...)
}
