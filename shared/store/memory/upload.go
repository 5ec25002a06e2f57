package memory

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/shared/store"
)

type upload struct {
	store   *Store
	ctx     context.Context
	staged  store.Staged
	started time.Time
	data    []byte
}

// Create implements store.Store.
func (s *Store) Create(ctx context.Context, key string) (store.Upload, error) {
	u := &upload{store: s, ctx: ctx, staged: store.Staged{Key: key}, started: time.Now()}
	err := s.locked(ctx, func() error {
		s.lastUpload++
		u.staged.Upload = fmt.Sprintf("%08d", s.lastUpload)
		s.uploads[u.staged.Upload] = u
		return nil
	})
	if err != nil {
		return nil, err
	}
	return u, nil
}

// UploadMemory implements store.Store. What is written counts as stored, not as held.
func (s *Store) UploadMemory() int64 { return 0 }

func (u *upload) Write(p []byte) (int, error) {
	u.data = append(u.data, p...)
	return len(p), nil
}

// end runs an upload's last request, and drops the upload if that fails.
func (u *upload) end(request func()) error {
	err := u.store.locked(u.ctx, func() error {
		if u.store.uploads[u.staged.Upload] == nil {
			return u.store.fail(u.staged.Key, store.ErrUploadGone)
		}
		request()
		return nil
	})
	if err != nil {
		u.Abort()
	}
	return err
}

func (u *upload) Stage() (staged store.Staged, err error) {
	err = u.end(func() {
		staged = u.staged
		staged.Size = int64(len(u.data))
	})
	return staged, err
}

func (u *upload) Finish() (object store.Object, err error) {
	err = u.end(func() { object = u.complete() })
	return object, err
}

func (u *upload) complete() store.Object {
	delete(u.store.uploads, u.staged.Upload)
	return u.store.set(u.staged.Key, u.data)
}

func (u *upload) Abort() { _ = u.store.Abort(context.WithoutCancel(u.ctx), u.staged) }

// Complete implements store.Store.
func (s *Store) Complete(ctx context.Context, staged ...store.Staged) error {
	return s.locked(ctx, func() error {
		for _, one := range staged {
			if u := s.uploads[one.Upload]; u != nil {
				u.complete()
			} else if _, found := s.objects[one.Key]; !found {
				return s.fail(one.Key, store.ErrUploadGone)
			}
		}
		return nil
	})
}

// Abort implements store.Store.
func (s *Store) Abort(ctx context.Context, staged ...store.Staged) error {
	return s.locked(ctx, func() error {
		for _, one := range staged {
			delete(s.uploads, one.Upload)
		}
		return nil
	})
}

// Pending implements store.Store.
func (s *Store) Pending(ctx context.Context, prefix string) iter.Seq2[store.Pending, error] {
	return listing(ctx, s, func() (found []store.Pending) {
		for _, u := range s.uploads {
			if strings.HasPrefix(u.staged.Key, prefix) {
				found = append(found, store.Pending{Staged: u.staged, Started: u.started})
			}
		}
		slices.SortFunc(found, func(a, b store.Pending) int { return strings.Compare(a.Staged.Upload, b.Staged.Upload) })
		return found
	})
}
