//go:build unix

package folder

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	errDiskFull    = syscall.ENOSPC
	errCrossDevice = syscall.EXDEV
)

func identify(info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{device: uint64(stat.Dev), inode: stat.Ino, changed: changeTime(stat)} //nolint:unconvert // Dev is an int32 on macOS
}

func checkWritable(dir string) error {
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return &fs.PathError{Op: "write in", Path: dir, Err: err}
	}
	return nil
}

// openFile passes a flag that means nothing to a file, and that spares the os package four calls.
func openFile(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag|syscall.O_NONBLOCK, 0o666)
}

// rename is os.Rename without its look at the target.
func rename(from, to string) error {
	if syscall.Rename(from, to) == nil {
		return nil
	}
	return os.Rename(from, to) // for its error, and its handling of EINTR
}

// holdOpen puts off the freeing of a file that is about to be replaced. That can wait on the disk,
// and would otherwise happen inside the rename, under the lock.
func holdOpen(path string) (release func()) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	return func() { _ = syscall.Close(fd) }
}
