package table

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/sluice-data/sluice/shared/store"
)

// buckets is how many groups the partitions are dealt into. A spill is indexed by bucket, so its
// index stays small however many partitions there are.
const buckets = 256

const spillBlock = 256 << 10

// Spill is a scratch object of rows that wait for a merge. It is an S2 stream of entries, each an
// entryHeader, a partition's path and its data.
type Spill struct {
	Object   store.Object `json:"object"`
	Segments []Segment    `json:"segments"`
}

// Segment is the stretch of a spill that holds one bucket. It starts where the one before ends.
type Segment struct {
	Bucket int   `json:"b"`
	End    int64 `json:"e"`
	Memory int64 `json:"m"` // to hold it again
}

type entryHeader struct {
	Rows       int64
	Path, Data uint32 // lengths
	Packed     bool
}

// chooseBuckets marks the fullest buckets as spilled, until the others hold at most keep bytes.
func (w *Writer) chooseBuckets(keep int64) {
	type load struct {
		bucket int
		memory int64
	}
	loads, kept := make([]load, buckets), int64(0)
	for _, p := range w.partitions {
		if p.file == nil && !w.spilled[p.bucket] {
			loads[p.bucket] = load{p.bucket, loads[p.bucket].memory + p.memory()}
			kept += p.memory()
		}
	}
	slices.SortStableFunc(loads, func(a, b load) int { return cmp.Compare(b.memory, a.memory) })
	for i := 0; kept > keep; i++ {
		w.spilled[loads[i].bucket] = true
		kept -= loads[i].memory
	}
}

func (p *partition) memory() int64 { return partitionOverhead + p.raw.memory + p.heldBytes }

// spill moves the rows of the spilled buckets to a new scratch object. Nothing may be packing.
func (w *Writer) spill() error {
	leaving := slices.DeleteFunc(w.inOrder(), func(p *partition) bool {
		return !w.spilled[p.bucket] || p.file != nil || p.raw.size == 0 && len(p.held) == 0
	})
	if len(leaving) == 0 {
		return nil
	}
	upload, err := w.target.Scratch.Create(w.ctx, fmt.Sprintf("%s-%d", w.target.Spills, len(w.written.Spills)))
	if err != nil {
		return err
	}
	var spill Spill
	if spill.Segments, err = w.writeSpill(upload, leaving); err != nil {
		upload.Abort()
		return err
	}
	if spill.Object, err = upload.Finish(); err != nil {
		return err
	}
	w.written.Spills = append(w.written.Spills, spill)
	return nil
}

func (w *Writer) writeSpill(upload store.Upload, leaving []*partition) ([]Segment, error) {
	counted := &openFile{upload: upload}
	options := []s2.WriterOption{s2.WriterConcurrency(w.target.Threads), s2.WriterBlockSize(spillBlock)}
	if !store.IsRemote(w.target.Scratch) { // a disk takes bytes faster than they compress
		options = append(options, s2.WriterUncompressed())
	}
	stream := s2.NewWriter(counted, options...)
	defer stream.Close()
	var segments []Segment
	memory := int64(0)
	for i, p := range leaving {
		memory += p.memory()
		if err := w.evict(stream, p); err != nil {
			return nil, err
		}
		if i == len(leaving)-1 || leaving[i+1].bucket != p.bucket {
			if err := stream.Flush(); err != nil {
				return nil, err
			}
			segments, memory = append(segments, Segment{p.bucket, counted.size, memory}), 0
		}
	}
	return segments, nil
}

// evict writes a partition's rows to the stream and forgets the partition.
func (w *Writer) evict(stream *s2.Writer, p *partition) error {
	for _, held := range w.unhold(p) {
		if err := writeEntry(stream, p.path, held.rows, true, held.data); err != nil {
			return err
		}
	}
	if p.raw.size > 0 {
		if err := writeEntry(stream, p.path, p.raw.rows, false, p.raw.pages()...); err != nil {
			return err
		}
	}
	w.buffered.Add(-p.memory())
	p.raw.release()
	delete(w.partitions, p.path)
	return nil
}

func writeEntry(stream *s2.Writer, path string, rows int64, packed bool, data ...[]byte) error {
	header := entryHeader{Rows: rows, Path: uint32(len(path)), Packed: packed}
	for _, part := range data {
		header.Data += uint32(len(part))
	}
	if err := binary.Write(stream, binary.LittleEndian, header); err != nil {
		return err
	}
	for _, part := range slices.Insert(slices.Clip(data), 0, []byte(path)) {
		if _, err := stream.Write(part); err != nil {
			return err
		}
	}
	return nil
}
