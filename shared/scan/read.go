package scan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/store"
)

// ErrEnough is how a Sink ends a Read early. Read returns it.
var ErrEnough = errors.New("no more records are needed")

// Sink takes the blocks that one goroutine decodes. It gets the three calls for each, in turn.
// A *format.FileError from one of them counts lines as Block.Locate does.
type Sink interface {
	// Prepare runs at the same time as other sinks.
	Prepare(*Block) error
	// Append runs alone, in file order.
	Append() error
	// Flush follows every Append, even a failed one, at the same time as other sinks.
	Flush() error
}

// ReadOptions says what to read of a range, and with what.
type ReadOptions struct {
	Wanted   []format.Column
	Filters  []format.Filter // rows that cannot pass them may be skipped unread
	Memory   int64           // for reading ahead
	Progress func(storedBytes int64)
	// Started, if set, is told the Outcome's Start before any sink gets a block.
	Started func(cursor int64)
}

// Outcome is what reading a range found. It counts only once Verify has proven its Start.
type Outcome struct {
	// Start is the cursor of the first record, and End that of the next range's first.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	Lines int64 `json:"lines"`
	// Failure ended the read. Its line counts from the start of the range.
	Failure *format.FileError `json:"failure,omitempty"`
}

// Read decodes a range on one goroutine for each sink. Bad content is part of the Outcome, since
// it may be the result of a wrong guess. An error is anything else.
func (p *Plan) Read(ctx context.Context, from store.Store, r Range, o ReadOptions, sinks ...Sink) (Outcome, error) {
	src := p.source(ctx, from, o.Memory)
	src.progress = o.Progress
	outcome := Outcome{Start: r.Start}
	feed, err := src.openFeed(r, o)
	if err == nil {
		defer feed.Close()
		if o.Started != nil {
			o.Started(feed.outcome().Start)
		}
		err = (&pump{ctx: ctx, feed: feed}).run(sinks)
		outcome = feed.outcome()
	}
	if bad, ok := errors.AsType[*format.FileError](err); ok {
		outcome.Failure, err = bad, nil
	}
	return outcome, err
}

// pump moves blocks from a feed to sinks. Errors take effect in file order, so the first one wins
// however the goroutines are scheduled.
type pump struct {
	ctx  context.Context
	feed feed

	taking  sync.Mutex
	taken   int64
	stopped atomic.Bool

	appending sync.Mutex
	turn      sync.Cond
	appended  int64
	err       error
}

func (p *pump) run(sinks []Sink) error {
	p.turn.L = &p.appending
	var group sync.WaitGroup
	for _, sink := range sinks[1:] {
		group.Go(func() { p.serve(sink) })
	}
	p.serve(sinks[0])
	group.Wait()
	return p.err
}

func (p *pump) serve(sink Sink) {
	tap, err := p.feed.newTap()
	for err == nil {
		err = p.move(tap, sink)
	}
	p.stopped.Store(true)
	if !errors.Is(err, io.EOF) {
		p.appending.Lock()
		defer p.appending.Unlock()
		p.err = cmp.Or(p.err, err)
	}
}

// move passes one block along, and returns io.EOF when there is no more to do.
func (p *pump) move(tap tap, sink Sink) error {
	number, err := p.take(tap)
	if errors.Is(err, io.EOF) {
		return err
	}
	if err == nil {
		var block *Block
		if block, err = tap.decode(); err == nil {
			block.Number = number
			err = sink.Prepare(block)
		}
	}
	appended, err := p.appendInTurn(number, sink, err)
	if appended {
		err = cmp.Or(err, sink.Flush())
	}
	return err
}

func (p *pump) take(tap tap) (number int64, err error) {
	p.taking.Lock()
	defer p.taking.Unlock()
	if p.stopped.Load() {
		return 0, io.EOF
	}
	if err = p.ctx.Err(); err == nil {
		err = tap.take()
	}
	if err != nil {
		p.stopped.Store(true)
	}
	p.taken++
	return p.taken - 1, err
}

func (p *pump) appendInTurn(number int64, sink Sink, prepared error) (appended bool, err error) {
	p.appending.Lock()
	defer p.appending.Unlock()
	for p.appended != number {
		p.turn.Wait()
	}
	if p.err = cmp.Or(p.err, prepared); p.err == nil {
		appended, p.err = true, sink.Append()
	}
	p.appended++
	p.turn.Broadcast()
	return appended, p.err
}
