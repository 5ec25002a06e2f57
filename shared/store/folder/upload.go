package folder

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sluice-data/sluice/shared/store"
)

const (
	bufferSize = 16 << 10
	// writebackStep is how much an upload writes before it asks the disk to start on it.
	writebackStep = 2 << 20
	maxNameBytes  = 255
)

type upload struct {
	ctx     context.Context
	staging *staging
	key     string
	name    string
	ticket  uint64 // for the sync of the staging folder that makes name durable
	file    *os.File
	buffer  *bufio.Writer
	size    int64
	started int64 // bytes whose writeback has begun
	ended   bool
}

// UploadMemory is the size of the write buffer.
func (s *Store) UploadMemory() int64 { return bufferSize }

// Create opens a file in the staging folder.
func (s *Store) Create(ctx context.Context, key string) (store.Upload, error) {
	u, err := s.create(ctx, key)
	if err != nil {
		return nil, err
	}
	return u, nil
}

func (s *Store) create(ctx context.Context, key string) (*upload, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	name, device, err := s.staging.reserve(key)
	if err != nil {
		return nil, s.staging.explain(key, err)
	}
	u := &upload{ctx: ctx, staging: &s.staging, key: key, name: name}
	if err = checkTarget(key, device); err == nil {
		u.file, err = os.OpenFile(s.staging.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if err != nil {
		s.staging.release(name)
		return nil, s.staging.explain(key, err)
	}
	u.ticket, u.buffer = s.staging.syncs.ticket(), bufio.NewWriterSize(u.file, bufferSize)
	return u, nil
}

// checkTarget finds what would stop the final rename now, while the load can still fail cleanly.
func checkTarget(key string, device uint64) error {
	for segment := range strings.SplitSeq(key, "/") {
		if segment == "." || segment == ".." {
			return fmt.Errorf("%q cannot be the name of a file or folder", segment)
		}
		if len(segment) > maxNameBytes {
			return fmt.Errorf("a file or folder name has %d bytes, and the limit is %d: partition by a shorter value", len(segment), maxNameBytes)
		}
	}
	dir, info, err := nearestExisting(filepath.Dir(pathOf(key)))
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is a file, where a folder is needed", dir)
	case identify(info).device != device:
		return errCrossDevice
	}
	if err := checkWritable(dir); !isAbsent(err) { // a Delete may have just removed it
		return err
	}
	return nil
}

// nearestExisting returns path, or else the closest folder above it that exists.
func nearestExisting(path string) (string, fs.FileInfo, error) {
	for {
		info, err := os.Stat(path)
		if !isAbsent(err) || path == filepath.Dir(path) {
			return path, info, err
		}
		path = filepath.Dir(path)
	}
}

func (u *upload) Write(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := u.buffer.Write(p)
	u.size += int64(n)
	if err != nil {
		return n, u.staging.explain(u.key, err)
	}
	// Whole steps only: a page that is written again while on its way to disk goes there twice.
	if written := (u.size - int64(u.buffer.Buffered())) &^ (writebackStep - 1); written > u.started {
		startWriteback(u.file, u.started, written-u.started)
		u.started = written
	}
	return n, nil
}

// close flushes and closes the file.
func (u *upload) close(durable bool) error {
	if err := u.ctx.Err(); err != nil {
		return err
	}
	if err := u.buffer.Flush(); err != nil {
		return err
	}
	if durable {
		if err := u.file.Sync(); err != nil {
			return err
		}
	}
	return u.file.Close()
}

func (u *upload) Stage() (store.Staged, error) {
	err := u.close(true)
	if err == nil {
		err = u.staging.syncs.wait(u.ticket, u.staging.dir)
	}
	if err != nil {
		u.Abort()
		return store.Staged{}, u.staging.explain(u.key, err)
	}
	u.ended = true
	return store.Staged{Key: u.key, Size: u.size, Upload: u.name}, nil
}

func (u *upload) Finish() (store.Object, error) {
	defer u.Abort()
	if err := u.close(false); err != nil {
		return store.Object{}, u.staging.explain(u.key, err)
	}
	return u.show()
}

// show moves the closed file to its key.
func (u *upload) show() (store.Object, error) {
	if err := move(u.file.Name(), pathOf(u.key)); err != nil {
		return store.Object{}, u.staging.explain(u.key, err)
	}
	info, err := os.Stat(pathOf(u.key))
	if err != nil {
		return store.Object{}, err
	}
	return describe(u.key, info), nil
}

func (u *upload) Abort() {
	if u.ended {
		return
	}
	u.ended = true
	_ = u.file.Close()
	_ = os.Remove(u.file.Name())
	u.staging.release(u.name)
}

// explain adds what to do to the errors that a user can put right.
func (s *staging) explain(key string, err error) error {
	switch path := pathOf(key); {
	case errors.Is(err, errDiskFull) || errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("cannot write %s: the disk is full: free some space and run again (%w)", path, err)
	case errors.Is(err, errCrossDevice):
		return fmt.Errorf("cannot write %s: it is on another file system than %s: set output.state_url to a folder outside the table and on its file system (%w)", path, s.dir, err)
	default:
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
}
