package scan

import (
	"errors"
	"io"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/format/parquet"
)

// feed is the serial half of reading a range. Its taps are the parallel half.
type feed interface {
	newTap() (tap, error)
	// outcome gives the cursors and lines of what was taken.
	outcome() Outcome
	Close()
}

// tap is one goroutine's connection to a feed. The lines of its errors count from the range's start.
type tap interface {
	// take claims the next block, or returns io.EOF. Taps take turns at it.
	take() error
	decode() (*Block, error)
}

func (s source) openFeed(r Range, o ReadOptions) (feed, error) {
	layout := s.plan.Streams[r.Stream].Parquet
	if layout == nil {
		return s.openText(r, o.Wanted)
	}
	end := min(r.End, int64(len(layout.RowGroups)))
	reader, err := layout.NewReader(s, o.Wanted, int(r.Start), int(end), o.Filters)
	rows := int64(0)
	for _, group := range layout.RowGroups[r.Start:end] {
		rows += group.Rows
	}
	return &parquetFeed{Reader: reader, whole: Outcome{Start: r.Start, End: end, Lines: rows}}, err
}

type textFeed struct {
	cutter
	closer     io.Closer
	start, end int64
	wanted     []format.Column
}

func (s source) openText(r Range, wanted []format.Column) (*textFeed, error) {
	offset := r.Start
	if r.Guess {
		offset--
	}
	text, err := s.text(r, offset)
	if err != nil {
		return nil, err
	}
	f := &textFeed{closer: text, end: r.End, wanted: wanted}
	f.cutter = cutter{text: text, syntax: s.plan.Streams[r.Stream].syntax(), offset: offset, block: blockBytes}
	if s.plan.Codec == compress.None {
		f.block = int(min(blockBytes, s.Size()+1))
	}
	if r.Guess {
		if _, err := f.guess(nil); err != nil {
			text.Close()
			return nil, err
		}
	}
	f.start = f.offset
	return f, nil
}

func (f *textFeed) Close() { f.closer.Close() }

func (f *textFeed) outcome() Outcome { return Outcome{Start: f.start, End: f.offset, Lines: f.lines} }

func (f *textFeed) newTap() (tap, error) {
	decoder, err := f.syntax.NewDecoder(f.wanted)
	return &textTap{feed: f, decoder: decoder}, err
}

type textTap struct {
	feed    *textFeed
	decoder format.Decoder
	block   Block
	last    bool
}

func (t *textTap) take() (err error) {
	t.block = Block{text: t.block.text, syntax: t.feed.syntax, linesBefore: t.feed.lines}
	t.block.text, err = t.feed.next(t.block.text, t.feed.end)
	t.last = t.feed.done
	return shiftLines(err, t.block.linesBefore)
}

func (t *textTap) decode() (_ *Block, err error) {
	t.block.Records, err = t.decoder.Decode(t.block.text, t.last)
	return &t.block, shiftLines(err, t.block.linesBefore)
}

func shiftLines(err error, lines int64) error {
	if bad, ok := errors.AsType[*format.FileError](err); ok && bad.Line > 0 {
		return &format.FileError{Line: bad.Line + lines, Message: bad.Message}
	}
	return err
}

type parquetFeed struct {
	*parquet.Reader
	whole Outcome
	rows  int64
}

func (f *parquetFeed) outcome() Outcome     { return f.whole }
func (f *parquetFeed) newTap() (tap, error) { return &parquetTap{feed: f}, nil }

type parquetTap struct {
	feed  *parquetFeed
	rows  parquet.Block
	block Block
}

func (t *parquetTap) take() error {
	if err := t.feed.Next(&t.rows); err != nil {
		return err
	}
	t.block = Block{Records: &t.rows.Records, parquet: &t.rows, linesBefore: t.feed.rows + t.rows.Skipped}
	t.feed.rows = t.block.linesBefore + int64(t.block.Count())
	return nil
}

func (t *parquetTap) decode() (*Block, error) { return &t.block, nil }
