package json

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// declare reads columns such as "id int" and "city string user.city".
func declare(specs ...string) []format.Column {
	var columns []format.Column
	for _, spec := range specs {
		parts := append(strings.SplitN(spec, " ", 3), "")
		typ, err := value.ParseType(parts[1])
		if err != nil {
			panic(err)
		}
		columns = append(columns, format.Column{Field: record.Field{Name: parts[0], Type: typ}, From: parts[2]})
	}
	return columns
}

func spread(without ...string) format.Column {
	return format.Column{Field: record.Field{Name: "*", Type: record.Of(record.JSON), Spread: true}, Without: without}
}

// reading is one way to read a text. Its zero value takes whole records, in one block.
type reading struct {
	format.Options
	wanted []format.Column // default: the schema, or the whole record
	step   int             // how many more bytes Inspect and Cut see each time they ask
	limit  int             // for Cut
}

// outcome has a line for each record: its row as JSON, or "!" raw text "!" column "!" reason.
type outcome struct {
	records []string
	err     error
}

func (r reading) inspect(text string) (*Layout, error) {
	for seen := r.step; ; seen += r.step {
		if r.step == 0 || seen > len(text) {
			seen = len(text)
		}
		layout, err := Inspect([]byte(text[:seen]), seen == len(text), r.Options)
		if errors.Is(err, format.ErrShortHead) && seen < len(text) {
			continue
		} else if err != nil {
			return nil, err
		}
		saved, err := stdjson.Marshal(layout)
		if err != nil {
			return nil, err
		}
		layout = new(Layout)
		return layout, stdjson.Unmarshal(saved, layout)
	}
}

func (r reading) cut(layout *Layout, text []byte) int {
	if r.limit == 0 {
		return len(text)
	}
	for seen := r.step; ; seen += r.step {
		if r.step == 0 || seen >= len(text) {
			return layout.Cut(text, r.limit, true)
		}
		if n := layout.Cut(text[:seen], r.limit, false); n > 0 {
			return n
		}
	}
}

func (r reading) read(text string) outcome {
	layout, err := r.inspect(text)
	if err != nil {
		return outcome{err: err}
	}
	return r.readBody(layout, text)
}

func (r reading) newDecoder(layout *Layout) (format.Decoder, *encoder, error) {
	wanted := r.wanted
	if wanted == nil {
		for _, f := range layout.Schema() {
			wanted = append(wanted, format.Column{Field: f})
		}
	}
	if wanted == nil {
		wanted = []format.Column{spread()}
	}
	var schema record.Schema
	for _, c := range wanted {
		schema = append(schema, c.Field)
	}
	decoder, err := layout.NewDecoder(wanted)
	return decoder, newEncoder(schema), err
}

func (r reading) readBody(layout *Layout, text string) (o outcome) {
	decoder, encoder, err := r.newDecoder(layout)
	if err != nil {
		return outcome{err: err}
	}
	for at, last := int(layout.Body()), false; !last; {
		block := []byte(text[at:])
		block = block[:r.cut(layout, block)]
		if last = at+len(block) == len(text); len(block) == 0 && !last {
			panic("Cut made no progress")
		}
		records, err := decoder.Decode(block, last)
		if failure := new(format.FileError); errors.As(err, &failure) {
			failure.Line += int64(layout.Lines([]byte(text[:at])))
			return outcome{err: failure}
		}
		lines := make([]string, len(records.Spans))
		for row, source := range records.Batch.Sources {
			lines[source] = strings.TrimSuffix(string(encoder.Append(nil, records.Batch.Columns, []int32{int32(row)})), "\n")
		}
		for _, f := range records.Faults {
			span := records.Spans[f.Source]
			lines[f.Source] = fmt.Sprintf("!%s!%s!%s", block[span.Start:span.End], f.Column, f.Reason)
		}
		if records.Count() != len(lines) || slices.Contains(lines, "") {
			panic("a record is not exactly one of a row and a fault")
		}
		o.records = append(o.records, lines...)
		at += len(block)
	}
	return o
}

// expect compares records with want. A wanted reject may leave out the end of its line, and may
// hold one … for any text.
func (o outcome) expect(t *testing.T, want []string) {
	t.Helper()
	same := slices.EqualFunc(o.records, want, func(got, want string) bool {
		head, tail, _ := strings.Cut(want, "…")
		return got == want || want[0] == '!' && strings.HasPrefix(got, head) && strings.Contains(got[len(head):], tail)
	})
	if o.err != nil || !same {
		t.Errorf("error %v, records\n%s\nwant\n%s", o.err, strings.Join(o.records, "\n"), strings.Join(want, "\n"))
	}
}
