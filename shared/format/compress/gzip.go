package compress

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/klauspost/compress/flate"
)

const (
	// Level 5 saves a twentieth of the time at best, and its output is up to 3.5% larger.
	defaultGzipLevel = 6

	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	finalBlock = "\x03\x00"
	// A piece is deflate blocks that end on a byte boundary, then the raw CRC (4) and length (8).
	pieceTrailer = 12
)

type gzipPacker struct {
	level    int
	deflater *flate.Writer
	piece    appender
}

type appender []byte

func (a *appender) Write(p []byte) (int, error) {
	*a = append(*a, p...)
	return len(p), nil
}

func (p *gzipPacker) Pack(dst []byte, raw [][]byte) (_ []byte, err error) {
	if p.deflater == nil {
		if p.deflater, err = flate.NewWriter(nil, p.level); err != nil {
			return nil, err
		}
	}
	p.piece = dst
	p.deflater.Reset(&p.piece)
	var crc uint32
	var length uint64
	for _, part := range raw {
		crc = crc32.Update(crc, crc32.IEEETable, part)
		length += uint64(len(part))
		if _, err = p.deflater.Write(part); err != nil {
			return nil, err
		}
	}
	err = p.deflater.Flush()
	dst, p.piece = p.piece, nil
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(dst, crc), length), err
}

// gzipFile joins pieces into one member, since some readers stop after the first.
type gzipFile struct {
	plainFile
	crc, length uint32
}

func splitPiece(piece []byte) (blocks []byte, crc uint32, length uint64) {
	blocks, trailer := piece[:len(piece)-pieceTrailer], piece[len(piece)-pieceTrailer:]
	return blocks, binary.LittleEndian.Uint32(trailer), binary.LittleEndian.Uint64(trailer[4:])
}

func (f *gzipFile) Add(piece []byte) error {
	if len(piece) < pieceTrailer {
		return errors.New("a gzip piece is cut short")
	}
	blocks, crc, length := splitPiece(piece)
	f.crc = combineCRC(f.crc, crc, length)
	f.length += uint32(length)
	return f.plainFile.Add(blocks)
}

func (f *gzipFile) Close() error {
	trailer := binary.LittleEndian.AppendUint32([]byte(finalBlock), f.crc)
	return f.plainFile.Add(binary.LittleEndian.AppendUint32(trailer, f.length))
}

// combineCRC gives the CRC of two runs of bytes from that of each: first * x^(8*length) + second.
func combineCRC(first, second uint32, secondLength uint64) uint32 {
	const x8 = 1 << (31 - 8)
	for power := uint32(x8); secondLength > 0; secondLength >>= 1 {
		if secondLength&1 != 0 {
			first = multiplyCRC(first, power)
		}
		power = multiplyCRC(power, power)
	}
	return first ^ second
}

// multiplyCRC multiplies two polynomials modulo that of the CRC. The top bit is x^0.
func multiplyCRC(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.IEEE&-(b&1)
	}
	return product
}
