package expr

import (
	"math"
	"net/url"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

func addStrings(l library) {
	l.fixed("lower,lcase", stringType, changeCase('A', unicode.ToLower), stringType)
	l.fixed("upper,ucase", stringType, changeCase('a', unicode.ToUpper), stringType)
	characters := signature(intType, map1(texts, ints, func(_ *call, s string) int64 { return int64(utf8.RuneCountInString(s)) }), stringType)
	l.add("char_length,character_length", 1, 1, characters)
	l.add("length,len", 1, 1, func(_ string, args []*Expr) (*Expr, error) {
		if args[0].is(record.List, record.JSON) {
			return apply("length", intType, strict, map1(texts, ints, jsonLength), args[0]), nil
		}
		return characters("char_length", args)
	})
	l.add("strlen,octet_length", 1, 1, overBytes(intType, map1(texts, ints, func(_ *call, s string) int64 { return int64(len(s)) })))
	for name, f := range map[string]func(s, set string) string{"trim": strings.Trim, "ltrim": strings.TrimLeft, "rtrim": strings.TrimRight} {
		l.add(name, 1, 2, withDefault(2, Text(" "),
			signature(stringType, map2(texts, texts, texts, func(_ *call, s, set string) string { return f(s, set) }), stringType)))
	}
	for names, f := range map[string]func(s, part string) bool{"starts_with,prefix": strings.HasPrefix, "ends_with,suffix": strings.HasSuffix} {
		l.fixed(names, boolType, map2(texts, texts, ints, func(_ *call, s, part string) int64 { return bit(f(s, part)) }), stringType, stringType)
	}
	l.add("contains", 2, 2, func(name string, args []*Expr) (*Expr, error) {
		if args[0].is(record.List) {
			return Call("list_contains", args...)
		}
		return signature(boolType, map2(texts, texts, ints, func(_ *call, s, part string) int64 { return bit(strings.Contains(s, part)) }), stringType)(name, args)
	})
	l.fixed("strpos,instr", intType, map2(texts, texts, ints, position), stringType, stringType)
	l.add("substring,substr", 2, 3, withDefault(3, Int(math.MaxInt64), signature(stringType, each(texts, substring), stringType, intType)))
	l.fixed("left", stringType, map2(texts, ints, texts, func(_ *call, s string, n int64) string { return s[:offset(s, n)] }), stringType, intType)
	l.fixed("right", stringType, map2(texts, ints, texts, func(_ *call, s string, n int64) string {
		if n == 0 || n == math.MinInt64 {
			return ""
		}
		return s[offset(s, -n):]
	}), stringType, intType)
	l.fixed("replace", stringType, each(texts, replace), stringType, stringType, stringType)
	l.fixed("translate", stringType, each(texts, translate), stringType, stringType, stringType)
	l.fixed("split_part", stringType, each(texts, splitPart), stringType, stringType, intType)
	l.fixed("reverse", stringType, map1(texts, texts, reverse), stringType)
	l.fixed("repeat", stringType, map2(texts, ints, texts, repeat), stringType, intType)
	l.add("lpad", 2, 3, withDefault(3, Text(" "), signature(stringType, pad(true), stringType, intType, stringType)))
	l.add("rpad", 2, 3, withDefault(3, Text(" "), signature(stringType, pad(false), stringType, intType, stringType)))
	l.fixed("ascii", intType, map1(texts, ints, func(_ *call, s string) int64 {
		r, size := utf8.DecodeRuneInString(s)
		return int64(r) * bit(size > 0)
	}), stringType)
	l.fixed("chr", stringType, map1(ints, texts, func(c *call, n int64) string {
		if n != int64(rune(n)) || !utf8.ValidRune(rune(n)) {
			c.failf("%s is not the number of a character", c.show(0))
		}
		return c.keep(utf8.AppendRune(c.tail(), rune(n)))
	}), intType)
	l.fixed("parse_filename", stringType, map1(texts, texts, func(_ *call, s string) string {
		_, name := path.Split(s[strings.LastIndexByte(s, '\\')+1:])
		return name
	}), stringType)
	l.fixed("url_decode", stringType, map1(texts, texts, func(c *call, s string) string {
		decoded, err := url.PathUnescape(s)
		if err != nil || !utf8.ValidString(decoded) {
			c.failf("%s is not percent-encoded UTF-8", value.Quote(s))
		}
		return decoded
	}), stringType)

	l.fixed("||", stringType, map2(texts, texts, texts, func(c *call, a, b string) string { return c.keep(append(append(c.tail(), a...), b...)) }), stringType, stringType)
	l.add("concat_ws", 2, many, buildConcat)
	l.add("concat", 1, many, func(_ string, args []*Expr) (*Expr, error) {
		return buildConcat("concat_ws", append([]*Expr{Text("")}, args...))
	})
}

// withDefault supplies the last of count arguments when it is left out.
func withDefault(count int, last *Expr, build builder) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		if len(args) < count {
			args = append(args, last)
		}
		return build(name, args)
	}
}

// overBytes builds a function of binary data, or of any other value's text.
func overBytes(result record.Type, k kernel) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		if args[0].is(record.Binary) {
			return apply(name, result, strict, k, args[0]), nil
		}
		return signature(result, k, stringType)(name, args)
	}
}

// changeCase maps letters. first starts the ASCII letters that change.
func changeCase(first byte, change func(rune) rune) kernel {
	return map1(texts, texts, func(c *call, s string) string {
		b := append(c.tail(), s...)
		for i, letter := range b {
			if letter >= utf8.RuneSelf {
				b = b[:i]
				for _, r := range s[i:] {
					b = utf8.AppendRune(b, change(r))
				}
				break
			}
			b[i] ^= byte(bit(letter-first < 26)) << 5
		}
		return c.keep(b)
	})
}

// offset returns where s is n characters from its start, or for a negative n from its end.
func offset(s string, n int64) int {
	if n < 0 {
		n = max(n+int64(utf8.RuneCountInString(s)), 0)
	}
	if n < int64(len(s)) {
		for i := range s {
			if n--; n < 0 {
				return i
			}
		}
	}
	return len(s)
}

func position(_ *call, s, part string) int64 {
	i := strings.Index(s, part)
	if i < 0 {
		return 0
	}
	return int64(utf8.RuneCountInString(s[:i])) + 1
}

// substring follows standard SQL: positions before the first character are empty.
func substring(c *call, row int) string {
	s, start, length := c.args[0].Strings[row], c.args[1].Ints[row], c.args[2].Ints[row]
	if length < 0 {
		c.failf("the length of a substring is negative: %s", c.show(2))
		return ""
	}
	if start < 1 && length < math.MaxInt64 {
		length = max(length+start, 1) - 1
	}
	s = s[offset(s, max(start, 1)-1):]
	return s[:offset(s, length)]
}

func replace(c *call, row int) string {
	s, old, with := c.args[0].Strings[row], c.args[1].Strings[row], c.args[2].Strings[row]
	before, after, found := strings.Cut(s, old)
	if !found || old == "" {
		return s
	}
	b := c.tail()
	for ; found && c.fits(len(b)); before, after, found = strings.Cut(after, old) {
		b = append(append(b, before...), with...)
	}
	return c.keep(append(b, before...))
}

func translate(c *call, row int) string {
	from, to, b := c.args[1].Strings[row], c.args[2].Strings[row], c.tail()
	for _, r := range c.args[0].Strings[row] {
		if i := strings.IndexRune(from, r); i < 0 {
			b = utf8.AppendRune(b, r)
		} else {
			rest := to[offset(to, int64(utf8.RuneCountInString(from[:i]))):]
			b = append(b, rest[:offset(rest, 1)]...)
		}
	}
	return c.keep(b)
}

func splitPart(c *call, row int) string {
	s, separator, n := c.args[0].Strings[row], c.args[1].Strings[row], c.args[2].Ints[row]
	if n < 0 {
		n += int64(strings.Count(s, separator)) + 2*bit(separator != "")
	}
	for part := range strings.SplitSeq(s, separator) {
		if n--; n == 0 {
			return part
		}
	}
	return ""
}

func reverse(c *call, s string) string {
	b := c.tail()
	for s != "" {
		r, size := utf8.DecodeLastRuneInString(s)
		b, s = utf8.AppendRune(b, r), s[:len(s)-size]
	}
	return c.keep(b)
}

func repeat(c *call, s string, n int64) string {
	if s == "" || !c.fits(int(min(max(n, 0), math.MaxInt32))*len(s)) {
		return ""
	}
	b := c.tail()
	for range n {
		b = append(b, s...)
	}
	return c.keep(b)
}

func pad(left bool) kernel {
	return each(texts, func(c *call, row int) string {
		s, width, fill := c.args[0].Strings[row], max(c.args[1].Ints[row], 0), c.args[2].Strings[row]
		lacking := width - int64(utf8.RuneCountInString(s))
		if lacking <= 0 || !c.fits(int(width)) {
			return s[:offset(s, width)]
		}
		if fill == "" {
			c.failf("%s cannot be padded with an empty string", c.show(0))
			return ""
		}
		b := c.tail()
		if !left {
			b = append(b, s...)
		}
		for size := int64(utf8.RuneCountInString(fill)); lacking > 0; lacking -= size {
			b = append(b, fill[:offset(fill, lacking)]...)
		}
		if left {
			b = append(b, s...)
		}
		return c.keep(b)
	})
}

// buildConcat joins the arguments that are not null, with the first between them.
func buildConcat(name string, args []*Expr) (*Expr, error) {
	if err := coerceEach(args, stringType); err != nil {
		return nil, err
	}
	return apply(name, stringType, nullAware, each(texts, func(c *call, row int) string {
		if c.args[0].IsNull(row) {
			c.null()
			return ""
		}
		b, separator := c.tail(), ""
		for _, v := range c.args[1:] {
			if !v.IsNull(row) && c.fits(len(b)) {
				b, separator = append(append(b, separator...), v.Strings[row]...), c.args[0].Strings[row]
			}
		}
		return c.keep(b)
	}), args...), nil
}
