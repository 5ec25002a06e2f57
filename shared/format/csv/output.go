package csv

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// OutputOptions says how to write delimited text.
type OutputOptions struct {
	Delimiter string // default ","
	Header    bool
}

// NewOutput returns an Output in which a null is an empty field and the empty string is "".
func NewOutput(schema record.Schema, o OutputOptions, codec compress.Codec, level int) (format.Output, error) {
	d := Dialect{Delimiter: cmp.Or(spelledDelimiter(o.Delimiter), ","), Quote: `"`}
	if err := d.check(); err != nil {
		return nil, err
	}
	e := encoder{delimiter: d.Delimiter}
	e.quoteScalars = strings.ContainsFunc(d.Delimiter[:1], func(r rune) bool {
		return strings.ContainsRune(" +-.:/=", r) || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
	})
	e.suspects = newByteSet(d.Delimiter[0]&0x7f, '"', '"')
	var header []byte
	for i, field := range schema {
		if field.Spread {
			return nil, fmt.Errorf("CSV cannot hold JSON records of undeclared shape; declare `columns`, or select them by name")
		}
		if i > 0 {
			header = append(header, e.delimiter...)
		}
		header = e.appendString(header, field.Name)
	}
	if header = append(header, '\n'); !o.Header {
		header = nil
	}
	return compress.NewOutput(codec, level, ".csv", header, func() format.Encoder {
		own := e
		own.columns = make([]columnEncoder, len(schema))
		for i, field := range schema {
			own.columns[i].style = e.styleOf(field.Type)
		}
		return &own
	})
}

type encoder struct {
	delimiter    string
	suspects     byteSet // the delimiter and the quote
	quoteScalars bool    // the delimiter can occur in numbers or times
	columns      []columnEncoder
	scratch      []byte
}

type columnEncoder struct {
	style      style
	timestamps value.TimestampPrinter
}

// style is how a column's values are written.
type style uint8

const (
	asString style = iota
	asInt
	asTimestamp
	asScalar       // printed, and never in need of quotes
	asQuotedScalar // printed, and then written as a string
)

func (e *encoder) styleOf(t record.Type) style {
	switch {
	case t.Kind == record.String || t.IsJSON():
		return asString
	case e.quoteScalars || t.Kind == record.Binary:
		return asQuotedScalar
	case t.Kind == record.Int:
		return asInt
	case t.Kind == record.Timestamp:
		return asTimestamp
	default:
		return asScalar
	}
}

// Append implements format.Encoder.
func (e *encoder) Append(raw []byte, columns []record.Vector, rows []int32) []byte {
	if len(e.columns) == 0 {
		return append(raw, strings.Repeat("\n", len(rows))...)
	}
	columns = columns[:len(e.columns)]
	first, rest := e.delimiter[0], e.delimiter[1:]
	for _, row := range rows {
		for i := range columns {
			if v, c := &columns[i], &e.columns[i]; !v.IsNull(int(row)) {
				switch c.style {
				case asString:
					raw = e.appendString(raw, v.Strings[row])
				case asInt:
					raw = value.AppendInt(raw, v.Ints[row])
				case asTimestamp:
					raw = c.timestamps.Append(raw, v.Ints[row])
				case asScalar:
					raw = value.AppendText(raw, v, int(row))
				case asQuotedScalar:
					e.scratch = value.AppendText(e.scratch[:0], v, int(row))
					raw = e.appendString(raw, record.View(e.scratch))
				}
			}
			if raw = append(raw, first); rest != "" {
				raw = append(raw, rest...)
			}
		}
		raw = raw[:len(raw)-len(rest)]
		raw[len(raw)-1] = '\n'
	}
	return raw
}

// suspect has a high bit set if a word may hold a byte that calls for quotes.
func (e *encoder) suspect(word uint64) uint64 {
	return e.suspects.in(word&low7) | (word-eachByte*('\r'+1))&^word&highBits
}

// appendString copies a short value as two words that overlap, and tests them on the way.
func (e *encoder) appendString(dst []byte, s string) []byte {
	text, n := record.Bytes(s), len(s)
	if n == 0 || n > 32 || s[0] == ' ' || s[0] == ctrlZ || cap(dst)-len(dst) < 32 {
		return e.appendAnyString(dst, s)
	}
	free := (*[32]byte)(dst[len(dst) : len(dst)+32])
	var found uint64
	switch {
	case n < 4:
		free[0], free[n/2], free[n-1] = s[0], s[n/2], s[n-1]
		found = e.suspect(uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16 | 0x2121212121<<24)
	case n <= 8:
		head, tail := binary.LittleEndian.Uint32(text), binary.LittleEndian.Uint32(text[n-4:])
		binary.LittleEndian.PutUint32(free[:], head)
		binary.LittleEndian.PutUint32(free[n-4:], tail)
		found = e.suspect(uint64(head) | uint64(tail)<<32)
	default:
		for i := 0; i < n; i += 8 {
			at := min(i, n-8)
			word := binary.LittleEndian.Uint64(text[at:])
			binary.LittleEndian.PutUint64(free[at:], word)
			found |= e.suspect(word)
		}
	}
	if found != 0 {
		return e.appendAnyString(dst, s)
	}
	return dst[:len(dst)+n]
}

func (e *encoder) appendAnyString(dst []byte, s string) []byte {
	if !e.needsQuotes(s) {
		return append(dst, s...)
	}
	dst = append(dst, '"')
	for i := strings.IndexByte(s, '"'); i >= 0; i = strings.IndexByte(s, '"') {
		dst, s = append(append(dst, s[:i+1]...), '"'), s[i+1:]
	}
	return append(append(dst, s...), '"')
}

func (e *encoder) needsQuotes(s string) bool {
	// A row of blank values must not pass for an empty line.
	if s == "" || s[0] <= ' ' && strings.Trim(s, " \t\x1a") == "" {
		return true
	}
	return strings.IndexByte(s, e.delimiter[0]) >= 0 || strings.IndexByte(s, '"') >= 0 || strings.IndexByte(s, '\n') >= 0 ||
		strings.IndexByte(s, '\r') >= 0
}
