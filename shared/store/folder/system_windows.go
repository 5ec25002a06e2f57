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
