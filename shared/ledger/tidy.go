package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/store"
)

// TidyOptions say which attempts Tidy may take for dead. It fences those first, so one that was
// alive after all loses only time: it gets ErrReplan.
type TidyOptions struct {
	// Checked holds the URLs of the source files that this run has loaded or found up to date.
	// Any other attempt at them is superfluous.
	Checked []string
	// Spare is how long attempts at other files are left alone, unless their process is known to be dead.
	Spare time.Duration
	// Since saves reading the entry of every file with rejects or a long list: those written
	// earlier are taken as tidied.
	Since time.Time
}

// Tidy finishes open publishes and removes what dead attempts left. It reads only the entries that
// such things point to. It returns the URLs of the source files that are owed another attempt.
func (l *Ledger) Tidy(ctx context.Context, options TidyOptions) (owed []string, err error) {
	found, err := l.surveyAll(ctx, options.Since)
	ids := found.suspects()
	if len(ids) == 0 {
		return nil, err
	}
	if _, tableErr := l.readTable(ctx); tableErr != nil { // it may be of a newer format
		return nil, errors.Join(err, tableErr)
	}
	checked := make(map[sourceID]bool, len(options.Checked))
	for _, url := range options.Checked {
		checked[idOf(url)] = true
	}
	entries, errs := make([]entry, len(ids)), make([]error, len(ids))
	var group errgroup.Group
	group.SetLimit(parallelEntries)
	for i, id := range ids {
		group.Go(func() error {
			entries[i], errs[i] = l.tidyEntry(ctx, id, found.bySource[id], checked[id], options.Spare)
			return nil
		})
	}
	_ = group.Wait() // one entry's error does not stop the others
	for _, e := range entries {
		if e.Owed != "" {
			owed = append(owed, e.Source)
		}
	}
	return owed, errors.Join(err, errors.Join(errs...))
}

func (l *Ledger) tidyEntry(ctx context.Context, id sourceID, left *leftovers, checked bool, spare time.Duration) (entry, error) {
	mayLive := func(a attempt) bool {
		return time.Since(a.began).Abs() < spare && !slices.ContainsFunc(left.uploads[a], func(u upload) bool { return u.Abandoned })
	}
	e, err := l.fence(ctx, id, func(counter int64) bool {
		attempts := left.begunAt(counter)
		return len(attempts) > 0 && (checked || !slices.ContainsFunc(attempts, mayLive))
	})
	if err == nil {
		err = l.sweepUp(ctx, e, left)
	}
	if err != nil {
		err = fmt.Errorf("tidy up after %s: %w", l.state.Store.URL(l.state.Prefix+id.entryName()), err)
	}
	return e, err
}

// fence settles an entry and, if wanted says so, ends the attempts begun at its present counter.
func (l *Ledger) fence(ctx context.Context, id sourceID, wanted func(counter int64) bool) (e entry, err error) {
	err = untilSettled(func() (err error) {
		if e, err = l.read(ctx, id); err == nil {
			e, err = l.settle(ctx, e)
		}
		if err == nil && wanted(e.Counter) {
			e, err = l.write(ctx, e, e)
		}
		return err
	})
	return e, err
}

// sweepUp removes the leftovers of attempts that can no longer decide, as far as e does not need
// them. It never deletes a data file: an attempt that looks beaten may have been published.
func (l *Ledger) sweepUp(ctx context.Context, e entry, left *leftovers) error {
	var names []string
	var uploads []upload
	for _, a := range left.attempts() {
		if a.counter < e.Counter {
			names, uploads = append(names, left.objects[a]...), append(uploads, left.uploads[a]...)
		}
	}
	return l.discard(ctx, e.unneeded(names), uploads)
}

// clearAway removes what one attempt left. e is later than the claim, and has no open publish of it.
func (l *Ledger) clearAway(ctx context.Context, claim *Claim, e entry) error {
	names, uploads, err := l.leftBy(ctx, claim, scratchFolder, listsFolder)
	names = append(names, rejectsName(claim.Token), markerName(claim.Token))
	return errors.Join(err, l.discard(ctx, e.unneeded(names), uploads))
}

// makeRoom drops the uploads and scratch of an attempt that has not been decided, for a disk too
// full to take even the fence. Should a decision land after all, it is rolled back.
func (l *Ledger) makeRoom(ctx context.Context, claim *Claim) bool {
	if e, err := l.read(ctx, idOf(claim.Source)); err != nil || e.etag != claim.ETag {
		return false
	}
	names, uploads, err := l.leftBy(ctx, claim, scratchFolder)
	return errors.Join(err, l.discard(ctx, names, uploads)) == nil
}

// leftBy finds an attempt's objects in folders of the state, and its uploads to the table.
func (l *Ledger) leftBy(ctx context.Context, claim *Claim, folders ...string) ([]string, []upload, error) {
	var found survey
	listings := []func() error{func() error { return found.addUploads(ctx, &l.table) }}
	for _, folder := range folders {
		listings = append(listings, func() error { return found.addObjects(ctx, l.state, folder+claim.Token, "", time.Time{}) })
	}
	err := together(listings...)
	own, _ := attemptOf(claim.Token)
	left := found.of(own)
	return left.objects[own], left.uploads[own], err
}

func (l *Ledger) discard(ctx context.Context, names []string, uploads []upload) error {
	for _, place := range []*Place{&l.table, &l.state} {
		var staged []store.Staged
		for _, u := range uploads {
			if u.in == place {
				staged = append(staged, u.Staged)
			}
		}
		if err := place.Store.Abort(ctx, staged...); err != nil {
			return err
		}
	}
	return l.remove(ctx, names...)
}
