package parquet

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

const (
	blockBytes = 1 << 20
	blockRows  = 8192
)

// Block is a run of rows. A zero Block is ready to use, and no later call on the Reader changes
// it, so several can be in flight at once.
type Block struct {
	Records format.Records
	// Skipped counts the rows just before the block that statistics ruled out. If those end the
	// range, the block has no records.
	Skipped int64

	arena   record.Arena
	columns []*column
	stored  []values // each column as the file has it
}

// Raw returns a row's wanted columns, as the file has them, in a JSON object. It is unaffected by
// changes to the batch.
func (b *Block) Raw(source int32) string {
	object := []byte{'{'}
	for i, c := range b.columns {
		if c.node == nil || slices.ContainsFunc(b.columns[:i], func(other *column) bool { return other.node == c.node }) {
			continue
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = b.stored[i].appendJSON(append(value.AppendJSONString(object, c.node.Name), ':'), int(source))
	}
	return string(append(object, '}'))
}

// Reader reads the wanted columns of a range of row groups.
type Reader struct {
	src     Source
	footer  *footer
	columns []*column
	cursors []*cursor
	pruners []*pruner

	group, endGroup int   // the next row group to begin, and the end of the range
	rowsLeft        int64 // in the row group begun
	held            held
	heldGroups      int // chunks are held for the row groups before this one
	err             error
}

// NewReader returns a reader of the row groups from firstGroup up to endGroup. It must be closed,
// unless Next has returned an error.
func (l *Layout) NewReader(src Source, wanted []format.Column, firstGroup, endGroup int, filters []format.Filter) (*Reader, error) {
	r := &Reader{src: src, footer: l.footer, group: firstGroup, endGroup: endGroup}
	var err error
	if r.footer == nil {
		if r.footer, err = readFooter(src, l.FooterStart); err != nil {
			return nil, err
		}
	}
	if firstGroup < 0 || endGroup > len(r.footer.Groups) {
		return nil, fmt.Errorf("row groups %d to %d are not among the file's %d", firstGroup, endGroup, len(r.footer.Groups))
	}
	offers, err := offer(r.footer.columns, l.Options)
	if err != nil {
		return nil, err
	}
	shared := &workspace{thrift: newThriftGuard()}
	open := func(name string) (*column, error) {
		i := l.Columns.Index(name)
		if i < 0 || i >= len(offers) {
			return nil, fmt.Errorf("the layout has no column %q", name)
		}
		return newColumn(offers[i], r.footer.leaves, l.Options, shared)
	}
	for _, want := range wanted {
		c, err := open(want.Name)
		if err != nil {
			return nil, err
		}
		r.columns, r.cursors = append(r.columns, c), append(r.cursors, c.cursors...)
	}
	for _, filter := range filters {
		// A filter may be on a column that comes from elsewhere, such as the file's path.
		if c, err := open(filter.Column); err == nil {
			if p := newPruner(filter, c, r.footer); p != nil {
				r.pruners = append(r.pruners, p)
			}
		}
	}
	return r, nil
}

// Next fills a block, or returns io.EOF. A fault in the file is a *format.FileError, and any other
// error is the Source's own.
func (r *Reader) Next(into *Block) error {
	if r.err == nil {
		if r.err = r.next(into); r.err != nil {
			r.Close()
		}
	}
	return r.err
}

// Close ends the requests that are still open.
func (r *Reader) Close() {
	for _, c := range r.cursors {
		c.bytes.close()
	}
}

func (r *Reader) next(into *Block) error {
	into.Skipped = 0
	for ; r.rowsLeft == 0 && r.group < r.endGroup; r.group++ {
		if r.skips(r.group) {
			into.Skipped += r.footer.Groups[r.group].Rows
		} else if err := r.beginGroup(); err != nil {
			return err
		}
	}
	if r.rowsLeft == 0 && into.Skipped == 0 {
		return io.EOF
	}
	rows, err := r.blockRows()
	if err != nil {
		return err
	}
	if err := r.fill(into, rows); err != nil {
		return err
	}
	if r.rowsLeft -= int64(rows); r.rowsLeft == 0 {
		for _, c := range r.cursors {
			if c.levelsLeft > 0 {
				return c.damaged(errLevels)
			}
		}
		r.Close()
	}
	return nil
}

func (r *Reader) skips(group int) bool {
	meta := &r.footer.Groups[group]
	return meta.Rows == 0 || slices.ContainsFunc(r.pruners, func(p *pruner) bool { return p.excludes(meta) })
}

func (r *Reader) beginGroup() error {
	group := &r.footer.Groups[r.group]
	for _, c := range r.cursors {
		if err := c.begin(r.group, &group.Chunks[c.index]); err != nil {
			return err
		}
	}
	if r.group >= r.heldGroups {
		if err := r.held.load(r.src, r.toHold()); err != nil {
			return err
		}
	}
	streams := 0
	for _, c := range r.cursors {
		e := c.meta.extent()
		if c.bytes = (chunkBytes{ready: r.held.chunks[e], buffer: c.bytes.buffer}); c.bytes.ready == nil {
			streams++
			c.bytes.stream = stream{src: r.src, next: e.start, end: e.end, brief: streams > maxStreams}
		}
	}
	r.rowsLeft = group.Rows
	return nil
}

// toHold picks the chunks to fetch into memory: those of a run of small row groups, or else the
// smallest of one.
func (r *Reader) toHold() []extent {
	var extents []extent
	var total int64
	for r.heldGroups = r.group; r.heldGroups < r.endGroup; r.heldGroups++ {
		if r.skips(r.heldGroups) {
			continue
		}
		before := len(extents)
		for _, c := range r.cursors {
			extents = append(extents, r.footer.Groups[r.heldGroups].Chunks[c.index].Meta.extent())
			total += extents[len(extents)-1].size()
		}
		if before > 0 && total > aheadBytes {
			extents = extents[:before]
			break
		}
	}
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.size(), b.size()) })
	total = 0
	for i, e := range extents {
		if total += e.size(); total > heldBytes {
			return extents[:i]
		}
	}
	return extents
}

func (r *Reader) blockRows() (int, error) {
	if r.rowsLeft == 0 {
		return 0, nil
	}
	rowBytes := 1.0
	for _, c := range r.cursors {
		size, err := c.rowBytes(r.rowsLeft)
		if err != nil {
			return 0, err
		}
		rowBytes += size
	}
	return int(min(int64(blockBytes/rowBytes)+1, blockRows, r.rowsLeft)), nil
}

func (r *Reader) fill(into *Block, rows int) error {
	batch, faults := &into.Records.Batch, into.Records.Faults[:0]
	into.arena.Reset()
	batch.Reset(nil, rows)
	batch.Columns = record.Resize(batch.Columns, len(r.columns))
	into.columns, into.stored = r.columns, record.Resize(into.stored, len(r.columns))
	for i, c := range r.columns {
		into.stored[i].reset(c.from, &into.arena)
		err := c.read(&batch.Columns[i], &into.stored[i], rows, func(row int, reason string) {
			faults = append(faults, record.Fault{Source: int32(row), Column: c.Name, Reason: reason})
		})
		if err != nil {
			return err
		}
	}
	slices.SortStableFunc(faults, func(a, b record.Fault) int { return int(a.Source - b.Source) })
	into.Records.Faults = slices.CompactFunc(faults, func(a, b record.Fault) bool { return a.Source == b.Source })
	if len(faults) > 0 {
		dropFaults(&into.Records)
	}
	return nil
}

func dropFaults(records *format.Records) {
	batch := &records.Batch
	for _, fault := range records.Faults {
		batch.Sources[fault.Source] = -1
	}
	batch.Sources = slices.DeleteFunc(batch.Sources, func(source int32) bool { return source < 0 })
	for i := range batch.Columns {
		batch.Columns[i].Gather(&batch.Columns[i], batch.Sources)
	}
}
