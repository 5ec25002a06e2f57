package format

import "bytes"

// LineEnds finds the physical lines of a text. LF and CRLF end a line; if it is true, so does a
// carriage return by itself.
type LineEnds bool

// Count is the number of line ends in text.
func (cr LineEnds) Count(text []byte) int {
	n := bytes.Count(text, []byte{'\n'})
	if cr {
		n += bytes.Count(text, []byte{'\r'}) - bytes.Count(text, []byte("\r\n"))
	}
	return n
}

// Next finds the end of the line that holds text[at], and the start of the next one. It reports
// false if that takes more text.
func (cr LineEnds) Next(text []byte, at int, atEOF bool) (end, next int, ok bool) {
	if cr {
		end = bytes.IndexAny(text[at:], "\r\n")
	} else {
		end = bytes.IndexByte(text[at:], '\n')
	}
	if end < 0 {
		end, next, ok = len(text), len(text), atEOF
	} else {
		end += at
		next, ok = end+1, true
		if text[end] == '\r' && next == len(text) {
			ok = atEOF
		} else if text[end] == '\r' && text[next] == '\n' {
			next++
		}
	}
	// There may be several: Windows programs that write CRLF in text mode end lines with CRCRLF.
	for end > at && text[end-1] == '\r' {
		end--
	}
	return end, next, ok
}

// Start finds the start of the line that holds text[at]; a line holds its own end.
func (cr LineEnds) Start(text []byte, at int) int {
	if !cr {
		return bytes.LastIndexByte(text[:at], '\n') + 1
	}
	if at > 0 && text[at] == '\n' && text[at-1] == '\r' {
		at--
	}
	return bytes.LastIndexAny(text[:at], "\r\n") + 1
}

// DetectLineEnds goes by the first line end in head, passing over any between quotes. It reports
// false if it takes more text.
func DetectLineEnds(head []byte, atEOF bool, quote string) (cr LineEnds, ok bool) {
	first := bytes.IndexAny(head, "\r\n")
	if first < 0 {
		return false, atEOF
	}
	if quote != "" && bytes.Count(head[:first], []byte(quote))%2 == 1 {
		quoted := true
		for i := first; i < len(head); i++ {
			if quoted = quoted != (head[i] == quote[0]); !quoted && (head[i] == '\r' || head[i] == '\n') {
				first = i
				break
			}
		}
	}
	rest := bytes.TrimLeft(head[first:], "\r")
	return len(rest) == 0 || rest[0] != '\n', len(rest) > 0 || atEOF
}
