package compress

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
)

const (
	localHeader    = 30 // then a name and an extra field
	maxLocalHeader = localHeader + 2*math.MaxUint16

	deflate Codec = "deflate"
)

var zipMethods = map[uint16]Codec{zip.Store: None, zip.Deflate: deflate, 12: Bzip2, 93: Zstd}

// Open streams the member with one read, and checks its length and CRC at the end. Errors are as
// for NewReader.
func (m Member) Open(src Source) (io.ReadCloser, error) {
	body, err := src.Read(m.Start, m.End)
	if err != nil {
		return nil, err
	}
	out := &reader{codec: Zip, in: newSource(body, m.Start)}
	var data io.ReadCloser
	if err = skipLocalHeader(out.in.buffered); err == nil {
		data, err = NewReader(zipMethods[m.Method], io.LimitReader(out.in.buffered, m.Compressed))
	}
	if err != nil {
		_ = body.Close()
		return nil, out.explain(unexpected(err))
	}
	out.decoder = &checkedMember{data: data, left: m.Size, want: m.CRC}
	out.release = func() { _, _ = data.Close(), body.Close() }
	return out, nil
}

func skipLocalHeader(r io.Reader) error {
	var header [localHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	if string(header[:4]) != "PK\x03\x04" {
		return zip.ErrFormat
	}
	_, err := io.CopyN(io.Discard, r, int64(binary.LittleEndian.Uint16(header[26:]))+int64(binary.LittleEndian.Uint16(header[28:])))
	return err
}

type checkedMember struct {
	data      io.Reader
	left      int64
	crc, want uint32
}

func (c *checkedMember) Read(p []byte) (int, error) {
	n, err := c.data.Read(p)
	c.crc = crc32.Update(c.crc, crc32.IEEETable, p[:n])
	c.left -= int64(n)
	if c.left < 0 || errors.Is(err, io.EOF) && (c.left > 0 || c.crc != c.want) {
		return 0, zip.ErrChecksum
	}
	return n, err
}
