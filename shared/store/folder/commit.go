package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/sluice-data/sluice/shared/store"
)

const swapLockName = "swap.lock"

// Put writes a file through a rename, so that no reader sees part of it.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	_, err := s.replace(ctx, key, data, func(string) bool { return true })
	return err
}

// Swap compares and renames under a lock that the system drops when its process dies.
func (s *Store) Swap(ctx context.Context, key string, data []byte, etag string) (string, error) {
	return s.replace(ctx, key, data, func(current string) bool { return current == etag })
}

func (s *Store) replace(ctx context.Context, key string, data []byte, accept func(etag string) bool) (string, error) {
	u, err := s.create(ctx, key)
	if err != nil {
		return "", err
	}
	defer u.Abort()
	if _, err := u.Write(data); err != nil {
		return "", err
	}
	if err := u.closeDurably(nil); err != nil {
		return "", s.staging.explain(key, err)
	}
	defer holdOpen(pathOf(key))()
	object, err := s.showIf(ctx, u, accept)
	if err != nil {
		return "", err
	}
	changed := folderSet{}
	changed.addAbove(pathOf(key), s.staging.dir)
	return object.ETag, s.staging.sync(changed)
}

func (s *Store) showIf(ctx context.Context, u *upload, accept func(etag string) bool) (store.Object, error) {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	lock := flock.New(s.staging.path(swapLockName), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return store.Object{}, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()

	current, err := s.Stat(ctx, u.key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return store.Object{}, err
	}
	if !accept(current.ETag) {
		return store.Object{}, fmt.Errorf("%s: %w", pathOf(u.key), store.ErrConflict)
	}
	if err := stampAfter(u.file.Name(), current.Modified); err != nil {
		return store.Object{}, s.staging.explain(u.key, err)
	}
	return u.show()
}

// stampAfter gives a file a modification time later than previous. Inodes are reused and file
// clocks are coarse, so without it a key could return to an ETag that it had before.
func stampAfter(path string, previous time.Time) error {
	for step := time.Microsecond; step < time.Minute; step *= 10 {
		stamp := time.Now()
		if earliest := previous.Add(step); stamp.Before(earliest) {
			stamp = earliest
		}
		if err := os.Chtimes(path, time.Time{}, stamp); err != nil {
			return err
		}
		if info, err := os.Stat(path); err != nil || info.ModTime().After(previous) {
			return err
		}
	}
	return errors.New("the file system does not keep modification times: set output.state_url to a folder on one that does")
}

// Complete renames staged files into place, and then syncs each folder that it touched once.
func (s *Store) Complete(ctx context.Context, staged ...store.Staged) error {
	changed := folderSet{}
	err := s.settle(ctx, staged, func(upload store.Staged, from string) error {
		to := pathOf(upload.Key)
		changed.addAbove(to, s.staging.dir)
		err := move(from, to)
		if errors.Is(err, store.ErrUploadGone) {
			if info, statErr := os.Stat(to); statErr == nil && info.Size() == upload.Size {
				return nil
			} else if statErr != nil && !isAbsent(statErr) {
				return statErr
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.staging.sync(changed)
}

// Abort durably removes staged files.
func (s *Store) Abort(ctx context.Context, staged ...store.Staged) error {
	changed := folderSet{}
	err := s.settle(ctx, staged, func(_ store.Staged, path string) error {
		if err := os.Remove(path); isAbsent(err) {
			return nil
		} else if err != nil {
			return err
		}
		changed[s.staging.dir] = true
		return nil
	})
	if err != nil {
		return err
	}
	return s.staging.sync(changed)
}

// settle calls end, which takes an upload's file out of the staging folder, for each upload.
func (s *Store) settle(ctx context.Context, staged []store.Staged, end func(upload store.Staged, path string) error) error {
	inherited := false
	for _, upload := range staged {
		if err := ctx.Err(); err != nil {
			return err
		}
		path, err := s.staging.uploadPath(upload.Upload)
		if err == nil {
			err = end(upload, path)
		}
		if err != nil {
			return s.staging.explain(upload.Key, err)
		}
		if !s.staging.release(upload.Upload) {
			inherited = true
		}
	}
	if inherited {
		s.staging.tidy()
	}
	return nil
}

// move renames a staged file, making the folders that it needs. A Delete may remove them again at
// any moment while they are empty, so it keeps trying.
func move(from, to string) error {
	const attempts = 1000
	for attempt := 1; ; attempt++ {
		err := rename(from, to)
		if !errors.Is(err, fs.ErrNotExist) || attempt == attempts {
			return err
		}
		if _, err := os.Lstat(from); isAbsent(err) {
			return store.ErrUploadGone
		}
		err = os.MkdirAll(filepath.Dir(to), 0o777)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
