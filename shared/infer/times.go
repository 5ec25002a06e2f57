package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// An order is the directives for the three parts of a date, but for the year's, which goes by its length.
type order [3]string

var orders = []order{{"%d", "%m", "year"}, {"%m", "%d", "year"}, {"year", "%m", "%d"}}

// mostFormats is how many spellings one column may have.
const mostFormats = 4

// dateShape matches the dates that need a format, and any time of day after them.
var dateShape = regexp.MustCompile(`^\d\d?([-/.]|\. | )(\d\d?|[A-Za-z]{3})([-/.]|\. | )(\d{4}|\d\d)` +
	`(?:(,? +|T)\d\d?:\d\d(:\d\d)?([.,]\d+)?([ \x{a0}\x{202f}]?[AaPp]\.?[Mm]\.?)?( ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?$`)

// reading is one order in which all the values of a column are dates.
type reading struct {
	order   order
	formats []string
}

// settleTimes finds the dates and timestamps among the columns that are not yet settled.
func settleTimes(columns []*column, depth Depth) {
	open := map[*column][]reading{}
	proven := map[order]*column{}
	for _, c := range columns {
		if c.settled() || !hasDigit(c.values[0]) || slices.ContainsFunc(c.values, isInteger) {
			continue
		}
		if fits(c.values, record.Timestamp, value.Options{}) {
			c.settleTime(nil)
		} else if found := readings(c.values); len(found) == 1 {
			c.settleTime(found[0].formats)
			if !strings.Contains(found[0].formats[0], "%b") {
				proven[found[0].order] = c
			}
		} else if len(found) > 1 {
			open[c] = found
		}
	}
	for c, found := range open {
		if i := slices.IndexFunc(found, func(r reading) bool { return proven[r.order] != nil }); i >= 0 && len(proven) == 1 &&
			proven[found[i].order].Formats[0][:3] == found[i].formats[0][:3] {
			c.settleTime(found[i].formats)
			c.Remark = "day and month are in the order that " + value.Quote(proven[found[i].order].Name) + " proves"
			continue
		}
		var names []string
		for _, r := range found {
			c.Choices, names = append(c.Choices, r.formats), append(names, r.formats[0])
		}
		if depth == Thorough {
			c.settleTime(nil)
		}
		c.InDoubt = depth == Quick
		c.Remark = "every sampled value fits both " + strings.Join(names, " and ")
	}
}

func (c *column) settleTime(formats []string) {
	c.Type, c.Formats = record.Of(record.Timestamp), formats
	if !c.has(":") && (len(c.Choices) > 0 || fits(c.values, record.Date, value.Options{Formats: formats})) {
		c.Type = record.Of(record.Date)
	}
}

func readings(values []string) (found []reading) {
	for _, o := range orders {
		if formats := o.formats(values); formats != nil {
			found = append(found, reading{o, formats})
		}
	}
	return found
}

// formats returns those that read all the values in this order, or nil.
func (o order) formats(values []string) (formats []string) {
	for len(values) > 0 && len(formats) < mostFormats {
		next := o.format(values[0])
		rest := misfits(values, next)
		if len(rest) > 0 && rest[0] == values[0] {
			return nil
		}
		formats, values = append(formats, next), rest
	}
	if len(values) > 0 {
		return nil
	}
	if i := slices.Index(formats, "iso"); i >= 0 {
		formats = append(slices.Delete(formats, i, i+1), "iso")
	}
	return formats
}

func misfits(values []string, format string) (rest []string) {
	timestamp := record.Of(record.Timestamp)
	o := value.Options{Formats: []string{format}}
	parser, err := value.NewParser(timestamp, o)
	if err != nil || !fits(values[:1], record.Timestamp, o) {
		return values
	}
	var out record.Vector
	out.Reset(timestamp, len(values))
	parser.Parse(values, &out, func(row int, _ string) { rest = append(rest, values[row]) })
	return rest
}

// format spells the shape of one value. For a shape that this order cannot have, it is "iso".
func (o order) format(text string) string {
	m := dateShape.FindStringSubmatch(text)
	if m == nil || m[1] != m[3] {
		return "iso"
	}
	separator, month, year := m[1], m[2], "%Y"
	if len(m[4]) == 2 {
		year = "%y"
	}
	switch named := !hasDigit(month); {
	case named && o == orders[0]:
		o[1] = "%b"
	case named, separator == " ":
		return "iso"
	// Such as 1.2.10 is a version, and nobody writes the year first without padding the rest.
	case year == "%y" && (separator != "/" || o[0] == "year") && strings.IndexFunc(text+" ", func(r rune) bool { return r == ' ' || r == 'T' }) != len("01.02.03"):
		return "iso"
	}
	return strings.Replace(strings.Join(o[:], separator), "year", year, 1) + clockFormat(m[5], m[6], m[7], m[8], m[9])
}

func clockFormat(separator, seconds, fraction, meridiem, zone string) string {
	if separator == "" {
		return ""
	}
	spaced := func(text, directive string) string {
		if strings.TrimSpace(text) != text {
			return " " + directive
		}
		return directive
	}
	format := "%H:%M"
	if meridiem != "" {
		format = "%I:%M"
	}
	if seconds != "" {
		format += ":%S"
	}
	if fraction != "" {
		format += fraction[:1] + "%f"
	}
	if meridiem != "" {
		format += spaced(meridiem, "%p")
	}
	if zone != "" {
		format += spaced(zone, "%z")
	}
	return separator + format
}

var timeName = regexp.MustCompile(`(?i)time|date|day|epoch|created|updated|(?:^|_)(?:ts|at|dt)$`)

// timeInDisguise says how to read integers as the times that, by their name and size, they may be.
func timeInDisguise(c *column) string {
	digits := len(c.values[0])
	if !timeName.MatchString(c.Name) || !all(c.values, func(text string) bool { return len(text) == digits }) {
		return ""
	}
	guess := map[int]string{8: "%Y%m%d", 10: "epoch_s", 13: "epoch_ms", 14: "%Y%m%d%H%M%S", 16: "epoch_us"}[digits]
	if guess == "" || !fits(c.values, record.Timestamp, value.Options{Formats: []string{guess}}) {
		return ""
	}
	kind := record.Timestamp
	if digits == len("20060102") {
		kind = record.Date
	}
	return fmt.Sprintf("if it is a time, use {type: %s, format: %q}", kind, guess)
}
