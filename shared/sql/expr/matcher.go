package expr

import (
	"regexp"
	"regexp/syntax"
	"sort"
	"unicode/utf8"
)

// matcher is a regular expression. The commonest kind for splitting and cleaning, one class of
// characters such as \s+ or [^0-9], is matched by a plain loop that allocates nothing.
type matcher struct {
	*regexp.Regexp
	class   []rune // the first and last of each range, in order; nil for any other pattern
	ascii   [utf8.RuneSelf]bool
	repeats bool
}

func newMatcher(pattern string) (*matcher, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	m := &matcher{Regexp: re, repeats: tree.Op == syntax.OpPlus && tree.Flags&syntax.NonGreedy == 0}
	if m.repeats {
		tree = tree.Sub[0]
	}
	if tree.Op == syntax.OpCharClass {
		m.class = tree.Rune
	} else if tree.Op == syntax.OpLiteral && len(tree.Rune) == 1 && tree.Flags&syntax.FoldCase == 0 {
		m.class = []rune{tree.Rune[0], tree.Rune[0]}
	}
	for r := range m.ascii {
		m.ascii[r] = m.inClass(rune(r))
	}
	return m, nil
}

func (m *matcher) inClass(r rune) bool {
	i := 2 * sort.Search(len(m.class)/2, func(i int) bool { return m.class[2*i+1] >= r })
	return i < len(m.class) && m.class[i] <= r
}

// find is FindAllStringSubmatchIndex, with a result that lasts until the next call.
func (c *call) find(m *matcher, s string, limit int) [][]int {
	if m.class == nil && limit != 1 {
		return m.FindAllStringSubmatchIndex(s, limit)
	}
	if m.class == nil {
		match := m.FindStringSubmatchIndex(s)
		if match == nil {
			return nil
		}
		c.matches = append(c.matches[:0], match)
		return c.matches
	}
	bounds := c.bounds[:0]
	for i, r := range s {
		if r < utf8.RuneSelf && !m.ascii[r] || r >= utf8.RuneSelf && !m.inClass(r) {
			continue
		}
		if last := len(bounds) - 1; m.repeats && last > 0 && bounds[last] == i {
			bounds[last] += utf8.RuneLen(r)
		} else if len(bounds) == 2*limit {
			break
		} else {
			bounds = append(bounds, i, i+utf8.RuneLen(r))
		}
	}
	c.bounds, c.matches = bounds, c.matches[:0]
	for ; len(bounds) > 0; bounds = bounds[2:] {
		c.matches = append(c.matches, bounds[:2])
	}
	return c.matches
}
