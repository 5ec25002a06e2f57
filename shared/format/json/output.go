package json

import (
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// NewOutput returns a writer of JSON Lines: one object a row, with a member for each column.
func NewOutput(schema record.Schema, codec compress.Codec, level int) (format.Output, error) {
	return compress.NewOutput(codec, level, ".jsonl", nil, func() format.Encoder { return newEncoder(schema) })
}

type encoder struct {
	schema  record.Schema
	leads   []string // `,"name":` for each column
	spreads int
	named   map[string]bool // the keys that plain columns write
	spliced map[string]int  // which of several Spread columns wrote a key in this row
}

func newEncoder(schema record.Schema) *encoder {
	e := &encoder{schema: schema, named: map[string]bool{}, spliced: map[string]int{}}
	for _, f := range schema {
		e.leads = append(e.leads, ","+string(value.AppendJSONString(nil, f.Name))+":")
		if f.Spread {
			e.spreads++
		} else {
			e.named[f.Name] = true
		}
	}
	return e
}

func (e *encoder) Append(raw []byte, columns []record.Vector, rows []int32) []byte {
	for _, row := range rows {
		start := len(raw)
		for i, lead := range e.leads {
			if v := &columns[i]; e.spreads == 0 || !e.schema[i].Spread {
				raw = value.AppendJSON(append(raw, lead...), v, int(row))
			} else if !v.IsNull(int(row)) {
				raw = e.splice(raw, i, v.Strings[row])
			}
		}
		if len(raw) == start {
			raw = append(raw, ',')
		}
		raw[start] = '{' // in place of the first comma
		raw = append(raw, '}', '\n')
		if e.spreads > 1 {
			clear(e.spliced)
		}
	}
	return raw
}

// splice appends the members of a Spread column's object, less those whose keys a plain column or
// an earlier Spread column writes.
func (e *encoder) splice(raw []byte, column int, object string) []byte {
	if object[0] != '{' {
		return append(append(raw, e.leads[column]...), object...)
	}
	if e.spreads == 1 && !e.mayHoldNamed(object) {
		if members := strings.TrimSpace(object[1 : len(object)-1]); members != "" {
			raw = append(append(raw, ','), members...)
		}
		return raw
	}
	for quoted, member := range jsonpath.Members(object) {
		name := jsonpath.Unquote(quoted)
		if writer, written := e.spliced[name]; e.named[name] || written && writer != column {
			continue
		}
		if e.spreads > 1 {
			e.spliced[name] = column
		}
		raw = append(append(append(append(raw, ','), quoted...), ':'), member...)
	}
	return raw
}

// mayHoldNamed is false if a search, which is faster than a walk, shows that an object has no key
// of a plain column.
func (e *encoder) mayHoldNamed(object string) bool {
	for i, lead := range e.leads {
		// The search is for name" since it is fastest when the first byte is rare.
		if !e.schema[i].Spread && strings.Contains(object, lead[2:len(lead)-1]) {
			return true
		}
	}
	return len(e.named) > 0 && (strings.Contains(object, `\u`) || strings.Contains(object, `\/`))
}
