package parquet

import (
	"errors"
	"slices"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// maxBlockLevels is how many elements fill a record of the largest size, at two bytes of JSON each.
const maxBlockLevels = format.MaxRecordBytes / 2

var errLevels = errors.New("its nulls and lists do not fit the schema")

// cursor reads one leaf, a row group at a time.
type cursor struct {
	plainDecoder
	*workspace
	index int // among the file's leaves

	group      int
	meta       *chunkMeta
	bytes      chunkBytes
	levelsLeft int64

	dictionary    values
	hasDictionary bool
	entryBytes    int

	page               page
	inflated, expanded []byte
	repsAhead          []int32 // decoded from the page, but of rows not yet asked for
	repsBuffer         []int32

	// The levels of the rows last read. Without nulls or lists, defs may be empty.
	defs, reps []uint8
}

func (c *cursor) damaged(cause error) error {
	return damaged("in column %q of row group %d, %v", c.name(), c.group+1, cause)
}

// begin turns to a row group. The caller supplies c.bytes.
func (c *cursor) begin(group int, chunk *chunkRef) error {
	c.group, c.meta, c.levelsLeft = group, &chunk.Meta, chunk.Meta.Values
	c.page.levels, c.hasDictionary, c.repsAhead = 0, false, nil
	if chunk.Encrypted != nil {
		return format.Failf(0, "column %q is encrypted; leave it out, or write the file without Parquet's own encryption", c.name())
	}
	if !canDecompress(c.meta.Codec) {
		return format.Failf(0, "column %q is compressed with %s; write the file with snappy, zstd, gzip, lz4 or brotli", c.name(), c.meta.Codec)
	}
	return nil
}

// rowBytes estimates the memory that one of the next rows takes.
func (c *cursor) rowBytes(rowsLeft int64) (float64, error) {
	if c.levelsLeft < rowsLeft {
		return 0, c.damaged(errLevels)
	}
	err := c.nextPage()
	return float64(c.page.levelBytes) * float64(c.levelsLeft) / float64(rowsLeft), err
}

// read appends those values of the next rows that are not null, and sets c.defs and c.reps.
func (c *cursor) read(out *values, rows int) error {
	c.defs, c.reps = c.defs[:0], c.reps[:0]
	levels := 0
	for c.levelsLeft > 0 && (rows > 0 || c.maxRep > 0) {
		if err := c.nextPage(); err != nil {
			return err
		}
		n, begun, err := c.readReps(rows)
		if err == nil && n == 0 {
			break
		}
		if err == nil {
			err = c.readValues(out, levels, n)
		}
		if err != nil {
			return c.damaged(err)
		}
		rows, levels, c.page.levels, c.levelsLeft = rows-begun, levels+n, c.page.levels-n, c.levelsLeft-int64(n)
		if levels > maxBlockLevels {
			return tooLarge(c.name())
		}
	}
	if rows > 0 || len(c.reps) > 0 && c.reps[0] != 0 {
		return c.damaged(errLevels)
	}
	return nil
}

func tooLarge(column string) error {
	return format.Failf(0, "column %q holds a value of more than %d MiB; leave the column out", column, format.MaxRecordBytes>>20)
}

// readReps finds how many of the page's next levels belong to the current row and that many more.
func (c *cursor) readReps(rows int) (levels, begun int, err error) {
	if c.maxRep == 0 {
		levels = min(rows, c.page.levels)
		return levels, levels, nil
	}
	if len(c.repsAhead) == 0 {
		c.repsBuffer = record.Resize(c.repsBuffer, min(c.page.levels, 1024))
		c.repsAhead = c.repsBuffer
		if err := c.page.reps.read(c.repsAhead); err != nil {
			return 0, 0, err
		}
	}
	for _, rep := range c.repsAhead {
		if rep > int32(c.maxRep) {
			return 0, 0, errLevels
		}
		if rep == 0 {
			if begun == rows {
				break
			}
			begun++
		}
		c.reps = append(c.reps, uint8(rep))
		levels++
	}
	c.repsAhead = c.repsAhead[levels:]
	return levels, begun, nil
}

// readValues reads n levels of the page, which follow that many done, and their values.
func (c *cursor) readValues(out *values, done, n int) (err error) {
	p, count := &c.page, n
	if c.maxDef > 0 && (len(c.defs) > 0 || !p.defs.skip(n, int32(c.maxDef))) {
		if count, err = c.readDefs(done, n); err != nil {
			return err
		}
	}
	if p.lookup == nil {
		p.plain, err = c.appendPlain(out, p.plain, count)
		return err
	}
	c.numbers = record.Resize(c.numbers, count)
	if err := p.indexes.read(c.numbers); err != nil {
		return err
	}
	return out.appendIndexed(p.lookup, c.numbers)
}

// readDefs returns how many of the n levels have a value.
func (c *cursor) readDefs(done, n int) (int, error) {
	c.numbers = record.Resize(c.numbers, n)
	if err := c.page.defs.read(c.numbers); err != nil {
		return 0, err
	}
	for len(c.defs) < done {
		c.defs = append(c.defs, c.maxDef)
	}
	defs, count := extend(&c.defs, n), 0
	for i, def := range c.numbers {
		defs[i] = uint8(def)
		if uint8(def) == c.maxDef {
			count++
		}
	}
	if slices.Max(defs) > c.maxDef {
		return 0, errLevels
	}
	return count, nil
}
