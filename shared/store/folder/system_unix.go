//go:build unix

package folder

import (
	"io/fs"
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
