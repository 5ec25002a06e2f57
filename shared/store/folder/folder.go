// Package folder is the store on a file system. A key is an absolute path in slash form, without
// the leading slash.
package folder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sluice-data/sluice/shared/store"
)

// clockTick is the longest time for which a kernel gives successive writes the same timestamp.
const clockTick = 16 * time.Millisecond

// Store is the whole file system as a store.Store.
type Store struct {
	staging  staging
	swapping sync.Mutex // queues this process's writers before the lock file
}

var _ store.Store = (*Store)(nil)

// New returns a store that keeps unfinished uploads and its locks in stagingDir. That folder is
// made by the first write, and must be on the same file system as everything written. Processes
// that Swap the same keys must share it. A store that only reads may leave it empty.
func New(stagingDir string) *Store {
	if absolute, err := filepath.Abs(stagingDir); err == nil && stagingDir != "" {
		stagingDir = absolute
	}
	return &Store{staging: staging{dir: stagingDir}}
}

func pathOf(key string) string { return store.Location{Key: key}.String() }

// URL returns the key's absolute path.
func (s *Store) URL(key string) string { return pathOf(key) }

// Stat describes a regular file. A folder is not an object.
func (s *Store) Stat(ctx context.Context, key string) (store.Object, error) {
	if err := ctx.Err(); err != nil {
		return store.Object{}, err
	}
	path := pathOf(key)
	info, err := os.Stat(path)
	switch {
	case isAbsent(err) || err == nil && info.IsDir():
		return store.Object{}, fmt.Errorf("%s: %w", path, store.ErrNotFound)
	case err != nil:
		return store.Object{}, err
	case !info.Mode().IsRegular():
		return store.Object{}, fmt.Errorf("%s is a pipe or a device: save its content to a file first", path)
	}
	return describe(key, info), nil
}

func describe(key string, info fs.FileInfo) store.Object {
	return store.Object{Key: key, Size: info.Size(), Modified: info.ModTime().UTC(), ETag: etagOf(info)}
}

func etagOf(info fs.FileInfo) string {
	id := identify(info)
	etag := strconv.AppendInt(make([]byte, 0, 64), info.Size(), 36)
	etag = strconv.AppendInt(append(etag, '-'), info.ModTime().UnixNano(), 36)
	etag = strconv.AppendUint(append(etag, '-'), id.inode, 36)
	return string(strconv.AppendInt(append(etag, '-'), id.changed, 36))
}

// identity is what a platform knows of a file beyond fs.FileInfo.
type identity struct {
	device, inode uint64
	changed       int64 // nanoseconds since 1970
}

// Read checks the file's version when it opens it and again before it hands over the last bytes.
func (s *Store) Read(ctx context.Context, object store.Object, start, end int64) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path := pathOf(object.Key)
	file, err := openFile(path, os.O_RDONLY)
	if isAbsent(err) {
		return nil, fmt.Errorf("%s: %w", path, store.ErrChanged)
	} else if err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, file: file, etag: object.ETag, position: start, end: min(end, object.Size)}
	info, err := r.checkVersion()
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	// A rewrite within the tick of the last one would keep the ETag. Once the tick is over, every
	// write is either in what we read or shows as a new version.
	if age := time.Since(time.Unix(0, identify(info).changed)); age >= 0 && age < clockTick {
		time.Sleep(clockTick - age)
	}
	return r, nil
}

type reader struct {
	ctx           context.Context
	file          *os.File
	etag          string
	position, end int64
}

func (r *reader) Read(p []byte) (int, error) {
	if r.position >= r.end {
		return 0, io.EOF
	}
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.file.ReadAt(p[:min(int64(len(p)), r.end-r.position)], r.position)
	if errors.Is(err, io.EOF) {
		return 0, r.changed()
	}
	if err == nil && r.position+int64(n) == r.end {
		_, err = r.checkVersion()
	}
	if err != nil {
		return 0, err // no bytes with it: io.ReadFull drops an error that comes with enough of them
	}
	r.position += int64(n)
	return n, nil
}

func (r *reader) checkVersion() (fs.FileInfo, error) {
	info, err := r.file.Stat()
	if err == nil && etagOf(info) != r.etag {
		err = r.changed()
	}
	return info, err
}

func (r *reader) changed() error { return fmt.Errorf("%s: %w", r.file.Name(), store.ErrChanged) }

func (r *reader) Close() error { return r.file.Close() }

// Get reads a whole file.
func (s *Store) Get(ctx context.Context, key string) ([]byte, string, error) {
	if err := ctx.Err(); err != nil {
		return nil, "", err
	}
	path := pathOf(key)
	file, err := openFile(path, os.O_RDONLY)
	if isAbsent(err) {
		return nil, "", fmt.Errorf("%s: %w", path, store.ErrNotFound)
	} else if err != nil {
		return nil, "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, "", err
	}
	if info.IsDir() {
		return nil, "", fmt.Errorf("%s: %w", path, store.ErrNotFound)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(file); err != nil {
		return nil, "", err
	}
	return data.Bytes(), etagOf(info), nil
}

// Delete durably removes files, and the partition and state folders that this leaves empty.
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	changed := folderSet{}
	for _, key := range keys {
		if err := ctx.Err(); err != nil {
			return err
		}
		path := pathOf(key)
		if err := os.Remove(path); err != nil && !isAbsent(err) {
			return err
		}
		dir := filepath.Dir(path)
		for s.isDisposable(dir) {
			// Unlike os.Remove, Rmdir leaves a symbolic link alone.
			if err := syscall.Rmdir(dir); err != nil && !isAbsent(err) {
				break
			}
			dir = filepath.Dir(dir)
		}
		changed[dir] = true
	}
	return s.staging.sync(changed)
}

// isDisposable tells the folders that exist only to hold keys from those that a user named.
func (s *Store) isDisposable(dir string) bool {
	if state := filepath.Dir(s.staging.dir); dir != state && contains(state, dir) {
		return true
	}
	return strings.Contains(filepath.Base(dir), "=")
}

// contains reports whether path is dir or lies below it.
func contains(dir, path string) bool {
	const separator = string(filepath.Separator)
	return strings.HasPrefix(path+separator, strings.TrimSuffix(dir, separator)+separator)
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
