package ledger

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-data/sluice/shared/store"
)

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

func (left *leftovers) attempts() []attempt {
	all := slices.AppendSeq(slices.Collect(maps.Keys(left.objects)), maps.Keys(left.uploads))
	slices.SortFunc(all, func(a, b attempt) int { return strings.Compare(a.token, b.token) })
	return slices.Compact(all)
}

func (left *leftovers) begunAt(counter int64) []attempt {
	return slices.DeleteFunc(left.attempts(), func(a attempt) bool { return a.counter != counter })
}

// survey sorts what listings find by source file. Listings may add to it at the same time.
type survey struct {
	mu       sync.Mutex
	bySource map[sourceID]*leftovers
}

// afterEntries sorts between the entries, which are many, and the folders that attempts write to.
const afterEntries = "f"

// surveyAll finds what all attempts left, with three listings at once.
func (l *Ledger) surveyAll(ctx context.Context, since time.Time) (*survey, error) {
	found := &survey{}
	return found, together(
		func() error { return found.addObjects(ctx, l.state, "", l.state.Prefix+afterEntries, since) },
		func() error { return found.addUploads(ctx, &l.table) },
		func() error { return found.addUploads(ctx, &l.state) },
	)
}

// together runs all calls at once, and joins their errors.
func together(calls ...func() error) error {
	errs := make([]error, len(calls))
	var group sync.WaitGroup
	for i, call := range calls {
		group.Go(func() { errs[i] = call() })
	}
	group.Wait()
	return errors.Join(errs...)
}

func (s *survey) of(a attempt) *leftovers {
	if s.bySource == nil {
		s.bySource = map[sourceID]*leftovers{}
	}
	if s.bySource[a.source] == nil {
		s.bySource[a.source] = &leftovers{objects: map[attempt][]string{}, uploads: map[attempt][]upload{}}
	}
	return s.bySource[a.source]
}

func (s *survey) suspects() []sourceID {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.bySource)), func(id sourceID) bool { return !s.bySource[id].suspect })
}

// addObjects takes rejects and lists that were written before since as tidied.
func (s *survey) addObjects(ctx context.Context, state Place, prefix, after string, since time.Time) error {
	for object, err := range state.Store.List(ctx, state.Prefix+prefix, after) {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(object.Key, state.Prefix)
		folder, _ := path.Split(name)
		passing, lasting := folder == openFolder || folder == scratchFolder, folder == rejectsFolder || folder == listsFolder
		if a, ok := attemptOf(name); ok && (passing || lasting) {
			s.mu.Lock()
			left := s.of(a)
			left.objects[a] = append(left.objects[a], name)
			left.suspect = left.suspect || passing || !object.Modified.Before(since)
			s.mu.Unlock()
		}
	}
	return nil
}

func (s *survey) addUploads(ctx context.Context, place *Place) error {
	for pending, err := range place.Store.Pending(ctx, place.Prefix) {
		if err != nil {
			return err
		}
		if a, ok := attemptOf(pending.Staged.Key); ok {
			s.mu.Lock()
			left := s.of(a)
			left.uploads[a], left.suspect = append(left.uploads[a], upload{place, pending}), true
			s.mu.Unlock()
		} else if pending.Abandoned {
			// Such as the temporary file of a write to the ledger.
			if err := place.Store.Abort(ctx, pending.Staged); err != nil {
				return err
			}
		}
	}
	return nil
}
