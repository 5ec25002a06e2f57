package infer

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/jsonpath"
)

// adjust changes one setting that the samples, or the failure to take them, call for. It reports
// whether it did, and sets none twice.
func (f *Findings) adjust(samples []*sample, err error) bool {
	if doubt, ok := errors.AsType[*csv.Doubt](err); ok {
		if slices.ContainsFunc(f.Doubts, func(d Doubt) bool { return d.Setting == doubt.Setting }) {
			return false
		}
		doubt.Assume(&f.Options.Options)
		f.Doubts = append(f.Doubts, Doubt{doubt.Setting, doubt.Error()})
		return true
	}
	samples = slices.DeleteFunc(slices.Clone(samples), func(s *sample) bool { return s == nil || s.plan.Empty() })
	o := &f.Options
	switch {
	case len(samples) == 0:
		return false
	case samples[0].delimited() == nil:
		return propose(&o.Records, wrapper(samples))
	case o.Delimiter == "" && o.Decimal == "" && splitsNumbers(samples[0]):
		o.Decimal = ","
		f.Doubts = append(f.Doubts, Doubt{"decimal", `"," if lines like 3,14 are one number; if they are two, the header lacks a name`})
		return true
	default:
		return propose(&o.Escape, escape(samples)) || err == nil && propose(&o.Footer, footer(samples))
	}
}

func propose(setting *string, found string) bool {
	if *setting != "" || found == "" {
		return false
	}
	*setting = found
	return true
}

// wrapper returns the path of the array that holds the records, if each file is one document
// around it, or if its documents hold nothing else.
func wrapper(samples []*sample) string {
	layout := samples[0].plan.Streams[0].JSON
	if layout == nil || !all(samples, func(s *sample) bool {
		other := s.plan.Streams[0].JSON
		return other != nil && (other.Wrapper == layout.Wrapper || other.Wrapper == "") && len(other.Steps) == 0 &&
			(s.records <= 1 || all(s.values[0], hasOneKey))
	}) {
		return ""
	}
	return layout.Wrapper
}

func hasOneKey(object string) bool {
	keys := 0
	for range jsonpath.Members(object) {
		keys++
	}
	return keys == 1
}

var commaNumber = regexp.MustCompile(`^-?[\d.]+,\d+$`)

// splitsNumbers reports whether a file of one column has no other fault than decimal commas.
func splitsNumbers(s *sample) bool {
	return len(s.values) == 1 && len(s.bad) > 0 && all(s.bad, func(r badRecord) bool { return commaNumber.MatchString(r.text) })
}

func escape(samples []*sample) string {
	for _, s := range samples {
		if slices.ContainsFunc(s.bad, func(r badRecord) bool { return strings.Contains(r.text, `\"`) }) {
			return `\`
		}
	}
	return ""
}

// trailer matches how a line that sums up a file begins. Any other odd last line may be a record
// that was cut short, and must not be passed over.
var trailer = regexp.MustCompile(`(?i)^"?(?:(?:(?:grand |sub)?total[se]?|totaal|sum|summe|gesamt|gesamtsumme|trailer|trl|footer|eof|end|ende|(?:row|record) ?count|count|rows|records|generated|exported)\b|\(?\d+ (?:rows?|records?)\b|#|\*\*)`)

var digits = regexp.MustCompile(`\d+`)

// footer returns a pattern for the trailer that ends every file, if there is one.
func footer(samples []*sample) string {
	pattern := func(s *sample) string {
		return "^" + digits.ReplaceAllLiteralString(regexp.QuoteMeta(trailer.FindString(s.last)), `\d+`)
	}
	if !all(samples, func(s *sample) bool {
		return s.delimited() != nil && s.endsInTrailer() && pattern(s) == pattern(samples[0])
	}) {
		return ""
	}
	return pattern(samples[0])
}

func (s *sample) endsInTrailer() bool {
	start := strings.TrimPrefix(trailer.FindString(s.last), `"`)
	if start == "" || s.records < 2 {
		return false
	}
	firsts := s.values[0]
	if len(s.bad) == 0 || s.bad[len(s.bad)-1].text != s.last {
		// As wide as a record, it must be totals, or have a gap or a word where the records have numbers.
		delimiter := s.delimited().Delimiter
		firsts = firsts[:max(0, len(firsts)-1)]
		if !s.delimited().IsTotals(s.last) && !strings.Contains(s.last+delimiter, delimiter+delimiter) && !all(firsts, hasDigit) {
			return false
		}
	}
	return !slices.ContainsFunc(firsts, func(text string) bool { return trailer.FindString(text) == start })
}

// oddNulls are markers that the reader does not take for null by itself.
var oddNulls = []string{"-", "--", "---", "–", "—", "?", ".", "..", "n.a.", "N.A.", "n/d", "missing"}

// proposeNulls lists the markers in use, if a column of numbers has an odd one, or any has a
// database's \N. The list applies to text as well, so it must take nothing from that.
func (f *Findings) proposeNulls(columns []*column) {
	isNull := func(text string) bool { return csv.IsUsualNull(text) || slices.Contains(oddNulls, text) }
	var nulls, words []string
	needed := false
	for _, c := range columns {
		trial := column{texts: c.texts}
		trial.sift(isNull)
		typed := areBooleans(trial.values) || all(trial.values, func(text string) bool { return isNumeral(text) || isTime(text) })
		for _, marker := range trial.markers {
			switch {
			case marker == `\N` || typed && len(trial.values) > 0:
				nulls, needed = append(nulls, marker), needed || marker == `\N` || !csv.IsUsualNull(marker)
			case !typed:
				words = append(words, marker)
			}
		}
	}
	if !needed || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(nulls, word) }) {
		return
	}
	slices.Sort(nulls)
	f.Options.Nulls = slices.Compact(nulls)
	for _, c := range columns {
		c.sift(func(text string) bool { return slices.Contains(f.Options.Nulls, text) })
	}
}

func isTime(text string) bool {
	return hasDigit(text) && strings.Trim(text, "0123456789-/.:+ TZ") == ""
}
