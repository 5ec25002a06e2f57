package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
)

// Merge is every spilled row of some partitions, in order.
type Merge []store.Extent

// PlanMerges shares out the spills, which are in row order and of one depth, so that each merge
// fits a writer with the given memory where it can.
func PlanMerges(spills []Spill, memory int64) []Merge {
	var needs [buckets]int64
	for _, spill := range spills {
		for _, s := range spill.Segments {
			needs[s.Bucket] += s.Memory
		}
	}
	var mergeOf [buckets]int
	count, filled := 0, int64(0)
	for bucket, need := range needs {
		if need > 0 && (count == 0 || filled+need > bufferShare(memory)/2) {
			count, filled = count+1, 0
		}
		mergeOf[bucket], filled = count-1, filled+need
	}
	merges := make([]Merge, count)
	for _, spill := range spills {
		start := int64(0)
		for i, s := range spill.Segments {
			at := mergeOf[s.Bucket]
			if i == len(spill.Segments)-1 || mergeOf[spill.Segments[i+1].Bucket] != at {
				merges[at], start = append(merges[at], store.Extent{Object: spill.Object, Start: start, End: s.End}), s.End
			}
		}
	}
	return merges
}

// Merge feeds the writer, which must be Sole, from spills.
func (w *Writer) Merge(m Merge) error {
	extents := store.ReadExtents(w.ctx, w.target.Scratch, m, w.target.Memory/8)
	defer extents.Close()
	stream := s2.NewReader(extents, s2.ReaderIgnoreStreamIdentifier(), s2.ReaderMaxBlockSize(spillBlock))
	if err := w.NewLane().replay(stream); err != nil {
		return fmt.Errorf("merging scratch data: %w", err)
	}
	return nil
}

// replay appends each entry of a stream of spills.
func (l *Lane) replay(stream io.Reader) error {
	for {
		var header entryHeader
		if err := binary.Read(stream, binary.LittleEndian, &header); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		l.raw = record.Resize(l.raw, int(header.Path)+int(header.Data))
		if _, err := io.ReadFull(stream, l.raw); err != nil {
			return err
		}
		err := l.appendEntry(header, string(l.raw[:header.Path]), l.raw[header.Path:])
		if err := errors.Join(err, l.Flush()); err != nil {
			return err
		}
	}
}

func (l *Lane) appendEntry(header entryHeader, path string, data []byte) error {
	if err := l.makeRoom(); err != nil {
		return err
	}
	if !header.Packed {
		return l.appendRaw(path, data, header.Rows)
	}
	p, err := l.writer.partition(path)
	if err != nil {
		return err
	}
	l.packLater(p)
	if err := l.Flush(); err != nil {
		return err
	}
	return l.writer.place(p, piece{data, header.Rows})
}
