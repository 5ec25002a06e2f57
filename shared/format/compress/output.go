package compress

import (
	"cmp"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/sluice-data/sluice/shared/format"
)

const (
	leastPiece = 256 << 10
	bestPiece  = 1 << 20

	defaultZstdLevel = 3
)

var suffixes = map[Codec]string{None: "", Gzip: ".gz", Zstd: ".zst", Snappy: ".snappy"}

type output struct {
	codec      Codec
	level      int
	extension  string
	newEncoder func() format.Encoder
	// head begins every file: the header line, compressed once, and for gzip its CRC and length.
	head       []byte
	headCRC    uint32
	headLength uint64
}

// NewOutput returns the Output of a text format. extension is the format's own, such as ".csv", and
// header, which may be empty, begins each file. Level 0 is the codec's default.
func NewOutput(codec Codec, level int, extension string, header []byte, newEncoder func() format.Encoder) (format.Output, error) {
	suffix, ok := suffixes[codec]
	if !ok {
		return nil, fmt.Errorf("cannot write %q; use gzip, zstd, snappy or none", codec)
	}
	if least, most := codec.Levels(); level != 0 && (level < least || level > most) {
		return nil, fmt.Errorf("compression %s has no level %d", codec, level)
	}
	o := &output{codec: codec, level: level, extension: extension + suffix, newEncoder: newEncoder}
	if len(header) > 0 {
		var err error
		if o.head, err = o.NewPacker().Pack(nil, [][]byte{header}); err != nil {
			return nil, err
		}
		if codec == Gzip {
			o.head, o.headCRC, o.headLength = splitPiece(o.head)
		}
	}
	if codec == Gzip {
		o.head = append([]byte(gzipHeader), o.head...)
	}
	return o, nil
}

func (o *output) Extension() string             { return o.extension }
func (o *output) PieceBytes() (least, best int) { return leastPiece, bestPiece }
func (o *output) NewEncoder() format.Encoder    { return o.newEncoder() }

func (o *output) NewPacker() format.Packer {
	switch o.codec {
	case Gzip:
		return &gzipPacker{level: cmp.Or(o.level, defaultGzipLevel)}
	case Zstd:
		return &zstdPacker{level: cmp.Or(o.level, defaultZstdLevel)}
	case Snappy:
		return &snappyPacker{}
	default:
		return plainPacker{}
	}
}

func (o *output) NewFile(w io.Writer) format.File {
	file := plainFile{w: w, head: o.head}
	if o.codec == Gzip {
		return &gzipFile{plainFile: file, crc: o.headCRC, length: uint32(o.headLength)}
	}
	return &file
}

// plainFile is for pieces that simply follow one another.
type plainFile struct {
	w    io.Writer
	head []byte // until it is written
}

func (f *plainFile) Add(piece []byte) error {
	for _, part := range [][]byte{f.head, piece} {
		if len(part) > 0 {
			if _, err := f.w.Write(part); err != nil {
				return err
			}
		}
	}
	f.head = nil
	return nil
}

func (f *plainFile) Close() error { return f.Add(nil) }

type plainPacker struct{}

func (plainPacker) Pack(dst []byte, raw [][]byte) ([]byte, error) { return appendAll(dst, raw), nil }

// zstdPacker makes each piece a frame.
type zstdPacker struct {
	level   int
	encoder *zstd.Encoder
	joined  []byte
}

func (p *zstdPacker) Pack(dst []byte, raw [][]byte) (_ []byte, err error) {
	if p.encoder == nil {
		p.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true),
			zstd.WithWindowSize(bestPiece), zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(p.level)))
		if err != nil {
			return nil, err
		}
	}
	return p.encoder.EncodeAll(join(&p.joined, raw), dst), nil
}

// join returns the parts as one slice, copying them to scratch only if there are several.
func join(scratch *[]byte, parts [][]byte) []byte {
	if len(parts) == 1 {
		return parts[0]
	}
	*scratch = appendAll((*scratch)[:0], parts)
	return *scratch
}

func appendAll(dst []byte, parts [][]byte) []byte {
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}
