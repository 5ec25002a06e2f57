package query

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/scan"
)

var errWrongGuess = errors.New("the range did not start at a record")

// unit reads one range. Until its turn comes, which proves its start, it holds back what it finds.
type unit struct {
	pass                   *pass
	ctx                    context.Context
	file                   *file
	span                   scan.Range
	number                 int
	opensFile, opensStream bool
	workers                int
	readAhead              int64
	gatherer               gatherer

	turn        <-chan struct{}
	inTurn      bool
	refused     error // why the file cannot be taken
	start       int64
	held        []byte
	heldRecords int64
}

func (u *unit) run() error {
	if u.file.err != nil {
		return u.await()
	}
	p, settle := u.pass, func(bool) error { return nil }
	if u.span.Guess && u.gatherer != nil {
		u.gatherer, settle = p.gatherer.aside()
	}
	outcome, err := u.read()
	turnErr := u.await()
	if errors.Is(turnErr, errWrongGuess) {
		_ = settle(false) // dropping cannot fail
		u.span.Start, u.span.Guess, u.gatherer, u.held, u.heldRecords = p.cursor, false, p.gatherer, nil, 0
		return u.run()
	}
	switch {
	case turnErr != nil:
		return turnErr
	case err != nil:
		return err
	case outcome.Failure != nil:
		return u.locate(outcome.Failure.Line, errors.New(outcome.Failure.Message))
	}
	p.cursor, p.lines = outcome.End, p.lines+outcome.Lines
	return settle(true)
}

func (u *unit) read() (scan.Outcome, error) {
	p, sinks := u.pass, make([]scan.Sink, u.workers)
	for i := range sinks {
		sinks[i] = newSink(u)
	}
	u.start = u.span.Start
	return u.file.plan.Read(u.ctx, p.from, u.span, scan.ReadOptions{
		Wanted: p.wanted, Filters: p.program.Filters(), Memory: u.readAhead,
		Progress: p.Observer.Read, Started: func(cursor int64) { u.start = cursor },
	}, sinks...)
}

// hold keeps a block's output for the unit's turn, unless that has come or there is no more room.
func (u *unit) hold(output []byte, records int) bool {
	select {
	case <-u.turn:
		return false
	default:
	}
	if len(u.held)+len(output) > heldOutput {
		return false
	}
	u.held, u.heldRecords = append(u.held, output...), u.heldRecords+int64(records)
	return true
}

// await returns once all earlier ranges are done, and what the unit held back is out.
func (u *unit) await() (err error) {
	p := u.pass
	if !u.inTurn {
		select {
		case <-u.turn:
		case <-u.ctx.Done():
			return u.ctx.Err()
		}
		if u.inTurn = true; u.opensFile {
			u.refused = u.openFile()
		}
		if u.refused == nil && u.opensStream {
			stream := &u.file.plan.Streams[u.span.Stream]
			p.cursor, p.lines = stream.Body, stream.HeadLines
		}
	}
	if u.refused != nil {
		return u.refused
	}
	if u.start != p.cursor {
		return errWrongGuess
	}
	if len(u.held) > 0 {
		err = p.printer.write(u.held)
	}
	u.count(u.heldRecords)
	u.held, u.heldRecords = nil, 0
	return err
}

func (u *unit) count(records int64) {
	u.pass.records += records
	u.pass.seen += records
}

func (u *unit) openFile() error {
	p, err := u.pass, u.file.err
	if p.file, p.records = u.file.index, 0; err == nil {
		err = p.compare(u.file.plan)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", u.file.URL, err)
	}
	return p.checkRevised()
}

// locate names the place of an error, whose line counts from the start of the range.
func (u *unit) locate(line int64, err error) error {
	place := u.file.URL
	if member := u.file.plan.Streams[u.span.Stream].Name(); member != "" {
		place += ": member " + member
	}
	switch {
	case line == 0:
		return fmt.Errorf("%s: %w", place, err)
	case u.file.plan.Format == format.Parquet:
		return fmt.Errorf("%s: row %d: %w", place, u.pass.lines+line, err)
	}
	return fmt.Errorf("%s: line %d: %w", place, u.pass.lines+line, err)
}
