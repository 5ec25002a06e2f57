package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// style is one way to write numbers.
type style struct{ decimal, thousands string }

// styles has those without groups first.
var styles = []style{{".", ""}, {",", ""}, {".", ","}, {",", "."}, {".", " "}, {",", " "}, {".", "'"}, {",", "'"}}

// numbers is a column whose values are numbers in each of some styles.
type numbers struct {
	*column
	styles []style
}

func (n numbers) allows(decimal string) bool {
	return slices.ContainsFunc(n.styles, func(s style) bool { return s.decimal == decimal })
}

// settleNumbers chooses the one style that a source has, and types the columns that fit it.
func (f *Findings) settleNumbers(columns []*column, depth Depth) {
	var candidates []numbers
	for _, c := range columns {
		if c.settled() {
			continue
		}
		if fitting := stylesOf(c.values, style{f.Options.Decimal, f.Options.Thousands}); len(fitting) == 0 {
			if depth == Thorough {
				c.noteStrays()
			} else if len(c.values) > 0 && isNumeral(c.values[0]) && whyText(c, depth) == "" {
				if c.noteStrays(); c.Mixed {
					c.InDoubt, c.Remark = true, "a few of its values are not numbers"
				}
			}
		} else if reason := whyText(c, depth); reason != "" {
			c.settle(record.String, reason)
		} else {
			candidates = append(candidates, numbers{c, fitting})
		}
	}
	chosen, doubted := f.chooseStyle(candidates, len(columns))
	for _, n := range candidates {
		switch {
		case slices.ContainsFunc(doubted, func(d numbers) bool { return d.column == n.column }):
			kind := record.String
			if depth == Thorough {
				kind = record.Double
			}
			n.settle(kind, "its separator may mark decimals or thousands")
			n.InDoubt = true
		case slices.Contains(n.styles, chosen):
			n.settleNumber(chosen)
		default:
			n.settle(record.String, "numbers, but written in another way than the other columns")
			n.InDoubt = true
		}
	}
}

// noteStrays points out the few words, such as units or #DIV/0!, in a column of numbers.
func (c *column) noteStrays() {
	strays := 0
	for _, text := range c.values {
		if !isNumeral(text) || strings.Contains(text[1:], "-") {
			strays++
		}
	}
	if c.Mixed = strays > 0 && strays <= len(c.values)/4; c.Mixed {
		c.Remark = fmt.Sprintf("numbers, but for %d of %d values; to make it a number, list those in `nulls` or allow them in max_rejects", strays, len(c.values))
	}
}

// stylesOf lists the styles that agree with what is given, and in which every value is a number.
func stylesOf(values []string, given style) []style {
	fitting := slices.DeleteFunc(slices.Clone(styles), func(s style) bool {
		return given.decimal != "" && s.decimal != given.decimal || given.thousands != "" && s.thousands != given.thousands
	})
	if !slices.ContainsFunc(values, hasDigit) || !isNumeral(values[0]) && hasDigit(values[0]) {
		return nil
	}
	marked := slices.DeleteFunc(slices.Clone(values), isInteger)
	return slices.DeleteFunc(fitting, func(s style) bool {
		return len(marked) > 0 && (!fits(marked, record.Double, value.Options{Decimal: s.decimal, Thousands: s.thousands}) || s.groupsCodes(values))
	})
}

// groupsCodes reports whether the groups are those of phone numbers or IP addresses: all as many.
func (s style) groupsCodes(values []string) bool {
	if s.thousands != "." && s.thousands != " " {
		return false
	}
	groups := strings.Count(values[0], s.thousands)
	return groups > 1 && all(values, func(text string) bool {
		return strings.Count(text, s.thousands) == groups && !strings.Contains(text, s.decimal)
	})
}

// chooseStyle goes by the columns that only one decimal mark fits. If there are none, it returns
// those that either mark fits with different results.
func (f *Findings) chooseStyle(candidates []numbers, width int) (chosen style, doubted []numbers) {
	evidence := false
	for _, n := range candidates {
		if n.allows(".") != n.allows(",") {
			evidence = true
		} else if n.has(",") || n.has(".") && (f.Delimiter != "," || width == 1) {
			doubted = append(doubted, n) // where commas part the fields, a point is a decimal point
		}
	}
	if !evidence && len(doubted) > 0 {
		f.Doubts = append(f.Doubts, separatorDoubt(doubted[0].column))
		return styles[0], doubted
	}
	best := [2]int{-1}
	for _, s := range styles {
		var score [2]int // the columns that fit: those that are evidence, and all
		for _, n := range candidates {
			if slices.Contains(n.styles, s) {
				if score[1]++; n.allows(".") != n.allows(",") {
					score[0]++
				}
			}
		}
		if slices.Compare(score[:], best[:]) > 0 {
			chosen, best = s, score
		}
	}
	if evidence || chosen != styles[0] {
		f.Options.Decimal, f.Options.Thousands = chosen.decimal, chosen.thousands
	}
	return chosen, nil
}

func (c *column) has(mark string) bool {
	return slices.ContainsFunc(c.values, func(text string) bool { return strings.Contains(text, mark) })
}

func separatorDoubt(c *column) Doubt {
	mark, other := ".", ","
	if c.has(other) {
		mark, other = other, mark
	}
	return Doubt{"decimal", fmt.Sprintf("%q if a value like 1%[1]s234 in %s has decimals; if it means 1234, %q and add thousands: %[1]q",
		mark, value.Quote(c.Name), other)}
}

// codeName matches the names of columns whose digits are no quantity.
var codeName = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:zip|zipcode|postal|postcode|plz|phone|telephone|fax|ssn|isbn|ean|upc|gtin|fips)(?:$|[^a-z])`)

// whyText says why a column of numerals must stay text, if it must.
func whyText(c *column, depth Depth) string {
	for _, text := range c.values {
		reason := value.WhyCode(text)
		// A query keeps such a number exact, and must order it as one.
		if reason == "" && depth == Thorough && len(strings.TrimPrefix(text, "-")) > value.SafeDigits && isInteger(text) {
			reason = "so many digits are likely an identifier"
		}
		if reason != "" {
			return reason
		}
	}
	if slices.ContainsFunc(c.values, func(text string) bool { return strings.ContainsAny(text, "eE") }) &&
		!slices.ContainsFunc(c.values, func(text string) bool { return strings.ContainsAny(text[1:], ".,+-") }) {
		return "the letter may be part of a code"
	}
	if depth == Thorough && codeName.MatchString(c.Name) && all(c.values, isInteger) {
		return "by its name a code, which may have leading zeros"
	}
	return ""
}

func (c *column) settleNumber(s style) {
	size := measure(c.values, s.decimal[0])
	c.Type = size.exactType()
	switch {
	case c.Type.Kind == record.Int:
		c.Remark = timeInDisguise(c)
	case c.Type.Kind == record.Double && size.scale == 2 && size.leastScale == 2 && !size.floating:
		c.Remark = "for exact sums, use decimal(18,2)"
	}
}

// size is what the values of a column ask of a type.
type size struct {
	whole, scale, leastScale int  // digits before and after the point
	floating                 bool // some have an exponent, or are not finite
	inexact                  bool // a double would lose digits of some
	past64Bits               bool
}

func measure(values []string, point byte) size {
	s := size{leastScale: record.MaxPrecision}
	for _, text := range values {
		whole, scale, floating := value.CountDigits(text, point)
		s.whole, s.scale, s.leastScale = max(s.whole, whole), max(s.scale, scale), min(s.leastScale, scale)
		s.floating, s.inexact = s.floating || floating, s.inexact || value.TooLongForDouble(text, point)
		s.past64Bits = s.past64Bits || whole > 18 && !fits([]string{text}, record.Int, value.Options{})
	}
	return s
}

func (s size) exactType() record.Type {
	switch {
	case !s.floating && s.scale == 0 && !s.past64Bits:
		return record.Of(record.Int)
	case !s.inexact:
		return record.Of(record.Double)
	case !s.floating && s.whole+s.scale <= record.MaxPrecision:
		return record.DecimalOf(record.MaxPrecision, s.scale)
	default:
		return record.Of(record.String)
	}
}

// fits reports whether the reader would take every text.
func fits(texts []string, kind record.Kind, o value.Options) bool {
	parser, err := value.NewParser(record.Of(kind), o)
	ok := err == nil
	var out record.Vector
	// Most attempts fail at once, so the batches start small.
	for n := 1; ok && len(texts) > 0; n *= 8 {
		n = min(n, len(texts))
		out.Reset(record.Of(kind), n)
		parser.Parse(texts[:n], &out, func(int, string) { ok = false })
		texts = texts[n:]
	}
	return ok
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func hasDigit(text string) bool { return strings.ContainsFunc(text, isDigit) }

func isInteger(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !isDigit(r) })
}

// isNumeral reports whether a text has only what numbers have, in any style.
func isNumeral(text string) bool {
	return hasDigit(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return !isDigit(r) && !strings.ContainsRune("+-−.,eE'’ \u00a0\u202f\u2009", r)
	})
}
