package folder

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/sluice-data/sluice/shared/store"
)

const (
	bufferSize = 16 << 10
	// writebackStep is how much an upload writes before it asks the disk to start on it.
	writebackStep = 2 << 20
	maxNameBytes  = 255
)

var buffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, bufferSize) }}

type upload struct {
	ctx     context.Context
	staging *staging
	key     string
	name    string
	file    *os.File
	buffer  *bufio.Writer // nil once flushed
	size    int64
	started int64 // bytes whose writeback has begun
	scratch bool  // it is in the state folder, so it is likely to be read and deleted before it needs the disk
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
	u := &upload{ctx: ctx, staging: &s.staging, key: key, name: name, scratch: contains(filepath.Dir(s.staging.dir), pathOf(key))}
	if err = checkTarget(key, device); err == nil {
		u.file, err = openFile(s.staging.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	}
	if err != nil {
		s.staging.release(name)
		return nil, s.staging.explain(key, err)
	}
	u.buffer = buffers.Get().(*bufio.Writer)
	u.buffer.Reset(u.file)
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
	if u.buffer == nil {
		return 0, fs.ErrClosed
	}
	n, err := u.buffer.Write(p)
	u.size += int64(n)
	if err != nil {
		return n, u.staging.explain(u.key, err)
	}
	// Whole steps only: a page that is written again while on its way to disk goes there twice.
	if written := (u.size - int64(u.buffer.Buffered())) &^ (writebackStep - 1); written > u.started && !u.scratch {
		startWriteback(u.file, u.started, written-u.started)
		u.started = written
	}
	return n, nil
}

// flush ends the writing.
func (u *upload) flush() error {
	if err := u.ctx.Err(); err != nil {
		return err
	}
	if err := u.buffer.Flush(); err != nil {
		return err
	}
	buffers.Put(u.buffer)
	u.buffer = nil
	return nil
}

// closeDurably syncs the file and the folders, and closes the file.
func (u *upload) closeDurably(folders folderSet) error {
	err := u.flush()
	if err == nil && u.size < writebackStep {
		err = u.staging.sync(folders, u.file)
	} else if err == nil { // a large file would hold up the others in its round
		if err = u.file.Sync(); err == nil {
			err = u.staging.sync(folders)
		}
	}
	if err != nil {
		return err
	}
	return u.file.Close()
}

func (u *upload) Stage() (store.Staged, error) {
	if err := u.closeDurably(folderSet{u.staging.dir: true}); err != nil {
		u.Abort()
		return store.Staged{}, u.staging.explain(u.key, err)
	}
	u.ended = true
	return store.Staged{Key: u.key, Size: u.size, Upload: u.name}, nil
}

func (u *upload) Finish() (store.Object, error) {
	defer u.Abort()
	if err := cmp.Or(u.flush(), u.file.Close()); err != nil {
		return store.Object{}, u.staging.explain(u.key, err)
	}
	return u.show()
}

// show moves the closed file to its key.
func (u *upload) show() (store.Object, error) {
	if err := move(u.file.Name(), pathOf(u.key)); err != nil {
		return store.Object{}, u.staging.explain(u.key, err)
	}
	u.ended = true
	u.staging.release(u.name)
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
