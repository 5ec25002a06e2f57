package compress

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// ResumeGzip reads a gzip file from a checkpoint to its end, as NewReader does from its start.
// r is the compressed file from the offset from.Compressed.
func ResumeGzip(r io.Reader, from Checkpoint) io.ReadCloser {
	out, _ := newGunzip(r, from)
	return out
}

// gunzip inflates a run of gzip members. Unlike gzip.Reader, it can start inside one.
type gunzip struct {
	in       *source
	at       Checkpoint // of the next byte to be returned; only Offset, InMember, CRC and Length are kept up
	inflater io.Reader
	header   gzip.Reader
	index    *GzipIndexer // nil unless checkpoints are wanted
}

func newGunzip(r io.Reader, from Checkpoint) (*reader, *gunzip) {
	g := &gunzip{in: newSource(r, from.Compressed), at: from}
	return &reader{codec: Gzip, in: g.in, decoder: g, expanded: from.Offset}, g
}

func (g *gunzip) Read(p []byte) (int, error) {
	if g.inflater == nil {
		if err := g.open(); err != nil {
			return 0, err
		}
	}
	for {
		n, err := g.inflater.Read(p)
		g.at.CRC = crc32.Update(g.at.CRC, crc32.IEEETable, p[:n])
		g.at.Length += uint32(n)
		g.at.Offset += int64(n)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		// An indexer must see the place between two members, even empty ones.
		if err = g.endMember(); err != nil || n > 0 || g.index != nil {
			return n, err
		}
		if err = g.open(); err != nil {
			return 0, err
		}
	}
}

// open starts the next member, or takes up the one that the checkpoint lies in.
func (g *gunzip) open() error {
	from := flate.InflateCheckpoint{CompressedOffset: g.at.Compressed, BitOffset: g.at.Bit, UncompressedOffset: g.at.Offset}
	var err error
	if g.at.InMember {
		from.Window, err = unpackWindow(g.at.Window)
	} else {
		err = unexpected(g.header.Reset(g.in.buffered))
		from.CompressedOffset = g.in.offset()
		g.at.InMember = true
	}
	if err != nil {
		return err
	}
	options := []flate.ReaderOpt{flate.WithResumeFrom(from)}
	if g.index != nil {
		options = append(options, flate.WithPartialBlock(), flate.WithEobCallback(g.index.endOfBlock))
	}
	g.inflater = flate.NewReaderOpts(g.in.buffered, options...)
	return nil
}

// endMember checks the trailer, and skips the zeros that tapes and some writers pad with. It
// returns io.EOF after the last member.
func (g *gunzip) endMember() error {
	var trailer [8]byte
	if _, err := io.ReadFull(g.in.buffered, trailer[:]); err != nil {
		return unexpected(err)
	}
	if binary.LittleEndian.Uint32(trailer[:]) != g.at.CRC || binary.LittleEndian.Uint32(trailer[4:]) != g.at.Length {
		return gzip.ErrChecksum
	}
	for {
		b, err := g.in.buffered.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			err = g.in.buffered.UnreadByte()
			g.inflater, g.at = nil, Checkpoint{Compressed: g.in.offset(), Offset: g.at.Offset}
			return err
		}
	}
}
