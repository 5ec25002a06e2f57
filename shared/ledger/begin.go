package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/sluice-data/sluice/shared/store"
)

// StatFunc returns the present version of a source file, or store.ErrNotFound. It must ask the
// store each time: the commit relies on the source being looked at after the entry.
type StatFunc func(ctx context.Context) (store.Object, error)

// Want says which files to load besides those that are new or changed, or that failed through no
// fault of their data.
type Want struct {
	Force       bool `json:"force,omitempty"`        // every file, forgotten ones too
	Stale       bool `json:"stale,omitempty"`        // those loaded by another pipeline
	RetryFailed bool `json:"retry_failed,omitempty"` // those with bad data
	OnlyFailed  bool `json:"only_failed,omitempty"`  // failed files and no others
	// Event says that no later run will come by, so an attempt at an earlier version is fenced
	// even if there is nothing to load.
	Event bool `json:"event,omitempty"`
	// DryRun writes nothing, and gives Pending in place of a claim.
	DryRun bool `json:"dry_run,omitempty"`
	// Listed is the file's version in a recent listing. It saves the stat if there is nothing to do,
	// or if the file is new. The claim may then be of an old version, which its first read finds out.
	Listed *store.Object `json:"-"`
	// HasOutput, if set, has a file loaded again when one of its outputs is gone. It may answer from
	// an old listing of the table's keys: each miss is checked.
	HasOutput func(key string) bool `json:"-"`
}

// Claim is one attempt to load one version of a source file. It survives encoding/json.
type Claim struct {
	Source string       `json:"source"`
	Object store.Object `json:"object"`
	// Token must start the base name of each of the attempt's data files.
	Token string `json:"token"`
	// ScratchPrefix and RejectsKey are in the state store.
	ScratchPrefix string `json:"scratch_prefix"`
	RejectsKey    string `json:"rejects_key"`
	// Counter and ETag are those of the entry when the attempt began.
	Counter int64  `json:"counter"`
	ETag    string `json:"etag"`
	// Fingerprint is that of the pipeline that began the attempt. No other commits it.
	Fingerprint string `json:"fingerprint"`

	// These save requests if the claim has stayed in this process.
	begun *entry
	table *tableRecord // as Announce read it
}

// Begin finishes whatever was left open for a source file and pins its present version. Without a
// claim there is nothing to load, and the status says why.
func (l *Ledger) Begin(ctx context.Context, sourceURL string, stat StatFunc, want Want) (claim *Claim, status Status, err error) {
	if ready := l.prepared.Load() || want.DryRun && l.checked.Load(); !ready {
		if err := l.Prepare(ctx, want.DryRun); err != nil {
			return nil, Status{}, err
		}
	}
	err = untilSettled(func() error {
		e, err := l.read(ctx, idOf(sourceURL))
		if err == nil && !want.DryRun {
			e, err = l.settle(ctx, e)
		}
		if err == nil {
			e.Source = sourceURL
			claim, status, err = l.begin(ctx, e, stat, want)
		}
		return err
	})
	return claim, status, err
}

func (l *Ledger) begin(ctx context.Context, e entry, stat StatFunc, want Want) (*Claim, Status, error) {
	if want.Listed != nil && !want.Event && e.Failure == nil && e.Owed == "" {
		if status, load, err := l.judge(ctx, e, *want.Listed, want); err != nil || !load {
			return nil, status, err
		}
	}
	version, err := look(ctx, e, stat, want)
	if errors.Is(err, store.ErrNotFound) {
		if e.Owed != "" && !want.DryRun {
			next := e
			next.Owed = ""
			if e, err = l.write(ctx, e, next); err != nil {
				return nil, Status{}, err
			}
		}
		status, err := l.status(ctx, e, Gone)
		return nil, status, err
	}
	if err != nil {
		return nil, Status{}, err
	}
	status, load, err := l.judge(ctx, e, version, want)
	switch {
	case err != nil || want.DryRun || status.State == Skipped:
		return nil, status, err
	case !load:
		return nil, status, l.stop(ctx, e, version, want)
	case l.outdated(e):
		return nil, status, ErrOutdated
	}
	token := newToken(e.id, e.Counter)
	return &Claim{
		Source: e.Source, Object: version, Token: token,
		ScratchPrefix: l.state.Prefix + scratchFolder + token + "-",
		RejectsKey:    l.state.Prefix + rejectsName(token),
		Counter:       e.Counter, ETag: e.etag, Fingerprint: l.options.Fingerprint, begun: &e,
	}, status, nil
}

// look finds the version to load. For a file that has no entry yet, the load's first pinned read
// is the look at the source that must follow the read of the entry. An empty file has no such read.
func look(ctx context.Context, e entry, stat StatFunc, want Want) (store.Object, error) {
	if listed := want.Listed; listed != nil && !want.Event && e.etag == "" && listed.Size > 0 && listed.ETag != "" {
		return *listed, nil
	}
	return stat(ctx)
}

// judge decides whether a version is to be loaded.
func (l *Ledger) judge(ctx context.Context, e entry, version store.Object, want Want) (status Status, load bool, err error) {
	state := l.stateOf(e, version)
	if want.OnlyFailed && state != Failed && (state != Pending || e.Failure == nil) {
		return Status{Source: e.Source, State: Skipped}, false, nil
	}
	if status, err = l.status(ctx, e, state); err != nil {
		return status, false, err
	}
	switch {
	case want.Force, state == Pending, state == Stale && want.Stale:
		load = true
	case state == Failed:
		load = want.RetryFailed || want.OnlyFailed || !e.Failure.BadData || e.Failure.Fingerprint != l.options.Fingerprint
	case want.HasOutput != nil:
		load, err = l.anyGone(ctx, status.Files, want.HasOutput)
	}
	if load {
		status = Status{Source: e.Source, State: Pending, Version: version}
	}
	return status, load, err
}

func (l *Ledger) anyGone(ctx context.Context, files []File, listed func(key string) bool) (bool, error) {
	for _, file := range files {
		if listed(file.Key) {
			continue
		}
		if _, err := l.table.Store.Stat(ctx, file.Key); errors.Is(err, store.ErrNotFound) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// stop notes that version needs no load. When the source went from A to B and back to A, this is
// what drops B's failure, and what keeps a slow load of B from being published.
func (l *Ledger) stop(ctx context.Context, e entry, version store.Object, want Want) error {
	next := e
	next.Owed = ""
	if e.Failure != nil && !sameContent(e.Failure.Version, version) {
		next.Failure = nil
	}
	if !want.Event && next == e {
		return nil
	}
	_, err := l.write(ctx, e, next)
	return err
}

// precedence is how long a pipeline's work keeps older pipelines off a file: the longest that a
// Lambda outlives a deployment. Were it for ever, one run on a laptop would lock a stack out.
const precedence = 15 * time.Minute

// outdated reports whether a newer pipeline has just dealt with the file. An epoch in the future
// comes from a wrong clock and counts for nothing.
func (l *Ledger) outdated(e entry) bool {
	now := time.Now()
	newer := func(r reading) bool {
		return r.Fingerprint != l.options.Fingerprint && r.Epoch.After(l.options.Epoch) &&
			!r.Epoch.After(now) && now.Sub(r.Ended) < precedence
	}
	return e.Live != nil && newer(e.Live.reading) || e.Failure != nil && newer(e.Failure.reading)
}
