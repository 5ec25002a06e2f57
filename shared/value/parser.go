package value

import (
	"encoding/base64"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
)

// Options says how a source spells its values. The zero value reads what AppendText prints.
type Options struct {
	Formats   []string       // of a date or timestamp: strftime, iso, epoch_s, epoch_ms or epoch_us
	Zone      *time.Location // of times that carry no offset; default UTC
	Decimal   string         // "." or ","; default ".", unless that is Thousands
	Thousands string
	// DoubtGroups refuses an int such as 1.000, where nothing says whether that is one or a thousand.
	DoubtGroups bool
	// Inferred refuses a numeral that would lose something as a number, such as 007. Those
	// refusals are reported before the others. It also refuses a JSON value of another kind.
	Inferred bool
}

// Parser turns texts into values of one type. It is for one goroutine.
type Parser struct {
	typ       record.Type
	style     numberStyle
	lossless  bool
	inferred  bool
	jsonClass byte // of the JSON values from which the type is inferred
	formats   []string
	times     []timeReader
	clock     zoneClock
	advice    [faultCount]string

	arena              record.Arena
	unquoted           []string
	scratch, respelled []byte
}

// NewParser checks the options and compiles the formats.
func NewParser(t record.Type, o Options) (*Parser, error) {
	style, err := newNumberStyle(o.Decimal, o.Thousands)
	if err != nil {
		return nil, err
	}
	style.doubtGroups = o.DoubtGroups
	p := &Parser{typ: t, style: style, formats: o.Formats, clock: newZoneClock(o.Zone)}
	p.lossless = o.Inferred && t.IsNumber()
	p.inferred, p.jsonClass = o.Inferred, jsonClassOf(t.Kind)
	if t.Kind == record.Date || t.Kind == record.Timestamp {
		if p.times, err = newTimeReaders(o.Formats); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func newNumberStyle(decimal, thousands string) (numberStyle, error) {
	style := numberStyle{point: '.', thousands: thousands}
	switch {
	case decimal != "" && decimal != "." && decimal != ",":
		return style, fmt.Errorf(`decimal must be "." or ",", not %q`, decimal)
	case utf8.RuneCountInString(thousands) > 1 || strings.ContainsAny(thousands, "0123456789+-eE"):
		return style, fmt.Errorf(`thousands must be one separator such as ",", ".", " " or "'", not %q`, thousands)
	case decimal != "" && decimal == thousands:
		return style, fmt.Errorf("decimal and thousands are both %q; they must differ", decimal)
	case decimal == "," || thousands == ".":
		style.point = ','
	}
	for _, alike := range []string{" \u00a0\u202f\u2009", "'’"} {
		if thousands != "" && strings.Contains(alike, thousands) {
			style.thousands = alike
		}
	}
	return style, nil
}

// Parse fills out, which has been Reset to as many rows as texts and has its nulls set. It skips
// null rows. A row that does not fit is reported to bad, in order, and made null.
//
// texts may be out's own Strings or Texts, which saves a copy. Strings that Parse makes last until
// the parser's next call.
func (p *Parser) Parse(texts []string, out *record.Vector, bad func(row int, reason string)) {
	p.arena.Reset()
	switch {
	case p.typ.IsJSON():
		p.parseJSONTexts(texts, out, bad)
	case p.typ.Kind == record.String || p.typ.Kind == record.Binary:
		copy(out.Strings, texts)
	default:
		p.parseScalars(texts, out, nil, bad)
	}
}

// parseScalars alternates between a fast loop and the general path. If the texts came from JSON,
// values is that JSON: its bare numbers are plain, however the source spells those in strings.
func (p *Parser) parseScalars(texts []string, out *record.Vector, values []string, bad func(int, string)) {
	if p.lossless {
		p.refuseLosses(texts, out, bad)
	}
	out.Texts = out.Texts[:0]
	if p.keepsTexts() {
		out.Texts = append(out.Texts, texts...)
	}
	style := p.style
	for row := p.fast(texts, out, 0); row < len(texts); row = p.fast(texts, out, row+1) {
		s := texts[row]
		if len(out.Texts) > 0 {
			out.Texts[row] = ""
		}
		if out.IsNull(row) {
			continue
		}
		if values != nil && values[row][0] != '"' {
			p.style = plainNumbers
		}
		if f := p.parseOne(strings.TrimSpace(s), out, row); f != noFault {
			out.SetNull(row)
			bad(row, p.reason(s, f))
		}
		p.style = style
	}
	if len(out.Texts) > 0 {
		for row, null := range out.Nulls {
			if null {
				out.Texts[row] = ""
			}
		}
	}
}

// keepsTexts reports whether input can be canonical. Then fast must blank the texts that are not.
func (p *Parser) keepsTexts() bool {
	return p.typ.Kind != record.Bool && (p.times == nil || p.times[0].iso)
}

func (p *Parser) fast(texts []string, out *record.Vector, row int) int {
	unit, limit := p.IntUnit()
	switch kind := p.typ.Kind; {
	case unit != 0:
		return fastInts(texts, out.Ints, row, unit, limit)
	case kind == record.Double:
		return fastDoubles(texts, out, row, p.style.point)
	case kind == record.Decimal:
		return fastDecimals(texts, out, row, p.style.point, p.typ)
	case kind == record.Date && p.times[0].iso:
		return fastDates(texts, out.Ints, row)
	case kind == record.Timestamp && p.times[0].iso:
		return fastTimestamps(texts, out, row, &p.clock)
	case kind == record.Timestamp && p.times[0].clocked != nil:
		return fastClocked(texts, out.Ints, row, p.times[0].clocked, &p.clock)
	}
	return row
}

func (p *Parser) parseOne(s string, out *record.Vector, row int) (f fault) {
	switch p.typ.Kind {
	case record.Bool:
		out.Ints[row], f = parseBool(s)
	case record.Int:
		out.Ints[row], f = p.parseInt(s)
	case record.Double:
		out.Floats[row], f = p.parseDouble(s)
	case record.Decimal:
		out.Decimals[row], f = p.parseDecimal(s)
	default:
		out.Ints[row], f = p.parseTime(s)
	}
	return f
}

func (p *Parser) parseJSONTexts(texts []string, out *record.Vector, bad func(int, string)) {
	for row, s := range texts {
		switch trimmed := strings.TrimSpace(s); {
		case out.IsNull(row):
			out.Strings[row] = ""
		case jsonpath.Valid(trimmed):
			p.setJSON(trimmed, out, row, bad)
		default:
			p.refuse(s, out, row, bad)
		}
	}
}

// setJSON stores valid JSON in a column of a JSON kind.
func (p *Parser) setJSON(s string, out *record.Vector, row int, bad func(int, string)) {
	out.Strings[row] = p.onOneLine(s)
	switch kind := p.typ.Kind; {
	case s == "null":
		out.SetNull(row)
	case kind == record.List && s[0] != '[', (kind == record.Struct || kind == record.Map) && s[0] != '{':
		p.refuse(s, out, row, bad)
	}
}

func (p *Parser) refuse(s string, out *record.Vector, row int, bad func(int, string)) {
	out.Strings[row] = ""
	out.SetNull(row)
	bad(row, p.reason(s, malformed))
}

func (p *Parser) onOneLine(json string) string {
	if strings.IndexByte(json, '\n') < 0 && strings.IndexByte(json, '\r') < 0 {
		return json
	}
	return p.arena.Keep(jsonpath.AppendCompact(p.arena.Tail(), json))
}

// ParseJSON is Parse for valid JSON values, of which "" and "null" are null. A string column takes
// other values as their JSON text, and other columns read a JSON string as Parse would.
func (p *Parser) ParseJSON(values []string, out *record.Vector, bad func(row int, reason string)) {
	p.arena.Reset()
	texts := out.Strings
	scalar := len(texts) == 0
	if scalar {
		p.unquoted = record.Resize(p.unquoted, len(values))
		texts = p.unquoted
	}
	isJSON, isBinary := p.typ.IsJSON(), p.typ.Kind == record.Binary
	for row, s := range values {
		switch {
		case s == "" || s == "null" || out.IsNull(row):
			out.SetNull(row)
			if texts[row] = ""; isJSON && s == "null" {
				texts[row] = s
			}
		case isJSON:
			p.setJSON(s, out, row, bad)
		case p.inferred && jsonClass(s[0]) != p.jsonClass:
			out.SetNull(row)
			texts[row] = ""
			bad(row, Quote(s)+" does not fit the inferred type: it is another kind of JSON value")
		case s[0] == '{' || s[0] == '[':
			texts[row] = p.onOneLine(s)
		case s[0] != '"':
			texts[row] = s
		case strings.IndexByte(s, '\\') < 0:
			texts[row] = s[1 : len(s)-1]
		default:
			texts[row] = p.arena.Keep(jsonpath.AppendUnquoted(p.arena.Tail(), s))
		}
		if isBinary && !out.IsNull(row) {
			decoded, err := base64.StdEncoding.AppendDecode(p.arena.Tail(), record.Bytes(texts[row]))
			if texts[row] = p.arena.Keep(decoded); err != nil {
				p.refuse(s, out, row, bad)
			}
		}
	}
	if scalar {
		p.parseScalars(texts, out, values, bad)
	}
}
