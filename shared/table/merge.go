package table

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
)

// Merge is every spilled row of some partitions, in order.
type Merge []Extent

// Extent is a stretch of a spill.
type Extent struct {
	Object store.Object `json:"object"`
	Start  int64        `json:"start"`
	End    int64        `json:"end"`
}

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
				merges[at], start = append(merges[at], Extent{spill.Object, start, s.End}), s.End
			}
		}
	}
	return merges
}

// Merge feeds the writer, which must be Sole, from spills.
func (w *Writer) Merge(m Merge) error {
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	lane := w.NewLane()
	stream := s2.NewReader(nil, s2.ReaderIgnoreStreamIdentifier(), s2.ReaderMaxBlockSize(spillBlock))
	ahead := prefetcher{ctx: ctx, from: w.target.Scratch, extents: m, memory: w.target.Memory / 8}
	for _, extent := range m {
		body, err := ahead.next()
		if err != nil {
			return err
		}
		stream.Reset(body)
		err = lane.replay(stream)
		body.Close()
		if err != nil {
			return fmt.Errorf("merging %s: %w", w.target.Scratch.URL(extent.Object.Key), err)
		}
	}
	return nil
}

// replay appends each entry of a spill's stream.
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

// prefetcher opens extents in order. A merge reads a little of many objects, so it fetches small
// extents ahead of time, and streams large ones.
type prefetcher struct {
	ctx     context.Context
	from    store.Store
	extents []Extent
	memory  int64
	fetches []chan fetched // of the first extents
}

type fetched struct {
	data []byte
	err  error
}

const maxFetches = 16

func (p *prefetcher) next() (io.ReadCloser, error) {
	small := func(e Extent) bool { return e.End-e.Start <= p.memory/maxFetches }
	for n := len(p.fetches); len(p.extents) > maxFetches/2 && n < min(maxFetches, len(p.extents)) && small(p.extents[n]); n++ {
		result, extent := make(chan fetched, 1), p.extents[n]
		p.fetches = append(p.fetches, result)
		go func() { result <- p.fetch(extent) }()
	}
	extent := p.extents[0]
	p.extents = p.extents[1:]
	if len(p.fetches) == 0 {
		return store.ReadAhead(p.ctx, p.from, extent.Object, extent.Start, extent.End, p.memory), nil
	}
	result := <-p.fetches[0]
	p.fetches = p.fetches[1:]
	return io.NopCloser(bytes.NewReader(result.data)), result.err
}

func (p *prefetcher) fetch(e Extent) fetched {
	body, err := p.from.Read(p.ctx, e.Object, e.Start, e.End)
	if err != nil {
		return fetched{err: err}
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return fetched{data, err}
}
