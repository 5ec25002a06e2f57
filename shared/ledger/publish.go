package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-data/sluice/shared/store"
)

// settle carries out an entry's open publish, whoever decided it. Any number of processes may do
// so at once: each step is safe to repeat, and ends in a conditional write.
func (l *Ledger) settle(ctx context.Context, e entry) (entry, error) {
	err := untilSettled(func() (err error) {
		for e.Open != nil && err == nil {
			if e.Open.Next != nil {
				e, err = l.show(ctx, e)
			} else {
				e, err = l.retire(ctx, e)
			}
		}
		if errors.Is(err, store.ErrConflict) {
			var readErr error
			if e, readErr = l.read(ctx, e.id); readErr != nil {
				return readErr
			}
		}
		return err
	})
	return e, err
}

// show completes the uploads of a decided load, and then seals it or rolls it back.
func (l *Ledger) show(ctx context.Context, e entry) (entry, error) {
	token, decided := e.Open.Token, e.Open.Next
	files, err := l.files(ctx, e, decided)
	if err != nil {
		return e, err
	}
	next := e
	err = l.table.Store.Complete(ctx, uploadsOf(files)...)
	if errors.Is(err, store.ErrUploadGone) {
		next.Open, next.Owed = &publish{Token: token, Retire: decided}, token
		return l.write(ctx, e, next)
	}
	if err != nil {
		return e, fmt.Errorf("publish: %w", err)
	}
	next.Live, next.Failure, next.Forgotten = completed(*decided), nil, nil
	if e.Live != nil {
		// The seal. Until it is written, someone else may yet roll back to the old files.
		next.Open = &publish{Token: token, Retire: e.Live}
		return l.write(ctx, e, next)
	}
	if err := l.register(ctx, files); err != nil {
		return e, err
	}
	next.Open = nil
	return l.write(ctx, e, next)
}

// retire removes the files of a load that was replaced, rolled back or forgotten.
func (l *Ledger) retire(ctx context.Context, e entry) (entry, error) {
	files, err := l.files(ctx, e, e.Open.Retire)
	if err != nil {
		return e, err
	}
	if e.Open.Retire != nil && e.Open.Retire.Token == e.Open.Token {
		// Someone may still be completing these, and would bring a deleted file back.
		if err := l.table.Store.Abort(ctx, uploadsOf(files)...); err != nil {
			return e, fmt.Errorf("roll back: %w", err)
		}
	}
	keys := make([]string, len(files))
	for i, file := range files {
		keys[i] = file.Key
	}
	if err := l.table.Store.Delete(ctx, keys...); err != nil {
		return e, fmt.Errorf("remove the earlier files: %w", err)
	}
	if l.options.Register != nil && e.Live != nil && e.Live.Token == e.Open.Token {
		if files, err = l.files(ctx, e, e.Live); err != nil {
			return e, err
		}
		if err := l.register(ctx, files); err != nil {
			return e, err
		}
	}
	next := e
	next.Open = nil
	return l.write(ctx, e, next)
}

func (l *Ledger) register(ctx context.Context, files []File) error {
	if l.options.Register == nil || len(files) == 0 {
		return nil
	}
	table, err := l.readTable(ctx)
	if err != nil {
		return err
	}
	return l.options.Register(ctx, table.Schema, files)
}

func uploadsOf(files []File) []store.Staged {
	uploads := make([]store.Staged, len(files))
	for i, file := range files {
		uploads[i] = file.Staged
	}
	return uploads
}

// completed drops what only an unfinished upload needs.
func completed(ld load) *load {
	files := make([]File, len(ld.Files))
	for i, file := range ld.Files {
		file.Upload, file.Parts = "", nil
		files[i] = file
	}
	ld.Files = files
	return &ld
}

// Forget removes a source file's rows. Its present version is not loaded again, short of
// Want.Force.
func (l *Ledger) Forget(ctx context.Context, sourceURL string, stat StatFunc) error {
	if _, err := l.readTable(ctx); err != nil { // it may be of a newer format
		return err
	}
	return untilSettled(func() error {
		e, err := l.read(ctx, idOf(sourceURL))
		if err != nil {
			return err
		}
		if _, known := e.lastSeen(); !known {
			return fmt.Errorf("%s: %w", sourceURL, ErrUnknownSource)
		}
		if e, err = l.settle(ctx, e); err != nil {
			return err
		}
		version, err := stat(ctx)
		if errors.Is(err, store.ErrNotFound) {
			version, _ = e.lastSeen()
		} else if err != nil {
			return err
		}
		token := newToken(e.id, e.Counter)
		if err := l.mark(ctx, token); err != nil {
			return err
		}
		next := entry{id: e.id, Source: sourceURL, Forgotten: &version, Open: &publish{Token: token, Retire: e.Live}}
		if e, err = l.write(ctx, e, next); err == nil {
			_, err = l.settle(ctx, e)
		}
		return err
	})
}
