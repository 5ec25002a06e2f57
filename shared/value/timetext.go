package value

import "strings"

// Each function here takes one part of a date or time off the front of a text.

var (
	monthNames   = strings.Fields("january february march april may june july august september october november december")
	weekdayNames = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

func cutNumber(s string, least, most int) (n int, rest string, ok bool) {
	i := 0
	for ; i < most && i < len(s) && isDigit(s[i]); i++ {
		n = n*10 + int(s[i]-'0')
	}
	return n, s[i:], i >= least
}

// cutFraction reads the digits after a decimal point as microseconds, and drops what is finer.
func cutFraction(s string) (micros int, rest string) {
	micros, rest, _ = cutNumber(s, 1, 6)
	micros *= int(powersOfTen[6-len(s)+len(rest)].lo)
	_, rest = cutDigits(rest)
	return micros, rest
}

// cutSpace also takes the no-break spaces that locale-aware programs put before AM and PM.
func cutSpace(s string) (rest string, ok bool) {
	for rest = s; ; {
		switch {
		case rest != "" && rest[0] == ' ':
			rest = rest[1:]
		case strings.HasPrefix(rest, "\u00a0"):
			rest = rest[len("\u00a0"):]
		case strings.HasPrefix(rest, "\u202f"):
			rest = rest[len("\u202f"):]
		default:
			return rest, len(rest) < len(s)
		}
	}
}

// cutName reads three or more letters of one of the names, and returns its number from 1.
func cutName(s string, names []string) (n int, rest string, ok bool) {
	if len(s) < 3 || isDigit(s[0]) {
		return 0, s, false
	}
	for i, name := range names {
		length := 0
		for length < len(s) && length < len(name) && s[length]|0x20 == name[length] {
			length++
		}
		if length >= 3 {
			return i + 1, s[length:], true
		}
	}
	return 0, s, false
}

func cutMeridiem(s string) (meridiem byte, rest string, ok bool) {
	switch {
	case len(s) < 2 || s[0]|0x20 != 'a' && s[0]|0x20 != 'p':
	case s[1]|0x20 == 'm':
		return s[0] | 0x20, s[2:], true
	case len(s) >= 4 && strings.EqualFold(s[1:4], ".m."):
		return s[0] | 0x20, s[4:], true
	}
	return 0, s, false
}

// cutZone reads Z, UTC, GMT or an offset. Other abbreviations, such as CST, name several zones.
func cutZone(s string) (offset int, rest string, ok bool) {
	if s != "" && s[0]|0x20 == 'z' {
		return 0, s[1:], true
	}
	named := len(s) >= 3 && s[0] > '9' && (strings.EqualFold(s[:3], "UTC") || strings.EqualFold(s[:3], "GMT"))
	if named {
		s = s[3:]
	}
	if offset, rest, ok = cutOffset(s); ok {
		return offset, rest, true
	}
	return 0, s, named
}

// cutOffset reads +5, +05, +0530, +05:30 or +05:30:15 as seconds east of UTC.
func cutOffset(s string) (offset int, rest string, ok bool) {
	if s == "" || s[0] != '+' && s[0] != '-' {
		return 0, s, false
	}
	hours, rest, ok := cutNumber(s[1:], 1, 2)
	offset = hours * 3600
	for _, unit := range [...]int{60, 1} {
		n, after, found := cutNumber(strings.TrimPrefix(rest, ":"), 2, 2)
		if !found || n > 59 {
			break
		}
		offset, rest = offset+n*unit, after
	}
	if s[0] == '-' {
		offset = -offset
	}
	return offset, rest, ok && hours < 24
}
