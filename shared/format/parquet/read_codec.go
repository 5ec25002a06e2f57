package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errPageSize = errors.New("a page is not of its stated size")

// decompressor inflates pages. It makes each codec's state when first used.
type decompressor struct {
	zstd   *zstd.Decoder
	gzip   gzip.Reader
	brotli *brotli.Reader
}

func canDecompress(codec pq.CompressionCodec) bool {
	return codec >= pq.Uncompressed && codec <= pq.Lz4Raw && codec != pq.LZO
}

// decompress fills page, which is of the size that the header states.
func (d *decompressor) decompress(codec pq.CompressionCodec, page, body []byte) (err error) {
	if len(page) == 0 {
		return nil
	}
	size := len(body)
	switch codec {
	case pq.Snappy:
		if size, err = s2.DecodedLen(body); err == nil && size == len(page) {
			_, err = s2.Decode(page, body)
		}
	case pq.Zstd:
		if d.zstd == nil {
			if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return err
			}
		}
		var inflated []byte
		inflated, err = d.zstd.DecodeAll(body, page[:0])
		size = len(inflated)
		copy(page, inflated)
	case pq.Gzip:
		if err = d.gzip.Reset(bytes.NewReader(body)); err == nil {
			return readExactly(&d.gzip, page)
		}
	case pq.Brotli:
		if d.brotli == nil {
			d.brotli = brotli.NewReader(nil)
		}
		if err = d.brotli.Reset(bytes.NewReader(body)); err == nil {
			return readExactly(d.brotli, page)
		}
	case pq.Lz4, pq.Lz4Raw:
		// Writers disagree on whether the older of the two has Hadoop's framing.
		if codec == pq.Lz4 && inflateHadoopLZ4(page, body) {
			return nil
		}
		size, err = lz4.UncompressBlock(body, page)
	default:
		copy(page, body)
	}
	if err == nil && size != len(page) {
		return errPageSize
	}
	return err
}

// readExactly fills page and reads on to the end, which is where a checksum is verified.
func readExactly(r io.Reader, page []byte) error {
	if _, err := io.ReadFull(r, page); err != nil {
		return err
	}
	if n, err := io.ReadFull(r, make([]byte, 1)); n > 0 {
		return errPageSize
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func inflateHadoopLZ4(page, body []byte) bool {
	for len(body) >= 8 {
		size, compressed := int(binary.BigEndian.Uint32(body)), int(binary.BigEndian.Uint32(body[4:]))
		if body = body[8:]; size > len(page) || compressed > len(body) {
			return false
		}
		if n, err := lz4.UncompressBlock(body[:compressed], page[:size]); err != nil || n != size {
			return false
		}
		page, body = page[size:], body[compressed:]
	}
	return len(page)+len(body) == 0
}
