package parquet

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/sluice-data/sluice/shared/record"
)

const (
	// heldBytes is the most of a file that is fetched into memory; other chunks are streamed.
	heldBytes = 16 << 20
	// aheadBytes is how much is fetched at once from a run of small row groups.
	aheadBytes = 4 << 20
	// maxGap is the most unwanted bytes that are cheaper to pass over than a new request is.
	maxGap = 512 << 10
	// maxStreams keeps open connections well below a Lambda's 1,024 file descriptors.
	maxStreams  = 256
	bufferBytes = 16 << 10
)

// Source is a file that can be read in ranges.
type Source interface {
	Size() int64
	// Read opens the bytes from start up to end. Several ranges may be open at once, each consumed
	// slowly, so it should not read far ahead.
	Read(start, end int64) (io.ReadCloser, error)
}

// stream reads one range of a source, which it opens when first needed.
type stream struct {
	src       Source
	next, end int64
	body      io.ReadCloser
	brief     bool // each fill is a request of its own
}

func fetch(src Source, start int64, into []byte) error {
	return (&stream{src: src, next: start, end: start + int64(len(into))}).fill(into)
}

// fill passes on the source's errors, but never as io.EOF, which would end the file early.
func (s *stream) fill(into []byte) (err error) {
	if len(into) == 0 {
		return nil
	}
	end := s.end
	if s.brief {
		end = s.next + int64(len(into))
	}
	if s.body == nil {
		if s.body, err = s.src.Read(s.next, end); err != nil {
			s.body = nil
		}
	}
	if err == nil {
		_, err = io.ReadFull(s.body, into)
	}
	if s.next += int64(len(into)); err != nil || s.next == end {
		s.close()
	}
	if err == io.EOF { //nolint:errorlint // only the bare value signals an end
		return fmt.Errorf("the source ended before byte %d: %w", s.next, io.ErrUnexpectedEOF)
	}
	return err
}

func (s *stream) close() {
	if s.body != nil {
		s.body.Close()
		s.body = nil
	}
}

// chunkBytes yields the bytes of one column chunk.
type chunkBytes struct {
	ready  []byte // all that is left, if the chunk is held in memory
	buffer []byte
	stream
}

func (c *chunkBytes) left() int64 { return int64(len(c.ready)) + c.end - c.next }

// peek returns at least n of the next bytes, or all that are left.
func (c *chunkBytes) peek(n int) ([]byte, error) {
	if have := len(c.ready); have < n && c.next < c.end {
		c.buffer = append(c.buffer[:0], c.ready...)
		more := int(min(int64(max(n, bufferBytes)-have), c.end-c.next))
		c.buffer = slices.Grow(c.buffer, more)[:have+more]
		c.ready = c.buffer
		return c.ready, c.fill(c.buffer[have:])
	}
	return c.ready, nil
}

// take consumes n bytes, which must be left. If they are not at hand it joins them in scratch.
func (c *chunkBytes) take(n int, scratch *[]byte) ([]byte, error) {
	if n <= len(c.ready) {
		taken := c.ready[:n]
		c.ready = c.ready[n:]
		return taken, nil
	}
	*scratch = record.Resize(*scratch, n)
	have := copy(*scratch, c.ready)
	c.ready = nil
	return *scratch, c.fill((*scratch)[have:])
}

// extent is a stretch of the file.
type extent struct{ start, end int64 }

func (m *chunkMeta) extent() extent { return extent{m.start(), m.start() + m.CompressedBytes} }

func (e extent) size() int64 { return e.end - e.start }

// held is the chunks that are in memory.
type held struct {
	memory []byte
	chunks map[extent][]byte
}

// load replaces what is held. It fetches neighbouring chunks in one request.
func (h *held) load(src Source, extents []extent) error {
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	extents = slices.Compact(extents)
	var total int64
	for _, e := range extents {
		total += e.size()
	}
	h.memory, h.chunks = record.Resize(h.memory, int(total)), make(map[extent][]byte, len(extents))
	free := h.memory
	var gap []byte
	for len(extents) > 0 {
		run := 1
		for run < len(extents) && uint64(extents[run].start-extents[run-1].end) <= maxGap {
			run++
		}
		s := stream{src: src, next: extents[0].start, end: extents[run-1].end}
		for _, e := range extents[:run] {
			gap = record.Resize(gap, int(e.start-s.next))
			if err := s.fill(gap); err != nil {
				return err
			}
			h.chunks[e], free = free[:e.size()], free[e.size():]
			if err := s.fill(h.chunks[e]); err != nil {
				return err
			}
		}
		extents = extents[run:]
	}
	return nil
}
