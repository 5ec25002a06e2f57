package compress

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice-data/sluice/shared/format"
)

// Limits on compressed input. A file is refused once it has expanded to more than FreeExpansion
// bytes and to more than MaxExpansion times its compressed size. Tables seldom reach 100 times.
const (
	MaxExpansion  = 1000
	FreeExpansion = 1 << 30
	// MaxZstdWindow is also the most that the zstd command decodes without being asked to.
	MaxZstdWindow = 128 << 20
)

const readAhead = 64 << 10

// NewReader decompresses r. Damaged or truncated data gives a *format.FileError, while r's own
// errors pass through unchanged. Close does not close r. A zip is not a stream: see ZipMembers.
func NewReader(codec Codec, r io.Reader) (io.ReadCloser, error) {
	switch codec {
	case None:
		return io.NopCloser(r), nil
	case Gzip:
		return ResumeGzip(r, Checkpoint{}), nil
	}
	in := newSource(r, 0)
	out := &reader{codec: codec, in: in}
	switch codec {
	case deflate:
		out.decoder = flate.NewReader(in.buffered)
	case Bzip2:
		out.decoder = bzip2.NewReader(in.buffered)
	case Snappy:
		out.decoder = newSnappyReader(in.buffered)
	case Zstd:
		decoder, err := zstd.NewReader(in.buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxZstdWindow))
		if err != nil {
			return nil, err
		}
		out.decoder, out.release = decoder, decoder.Close
	case Zip:
		return nil, format.Failf(0, "this is a zip inside another compressed file; unpack the outer one first")
	default:
		return nil, format.Failf(0, "this is a %s file, which Sluice does not read; unpack it, or compress it with gzip, zstd, bzip2 or zip", codec)
	}
	return out, nil
}

// source is a compressed stream. It remembers its own failure, which decoders tend to disguise.
type source struct {
	r        io.Reader
	buffered *bufio.Reader
	fetched  int64
	err      error
}

func newSource(r io.Reader, offset int64) *source {
	s := &source{r: r, fetched: offset}
	s.buffered = bufio.NewReaderSize(s, readAhead)
	return s
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	s.fetched += int64(n)
	if err != io.EOF {
		s.err = err
	}
	return n, err
}

// offset is that of the first byte that the decoder has not taken.
func (s *source) offset() int64 { return s.fetched - int64(s.buffered.Buffered()) }

// reader sorts a decoder's errors into the file's and the stream's, and limits expansion.
type reader struct {
	codec    Codec
	in       *source
	decoder  io.Reader
	release  func()
	expanded int64
	err      error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.decoder.Read(p)
	r.expanded += int64(n)
	if err != nil {
		r.err = r.explain(err)
	} else {
		r.err = checkExpansion(r.in.offset(), r.expanded)
	}
	return n, r.err
}

func (r *reader) Close() error {
	if r.release != nil {
		r.release()
	}
	return nil
}

func (r *reader) explain(err error) error {
	var known *format.FileError
	switch {
	case r.in.err != nil:
		return r.in.err
	case err == io.EOF || errors.As(err, &known): //nolint:errorlint // only a bare EOF is a clean end
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return format.Failf(0, "the %s data is truncated after %d bytes; upload the whole file again", r.codec, r.in.offset())
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return format.Failf(0, "the zstd data needs a window above the limit of %d MiB; compress it again with --long=27 or less", MaxZstdWindow>>20)
	}
	return format.Failf(0, "the %s data is damaged before byte %d (%v); upload a sound copy", r.codec, r.in.offset(), err)
}

func checkExpansion(compressed, expanded int64) error {
	if expanded > FreeExpansion && expanded/MaxExpansion > compressed {
		return format.Failf(0, "%d compressed bytes expand to %d, above the limit of %d times; if the file is genuine, load it uncompressed",
			compressed, expanded, MaxExpansion)
	}
	return nil
}

// unexpected is for places where the data may not end.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
