package compress

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/sluice-data/sluice/shared/record"
)

// Hadoop's Snappy is a run of blocks: the raw length, then chunks until that length is reached, each
// a compressed length and Snappy data. Lengths are four bytes, big-endian.
const (
	// snappyChunk fits, however badly it compresses, in the 256 KiB buffer of Hadoop's reader.
	snappyChunk    = 192 << 10
	maxSnappyChunk = 16 << 20
)

type snappyPacker struct{ joined []byte }

func (p *snappyPacker) Pack(dst []byte, raw [][]byte) ([]byte, error) {
	for chunk := range slices.Chunk(join(&p.joined, raw), snappyChunk) {
		room := s2.MaxEncodedLen(len(chunk))
		dst = binary.BigEndian.AppendUint32(slices.Grow(dst, 8+room), uint32(len(chunk)))
		packed := s2.EncodeSnappy(dst[len(dst)+4:len(dst)+4+room], chunk)
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(packed)))
		dst = append(dst, packed...)
	}
	return dst, nil
}

var errSnappyLength = errors.New("not the block lengths of Hadoop's Snappy")

type snappyReader struct {
	in             *bufio.Reader
	owed           int64 // raw bytes that the current block has yet to give
	packed, buffer []byte
	unread         []byte
}

func newSnappyReader(in *bufio.Reader) io.Reader {
	if head, _ := in.Peek(len(framedSnappyMagic)); string(head) == framedSnappyMagic {
		return s2.NewReader(in)
	}
	return &snappyReader{in: in}
}

func (r *snappyReader) Read(p []byte) (n int, err error) {
	for len(r.unread) == 0 {
		if r.owed == 0 {
			r.owed, err = r.length()
		} else {
			err = unexpected(r.readChunk())
		}
		if err != nil {
			return 0, err
		}
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *snappyReader) length() (int64, error) {
	var b [4]byte
	_, err := io.ReadFull(r.in, b[:])
	return int64(binary.BigEndian.Uint32(b[:])), err
}

func (r *snappyReader) readChunk() error {
	size, err := r.length()
	if err != nil {
		return err
	}
	if size > maxSnappyChunk {
		return errSnappyLength
	}
	r.packed = record.Resize(r.packed, int(size))
	if _, err = io.ReadFull(r.in, r.packed); err != nil {
		return err
	}
	if n, err := s2.DecodedLen(r.packed); err != nil || int64(n) > min(r.owed, maxSnappyChunk) {
		return errSnappyLength
	}
	if r.buffer, err = s2.Decode(r.buffer, r.packed); err != nil {
		return err
	}
	r.owed -= int64(len(r.buffer))
	r.unread = r.buffer
	return nil
}
