package ledger

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/store"
)

// State is where a source file stands.
type State string

// The states. Users see the first six.
const (
	Published State = "published"
	Unchanged State = "unchanged"
	Stale     State = "stale"
	Pending   State = "pending"
	Forgotten State = "forgotten"
	Failed    State = "failed"
	Gone      State = "gone"    // the source file does not exist
	Skipped   State = "skipped" // Want.OnlyFailed left it out
)

// Status is what the table holds of one source file.
type Status struct {
	Source string `json:"source"`
	State  State  `json:"state"`
	// Version, Ended, Counts and RejectsKey are those of the failure if State is Failed, and
	// otherwise those of the load that the table holds.
	Version store.Object `json:"version"`
	Ended   time.Time    `json:"ended"`
	Counts  Counts       `json:"counts"`
	// RejectsKey is a key in the state store, or empty.
	RejectsKey string `json:"rejects_key,omitempty"`
	// Files are one whole load. After a failure they are those of the version before.
	Files   []File `json:"files,omitempty"`
	Error   string `json:"error,omitempty"`
	BadData bool   `json:"bad_data,omitempty"`
}

func sameContent(a, b store.Object) bool { return a.ETag == b.ETag && a.Size == b.Size }

// sameUpload also tells apart two uploads of the same bytes. S3 gives whole seconds on a HEAD.
func sameUpload(a, b store.Object) bool {
	return sameContent(a, b) && a.Modified.Unix() == b.Modified.Unix()
}

// visible leaves out what an entry says of the time before the table started afresh.
func (l *Ledger) visible(e entry) entry {
	generation := l.generation.Load()
	if e.Live != nil && e.Live.Generation < generation {
		e.Live = nil
	}
	if e.Failure != nil && e.Failure.Generation < generation {
		e.Failure = nil
	}
	return e
}

// stateOf says where one version of a source file stands under this pipeline.
func (l *Ledger) stateOf(e entry, version store.Object) State {
	e = l.visible(e)
	held := e.Live != nil && sameContent(e.Live.Version, version)
	switch {
	case e.Open != nil:
		return Pending
	case held && e.Live.Fingerprint == l.options.Fingerprint:
		return Unchanged
	case e.Failure != nil && sameContent(e.Failure.Version, version) &&
		(!held || e.Failure.Fingerprint == l.options.Fingerprint):
		return Failed
	case held:
		return Stale
	case e.Forgotten != nil && sameUpload(*e.Forgotten, version):
		return Forgotten
	}
	return Pending
}

// lastSeen returns the newest version that the entry knows of.
func (e entry) lastSeen() (version store.Object, known bool) {
	switch {
	case e.Open != nil && e.Open.Next != nil:
		return e.Open.Next.Version, true
	case e.Failure != nil:
		return e.Failure.Version, true
	case e.Live != nil:
		return e.Live.Version, true
	case e.Forgotten != nil:
		return *e.Forgotten, true
	}
	return store.Object{}, e.Open != nil || e.Owed != ""
}

func (l *Ledger) status(ctx context.Context, e entry, state State) (Status, error) {
	e = l.visible(e)
	status := Status{Source: e.Source, State: state}
	var shown reading
	if state == Failed && e.Failure != nil {
		shown, status.Error, status.BadData = e.Failure.reading, e.Failure.Error, e.Failure.BadData
	} else if e.Live != nil {
		shown = e.Live.reading
	}
	status.Version, status.Ended, status.Counts = shown.Version, shown.Ended, shown.Counts
	if shown.HasRejects {
		status.RejectsKey = l.state.Prefix + rejectsName(shown.Token)
	}
	var err error
	status.Files, err = l.files(ctx, e, e.Live)
	return status, err
}

// parallelEntries is how many entries are worked on at once.
const parallelEntries = 32

// Entries returns the status of every source file that the table knows, in order of URL. It
// writes nothing. current, which may be nil, holds the source files' present versions by URL: with
// it, a file that has changed since its load is Pending.
func (l *Ledger) Entries(ctx context.Context, current map[string]store.Object) ([]Status, error) {
	if _, err := l.readTable(ctx); err != nil {
		return nil, err
	}
	var ids []sourceID
	for object, err := range l.state.Store.List(ctx, l.state.Prefix+entriesFolder, "") {
		if err != nil {
			return nil, err
		}
		ids = append(ids, sourceID(strings.TrimSuffix(path.Base(object.Key), ".json")))
	}
	statuses := make([]Status, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelEntries)
	for i, id := range ids {
		group.Go(func() error {
			return untilSettled(func() (err error) {
				statuses[i], err = l.lookUp(ctx, id, current)
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	statuses = slices.DeleteFunc(statuses, func(s Status) bool { return s.Source == "" })
	slices.SortFunc(statuses, func(a, b Status) int { return strings.Compare(a.Source, b.Source) })
	return statuses, nil
}

// lookUp returns a zero Status for an entry that has only ever been a fence.
func (l *Ledger) lookUp(ctx context.Context, id sourceID, current map[string]store.Object) (Status, error) {
	e, err := l.read(ctx, id)
	version, known := l.visible(e).lastSeen()
	if err != nil || !known {
		return Status{}, err
	}
	if present, ok := current[e.Source]; ok {
		version = present
	}
	state := l.stateOf(e, version)
	if state == Unchanged {
		state = Published
	}
	return l.status(ctx, e, state)
}
