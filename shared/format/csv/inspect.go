package csv

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/value"
)

// usualDelimiters are those that Inspect finds by itself. The last is Hive's.
var usualDelimiters = []string{",", ";", "\t", "|", "\x01"}

// excelHint is the line with which a file tells Excel its delimiter.
var excelHint = regexp.MustCompile(`^"?(?i:sep)=([^\r\n"])"?[,;\t]*$`)

// Inspect settles how to read a file from its head. What the options leave open is taken from the
// file if it leaves no doubt; otherwise the error is a *format.FileError that names the setting.
func Inspect(head []byte, atEOF bool, o format.Options) (*Layout, error) {
	dialect, err := newDialect(o)
	if err != nil {
		return nil, err
	}
	l := &Layout{
		Dialect: dialect, HasHeader: o.Header == nil || *o.Header, Footer: o.Footer,
		Decimal: o.Decimal, Thousands: o.Thousands, Nulls: o.Nulls, Timezone: o.Timezone,
	}
	if l.Footer == noFooter {
		l.Footer = ""
	}
	if len(o.Columns) > 0 {
		l.Extra = o.Extra
	}
	from, err := l.skipLines(head, atEOF, o.SkipRows)
	if err != nil {
		return nil, err
	}
	t, err := l.chooseTable(head, from, atEOF, o)
	if err != nil {
		return nil, err
	}
	l.Dialect, l.Start = t.Dialect, int64(from)
	l.SkipRows = l.Lines(head[:from])
	if len(t.rows) == 0 {
		l.readEmpty(t, o.Columns)
		return l, nil
	}
	l.Padded = t.isPadded()
	if l.HasHeader {
		err = l.readHeader(t, o)
	} else {
		err = l.readWidth(t, o.Columns)
	}
	if err != nil {
		return nil, err
	}
	l.DoubtsTotals = len(o.Columns) > 0 && l.doubtsTotals(t, o.Footer)
	if o.Decimal == "" && o.Thousands != "," {
		if err := l.settleDecimal(t); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// skipLines settles the line ends, and passes over a sep= line and skip_rows.
func (l *Layout) skipLines(head []byte, atEOF bool, skipRows *int) (from int, err error) {
	lines, ok := format.DetectLineEnds(head, atEOF, l.Quote)
	l.CR = bool(lines)
	for line := 0; line == 0 || skipRows != nil && line < *skipRows && (from < len(head) || !atEOF); line++ {
		end, next, found := lines.Next(head, from, atEOF)
		switch {
		case line == 0 && bytes.Count(head[:end], []byte{0}) > end/4 && l.Delimiter != "\x00":
			return 0, format.Failf(1, "the line is full of zero bytes; if the file is text, set `encoding` (--encoding), such as utf-16le")
		case next-from > format.MaxRecordBytes:
			return 0, format.Failf(int64(line+1), longLine, format.MaxRecordBytes>>20)
		case !ok || !found:
			return 0, format.ErrShortHead
		}
		if hint := excelHint.FindSubmatch(head[from:end]); line == 0 && hint != nil {
			l.Delimiter, from = cmp.Or(l.Delimiter, string(hint[1])), next
			if err := l.check(); err != nil {
				return 0, format.Failf(1, "%v; set `delimiter`", err)
			}
		} else if skipRows != nil && line < *skipRows {
			from = next
		}
	}
	return from, nil
}

// table is a sample, and the row at which its header or its records seem to begin.
type table struct {
	*sample
	first int
	sure  bool // that the rows before first are titles
	// How well the sample's dialect fits. Fewer is better, and the earlier counts more.
	demerits [5]int
}

// chooseTable reads the head with each possible delimiter, and takes the one that fits best.
func (l *Layout) chooseTable(head []byte, from int, atEOF bool, o format.Options) (*table, error) {
	footer, err := l.footer()
	if err != nil {
		return nil, err
	}
	var tables []*table
	for _, d := range l.candidates(head[from:]) {
		text := head
		if scan := newScanner(d, 0); footer != nil && atEOF {
			if start, line := scan.lastLine(head); start >= from && footer.Match(line) {
				text = head[:start]
			}
		}
		s, err := takeSample(d, text, from, atEOF)
		if err != nil {
			return nil, err
		}
		if len(s.rows) == 0 {
			return &table{sample: s}, nil
		}
		tables = append(tables, l.rate(s, o))
	}
	slices.SortStableFunc(tables, func(a, b *table) int { return slices.Compare(a.demerits[:], b.demerits[:]) })
	best := tables[0]
	if len(tables) > 1 && tables[1].demerits == best.demerits && len(best.rows[best.first].cells) > 1 {
		return nil, doubtDelimiter(best.failf(best.first, "could be split at %q or at %q; set `delimiter`", best.Delimiter, tables[1].Delimiter), best.Delimiter)
	}
	if !strings.HasSuffix(best.Delimiter, " ") && best.hasPaddedQuotes(atEOF) {
		l.Delimiter = best.Delimiter + " "
		return l.chooseTable(head, from, atEOF, o)
	}
	return best, nil
}

func (l *Layout) candidates(text []byte) (dialects []Dialect) {
	if l.Delimiter != "" {
		return []Dialect{l.Dialect}
	}
	delimiters := slices.Clone(usualDelimiters)
	if l.Decimal == "," { // the first is that of a single column, whose numbers it must not split
		delimiters[0], delimiters[1] = delimiters[1], delimiters[0]
	}
	for _, delimiter := range delimiters {
		d := l.Dialect
		if d.Delimiter = delimiter; d.check() == nil && (len(dialects) == 0 || bytes.Contains(text, []byte(delimiter))) {
			dialects = append(dialects, d)
		}
	}
	return dialects
}

func (l *Layout) rate(s *sample, o format.Options) *table {
	t := &table{sample: s, sure: true}
	declared := false // the rows are as the declared columns would have them
	if l.HasHeader {
		search := s.rows[:min(len(s.rows), mostTitleRows)]
		if o.SkipRows != nil {
			search = search[:1]
		}
		if row := slices.IndexFunc(search, func(r sampleRow) bool { return namesColumns(r.cells, o.Columns) }); row >= 0 {
			t.first, declared = row, true
			// A row above that is as wide and as full as the header may be a record, or the real header.
			t.sure = s.rows[row].afterBlank || !slices.ContainsFunc(s.rows[:row], func(r sampleRow) bool {
				return len(r.cells) == len(s.rows[row].cells) && r.filled() >= s.rows[row].filled() && s.head[r.start] != '#'
			})
		} else if o.SkipRows == nil {
			t.first, t.sure = s.findTable()
		}
	} else {
		declared = usualWidth(s.rows) == len(o.Columns)
	}
	width, misfits := len(s.rows[t.first].cells), s.misfits(t.first)
	if !l.HasHeader {
		width = usualWidth(s.rows)
		misfits = s.misfits(max(0, slices.IndexFunc(s.rows, func(r sampleRow) bool { return len(r.cells) == width })))
	}
	if width < 2 {
		misfits = 0 // so that a single column keeps the first delimiter, and stray separators are noticed
	}
	t.demerits = [...]int{count(!declared), count(width < 2), count(!t.sure), misfits, t.first}
	return t
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (l *Layout) readEmpty(t *table, declared []format.Column) {
	l.Start, l.Columns = int64(len(t.head)), declared
	for range declared {
		l.Fields = append(l.Fields, absentField)
	}
}

func (l *Layout) readHeader(t *table, o format.Options) error {
	header := t.rows[t.first]
	if err := l.doubtHeader(t, o); err != nil {
		return err
	}
	l.SkipRows, l.Start = int(t.line(header))-1, int64(header.next)
	names := header.cells
	l.MinFields, l.MaxFields = len(names), len(names)
	if trailing := t.trailingWidth(header); trailing > len(names) {
		l.MinFields, l.MaxFields = trailing, trailing
	}
	// Fields at the end with neither a name nor values come from trailing separators.
	used := max(1, header.used())
	for _, r := range t.rows[t.first+1:] {
		if len(r.cells) == len(names) {
			used = max(used, r.used())
		}
	}
	if used < len(names) {
		names, l.MinFields = names[:used], used
	}
	if slices.ContainsFunc(t.rows[t.first+1:], func(r sampleRow) bool { return len(r.cells) == len(names) }) {
		l.MinFields = len(names)
	}
	l.Header = uniqueNames(names)
	if err := l.matchNames(names, o.Columns); err != nil {
		return format.Failf(t.line(header), "%v", err)
	}
	t.first++
	return nil
}

// doubtHeader says why the row that should be the header may not be one.
func (l *Layout) doubtHeader(t *table, o format.Options) error {
	header := t.rows[t.first]
	text, named := t.text(header), namesColumns(header.cells, o.Columns)
	switch {
	case header.fields > format.MaxColumns || header.flaw == tooManyQuoted:
		return format.Failf(t.line(header), tooWide, format.MaxColumns)
	case !utf8.ValidString(text):
		return format.Failf(t.line(header), "%s", value.NotUTF8(text))
	case header.flaw != sound:
		return t.failf(t.first, "should be the header, but its quotes do not pair up; check `delimiter`, `quote`, `escape` and `skip_rows`")
	case !t.sure:
		err := t.failf(0, "may be a title or the header; set `skip_rows` to %d if line %d is the header, else to %d, and check `delimiter`",
			t.line(header)-1, t.line(header), t.line(t.rows[0])-1)
		return &Doubt{err, "skip_rows", func(o *format.Options) { o.SkipRows = new(int(t.line(header)) - 1) }}
	case named:
		return nil
	}
	switch _, data := t.looks(t.first); {
	case data && o.Header == nil:
		err := t.failf(t.first, "looks like data, not column names; set `header` to false, or to true if these are the names")
		return &Doubt{err, "header", func(o *format.Options) { o.Header = new(false) }}
	case o.Quote == nil && len(text) > 2 && !slices.ContainsFunc(header.cells, func(c string) bool { return len(c) < 2 || c[0] != '\'' || c[len(c)-1] != '\'' }):
		err := t.failf(t.first, "has its names in single quotes; set `quote` to \"'\"")
		return &Doubt{err, "quote", func(o *format.Options) { o.Quote = new("'") }}
	case o.Delimiter == "":
		if other := t.unusualDelimiter(); other != "" {
			return doubtDelimiter(t.failf(t.first, "seems to be split at %q; set `delimiter`", other), other)
		}
	}
	return nil
}

const tooWide = "the file has more than the limit of %d columns; check `delimiter` and the line ends"

// unusualDelimiter finds one that Inspect does not try, if every row has it equally often.
func (t *table) unusualDelimiter() string {
	rows := t.rows[t.first:]
	header, others := t.text(rows[0]), []string{"||", "~|~", "|~|", "^|^"}
	if len(rows[0].cells) == 1 {
		others = []string{"::", ":", "^", "~", "¦", "§", "\x1f"}
	}
	for _, other := range others {
		n := strings.Count(header, other)
		if n > 0 && len(rows) > 1 && (len(rows[0].cells) == 1 || len(rows[0].cells)-1 == n*strings.Count(other, t.Delimiter)) &&
			!slices.ContainsFunc(rows, func(r sampleRow) bool { return strings.Count(t.text(r), other) != n }) {
			return other
		}
	}
	return ""
}

// readWidth settles the fields of a file with no header.
func (l *Layout) readWidth(t *table, declared []format.Column) error {
	width := max(1, usualWidth(t.rows))
	if width > format.MaxColumns {
		return format.Failf(t.line(t.rows[0]), tooWide, format.MaxColumns)
	}
	fits := func(r sampleRow) bool { return len(r.cells) == len(declared) }
	if len(declared) > 1 && fits(t.rows[0]) {
		width = len(declared) // however many bad records follow
	}
	named := width
	if len(declared) > 0 && width > len(declared) && !slices.ContainsFunc(declared, func(c format.Column) bool { return c.From != "" }) &&
		!slices.ContainsFunc(t.rows, func(r sampleRow) bool { return len(r.cells) == width && r.used() > len(declared) }) {
		named = len(declared)
	}
	l.Header, l.MinFields, l.MaxFields = uniqueNames(make([]string, named)), width, width
	if err := l.matchPositions(declared); err != nil {
		return format.Failf(t.line(t.rows[0]), "%v", err)
	}
	return nil
}
