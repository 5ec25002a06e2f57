package parquet

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
)

// maxPageLevels bounds what a reader must decode at once from a page of nulls or repeated values.
const maxPageLevels = 1 << 17

// pageWriter appends the pages of one chunk to out, and keeps the first error.
type pageWriter struct {
	compressor
	leaf    *leaf
	out     []byte
	bytes   int64  // of the chunk's pages and headers, before compression
	page    []byte // the data page being built
	header  pageHeader
	encoded bytes.Buffer
	encoder *thrift.Encoder
	err     error
}

func (w *pageWriter) begin(out []byte, l *leaf) {
	if w.encoder == nil {
		w.encoder = thrift.NewEncoder(compact.NewWriter(&w.encoded))
	}
	w.leaf, w.out, w.bytes, w.err = l, out, 0, nil
}

// pageBytes is the size to aim for: one that stays in the cache, yet gives the codec room to find
// repeats. Snappy is fastest below 64 KiB, and only strings shrink further above that.
func (w *pageWriter) pageBytes() int {
	if w.codec == pq.Snappy && w.leaf.physical != pq.ByteArray {
		return 60 << 10
	}
	return 256 << 10
}

func (w *pageWriter) dictionaryPage(values []byte, count int) {
	w.header = pageHeader{Type: pq.DictionaryPage}
	w.header.Dictionary.Set(dictionaryPage{Values: int32(count), Encoding: plainDictionary})
	w.write(values)
}

// dataPage writes w.page.
func (w *pageWriter) dataPage(encoding pq.Encoding, levels int) {
	w.header = pageHeader{Type: pq.DataPage}
	w.header.Data.Set(dataPage{Levels: int32(levels), Encoding: encoding, Definition: pq.RLE, Repetition: pq.RLE})
	w.write(w.page)
}

func (w *pageWriter) write(page []byte) {
	body, err := w.compress(page)
	w.header.Bytes, w.header.CompressedBytes = int32(len(page)), int32(len(body))
	w.encoded.Reset()
	w.err = cmp.Or(w.err, err, w.encoder.Encode(&w.header))
	if size := w.encoded.Len() + len(body); size > cap(w.out)-len(w.out) {
		w.out = slices.Grow(w.out, size+len(w.out)) // double, where append would add a quarter
	}
	w.out = append(append(w.out, w.encoded.Bytes()...), body...)
	w.bytes += int64(w.encoded.Len() + len(page))
}

// compressor compresses pages. It makes its codec's state when first used.
type compressor struct {
	codec  pq.CompressionCodec
	level  int
	buffer []byte
	zstd   *zstd.Encoder
	gzip   *gzip.Writer
}

func outputCodec(codec compress.Codec, level int) (pq.CompressionCodec, error) {
	switch codec {
	case compress.None:
		return pq.Uncompressed, nil
	case compress.Snappy:
		return pq.Snappy, nil
	case compress.Zstd:
		return pq.Zstd, nil
	case compress.Gzip:
		if level < 0 || level > gzip.BestCompression {
			return 0, fmt.Errorf("gzip has no level %d; use 1 to %d", level, gzip.BestCompression)
		}
		return pq.Gzip, nil
	default:
		return 0, fmt.Errorf("%q is not a compression for Parquet; use snappy, zstd, gzip or none", codec)
	}
}

// compress returns bytes that last until its next call.
func (c *compressor) compress(page []byte) (body []byte, err error) {
	switch c.codec {
	case pq.Snappy:
		c.buffer = s2.EncodeSnappy(record.Resize(c.buffer, s2.MaxEncodedLen(len(page))), page)
	case pq.Zstd:
		if c.zstd == nil {
			c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(cmp.Or(c.level, 3))),
				zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
			if err != nil {
				return nil, err
			}
		}
		c.buffer = c.zstd.EncodeAll(page, c.buffer[:0])
	case pq.Gzip:
		if c.gzip == nil {
			if c.gzip, err = gzip.NewWriterLevel(nil, cmp.Or(c.level, 6)); err != nil {
				return nil, err
			}
		}
		out := bytes.NewBuffer(c.buffer[:0])
		c.gzip.Reset(out)
		_, err = c.gzip.Write(page)
		err = cmp.Or(err, c.gzip.Close())
		c.buffer = out.Bytes()
	default:
		return page, nil
	}
	return c.buffer, err
}
