package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

const maxPageBytes = 256 << 20

// workspace is what the cursors of one Reader take turns to use.
type workspace struct {
	decompressor
	expander
	thrift  *thriftGuard
	body    []byte
	entries []byte // a dictionary page, until it is decoded
	numbers []int32
}

// page is what is left of a data page.
type page struct {
	levels     int
	defs, reps runs
	plain      []byte
	indexes    runs
	lookup     *values // what the indexes stand for; nil in a page of PLAIN values
	levelBytes int     // about how much memory a value takes once read
}

// booleans lets a page of bits be read as indexes.
var booleans = values{Vector: record.Vector{Ints: []int64{0, 1}}}

// nextPage reads on to the next data page that has values.
func (c *cursor) nextPage() error {
	for c.page.levels == 0 {
		header, body, err := c.readPage()
		if err != nil {
			return err
		}
		switch {
		case header.Type == pq.DictionaryPage && header.Dictionary.Valid:
			err = c.openDictionary(header, body)
		case header.Type == pq.DataPage && header.Data.Valid:
			err = c.openPage(header, body)
		case header.Type == pq.DataPageV2 && header.DataV2.Valid:
			err = c.openPageV2(header, body)
		case header.Type != pq.IndexPage:
			err = errors.New("a page is of no known kind")
		}
		if err != nil {
			return c.damaged(err)
		}
	}
	return nil
}

// readPage returns the source's errors as they are, and its own as damage.
func (c *cursor) readPage() (*pageHeader, []byte, error) {
	header := &pageHeader{}
	for size := 256; ; {
		data, err := c.bytes.peek(size)
		if err != nil {
			return nil, nil, err
		}
		c.thrift.reset(data)
		if err = c.thrift.decoder.Decode(header); err == nil {
			c.bytes.ready = data[c.thrift.BytesRead():]
			break
		}
		// Statistics can make a header as long as two values.
		short := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errThriftShape)
		if size = 4 * len(data); !short || int64(len(data)) == c.bytes.left() || len(data) > format.MaxRecordBytes {
			return nil, nil, c.damaged(errors.New("a page header cannot be read"))
		}
	}
	size, stored := int64(header.Bytes), int64(header.CompressedBytes)
	switch {
	case stored < 0 || stored > c.bytes.left():
		return nil, nil, c.damaged(errors.New("a page runs past the end of its column"))
	case size < 0 || size > max(c.meta.Bytes, 32*stored):
		return nil, nil, c.damaged(errPageSize)
	case max(size, stored) > maxPageBytes:
		return nil, nil, format.Failf(0, "column %q has a page of more than %d MiB; write the file with smaller pages", c.name(), maxPageBytes>>20)
	}
	body, err := c.bytes.take(int(stored), &c.body)
	if err == nil && header.Checksum.Valid && crc32.ChecksumIEEE(body) != uint32(header.Checksum.V) {
		err = c.damaged(errors.New("a page fails its checksum"))
	}
	return header, body, err
}

// inflate returns a page's bytes, of which the first few may be stored as they are.
func (c *cursor) inflate(buffer *[]byte, header *pageHeader, body []byte, uncompressed int) ([]byte, error) {
	*buffer = record.Resize(*buffer, int(header.Bytes)+padding)
	data := (*buffer)[:header.Bytes]
	if uncompressed > min(len(body), len(data)) {
		return nil, errPageSize
	}
	copy(data, body[:uncompressed])
	return data, c.decompress(c.meta.Codec, data[uncompressed:], body[uncompressed:])
}

func (c *cursor) openDictionary(header *pageHeader, body []byte) error {
	plain, err := c.inflate(&c.entries, header, body, 0)
	if err != nil {
		return err
	}
	count, encoding := int(header.Dictionary.V.Values), header.Dictionary.V.Encoding
	if count < 0 || count > len(plain) || c.physical == pq.Boolean || encoding != pq.Plain && encoding != plainDictionary {
		return errors.New("a dictionary is garbled")
	}
	// Blocks point into the dictionary's strings, so their memory is never used again.
	c.dictionary.reset(c.typ, &record.Arena{})
	c.hasDictionary, c.entryBytes = true, len(plain)/max(count, 1)
	_, err = c.appendPlain(&c.dictionary, plain, count)
	for _, s := range c.dictionary.Strings {
		c.entryBytes = max(c.entryBytes, len(s)/8)
	}
	return err
}

func (c *cursor) openPage(header *pageHeader, body []byte) error {
	data, err := c.inflate(&c.inflated, header, body, 0)
	if err != nil {
		return err
	}
	v1 := &header.Data.V
	if c.page.reps, data, err = cutLevels(data, c.maxRep, v1.Repetition, int(v1.Levels)); err != nil {
		return err
	}
	if c.page.defs, data, err = cutLevels(data, c.maxDef, v1.Definition, int(v1.Levels)); err != nil {
		return err
	}
	return c.openValues(data, v1.Encoding, int(v1.Levels))
}

func cutLevels(data []byte, highest uint8, encoding pq.Encoding, count int) (runs, []byte, error) {
	width := bits.Len8(highest)
	switch size := (count*width + 7) / 8; {
	case highest == 0:
		return runs{}, data, nil
	case encoding == pq.RLE:
		return cutRuns(data, width)
	case encoding == pq.BitPacked && count >= 0 && size <= len(data):
		return legacyLevels(data, width, count), data[size:], nil
	default:
		return runs{}, nil, errors.New("a page's levels are garbled")
	}
}

// cutRuns takes runs that their size precedes.
func cutRuns(data []byte, width int) (runs, []byte, error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return runs{}, nil, errPageEnds
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return runs{data: data[4:end], width: width}, data[end:], nil
}

func (c *cursor) openPageV2(header *pageHeader, body []byte) error {
	v2 := &header.DataV2.V
	reps, defs := int(v2.RepetitionBytes), int(v2.DefinitionBytes)
	uncompressed := reps + defs
	if reps < 0 || defs < 0 || uncompressed > int(header.Bytes) {
		return errPageSize
	}
	if v2.Compressed.Valid && !v2.Compressed.V {
		uncompressed = int(header.Bytes)
	}
	data, err := c.inflate(&c.inflated, header, body, uncompressed)
	if err != nil {
		return err
	}
	c.page.reps = runs{data: data[:reps], width: bits.Len8(c.maxRep)}
	c.page.defs = runs{data: data[reps : reps+defs], width: bits.Len8(c.maxDef)}
	return c.openValues(data[reps+defs:], v2.Encoding, int(v2.Levels))
}

func (c *cursor) openValues(data []byte, encoding pq.Encoding, levels int) (err error) {
	if levels < 0 || int64(levels) > c.levelsLeft {
		return errors.New("its pages hold more values than the footer states")
	}
	p := &c.page
	p.levels, p.plain, p.lookup, p.indexes, p.levelBytes = levels, nil, nil, runs{}, 0
	switch {
	case len(data) == 0: // only nulls
	case encoding == plainDictionary || encoding == pq.RLEDictionary:
		if !c.hasDictionary || data[0] > 32 {
			return errors.New("a page refers to no dictionary")
		}
		p.lookup, p.indexes, p.levelBytes = &c.dictionary, runs{data: data[1:], width: int(data[0])}, c.entryBytes
	case c.physical == pq.Boolean && encoding == pq.Plain:
		p.lookup, p.indexes = &booleans, packedRuns(data, 1)
	case c.physical == pq.Boolean && encoding == pq.RLE:
		p.lookup = &booleans
		p.indexes, _, err = cutRuns(data, 1)
	case c.physical == pq.Boolean:
		return fmt.Errorf("a page of booleans has encoding %d", int(encoding))
	case encoding == pq.Plain:
		p.plain = data
	default:
		c.expanded, err = c.expand(c.expanded[:0], data, encoding, &c.leaf, levels)
		p.plain = c.expanded
	}
	p.levelBytes += 8 + len(p.plain)/max(levels, 1)
	return err
}
