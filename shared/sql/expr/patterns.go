package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

func addPatterns(l library) {
	l.add("like", 2, 3, buildLike)
	l.add("ilike", 2, 3, func(_ string, args []*Expr) (_ *Expr, err error) {
		for i, arg := range args {
			if args[i], err = Call("lower", arg); err != nil {
				return nil, err
			}
		}
		return Call("like", args...)
	})
	matches := func(_ *call, re *matcher, s string) int64 { return bit(re.MatchString(s)) }
	l.add("regexp_matches,regexp_like", 2, 3, func(name string, args []*Expr) (*Expr, error) {
		return withRegexp(name, boolType, args, 2, "%s", ints, matches)
	})
	l.add("regexp_full_match", 2, 3, func(name string, args []*Expr) (*Expr, error) {
		return withRegexp(name, boolType, args, 2, `\A(?:%s)\z`, ints, matches)
	})
	l.add("regexp_extract", 2, 4, extraction(stringType, func(c *call, re *matcher, s string, group int) string {
		if found := c.find(re, s, 1); len(found) > 0 && found[0][2*group] >= 0 {
			return s[found[0][2*group]:found[0][2*group+1]]
		}
		return ""
	}))
	l.add("regexp_extract_all", 2, 4, extraction(record.ListOf(stringType), func(c *call, re *matcher, s string, group int) string {
		b := c.openList()
		for _, match := range c.find(re, s, -1) {
			if match[2*group] < 0 {
				b = append(b, "null,"...)
			} else {
				b = appendString(b, s[match[2*group]:match[2*group+1]])
			}
		}
		return c.closeList(b)
	}))
	l.add("regexp_split_to_array,string_split_regex,str_split_regex", 2, 3, func(name string, args []*Expr) (*Expr, error) {
		return withRegexp(name, record.ListOf(stringType), args, 2, "%s", texts, func(c *call, re *matcher, s string) string {
			b, start := c.openList(), 0
			for _, match := range c.find(re, s, -1) {
				if match[1] > 0 && match[0] < len(s) {
					b, start = appendString(b, s[start:match[0]]), match[1]
				}
			}
			return c.closeList(appendString(b, s[start:]))
		})
	})
	l.add("regexp_replace", 3, 4, buildRegexpReplace)
}

// withPattern builds a function of a text and a pattern. A constant pattern is compiled now, and
// any other each time it differs from the row before.
func withPattern[P, R any](name string, t record.Type, args []*Expr, compile func(string) (P, error),
	result func(*record.Vector) []R, f func(c *call, pattern P, s string) R,
) (*Expr, error) {
	if err := coerceEach(args, stringType); err != nil {
		return nil, err
	}
	if text, ok := args[1].text(); ok {
		pattern, err := compile(text)
		if err != nil {
			return nil, err
		}
		return apply(name, t, strict, map1(texts, result, func(c *call, s string) R { return f(c, pattern, s) }), args...), nil
	}
	return applyWithState(name, t, strict, func() kernel {
		last := ""
		pattern, err := compile(last)
		return map2(texts, texts, result, func(c *call, s, text string) (none R) {
			if text != last {
				last = strings.Clone(text)
				pattern, err = compile(last)
			}
			if err != nil {
				c.failf("%v", err)
				return none
			}
			return f(c, pattern, s)
		})
	}, args...), nil
}

func buildLike(name string, args []*Expr) (_ *Expr, err error) {
	escape := ""
	if len(args) == 3 {
		if escape, err = literalText("ESCAPE character", args[2]); err != nil {
			return nil, err
		}
		if utf8.RuneCountInString(escape) > 1 {
			return nil, errors.New("ESCAPE takes one character")
		}
	}
	compile := func(pattern string) (func(string) bool, error) { return compileLike(pattern, escape) }
	return withPattern(name, boolType, args, compile, ints, func(_ *call, matches func(string) bool, s string) int64 { return bit(matches(s)) })
}

// compileLike searches for the texts between the % signs in turn, or with a _ uses a regexp.
func compileLike(pattern, escape string) (func(string) bool, error) {
	var parts []string
	var part, expression strings.Builder
	escaped, wild := false, false
	for _, r := range pattern {
		switch letter := string(r); {
		case !escaped && letter == escape:
			escaped = true
		case !escaped && r == '%':
			parts = append(parts, part.String())
			part.Reset()
			expression.WriteString(".*")
		case !escaped && r == '_':
			wild = true
			expression.WriteString(".")
		default:
			escaped = false
			part.WriteString(letter)
			expression.WriteString(regexp.QuoteMeta(letter))
		}
	}
	if escaped {
		return nil, fmt.Errorf("the pattern %s ends with its escape character", value.Quote(pattern))
	}
	if wild {
		re, err := regexp.Compile(`(?s)\A` + expression.String() + `\z`)
		if err != nil {
			return nil, err
		}
		return re.MatchString, nil
	}
	last := part.String()
	if len(parts) == 0 {
		return func(s string) bool { return s == last }, nil
	}
	return func(s string) bool {
		s, ok := strings.CutPrefix(s, parts[0])
		for i := 1; ok && i < len(parts); i++ {
			_, s, ok = strings.Cut(s, parts[i])
		}
		return ok && strings.HasSuffix(s, last)
	}, nil
}

// withRegexp is withPattern for a regular expression, set in a frame, with options at args[optionsAt].
func withRegexp[R any](name string, t record.Type, args []*Expr, optionsAt int, frame string,
	result func(*record.Vector) []R, f func(c *call, re *matcher, s string) R,
) (_ *Expr, err error) {
	options := ""
	if len(args) > optionsAt {
		if options, err = literalText("list of options", args[optionsAt]); err != nil {
			return nil, err
		}
		if strings.Trim(options, "cilsg") != "" {
			return nil, fmt.Errorf("unknown option in %q; the options are c, i, l, s and g", options)
		}
	}
	return withPattern(name, t, args, func(pattern string) (*matcher, error) {
		if strings.Contains(options, "l") {
			pattern = regexp.QuoteMeta(pattern)
		}
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, err
		}
		for _, flag := range []string{"i", "s"} {
			if strings.Contains(options, flag) {
				pattern = "(?" + flag + ")" + pattern
			}
		}
		return newMatcher(fmt.Sprintf(frame, pattern))
	}, result, f)
}

// hasGroup fails the row if the pattern lacks a group.
func (c *call) hasGroup(re *matcher, group int) bool {
	if group > re.NumSubexp() {
		c.failf("the pattern %s has no group %d", value.Quote(re.String()), group)
	}
	return group <= re.NumSubexp()
}

// tried returns the mistake that a call with a constant pattern makes on any text.
func tried(build builder) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		sample, err := build(name, append([]*Expr{Text("")}, args[1:]...))
		if err == nil && sample.scope == never {
			_, err = sample.Once(nil)
		}
		if err != nil {
			return nil, err
		}
		return build(name, args)
	}
}

func extraction(t record.Type, f func(c *call, re *matcher, s string, group int) string) builder {
	return tried(withDefault(3, Int(0), func(name string, args []*Expr) (*Expr, error) {
		group, ok := args[2].integer()
		if !ok || group < 0 {
			return nil, errors.New("the group must be a whole number, 0 for the whole match")
		}
		return withRegexp(name, t, args, 3, "%s", texts, func(c *call, re *matcher, s string) string {
			if !c.hasGroup(re, int(group)) {
				return ""
			}
			return f(c, re, s, int(group))
		})
	}))
}

func buildRegexpReplace(name string, args []*Expr) (*Expr, error) {
	count := 1
	if options, _ := args[len(args)-1].text(); len(args) == 4 && strings.Contains(options, "g") {
		count = -1
	}
	return withRegexp(name, stringType, args, 3, "%s", texts, func(c *call, re *matcher, s string) string {
		b, start, with := c.tail(), 0, c.args[2].Strings[c.row]
		for _, match := range c.find(re, s, count) {
			b, start = append(b, s[start:match[0]]...), match[1]
			for i := 0; i < len(with) && c.fits(len(b)); i++ {
				if with[i] != '\\' || i+1 == len(with) {
					b = append(b, with[i])
					continue
				}
				i++
				if group := int(with[i] - '0'); group > 9 {
					b = append(b, with[i])
				} else if c.hasGroup(re, group) && match[2*group] >= 0 {
					b = append(b, s[match[2*group]:match[2*group+1]]...)
				}
			}
		}
		return c.keep(append(b, s[start:]...))
	})
}
