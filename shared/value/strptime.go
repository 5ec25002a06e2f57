package value

import (
	"fmt"
	"slices"
	"strings"
)

// timeFormat is a compiled strftime format for reading.
type timeFormat struct {
	steps []timeStep
}

// timeStep reads one directive, or one byte of literal text.
type timeStep struct {
	op      byte // the directive's letter, or one of the ops below
	literal byte
}

const (
	opLiteral = iota
	opSpace   // any run of spaces
	opAnyTime // whatever time of day and zone follow a date, if any
)

// shorthands are the directives that stand for several, as DuckDB defines them.
var shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M",
	"%D", "%m/%d/%y", "%r", "%I:%M:%S %p", "%c", "%Y-%m-%d %H:%M:%S", "%x", "%Y-%m-%d", "%X", "%H:%M:%S")

// sameForReading maps directives to the one that reads the same text.
var sameForReading = map[byte]byte{'e': 'd', 'k': 'H', 'l': 'I', 'B': 'b', 'h': 'b', 'A': 'a', 'P': 'p', 'g': 'f', 'n': 'f', 'Z': 'z'}

var directiveParts = map[byte]string{
	'Y': "year", 'y': "year", 'm': "month", 'b': "month", 'd': "day", 'j': "day", 'a': "weekday",
	'H': "hour", 'I': "hour", 'M': "minute", 'S': "second", 'f': "fraction", 'p': "AM or PM", 'z': "zone",
}

func compileTimeFormat(text string) (timeFormat, error) {
	var f timeFormat
	parts := map[string]byte{}
	for s := shorthands.Replace(text); s != ""; s = s[1:] {
		switch {
		case s[0] == ' ':
			if len(s) == 1 || s[1] != ' ' {
				f.steps = append(f.steps, timeStep{op: opSpace})
			}
		case s[0] != '%':
			f.steps = append(f.steps, timeStep{literal: s[0]})
		case strings.HasPrefix(s, "%%"):
			f.steps, s = append(f.steps, timeStep{literal: '%'}), s[1:]
		default:
			if s = strings.TrimLeft(s[1:], "-:"); s == "" {
				return f, fmt.Errorf("time format %q ends inside a directive; write %%%% for a percent sign", text)
			}
			op := s[0]
			if same, ok := sameForReading[op]; ok {
				op = same
			}
			part, known := directiveParts[op]
			if !known {
				return f, fmt.Errorf("time format %q has the unknown directive %%%.1s; use %%Y %%y %%m %%b %%d %%j %%a %%H %%I %%p %%M %%S %%f %%z", text, s)
			}
			if parts[part] != 0 && op != 'z' {
				return f, fmt.Errorf("time format %q has the %s twice; %%m is the month and %%M the minute", text, part)
			}
			parts[part], f.steps = op, append(f.steps, timeStep{op: op})
		}
	}
	return f, checkTimeParts(text, parts)
}

// checkTimeParts refuses the formats that would read every value, and wrongly.
func checkTimeParts(text string, parts map[string]byte) error {
	switch {
	case len(parts) == 0:
		return fmt.Errorf("time format %q has no directive; write it as strftime does, such as \"%%d/%%m/%%Y %%H:%%M:%%S\", or use epoch_s, epoch_ms or epoch_us", text)
	case parts["day"] == 'd' && parts["month"] == 0:
		return fmt.Errorf("time format %q has a day but no month; %%m is the month and %%M the minute", text)
	case parts["day"] == 'j' && parts["month"] != 0:
		return fmt.Errorf("time format %q has both a month and %%j, the day of the year; use %%d", text)
	case parts["hour"] == 'I' && parts["AM or PM"] == 0:
		return fmt.Errorf("time format %q has the 12-hour %%I without %%p; add %%p, or use %%H", text)
	}
	return nil
}

// clockedFormat is a date, a separator, and then %H:%M:%S or %I:%M:%S %p.
type clockedFormat struct {
	date       timeFormat // with the separator
	twelveHour bool
}

// asClocked returns nil for a format of any other shape.
func asClocked(text string) *clockedFormat {
	text = shorthands.Replace(text)
	date, twelveHour := strings.CutSuffix(text, "%I:%M:%S %p")
	if !twelveHour {
		date = strings.TrimSuffix(text, "%H:%M:%S")
	}
	f, err := compileTimeFormat(date)
	if err != nil || date == text || !strings.Contains(" T:-_", date[len(date)-1:]) ||
		slices.ContainsFunc(f.steps, func(step timeStep) bool { return step.op == 'z' || step.op == 'p' || step.op == 'f' }) {
		return nil
	}
	return &clockedFormat{f, twelveHour}
}

// moment is a date and time as written.
type moment struct {
	year, month, day, yearDay    int
	hour, minute, second, micros int
	offset                       int // seconds east of UTC
	zoned                        bool
	meridiem                     byte // 'a', 'p' or 0
}

// read matches the whole of s.
func (f *timeFormat) read(s string, m *moment) bool {
	*m = moment{year: 1900, month: 1, day: 1, yearDay: -1}
	for _, step := range f.steps {
		ok := true
		switch step.op {
		case opLiteral:
			if ok = s != "" && s[0] == step.literal; ok {
				s = s[1:]
			}
		case opSpace:
			s, ok = cutSpace(s)
		case 'Y':
			m.year, s, ok = cutNumber(s, 4, 4)
		case 'y':
			m.year, s, ok = cutNumber(s, 2, 2)
			m.year = 1969 + (m.year+31)%100
		case 'm':
			m.month, s, ok = cutNumber(s, 1, 2)
		case 'b':
			m.month, s, ok = cutName(s, monthNames)
		case 'd':
			m.day, s, ok = cutNumber(s, 1, 2)
		case 'j':
			m.yearDay, s, ok = cutNumber(s, 1, 3)
		case 'a':
			_, s, ok = cutName(s, weekdayNames)
		case 'H', 'I':
			m.hour, s, ok = cutNumber(s, 1, 2)
			ok = ok && (step.op == 'H' || m.hour <= 12)
		case 'M':
			m.minute, s, ok = cutNumber(s, 1, 2)
		case 'S':
			m.second, s, ok = cutNumber(s, 1, 2)
		case 'f':
			ok = s != "" && isDigit(s[0])
			m.micros, s = cutFraction(s)
		case 'p':
			m.meridiem, s, ok = cutMeridiem(s)
		case 'z':
			var offset int
			offset, s, ok = cutZone(s)
			m.offset, m.zoned = m.offset+offset, true // "+0100 UTC" and "UTC +0100" name one offset
		case opAnyTime:
			return s == "" || m.readAnyTime(s)
		}
		if !ok {
			return false
		}
	}
	return s == ""
}

// readAnyTime matches the rest of a value after its date.
func (m *moment) readAnyTime(s string) bool {
	var ok bool
	if s[0]|0x20 == 't' || s[0] == ':' {
		s = s[1:]
	} else if s, ok = cutSpace(strings.TrimPrefix(s, ",")); !ok {
		return false
	}
	digits, _ := cutDigits(s)
	colon := ":"
	if len(digits) == 4 || len(digits) == 6 {
		colon = ""
	}
	if m.hour, s, ok = cutNumber(s, 1, 2); !ok {
		return false
	}
	for _, part := range [...]*int{&m.minute, &m.second} {
		rest, found := strings.CutPrefix(s, colon)
		n, rest, ok := cutNumber(rest, 2, 2)
		if !found || !ok {
			break
		}
		*part, s = n, rest
		if part == &m.second && len(s) > 1 && (s[0] == '.' || s[0] == ',') && isDigit(s[1]) {
			m.micros, s = cutFraction(s[1:])
		}
	}
	s, _ = cutSpace(s)
	if m.meridiem, s, ok = cutMeridiem(s); ok {
		s, _ = cutSpace(s)
	}
	if s == "" {
		return true
	}
	m.offset, s, m.zoned = cutZone(s)
	return m.zoned && (s == "" || m.offset == 0 && s == " UTC")
}

// wall returns the time on the writer's clock, if the calendar has it.
func (m *moment) wall() (micros int64, ok bool) {
	hour := m.hour
	switch {
	case m.meridiem == 'a' && hour > 12, m.meridiem == 'p' && hour == 0:
		return 0, false
	case m.meridiem == 'a' && hour == 12:
		hour = 0
	case m.meridiem == 'p' && hour < 12:
		hour += 12
	}
	clock := int64(hour*3600+m.minute*60+m.second)*microsPerSecond + int64(m.micros)
	// ISO 8601 allows 24:00:00 for the end of a day.
	if !validDate(m.year, m.month, m.day) || m.minute > 59 || m.second > 59 || clock > MicrosPerDay {
		return 0, false
	}
	days := Days(m.year, m.month, m.day)
	if m.yearDay >= 0 {
		if days += int64(m.yearDay - 1); m.yearDay == 0 || days > Days(m.year, 12, 31) {
			return 0, false
		}
	}
	return days*MicrosPerDay + clock, true
}

// unambiguousFormats are the spellings that need no format: the year comes first, or the month has
// a name.
var unambiguousFormats = func() (formats []timeFormat) {
	add := func(text string, steps ...timeStep) {
		f, err := compileTimeFormat(text)
		if err != nil {
			panic(err)
		}
		formats = append(formats, timeFormat{steps: append(f.steps, steps...)})
	}
	for _, date := range []string{
		"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%b-%d", "%Y %b %d",
		"%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d%b%Y", "%d. %b %Y", "%d %b, %Y", "%b %d, %Y", "%b %d %Y", "%b-%d-%Y",
		"%a, %d %b %Y", "%a %d %b %Y", "%a, %b %d, %Y", "%a %b %d %Y",
	} {
		add(date, timeStep{op: opAnyTime})
	}
	add("%a %b %d %H:%M:%S %Y")
	add("%a %b %d %H:%M:%S %z %Y")
	return formats
}()

// readUnambiguous reads a date or time that comes with no format.
func readUnambiguous(s string, m *moment) bool {
	if digits, rest := cutDigits(s); len(digits) == len("20060102") {
		*m = moment{yearDay: -1}
		m.year, digits, _ = cutNumber(digits, 4, 4)
		m.month, digits, _ = cutNumber(digits, 2, 2)
		m.day, _, _ = cutNumber(digits, 2, 2)
		return rest == "" || m.readAnyTime(rest)
	}
	for i := range unambiguousFormats {
		if unambiguousFormats[i].read(s, m) {
			return true
		}
	}
	return false
}
