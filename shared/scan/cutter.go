package scan

import (
	"errors"
	"io"
	"slices"

	"github.com/sluice-data/sluice/shared/format"
)

const (
	// blockBytes keeps a block, its columns and its output in a core's own cache.
	blockBytes = 256 << 10
	// slack is what is read past a block's limit to finish the record there.
	slack      = 2 << 10
	guessBytes = 64 << 10
)

// cutter cuts a stream of text into blocks of whole records.
type cutter struct {
	text   io.Reader
	syntax format.Syntax
	offset int64 // of the next block
	lines  int64 // in the blocks so far
	block  int

	held    []byte // read from text; held[used:] is in no block yet
	used    int
	drained bool
	done    bool // the last block has been cut
}

// fill extends buf to size bytes, or to the end of the text. If that is not reached, buf has one
// more byte, so that the end of the text is never met by an empty block.
func (c *cutter) fill(buf []byte, size int) (_ []byte, atEOF bool, err error) {
	size++
	buf = slices.Grow(buf, max(0, size-len(buf)))
	n := copy(buf[len(buf):size], c.held[c.used:])
	buf, c.used = buf[:len(buf)+n], c.used+n
	for len(buf) < size && !c.drained {
		n, err := c.text.Read(buf[len(buf):size])
		buf, c.drained = buf[:len(buf)+n], errors.Is(err, io.EOF)
		if err != nil && !c.drained {
			return buf, false, err
		}
	}
	return buf, len(buf) < size, nil
}

// unread gives back the end of what fill returned.
func (c *cutter) unread(tail []byte) {
	if c.used < len(c.held) {
		c.used -= len(tail)
	} else {
		c.held, c.used = append(c.held[:0], tail...), 0
	}
}

// guess moves from anywhere to where the next record probably starts.
func (c *cutter) guess(buf []byte) ([]byte, error) {
	buf, atEOF, err := c.fill(buf[:0], guessBytes)
	if err != nil || len(buf) == 0 {
		c.done = true
		return buf, err
	}
	n := c.syntax.Guess(buf, atEOF)
	c.unread(buf[n:])
	c.offset, c.done = c.offset+int64(n), atEOF && n == len(buf)
	return buf, nil
}

// next fills buf with a block of records that start before end, or returns io.EOF.
func (c *cutter) next(buf []byte, end int64) (_ []byte, err error) {
	if c.done || c.offset >= end {
		return buf, io.EOF
	}
	limit := int(min(int64(c.block), end-c.offset))
	buf = buf[:0]
	for size := limit + slack; ; size = min(4*size, format.MaxRecordBytes+1) {
		var atEOF bool
		if buf, atEOF, err = c.fill(buf, size); err != nil {
			return buf, err
		}
		if len(buf) == 0 {
			c.done = true
			return buf, nil
		}
		if n := c.syntax.Cut(buf[:min(len(buf), size)], limit, atEOF); n > 0 {
			c.unread(buf[n:])
			c.offset, c.done = c.offset+int64(n), atEOF && n == len(buf)
			c.lines += int64(c.syntax.Lines(buf[:n]))
			return buf[:n], nil
		}
		if atEOF || size > format.MaxRecordBytes {
			return buf, errLongRecord(1)
		}
	}
}
