package folder

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

const (
	errDiskFull    = windows.ERROR_DISK_FULL
	errCrossDevice = windows.ERROR_NOT_SAME_DEVICE
)

func identify(info fs.FileInfo) identity { return identity{changed: info.ModTime().UnixNano()} }

func checkWritable(string) error { return nil }

func startWriteback(*os.File, int64, int64) {}

func syncTogether(string, []*os.File, folderSet) (done bool, err error) { return false, nil }

func openFile(path string, flag int) (*os.File, error) { return os.OpenFile(path, flag, 0o666) }

func rename(from, to string) error { return os.Rename(from, to) }

// holdOpen does nothing: an open file could not be replaced.
func holdOpen(string) (release func()) { return func() {} }
