package value

import (
	"fmt"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// TimePrinter prints timestamps by a strftime format. It is safe for concurrent use.
type TimePrinter struct {
	parts []timePart
}

// timePart is a format for timefmt, less some bytes at the end of what it prints.
type timePart struct {
	format string
	drop   int
}

// NewTimePrinter checks a format. Where dialects differ, directives mean what they do in DuckDB.
func NewTimePrinter(strftime string) (*TimePrinter, error) {
	p := &TimePrinter{}
	var format strings.Builder
	for s := shorthands.Replace(strftime); ; {
		literal, rest, found := strings.Cut(s, "%")
		format.WriteString(literal)
		if !found {
			p.parts = append(p.parts, timePart{format: format.String()})
			return p, nil
		}
		size := min(len(rest), 1)
		if len(rest) > 1 && rest[0] == '-' {
			size = 2
		}
		switch directive := rest[:size]; {
		case directive == "g": // milliseconds
			p.parts = append(p.parts, timePart{format: format.String() + "%f", drop: 3})
			format.Reset()
		case directive == "n": // nanoseconds
			format.WriteString("%f000")
		case directive == "z":
			format.WriteString("+00")
		case size > 0 && strings.Contains("aAbBCdefGhHIjklmMpPsSuUVwWyYZ%", directive[size-1:]):
			format.WriteString("%" + directive)
		default:
			return nil, fmt.Errorf("time format %q has the unknown directive %q; write %%%% for a percent sign", strftime, "%"+directive)
		}
		s = rest[size:]
	}
}

// Append appends a timestamp, in UTC.
func (p *TimePrinter) Append(dst []byte, micros int64) []byte {
	t := time.UnixMicro(micros).UTC()
	for _, part := range p.parts {
		dst = timefmt.AppendFormat(dst, t, part.format)
		dst = dst[:len(dst)-part.drop]
	}
	return dst
}
