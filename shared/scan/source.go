package scan

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/store"
)

const byteOrderMark = "\ufeff"

// overrun is how far past its end a range is expected to read, to finish its last record.
const overrun = 64 << 10

// source reads the stored bytes of a plan's file.
type source struct {
	ctx      context.Context
	from     store.Store
	plan     *Plan
	memory   int64
	progress func(bytes int64)
}

func (p *Plan) source(ctx context.Context, from store.Store, memory int64) source {
	return source{ctx: ctx, from: from, plan: p, memory: memory}
}

func (s source) Size() int64 { return s.plan.Object.Size }

// Read makes one request, or none for bytes that the plan has at hand.
func (s source) Read(start, end int64) (io.ReadCloser, error) {
	if end <= int64(len(s.plan.head)) {
		return s.counted(io.NopCloser(bytes.NewReader(s.plan.head[start:end])), end-start), nil
	}
	body, err := s.from.Read(s.ctx, s.plan.Object, start, end)
	if err != nil {
		return nil, err
	}
	return s.counted(body, end-start), nil
}

// stream reads from start to the end of the file. It fetches ahead only up to likelyEnd, until the
// reader gets there.
func (s source) stream(start, likelyEnd int64) io.ReadCloser {
	start = min(start, s.Size())
	head := s.plan.head[min(start, int64(len(s.plan.head))):]
	likelyEnd = min(likelyEnd, s.Size())
	r := &relay{source: s, body: io.NopCloser(bytes.NewReader(head)), next: start + int64(len(head)), pause: likelyEnd + overrun}
	return s.counted(r, likelyEnd-start)
}

type relay struct {
	source
	body        io.ReadCloser
	next, pause int64
}

func (r *relay) Read(b []byte) (int, error) {
	for {
		n, err := r.body.Read(b)
		if !errors.Is(err, io.EOF) || r.next == r.Size() {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		end := r.Size()
		if r.next < r.pause {
			end = min(end, r.pause)
		}
		r.body.Close()
		r.body, r.next = store.ReadAhead(r.ctx, r.from, r.plan.Object, r.next, end, r.memory), end
	}
}

func (r *relay) Close() error { return r.body.Close() }

// counted reports the first bytes of body as progress.
func (s source) counted(body io.ReadCloser, bytes int64) io.ReadCloser {
	if s.progress == nil {
		return body
	}
	return readCloser{&counter{body, bytes, s.progress}, body.Close}
}

type counter struct {
	io.Reader
	left   int64
	report func(int64)
}

func (c *counter) Read(b []byte) (int, error) {
	n, err := c.Reader.Read(b)
	if due := min(int64(n), c.left); due > 0 {
		c.left -= due
		c.report(due)
	}
	return n, err
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// decompress opens a stream's content at the range's checkpoint, or else at its start.
func (s source) decompress(stream *Stream, r Range) (io.ReadCloser, error) {
	var content, stored io.ReadCloser
	var err error
	switch {
	case stream.Member != nil:
		return stream.Member.Open(s)
	case r.Checkpoint != nil:
		stored = s.stream(r.Checkpoint.Compressed, r.StoredEnd)
		content = compress.ResumeGzip(stored, *r.Checkpoint)
	default:
		stored = s.stream(0, s.Size())
		if content, err = compress.NewReader(s.plan.Codec, stored); err != nil {
			stored.Close()
			return nil, err
		}
	}
	return readCloser{content, func() error { return errors.Join(content.Close(), stored.Close()) }}, nil
}

// text opens the range's stream as UTF-8, at an offset.
func (s source) text(r Range, offset int64) (io.ReadCloser, error) {
	stream := &s.plan.Streams[r.Stream]
	if s.plan.Codec == compress.None && stream.Encoding == "" {
		return s.stream(offset, r.End), nil
	}
	content, err := s.decompress(stream, r)
	if err != nil {
		return nil, err
	}
	if r.Checkpoint != nil {
		offset -= r.Checkpoint.Offset
	}
	text, err := stream.transcode(content)
	if err == nil {
		_, err = io.CopyN(io.Discard, text, offset)
	}
	if err != nil {
		content.Close()
		return nil, err
	}
	return readCloser{text, content.Close}, nil
}

// settleEncoding lets a byte-order mark win over the named encoding, and returns the content as UTF-8.
func (s *Stream) settleEncoding(content io.Reader, named string) (io.Reader, error) {
	buffered := bufio.NewReader(content)
	first, err := buffered.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch start := string(first); {
	case strings.HasPrefix(start, byteOrderMark):
	case strings.HasPrefix(start, "\xff\xfe"):
		s.Encoding = "utf-16le"
	case strings.HasPrefix(start, "\xfe\xff"):
		s.Encoding = "utf-16be"
	case named != "":
		s.Encoding = named
	case strings.Contains(start, "\x00"):
		return nil, format.Failf(1, "this is not UTF-8 text; if it is UTF-16, set source.encoding (--encoding) to utf-16le or utf-16be")
	}
	if e, err := Encoding(s.Encoding); err == nil && e == unicode.UTF8 {
		s.Encoding = ""
	}
	return s.transcode(buffered)
}

func (s *Stream) transcode(content io.Reader) (io.Reader, error) {
	if s.Encoding == "" {
		return content, nil
	}
	e, err := Encoding(s.Encoding)
	if err != nil {
		return nil, err
	}
	return e.NewDecoder().Reader(bufio.NewReaderSize(content, headBytes)), nil
}

// Encoding finds an encoding by one of its names on the web, such as latin1 or shift_jis.
func Encoding(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(name)
	if err != nil {
		return nil, format.Failf(0, "unknown encoding %q; use a name such as utf-8, utf-16le, latin1, windows-1250 or shift_jis", name)
	}
	return e, nil
}
