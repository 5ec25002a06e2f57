package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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

// leftovers are the things in the stores that attempts at one source file wrote.
type leftovers struct {
	objects map[attempt][]string // names in the state folder
	uploads map[attempt][]upload
	suspect bool
}

type upload struct {
	in *Place
	store.Pending
}

// Tidy finishes open publishes and removes what dead attempts left. It reads only the entries that
// such things point to. It returns the URLs of the source files that are owed another attempt.
func (l *Ledger) Tidy(ctx context.Context, options TidyOptions) (owed []string, err error) {
	found := survey{}
	for _, folder := range []string{openFolder, scratchFolder} {
		err = errors.Join(err, found.addObjects(ctx, l.state, folder, time.Time{}))
	}
	for _, folder := range []string{rejectsFolder, listsFolder} {
		err = errors.Join(err, found.addObjects(ctx, l.state, folder, options.Since))
	}
	err = errors.Join(err, found.addUploads(ctx, &l.table), found.addUploads(ctx, &l.state))
	if len(found) == 0 {
		return nil, err
	}
	checked := make(map[sourceID]bool, len(options.Checked))
	for _, url := range options.Checked {
		checked[idOf(url)] = true
	}
	for _, id := range slices.Sorted(maps.Keys(found)) {
		left := found[id]
		if !left.suspect {
			continue
		}
		e, tidyErr := l.fence(ctx, id, func(counter int64) bool {
			attempts := left.begunAt(counter)
			mayLive := func(a attempt) bool {
				return time.Since(a.began).Abs() < options.Spare &&
					!slices.ContainsFunc(left.uploads[a], func(u upload) bool { return u.Abandoned })
			}
			return len(attempts) > 0 && (checked[id] || !slices.ContainsFunc(attempts, mayLive))
		})
		if tidyErr == nil {
			tidyErr = l.sweepUp(ctx, e, left)
		}
		if e.Owed != "" {
			owed = append(owed, e.Source)
		}
		if tidyErr != nil {
			err = errors.Join(err, fmt.Errorf("tidy up after %s: %w", l.state.Store.URL(l.state.Prefix+id.entryName()), tidyErr))
		}
	}
	return owed, err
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
	found := survey{}
	err := found.addUploads(ctx, &l.table)
	for _, folder := range folders {
		err = errors.Join(err, found.addObjects(ctx, l.state, folder+claim.Token, time.Time{}))
	}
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

func (left *leftovers) attempts() []attempt {
	all := slices.AppendSeq(slices.Collect(maps.Keys(left.objects)), maps.Keys(left.uploads))
	slices.SortFunc(all, func(a, b attempt) int { return strings.Compare(a.token, b.token) })
	return slices.Compact(all)
}

func (left *leftovers) begunAt(counter int64) []attempt {
	return slices.DeleteFunc(left.attempts(), func(a attempt) bool { return a.counter != counter })
}

// survey sorts what listings find by source file.
type survey map[sourceID]*leftovers

func (s survey) of(a attempt) *leftovers {
	if s[a.source] == nil {
		s[a.source] = &leftovers{objects: map[attempt][]string{}, uploads: map[attempt][]upload{}}
	}
	return s[a.source]
}

func (s survey) addObjects(ctx context.Context, state Place, prefix string, since time.Time) error {
	for object, err := range state.Store.List(ctx, state.Prefix+prefix, "") {
		if err != nil {
			return err
		}
		if a, ok := attemptOf(object.Key); ok {
			left := s.of(a)
			left.objects[a] = append(left.objects[a], strings.TrimPrefix(object.Key, state.Prefix))
			left.suspect = left.suspect || !object.Modified.Before(since)
		}
	}
	return nil
}

func (s survey) addUploads(ctx context.Context, place *Place) error {
	for pending, err := range place.Store.Pending(ctx, place.Prefix) {
		if err != nil {
			return err
		}
		if a, ok := attemptOf(pending.Staged.Key); ok {
			left := s.of(a)
			left.uploads[a] = append(left.uploads[a], upload{place, pending})
			left.suspect = true
		} else if pending.Abandoned {
			// Such as the temporary file of a write to the ledger.
			if err := place.Store.Abort(ctx, pending.Staged); err != nil {
				return err
			}
		}
	}
	return nil
}

type watermark struct {
	header
	Time time.Time `json:"time"`
}

// Watermark returns the upload time up to which a sweep has dealt with the source, or the zero
// time. One in the future comes from a wrong clock and counts for nothing.
func (l *Ledger) Watermark(ctx context.Context) (time.Time, error) {
	var mark watermark
	_, err := l.get(ctx, watermarkName, &mark)
	if errors.Is(err, store.ErrNotFound) || mark.Time.After(time.Now()) {
		return time.Time{}, nil
	}
	return mark.Time, err
}

// SetWatermark records that every source file uploaded before t has been dealt with.
func (l *Ledger) SetWatermark(ctx context.Context, t time.Time) error {
	data, err := json.Marshal(watermark{currentFormat, t.UTC()})
	if err != nil {
		return err
	}
	return l.state.Store.Put(ctx, l.state.Prefix+watermarkName, data)
}
