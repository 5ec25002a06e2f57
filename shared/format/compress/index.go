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
	out          *reader
	gunzip       *gunzip
	buffer       []byte
	last, target int64 // offsets of the previous checkpoint, and the least of the next
	found        *Checkpoint
	summed       bool // found has its CRC
}

// NewGzipIndexer indexes r, which is the compressed file from the offset from.Compressed.
func NewGzipIndexer(r io.Reader, from Checkpoint) *GzipIndexer {
	x := &GzipIndexer{buffer: make([]byte, deflateWindow), last: from.Offset}
	x.out, x.gunzip = newGunzip(r, from)
	x.gunzip.index = x
	return x
}

// Next returns a checkpoint at least gap uncompressed bytes after the last one, and seldom more
// than a deflate block further. At the end of the file it returns io.EOF, with the file's
// uncompressed size in Offset. Other errors are as for NewReader.
func (x *GzipIndexer) Next(gap int64) (Checkpoint, error) {
	at := &x.gunzip.at
	x.target, x.found, x.summed = x.last+max(gap, 1), nil, false
	for !x.summed {
		if _, err := x.out.Read(x.buffer); err != nil {
			return Checkpoint{Offset: at.Offset}, err
		}
		x.sum()
		if !x.summed && !at.InMember && at.Offset >= x.target {
			x.last = at.Offset
			return *at, nil
		}
	}
	var err error
	x.last = x.found.Offset
	x.found.Window, err = packWindow(x.found.Window)
	return *x.found, err
}

func (x *GzipIndexer) endOfBlock(at flate.InflateCheckpoint) {
	if !x.summed && !at.Final && at.UncompressedOffset >= x.target {
		x.found = &Checkpoint{
			Offset: at.UncompressedOffset, Compressed: at.CompressedOffset,
			InMember: true, Bit: at.BitOffset, Window: bytes.Clone(at.Window),
		}
		x.sum()
	}
}

// sum completes the checkpoint once exactly the data before it has been read. The inflater may hand
// that data over before or after it reports the end of the block.
func (x *GzipIndexer) sum() {
	if at := &x.gunzip.at; !x.summed && x.found != nil && x.found.Offset == at.Offset && at.InMember {
		x.found.CRC, x.found.Length, x.summed = at.CRC, at.Length, true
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
