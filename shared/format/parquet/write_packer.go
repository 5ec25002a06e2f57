package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

// slack is the spare capacity after a chunk's values, so that a short value can be loaded as a word.
const slack = 16

var errRawCutShort = errors.New("the raw form of Parquet rows is cut short")

// packer turns fragments into one row group.
type packer struct {
	leaves     []leaf
	fragments  []fragment
	chunk      chunk
	dictionary dictionary
	pages      pageWriter
	encoded    []byte
	group      groupMeta
}

type fragment struct {
	rows     int
	sections []byte // those of the leaves still to pack
}

// chunk is everything that a row group holds of one leaf.
type chunk struct {
	*leaf
	defs, reps []byte // defs is empty if no value is missing
	values     []byte
	levels     int
	count      int // of values
}

func (p *packer) Pack(dst []byte, raw [][]byte) ([]byte, error) {
	rows, size, err := p.split(raw)
	if err != nil || rows == 0 {
		return dst, err
	}
	// Only what the largest chunk needs is touched. Growing by appends would touch several times that.
	if size += slack; size > cap(p.chunk.values) {
		p.chunk.values = make([]byte, 0, size+size/8)
	}
	start := len(dst)
	p.group = groupMeta{Rows: int64(rows), Chunks: p.group.Chunks[:0]}
	for i := range p.leaves {
		if !p.gather(&p.leaves[i]) {
			return dst, errRawCutShort
		}
		offset := int64(len(dst) - start)
		var meta chunkMeta
		if dst, meta, err = p.appendChunk(dst); err != nil {
			return dst, fmt.Errorf("write a Parquet page: %w", err)
		}
		meta.DataOffset += offset
		p.group.Bytes += meta.Bytes
		p.group.CompressedBytes += meta.CompressedBytes
		p.group.Chunks = append(p.group.Chunks, chunkRef{Offset: offset, Meta: meta})
	}
	clear(p.fragments)
	meta, err := thrift.Marshal(&compact, &p.group)
	return binary.LittleEndian.AppendUint32(append(dst, meta...), uint32(len(meta))), err
}

// split finds the fragments, and counts their rows and bytes.
func (p *packer) split(raw [][]byte) (rows, size int, err error) {
	p.fragments = p.fragments[:0]
	for _, rest := range raw {
		for size += len(rest); len(rest) > 0; {
			if len(rest) < 4 || int(binary.LittleEndian.Uint32(rest)) > len(rest)-4 {
				return 0, 0, errRawCutShort
			}
			body := rest[4:][:binary.LittleEndian.Uint32(rest)]
			count, n := binary.Uvarint(body)
			if n <= 0 {
				return 0, 0, errRawCutShort
			} else if count == 0 {
				return 0, 0, fmt.Errorf("write Parquet: %s", body[n:])
			}
			p.fragments = append(p.fragments, fragment{rows: int(count), sections: body[n:]})
			rows, rest = rows+int(count), rest[4+len(body):]
		}
	}
	return rows, size, nil
}

func cutSection(raw []byte, l *leaf) (levels, values, rest []byte, ok bool) {
	// With thousands of partitions, most sections are one short value.
	if len(raw) > 1 && raw[0] == 0 && raw[1] < 0x80 && int(raw[1]) <= len(raw)-2 {
		return nil, raw[2 : 2+raw[1]], raw[2+raw[1]:], true
	}
	levels, rest, ok = cutSized(raw, 1+uint64(min(l.maxRep, 1)))
	if ok {
		values, rest, ok = cutSized(rest, 1)
	}
	return levels, values, rest, ok
}

// cutSized reads a count, and takes that many units of bytes.
func cutSized(raw []byte, unit uint64) (taken, rest []byte, ok bool) {
	count, n := binary.Uvarint(raw)
	if n <= 0 || count > uint64(len(raw)) || count*unit > uint64(len(raw)-n) {
		return nil, nil, false
	}
	end := n + int(count*unit)
	return raw[n:end], raw[end:], true
}

// gather joins the next section of every fragment into p.chunk, and reports whether all were whole.
func (p *packer) gather(l *leaf) bool {
	c := &p.chunk
	*c = chunk{leaf: l, defs: c.defs[:0], reps: c.reps[:0], values: c.values[:0]}
	for i := range p.fragments {
		f := &p.fragments[i]
		levels, values, rest, ok := cutSection(f.sections, l)
		if !ok {
			return false
		}
		f.sections = rest
		c.values = append(c.values, values...)
		if len(levels) == 0 {
			c.levels += f.rows
			continue
		}
		if l.maxRep > 0 {
			c.reps = append(c.reps, levels[len(levels)/2:]...)
			levels = levels[:len(levels)/2]
		}
		c.fillDefs()
		c.defs = append(c.defs, levels...)
		c.levels = len(c.defs)
	}
	if len(c.defs) > 0 {
		c.fillDefs()
	}
	c.count = c.countValues(0, c.levels)
	return true
}

// fillDefs spells out the levels of fragments that had no nulls.
func (c *chunk) fillDefs() {
	for len(c.defs) < c.levels {
		c.defs = append(c.defs, c.maxDef)
	}
}

func (c *chunk) countValues(from, to int) int {
	if len(c.defs) == 0 {
		return to - from
	}
	return bytes.Count(c.defs[from:to], []byte{c.maxDef})
}

// appendChunk writes the pages of p.chunk. The offset in its result counts from the first of them.
func (p *packer) appendChunk(dst []byte) ([]byte, chunkMeta, error) {
	c, d, w := &p.chunk, &p.dictionary, &p.pages
	meta := chunkMeta{Type: c.physical, Codec: w.codec, Values: int64(c.levels), Encodings: []pq.Encoding{pq.Plain, pq.RLE}}
	w.begin(dst, c.leaf)
	var bounds bounds
	var indexed bool
	switch c.physical {
	case pq.Int32:
		indexed = indexIntegers(d, &bounds, unsafecast.Slice[int32](c.values))
	case pq.Int64:
		indexed = indexIntegers(d, &bounds, unsafecast.Slice[int64](c.values))
	case pq.Double:
		bounds.addDoubles(unsafecast.Slice[float64](c.values))
		indexed = indexWords(d, unsafecast.Slice[int64](c.values))
	case pq.Boolean:
		bounds.addBooleans(c.values)
	case pq.FixedLenByteArray:
		bounds.addDecimals(c.values, c.width)
		indexed = d.indexBytes(c.values, c.count, c.width)
	default:
		if indexed = d.indexBytes(c.values, c.count, 0); indexed {
			bounds.addStrings(d.values, d.count)
		}
	}
	if indexed {
		w.dictionaryPage(d.values, d.count)
		meta.DataOffset = int64(len(w.out) - len(dst))
		meta.Encodings[0] = plainDictionary
		p.writeIndexes()
	} else {
		p.writePlain(&bounds)
	}
	meta.Statistics = bounds.statistics(c)
	meta.Bytes, meta.CompressedBytes = w.bytes, int64(len(w.out)-len(dst))
	dst, w.out = w.out, nil
	return dst, meta, w.err
}

func (p *packer) writeIndexes() {
	indexes := p.dictionary.indexes
	width := max(bits.Len(uint(p.dictionary.count-1)), 1)
	p.writePages(plainDictionary, len(indexes)*width/8, func(page []byte, count int) []byte {
		p.encoded, _ = (&rle.Encoding{BitWidth: width}).EncodeInt32(p.encoded, indexes[:count]) // fails only past 32 bits
		indexes = indexes[count:]
		return append(append(page, byte(width)), p.encoded...)
	})
}

func (p *packer) writePlain(bounds *bounds) {
	c := &p.chunk
	rest := c.values
	p.writePages(pq.Plain, len(rest), func(page []byte, count int) []byte {
		size := count * c.width
		if c.width == 0 {
			// Finding the end of a page of strings takes the same walk as finding their bounds.
			size = bounds.addStrings(rest, count)
		}
		values := rest[:size]
		rest = rest[size:]
		if c.physical == pq.Boolean {
			return appendBits(page, values)
		}
		return append(page, values...)
	})
}

// writePages cuts the chunk, whose values take size bytes, into pages of whole rows.
func (p *packer) writePages(encoding pq.Encoding, size int, appendNext func(page []byte, count int) []byte) {
	c, w := &p.chunk, &p.pages
	pages := size/w.pageBytes() + 1
	step := min((c.levels+pages-1)/pages, maxPageLevels)
	if step > 64 {
		step = (step + 7) &^ 7 // whole groups of packed bits
	}
	for from := 0; from < c.levels; {
		to := min(from+step, c.levels)
		for to < len(c.reps) && c.reps[to] != 0 {
			to++
		}
		page := w.page[:0]
		if c.maxRep > 0 {
			page = p.appendLevels(page, c.reps[from:to], c.maxRep)
		}
		count := c.countValues(from, to)
		if count == to-from {
			page = appendRun(page, count, c.maxDef)
		} else {
			page = p.appendLevels(page, c.defs[from:to], c.maxDef)
		}
		w.page = appendNext(page, count)
		w.dataPage(encoding, to-from)
		from = to
	}
}

func (p *packer) appendLevels(page, levels []byte, highest uint8) []byte {
	p.encoded, _ = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(p.encoded, levels) // fails only past 8 bits
	return append(binary.LittleEndian.AppendUint32(page, uint32(len(p.encoded))), p.encoded...)
}

// appendRun appends count levels that are all the same.
func appendRun(page []byte, count int, level uint8) []byte {
	start := len(page)
	page = append(binary.AppendUvarint(append(page, 0, 0, 0, 0), uint64(count)<<1), level)
	page[start] = byte(len(page) - start - 4)
	return page
}

func appendBits(page, booleans []byte) []byte {
	start := len(page)
	page = append(page, make([]byte, (len(booleans)+7)/8)...)
	for i, b := range booleans {
		page[start+i/8] |= b << (i % 8)
	}
	return page
}
