package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
)

// Outcome is a finished load.
type Outcome struct {
	Counts Counts
	// Files are staged in the table's store.
	Files []File
	// Layout is that of the files. It is needed only if Options.Layout has no Format.
	Layout Layout
	// Schema is the table's columns as this load wrote them, partition columns included.
	Schema record.Schema
	// SchemaFromSource says that the file's own header chose the columns. It may then lack the
	// last ones of the table, as the files loaded before those were added do.
	SchemaFromSource bool
	// HasRejects says that there is an object at Claim.RejectsKey.
	HasRejects bool
	// NoScratch says that nothing was written under Claim.ScratchPrefix, and saves a listing.
	NoScratch bool
}

// Failure is a load that cannot be published.
type Failure struct {
	Error string
	// BadData says that the same version would fail again under the same pipeline.
	BadData bool
	Counts  Counts
	// HasRejects says that there is an object at Claim.RejectsKey.
	HasRejects bool
}

// Announce makes the first two requests of Commit, which need no outcome. Calling it while the
// load's work goes on hides their latency. It must have returned before the claim is used again.
func (l *Ledger) Announce(ctx context.Context, claim *Claim) error {
	if claim.table != nil {
		return nil
	}
	// The marker comes before the look at the table's record: see startAfresh.
	if err := l.mark(ctx, claim.Token); err != nil {
		return err
	}
	table, err := l.readTable(ctx)
	if err == nil {
		claim.table = &table
	}
	return err
}

// Commit publishes a load in place of the one before, and is safe to repeat. The status is
// Published, or Failed if the table refuses the load. After an error other than ErrReplan the load
// may have been decided all the same: leave its files alone, and call Commit again or Fail.
func (l *Ledger) Commit(ctx context.Context, claim *Claim, outcome Outcome) (Status, error) {
	if claim.Fingerprint != l.options.Fingerprint {
		return l.giveUp(ctx, claim)
	}
	e, err := l.entryOf(ctx, claim)
	if err != nil {
		return Status{}, err
	}
	if e.etag != claim.ETag {
		return l.conclude(ctx, claim, e, true)
	}
	refuse := func(reason string) (Status, error) {
		return l.Fail(ctx, claim, Failure{Error: reason, BadData: true, Counts: outcome.Counts, HasRejects: outcome.HasRejects})
	}
	if live := l.visible(e).Live; outcome.Counts.Read == 0 && live != nil && live.Counts.Read > 0 && !l.options.AllowEmpty {
		return refuse(fmt.Sprintf("the file has no records, and its previous version had %d: "+
			"set source.allow_empty to let it replace them", live.Counts.Read))
	}
	if err := l.Announce(ctx, claim); err != nil {
		return Status{}, err
	}
	if len(outcome.Files) > 0 {
		asked := shape{outcome.Layout, outcome.Schema, outcome.SchemaFromSource}
		if asked.layout.Format == "" {
			asked.layout = l.options.Layout
		}
		err := l.admit(ctx, asked, admission{token: claim.Token, seen: claim.table})
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			return refuse(refusal.Reason)
		} else if err != nil {
			return Status{}, err
		}
	}
	decided, err := l.newLoad(ctx, claim, outcome)
	if err != nil {
		return Status{}, err
	}
	next := e
	next.Open, next.Owed = &publish{Token: claim.Token, Next: decided}, ""
	return l.decide(ctx, claim, e, next, !outcome.NoScratch)
}

func (l *Ledger) newLoad(ctx context.Context, claim *Claim, outcome Outcome) (*load, error) {
	ld := &load{reading: l.newReading(claim, outcome.Counts, outcome.HasRejects)}
	for _, file := range outcome.Files {
		relative, inside := strings.CutPrefix(file.Key, l.table.Prefix)
		if by, _ := attemptOf(file.Key); !inside || by.token != claim.Token {
			return nil, fmt.Errorf("%s is not a data file of attempt %s", l.table.Store.URL(file.Key), claim.Token)
		}
		file.Key = relative
		ld.Files = append(ld.Files, file)
	}
	return ld, l.moveOutLongList(ctx, ld)
}

func (l *Ledger) newReading(claim *Claim, counts Counts, hasRejects bool) reading {
	return reading{
		Token: claim.Token, Version: claim.Object, Fingerprint: claim.Fingerprint, Epoch: l.options.Epoch.UTC(),
		Generation: l.generation.Load(), Ended: time.Now().UTC(), Counts: counts, HasRejects: hasRejects,
	}
}

// Fail records a failure, keeps the rows of the version before, and clears the attempt away. It is
// the way out after any error: the result is ErrReplan if the attempt had been overtaken, which
// may be what caused the error, and Published if it had in fact been decided.
func (l *Ledger) Fail(ctx context.Context, claim *Claim, cause Failure) (Status, error) {
	status, err := l.fail(ctx, claim, cause)
	if err != nil && !errors.Is(err, ErrReplan) && l.makeRoom(ctx, claim) {
		return l.fail(ctx, claim, cause)
	}
	return status, err
}

func (l *Ledger) fail(ctx context.Context, claim *Claim, cause Failure) (Status, error) {
	if claim.Fingerprint != l.options.Fingerprint {
		return l.giveUp(ctx, claim)
	}
	e, err := l.entryOf(ctx, claim)
	if err != nil {
		return Status{}, err
	}
	if e.etag != claim.ETag {
		return l.conclude(ctx, claim, e, true)
	}
	if _, err := l.readTable(ctx); err != nil {
		return Status{}, err
	}
	if l.stateOf(e, claim.Object) == Unchanged {
		// A reload failed. The table holds just what it would have written, so nothing is recorded.
		status, err := l.giveUp(ctx, claim)
		if errors.Is(err, errFenced) {
			status, err = l.status(ctx, e, Failed)
			status.Version, status.Counts, status.Error, status.BadData = claim.Object, cause.Counts, cause.Error, cause.BadData
		}
		return status, err
	}
	next := e
	next.Failure = &failure{l.newReading(claim, cause.Counts, cause.HasRejects), cause.Error, cause.BadData}
	next.Owed = ""
	if !cause.BadData {
		next.Owed = claim.Token
		if err := l.mark(ctx, claim.Token); err != nil {
			return Status{}, err
		}
	}
	return l.decide(ctx, claim, e, next, true)
}

// Abandon ends an attempt without a verdict, because the source changed or the run was
// interrupted. If the attempt had already been decided, it is published.
func (l *Ledger) Abandon(ctx context.Context, claim *Claim) error {
	if _, err := l.giveUp(ctx, claim); !errors.Is(err, ErrReplan) {
		return err
	}
	return nil
}

// errFenced is the ErrReplan of an attempt that nobody overtook.
var errFenced = fmt.Errorf("%w", ErrReplan)

// giveUp makes sure that an undecided attempt stays so, and only then clears it away: a write
// that seemed to fail may still be on its way.
func (l *Ledger) giveUp(ctx context.Context, claim *Claim) (Status, error) {
	var e entry
	var fenced bool
	err := untilSettled(func() (err error) {
		if e, err = l.read(ctx, idOf(claim.Source)); err == nil && e.etag == claim.ETag {
			e, err = l.write(ctx, e, e)
			fenced = err == nil
		}
		return err
	})
	if err != nil {
		return Status{}, err
	}
	status, err := l.conclude(ctx, claim, e, true)
	if fenced && errors.Is(err, ErrReplan) {
		err = errFenced
	}
	return status, err
}

// entryOf returns the entry as the attempt found it, or else as it is now.
func (l *Ledger) entryOf(ctx context.Context, claim *Claim) (entry, error) {
	if claim.begun != nil {
		return *claim.begun, nil
	}
	e, err := l.read(ctx, idOf(claim.Source))
	e.Source = claim.Source
	return e, err
}

// decide writes an attempt's verdict. No error proves that the write did not happen, so after one
// the entry is read back.
func (l *Ledger) decide(ctx context.Context, claim *Claim, old, next entry, hasScratch bool) (Status, error) {
	e, writeErr := l.write(ctx, old, next)
	if writeErr != nil {
		var err error
		if e, err = l.read(ctx, old.id); err != nil {
			return Status{}, errors.Join(writeErr, err)
		}
		if e.etag == claim.ETag && errors.Is(writeErr, store.ErrConflict) {
			return l.giveUp(ctx, claim) // S3 refuses a write while another is under way
		}
		if e.etag == claim.ETag {
			return Status{}, writeErr
		}
	}
	return l.conclude(ctx, claim, e, hasScratch || writeErr != nil)
}

// conclude finds out what became of an attempt from an entry written since it began.
func (l *Ledger) conclude(ctx context.Context, claim *Claim, e entry, hasScratch bool) (Status, error) {
	if e.Open != nil && e.Open.Token == claim.Token {
		var err error
		if e, err = l.settle(ctx, e); err != nil {
			return Status{}, err
		}
	}
	var state State
	switch {
	case e.Live != nil && e.Live.Token == claim.Token:
		state = Published
	case e.Failure != nil && e.Failure.Token == claim.Token:
		state = Failed
	}
	if state != Published || hasScratch {
		_ = l.clearAway(ctx, claim, e) // Tidy removes what this leaves
	}
	if state == "" {
		return Status{}, ErrReplan
	}
	status, err := l.status(ctx, e, state)
	if errors.Is(err, store.ErrConflict) {
		return Status{}, ErrReplan
	}
	return status, err
}
