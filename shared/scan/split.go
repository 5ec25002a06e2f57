package scan

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/store"
)

const (
	// maxRanges bounds the bookkeeping for one file, whatever split size is asked for.
	maxRanges = 10_000
	// toTheEnd is the End of a stream's last range.
	toTheEnd = math.MaxInt64
)

// Range is the records of a stream that start from Start up to End. These cursors are offsets in
// the stream's text, or for Parquet the numbers of row groups.
type Range struct {
	Stream int   `json:"stream,omitempty"`
	Start  int64 `json:"start"`
	End    int64 `json:"end"`
	// Guess means that Start may lie inside a record.
	Guess bool `json:"guess,omitempty"`
	// In a gzip file, inflating begins at Checkpoint, and End is near the file's byte StoredEnd.
	Checkpoint *compress.Checkpoint `json:"checkpoint,omitempty"`
	StoredEnd  int64                `json:"stored_end,omitempty"`
}

// Whole returns one range for each stream.
func (p *Plan) Whole() []Range {
	ranges := make([]Range, len(p.Streams))
	for i, s := range p.Streams {
		ranges[i] = Range{Stream: i, Start: s.Body, End: toTheEnd}
	}
	return ranges
}

// Splittable reports whether Split can give a stream more than one range.
func (p *Plan) Splittable() bool {
	s := &p.Streams[0]
	return s.Parquet != nil || (p.Codec == compress.None || p.Codec == compress.Gzip) && s.Encoding == "" && s.syntax().Splittable()
}

// Split cuts the file into ranges of about size bytes. A gzip file must be inflated once for
// that, which stops early if pause says so. Then done is false, and the ranges so far are to be
// passed to another call.
func (p *Plan) Split(ctx context.Context, from store.Store, size int64, sofar []Range, pause func() bool) (ranges []Range, done bool, err error) {
	switch {
	case !p.Splittable():
		return p.Whole(), true, nil
	case p.Format == format.Parquet:
		return p.splitRowGroups(size), true, nil
	case p.Codec == compress.Gzip:
		return p.splitGzip(p.source(ctx, from, surveyMemory), size, sofar, pause)
	}
	ranges = p.Whole()
	body := ranges[0].Start
	count := min((p.Object.Size-body-1)/size+1, maxRanges)
	for i := int64(1); i < count; i++ {
		start := body + i*(p.Object.Size-body)/count
		ranges[i-1].End = start
		ranges = append(ranges, Range{Start: start, End: toTheEnd, Guess: true})
	}
	return ranges, true, nil
}

func (p *Plan) splitRowGroups(size int64) []Range {
	ranges, filled := p.Whole(), int64(0)
	for i, group := range p.Streams[0].Parquet.RowGroups {
		if filled >= max(size, p.Object.Size/maxRanges) {
			ranges[len(ranges)-1].End = int64(i)
			ranges, filled = append(ranges, Range{Start: int64(i), End: toTheEnd}), 0
		}
		filled += group.Bytes
	}
	return ranges
}

func (p *Plan) splitGzip(src source, size int64, ranges []Range, pause func() bool) ([]Range, bool, error) {
	if len(ranges) == 0 {
		ranges = p.Whole()
		ranges[0].Checkpoint, ranges[0].StoredEnd = &compress.Checkpoint{}, p.Object.Size
	}
	from := *ranges[len(ranges)-1].Checkpoint
	stored := src.stream(from.Compressed, p.Object.Size)
	defer stored.Close()
	indexer := compress.NewGzipIndexer(stored, from)
	for {
		// The uncompressed size is not known yet, so ranges grow as their number does.
		next, err := indexer.Next(size << (len(ranges) / (maxRanges / 8)))
		if errors.Is(err, io.EOF) {
			return ranges, true, nil
		} else if err != nil {
			return nil, false, err
		}
		// A guess looks at the byte before its range, so a range starts one byte past its checkpoint.
		if last := &ranges[len(ranges)-1]; next.Offset >= last.Start {
			last.End, last.StoredEnd = next.Offset+1, next.Compressed
			ranges = append(ranges, Range{Start: last.End, End: toTheEnd, Guess: true, Checkpoint: &next, StoredEnd: p.Object.Size})
			if pause() {
				return ranges, false, nil
			}
		}
	}
}
