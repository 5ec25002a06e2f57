package text_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/format/text"
)

// copyLines reads input in blocks and writes it again. A bad record is "!" at the end of its block.
func copyLines(input string, o format.Options, limit int) (string, error) {
	l, err := text.Inspect([]byte(input), true, o)
	if err != nil {
		return "", err
	}
	d, err := l.NewDecoder([]format.Column{{Field: l.Schema()[0]}})
	out, err2 := text.NewOutput(l.Schema(), compress.None, 0)
	if err := errors.Join(err, err2); err != nil {
		return "", err
	}
	var raw []byte
	for body, window := []byte(input[l.Body():]), limit; len(body) > 0; window++ {
		n := l.Cut(body[:min(window, len(body))], limit, window >= len(body))
		records, err := d.Decode(body[:n], n == len(body))
		if err != nil {
			return "", err
		}
		rows := make([]int32, records.Batch.Len())
		for i := range rows {
			rows[i] = int32(i)
		}
		raw = append(out.NewEncoder().Append(raw, records.Batch.Columns, rows), strings.Repeat("!", len(records.Faults))...)
		body = body[n:]
	}
	return string(raw), nil
}

func TestLines(t *testing.T) {
	for _, c := range []struct {
		input string
		skip  int
		want  string
	}{
		{"a,\"b\n\n  \nlast", 0, "a,\"b\n\n  \nlast\n"},
		{"a\r\n\r\nb\rc\r\n", 0, "a\n\nb\rc\n"},
		{"a\rb\r\r\nc\n", 0, "a\nb\n\nc\n"},
		{"title\né\ncaf\xe9\n", 1, "é\n!"},
		{"one\n", 5, ""},
	} {
		for limit := 1; limit <= len(c.input); limit++ {
			if got, err := copyLines(c.input, format.Options{SkipRows: &c.skip}, limit); got != c.want || err != nil {
				t.Errorf("%q cut every %d bytes: got %q, %v", c.input, limit, got, err)
			}
		}
	}
}

func TestGuessFindsTheNextLine(t *testing.T) {
	l := &text.Layout{Ends: true}
	for input, want := range map[string]int{"\nab\n": 1, "ab\r\ncd": 4, "ab\rcd": 3, "ab": 2, "": 0} {
		if got := l.Guess([]byte(input), false); got != want {
			t.Errorf("%q: got %d, want %d", input, got, want)
		}
	}
}

func TestALongLineFailsTheFile(t *testing.T) {
	input := "a\n" + strings.Repeat("x", format.MaxRecordBytes+1)
	_, err := copyLines(input, format.Options{}, len(input))
	if failure := (*format.FileError)(nil); !errors.As(err, &failure) || failure.Line != 2 {
		t.Errorf("got %v", err)
	}
}
