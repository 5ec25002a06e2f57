package compress

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/flate"
)

const deflateWindow = 32 << 10

// Checkpoint is a place in a gzip file where inflating can begin. The zero value is the start of
// the file. It survives encoding/json, and is some 5 to 15 KiB for text.
type Checkpoint struct {
	Offset     int64 `json:"offset,omitempty"`     // in the uncompressed data
	Compressed int64 `json:"compressed,omitempty"` // in the file

	// The rest is set inside a member, and not between two.
	InMember bool   `json:"in_member,omitempty"`
	Bit      uint8  `json:"bit,omitempty"`    // bits of the byte at Compressed that are already used
	CRC      uint32 `json:"crc,omitempty"`    // of the member so far
	Length   uint32 `json:"length,omitempty"` // of the member so far, modulo 2^32
	Window   []byte `json:"window,omitempty"` // the last 32 KiB of data, deflated
}

// GzipIndexer finds the checkpoints of a gzip file, and checks every member's CRC and length on the
// way. It may be dropped after any checkpoint, and another one started from there.
type GzipIndexer struct {
	out    *reader
	gunzip *gunzip
	buffer []byte
	target int64
	found  *Checkpoint // waits for its CRC, until the data before it has been read
}

// NewGzipIndexer indexes r, which is the compressed file from the offset from.Compressed.
func NewGzipIndexer(r io.Reader, from Checkpoint) *GzipIndexer {
	x := &GzipIndexer{buffer: make([]byte, deflateWindow)}
	x.out, x.gunzip = newGunzip(r, from)
	x.gunzip.index = x
	return x
}

// Next returns a checkpoint at least gap uncompressed bytes after the last one, and seldom more
// than a deflate block further. At the end of the file it returns io.EOF, with the file's
// uncompressed size in Offset. Other errors are as for NewReader.
func (x *GzipIndexer) Next(gap int64) (Checkpoint, error) {
	at := &x.gunzip.at
	x.target, x.found = at.Offset+max(gap, 1), nil
	for {
		if _, err := x.out.Read(x.buffer); err != nil {
			return Checkpoint{Offset: at.Offset}, err
		}
		switch {
		case !at.InMember && at.Offset >= x.target:
			return *at, nil
		case x.found != nil && x.found.Offset == at.Offset:
			checkpoint := *x.found
			checkpoint.CRC, checkpoint.Length = at.CRC, at.Length
			var err error
			checkpoint.Window, err = packWindow(checkpoint.Window)
			return checkpoint, err
		}
	}
}

func (x *GzipIndexer) endOfBlock(at flate.InflateCheckpoint) {
	if !at.Final && at.UncompressedOffset >= x.target {
		x.found = &Checkpoint{
			Offset: at.UncompressedOffset, Compressed: at.CompressedOffset,
			InMember: true, Bit: at.BitOffset, Window: bytes.Clone(at.Window),
		}
	}
}

func packWindow(window []byte) ([]byte, error) {
	var packed bytes.Buffer
	err := flate.StatelessDeflate(&packed, window, true, nil)
	return packed.Bytes(), err
}

func unpackWindow(packed []byte) ([]byte, error) {
	return io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), deflateWindow))
}
