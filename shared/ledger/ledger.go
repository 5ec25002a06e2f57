// Package ledger records what a table holds of each source file, and commits loads exactly once.
//
// A load is Begin, work under the names that the Claim gives, and then one of Commit, Fail and
// Abandon. There are no locks. Each source file has one entry, and every write to it is
// conditional and raises its counter, so of the attempts begun at one counter at most one decides.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
)

var (
	// ErrReplan means that the attempt was overtaken and has been cleared away. Call Begin again.
	ErrReplan = errors.New("another load of this file got in between")
	// ErrOutdated means that a newer pipeline has just dealt with the file.
	ErrOutdated = errors.New("a newer version of the pipeline has just loaded this file: run again with the current pipeline file")
	// ErrUnknownSource means that the table has never loaded the file.
	ErrUnknownSource = errors.New("the table has never loaded this file")
)

// Place is a folder in a store. Prefix is empty or ends with a slash.
type Place struct {
	Store  store.Store
	Prefix string
}

// Options describe a table and the pipeline that loads it.
type Options struct {
	Table, State Place
	// Epoch is when the pipeline was deployed, or when this run started.
	Epoch time.Time
	// Fingerprint differs between pipelines that would give different rows.
	Fingerprint string
	// Layout has no Format where that follows from the source files: see Outcome.Layout.
	Layout Layout
	// Schema is the table's columns, partition columns included, where the pipeline alone decides
	// them. It lets Prepare refuse a change before any data is read.
	Schema record.Schema
	// SourceRoot gives the URL of the source's folder or prefix. AddSource lets it be a new one.
	SourceRoot func(context.Context) (string, error)
	AddSource  bool
	// AllowEmpty lets a file without records replace one that had some.
	AllowEmpty bool
	// Register, if set, tells a catalog of published files. It may be called again for the same ones.
	Register func(ctx context.Context, schema record.Schema, files []File) error
}

// Ledger is one pipeline's view of a table. It is safe for concurrent use.
type Ledger struct {
	options      Options
	table, state Place
	// checked is set by any Prepare that succeeds, and prepared by one that was no dry run.
	checked, prepared atomic.Bool
	generation        atomic.Int64 // the table's, as last read
}

// New returns a ledger without touching a store.
func New(options Options) *Ledger {
	return &Ledger{options: options, table: options.Table, state: options.State}
}

// FormatVersion is that of everything in the state folder. It is raised when an older Sluice would
// misread what this one stores.
const FormatVersion = 1

// CheckVersion refuses the object at url if its format is newer than this Sluice's.
func CheckVersion(url string, version int) error {
	if version > FormatVersion {
		return fmt.Errorf("%s has format version %d, and this Sluice reads up to %d: upgrade Sluice", url, version, FormatVersion)
	}
	return nil
}

// header starts every stored object.
type header struct {
	FormatVersion int `json:"format_version"`
}

var currentFormat = header{FormatVersion}

func (h header) version() int { return h.FormatVersion }

type stored interface{ version() int }

// get decodes the object with this name in the state folder, and returns its ETag.
func (l *Ledger) get(ctx context.Context, name string, into stored) (string, error) {
	key := l.state.Prefix + name
	data, etag, err := l.state.Store.Get(ctx, key)
	if err != nil {
		return "", fmt.Errorf("read the ledger: %w", err)
	}
	// Unmarshal goes on past a field of another type, so a newer format still shows its version.
	err = json.Unmarshal(data, into)
	if err == nil && into.version() < 1 {
		err = errors.New("no format version")
	}
	switch {
	case into.version() > FormatVersion:
		return "", CheckVersion(l.state.Store.URL(key), into.version())
	case err != nil:
		return "", fmt.Errorf("%s is damaged (%w): restore it from a backup, or load into a new output URL",
			l.state.Store.URL(key), err)
	}
	return etag, nil
}

// swap writes an object in the state folder if its ETag is still etag.
func (l *Ledger) swap(ctx context.Context, name string, value stored, etag string) (string, error) {
	data, err := json.Marshal(value)
	if err == nil {
		etag, err = l.state.Store.Swap(ctx, l.state.Prefix+name, data, etag)
	}
	if err != nil {
		return "", fmt.Errorf("write the ledger: %w", err)
	}
	return etag, nil
}

// remove deletes objects in the state folder.
func (l *Ledger) remove(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = l.state.Prefix + name
	}
	return l.state.Store.Delete(ctx, keys...)
}

// maxConflicts bounds every loop that starts over when someone else wrote first.
const maxConflicts = 100

// untilSettled repeats step while it loses races.
func untilSettled(step func() error) (err error) {
	for range maxConflicts {
		if err = step(); !errors.Is(err, store.ErrConflict) {
			break
		}
	}
	return err
}
