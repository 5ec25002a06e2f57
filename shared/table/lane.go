package table

import (
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// Lane is one goroutine's way into a Writer. For each batch it calls Encode, Append and Flush.
// Lanes take turns at Append, whose order is the order of the rows, and run the other two at once.
type Lane struct {
	writer    *Writer
	encoder   format.Encoder
	grouper   grouper
	stored    []record.Vector
	raw       []byte
	fragments []fragment
	chores    []chore
}

// fragment is some rows of one partition, which end at an offset in the lane's raw bytes.
type fragment struct {
	path string
	rows int64
	end  int
}

// NewLane adds a lane.
func (w *Writer) NewLane() *Lane {
	return &Lane{writer: w, encoder: w.shape.output.NewEncoder(), grouper: grouper{names: w.shape.options.PartitionNames}}
}

// Encode turns a batch into raw rows. A row that the table cannot hold is a *RowError.
func (l *Lane) Encode(b *record.Batch) error {
	l.raw, l.fragments, l.stored = l.raw[:0], l.fragments[:0], l.stored[:0]
	if b.Len() == 0 {
		return nil
	}
	shape := l.writer.shape
	for _, at := range shape.options.Stored {
		l.stored = append(l.stored, b.Columns[at])
	}
	if shape.options.SingleLine {
		if err := l.refuseMisread(b.Sources); err != nil {
			return err
		}
	}
	groups, err := l.grouper.split(b, shape.options.Partition)
	for _, g := range groups {
		l.encode(g.path, g.rows)
	}
	return err
}

// encode keeps each fragment within a piece, so that a small file_size is honoured too.
func (l *Lane) encode(path string, rows []int32) {
	start := len(l.raw)
	l.raw = l.encoder.Append(l.raw, l.stored, rows)
	if len(l.raw)-start <= l.writer.bestPiece || len(rows) == 1 {
		l.fragments = append(l.fragments, fragment{path, int64(len(rows)), len(l.raw)})
		return
	}
	l.raw = l.raw[:start]
	l.encode(path, rows[:len(rows)/2])
	l.encode(path, rows[len(rows)/2:])
}

// refuseMisread finds what Athena's CSV reader gets wrong: line breaks, and the character that the
// catalog gives it as an escape.
func (l *Lane) refuseMisread(sources []int32) error {
	shape := l.writer.shape
	for i := range l.stored {
		v := &l.stored[i]
		for row, s := range v.Strings {
			if !v.IsNull(row) && strings.ContainsAny(s, "\r\n\x10") {
				return &RowError{record.Fault{Source: sources[row], Column: shape.schema[shape.options.Stored[i]].Name,
					Reason: "the value has a line break (or the character U+0010), which Athena misreads in CSV; " +
						"write Parquet or JSON Lines (output.format: parquet or jsonl), or replace it in the query"}}
			}
		}
	}
	return nil
}

// Append hands the encoded rows to their partitions. Flush must follow, even after an error.
func (l *Lane) Append() error {
	if err := l.makeRoom(); err != nil {
		return err
	}
	start := 0
	for _, f := range l.fragments {
		if err := l.appendRaw(f.path, l.raw[start:f.end], f.rows); err != nil {
			return err
		}
		start = f.end
	}
	if l.writer.sinceSweep += start; l.writer.sinceSweep >= idleBytes {
		l.packIdle()
	}
	return nil
}

// packIdle frees the buffers of open files that got no rows since its last call. In a file that is
// ordered by time, those would otherwise pile up until memory is full.
func (l *Lane) packIdle() {
	l.writer.sinceSweep = 0
	for _, p := range l.writer.partitions {
		if !p.fed && p.open.Load() {
			l.packLater(p)
		}
		p.fed = false
	}
}

func (l *Lane) appendRaw(path string, raw []byte, rows int64) error {
	w := l.writer
	p, err := w.partition(path)
	if err != nil {
		return err
	}
	p.fed = true
	if p.raw.size+len(raw) > w.bestPiece {
		l.packLater(p)
	}
	if taken := p.raw.add(raw, rows); taken > 0 {
		w.buffered.Add(taken)
	}
	return nil
}

// makeRoom brings the writer back within its memory: by packing where that gives pieces of a
// fair size, and otherwise by spilling.
func (l *Lane) makeRoom() error {
	w := l.writer
	for w.buffered.Load() > w.bufferLimit {
		var fullest *partition
		for _, p := range w.partitions {
			if fullest == nil || p.raw.size > fullest.raw.size {
				fullest = p
			}
		}
		if fullest.raw.size < w.leastPiece {
			return l.spillSome()
		}
		l.packLater(fullest)
	}
	return nil
}

func (l *Lane) spillSome() error {
	w := l.writer
	for _, p := range w.partitions {
		if p.open.Load() {
			l.packLater(p)
		}
	}
	if err := l.Flush(); err != nil {
		return err
	}
	w.packing.Wait()
	if w.buffered.Load() <= w.bufferLimit*3/4 {
		return nil
	}
	w.chooseBuckets(w.bufferLimit / 2)
	return w.spill()
}

func (l *Lane) packLater(p *partition) {
	if p.raw.size > 0 {
		l.chores = append(l.chores, l.writer.take(p))
	}
}

// Flush compresses and writes whatever Append found ready.
func (l *Lane) Flush() error {
	var first error
	for _, c := range l.chores {
		if err := l.writer.pack(c); first == nil {
			first = err
		}
	}
	clear(l.chores)
	l.chores = l.chores[:0]
	return first
}
