package csv

import (
	"bytes"
	"cmp"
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
	// SingleLine writes for Athena's OpenCSVSerde, which drops a backslash unless it is doubled.
	// The caller must keep out values with line breaks.
	SingleLine bool
}

// NewOutput returns an Output in which a null is an empty field and the empty string is "".
func NewOutput(schema record.Schema, o OutputOptions, codec compress.Codec, level int) (format.Output, error) {
	d := Dialect{Delimiter: cmp.Or(spelledDelimiter(o.Delimiter), ","), Quote: `"`}
	if err := d.check(); err != nil {
		return nil, err
	}
	e := encoder{delimiter: d.Delimiter, doubleBackslashes: o.SingleLine}
	e.quoteScalars = strings.ContainsFunc(d.Delimiter[:1], func(r rune) bool {
		return strings.ContainsRune(" +-.:/=", r) || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
	})
	for _, c := range []byte{d.Delimiter[0], '"', '\r', '\n'} {
		e.special[c] = true
	}
	e.special['\\'] = e.special['\\'] || o.SingleLine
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
		return &own
	})
}

type encoder struct {
	delimiter         string
	special           [256]bool // bytes that make a value need quotes
	quoteScalars      bool      // the delimiter can occur in numbers or times
	doubleBackslashes bool
	scratch           []byte
}

// Append implements format.Encoder.
func (e *encoder) Append(raw []byte, columns []record.Vector, rows []int32) []byte {
	for _, row := range rows {
		for i := range columns {
			if i > 0 && len(e.delimiter) == 1 {
				raw = append(raw, e.delimiter[0])
			} else if i > 0 {
				raw = append(raw, e.delimiter...)
			}
			switch v := &columns[i]; {
			case v.IsNull(int(row)):
			case len(v.Strings) > 0 && v.Type.Kind != record.Binary:
				raw = e.appendString(raw, v.Strings[row])
			case e.quoteScalars || len(v.Strings) > 0:
				e.scratch = value.AppendText(e.scratch[:0], v, int(row))
				raw = e.appendString(raw, record.View(e.scratch))
			default:
				raw = value.AppendText(raw, v, int(row))
			}
		}
		raw = append(raw, '\n')
	}
	return raw
}

func (e *encoder) appendString(dst []byte, s string) []byte {
	if !e.needsQuotes(s) {
		return append(dst, s...)
	}
	if e.doubleBackslashes {
		s = strings.ReplaceAll(s, `\`, `\\`)
	}
	dst = append(dst, '"')
	for i := strings.IndexByte(s, '"'); i >= 0; i = strings.IndexByte(s, '"') {
		dst, s = append(append(dst, s[:i+1]...), '"'), s[i+1:]
	}
	return append(append(dst, s...), '"')
}

func (e *encoder) needsQuotes(s string) bool {
	// A row of blank values must not pass for an empty line.
	if s == "" || s[0] <= ' ' && len(bytes.Trim(record.Bytes(s), " \t\x1a")) == 0 {
		return true
	}
	if len(s) > 48 {
		return strings.IndexByte(s, e.delimiter[0]) >= 0 || strings.IndexByte(s, '"') >= 0 || strings.IndexByte(s, '\n') >= 0 ||
			strings.IndexByte(s, '\r') >= 0 || e.doubleBackslashes && strings.IndexByte(s, '\\') >= 0
	}
	for i := range len(s) {
		if e.special[s[i]] {
			return true
		}
	}
	return false
}
