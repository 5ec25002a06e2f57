package scan

import (
	"context"
	"errors"
	"io"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/store"
)

const (
	// maxRepairs is how many rounds rest on guesses before one sequential pass finds every boundary.
	maxRepairs   = 2
	surveyMemory = 32 << 20
)

// Chain is a file's ranges with what reading them found. The first range of a stream starts at a
// record by construction, and each range that starts where a proven one ended is proven in turn.
type Chain struct {
	Links   []Link `json:"links"`
	Repairs int    `json:"repairs,omitempty"`
}

// Link is one range of a Chain.
type Link struct {
	// Range is what to read. A repair moves its Start.
	Range Range `json:"range"`
	// Outcome is for the caller to set. It is nil until the range is read, and again if it must be
	// read again.
	Outcome *Outcome `json:"outcome,omitempty"`
}

// Proven is a link whose records count.
type Proven struct {
	Link        int
	LinesBefore int64 // in its stream
}

// Verdict is either links to read, or the whole file.
type Verdict struct {
	Due []int
	// Proven leaves out ranges in which no record starts, and those after a failure.
	Proven  []Proven
	Failure error // a *format.FileError that counts lines from the start of the file
}

// NewChain starts a chain in which every range is due.
func NewChain(ranges []Range) *Chain {
	c := &Chain{Links: make([]Link, len(ranges))}
	for i, r := range ranges {
		c.Links[i].Range = r
	}
	return c
}

// Verify walks the chain. Where a guess was wrong it corrects the range, clears its outcome and
// lists it as due. If it must scan the file for that, it stops early when pause says so, and
// leaves the rest to a later call.
func (p *Plan) Verify(ctx context.Context, from store.Store, c *Chain, pause func() bool) (Verdict, error) {
	if due := c.due(); len(due) > 0 {
		return Verdict{Due: due}, nil
	}
	var v Verdict
	var cursor, lines int64
	for i, link := range c.Links {
		stream := &p.Streams[link.Range.Stream]
		if i == 0 || link.Range.Stream != c.Links[i-1].Range.Stream {
			cursor, lines = stream.Body, stream.HeadLines
		}
		if cursor >= link.Range.End {
			continue
		}
		if link.Outcome.Start != cursor {
			err := c.repair(p.source(ctx, from, surveyMemory), i, cursor, pause)
			return Verdict{Due: c.due()}, err
		}
		v.Proven = append(v.Proven, Proven{i, lines})
		if link.Outcome.Failure != nil {
			v.Failure = stream.Locate(shiftLines(link.Outcome.Failure, lines))
			break
		}
		cursor, lines = link.Outcome.End, lines+link.Outcome.Lines
	}
	return v, nil
}

func (c *Chain) due() []int {
	var due []int
	for i, link := range c.Links {
		if link.Outcome == nil {
			due = append(due, i)
		}
	}
	return due
}

// startAt makes the link due from the cursor, unless it already started there.
func (l *Link) startAt(cursor int64) {
	if cursor < l.Range.End && l.Outcome.Start != cursor {
		l.Range.Start, l.Range.Guess, l.Outcome = cursor, false, nil
	}
}

// repair corrects the first wrong link, which must start at the cursor, and what it can of the rest.
func (c *Chain) repair(src source, first int, cursor int64, pause func() bool) error {
	if c.Repairs++; c.Repairs > maxRepairs {
		return c.survey(src, first, cursor, pause)
	}
	// Past a wrong link nothing is proven, but one that fits its predecessor is probably right.
	trusted := true
	for i := first; i < len(c.Links); i++ {
		link := &c.Links[i]
		read := *link.Outcome
		if trusted && cursor >= link.Range.End {
			continue
		}
		if trusted {
			link.startAt(cursor)
		}
		trusted, cursor = read.Start == cursor && read.Failure == nil, read.End
	}
	return nil
}

// survey finds the true start of each link from the first on, by cutting without decoding.
func (c *Chain) survey(src source, first int, cursor int64, pause func() bool) error {
	c.Links[first].startAt(cursor)
	rest := c.Links[first].Range
	rest.End, rest.StoredEnd = toTheEnd, src.Size()
	feed, err := src.openText(rest, nil)
	if err != nil {
		return unlessContent(err)
	}
	defer feed.Close()
	var buf []byte
	for i := first + 1; i < len(c.Links) && !pause(); i++ {
		for err = nil; err == nil; {
			buf, err = feed.next(buf, c.Links[i-1].Range.End)
		}
		if !errors.Is(err, io.EOF) {
			return unlessContent(err)
		}
		c.Links[i].startAt(feed.offset)
	}
	return nil
}

// unlessContent drops an error about the file's content. The range that holds it reports it, with its line.
func unlessContent(err error) error {
	if _, ok := errors.AsType[*format.FileError](err); ok {
		return nil
	}
	return err
}
