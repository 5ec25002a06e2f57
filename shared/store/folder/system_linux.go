package folder

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctim.Nano() }

// startWriteback sends a range on its way to the disk without waiting. A failure shows at Sync.
// What has arrived leaves the cache, so that a large output reuses a few pages and evicts nothing.
func startWriteback(file *os.File, offset, length int64) {
	if offset > 0 { // a length of 0 would mean the whole file
		_ = unix.Fadvise(int(file.Fd()), 0, offset, unix.FADV_DONTNEED)
	}
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// syncTogether does what syncEach does with one sync of the file system that holds staging. It
// reports false where that is not known to work, as on FUSE and over a network.
func syncTogether(staging string, files []*os.File, folders folderSet) (done bool, err error) {
	dir, err := openFile(staging, os.O_RDONLY)
	if err != nil {
		return false, err
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err != nil || !isLocalDisk(dir) {
		return false, err
	}
	if err := unix.Syncfs(int(dir.Fd())); err != nil { // the error may be that of another program's file
		return false, err
	}
	for _, file := range files {
		// Nothing is left to wait for, but this reports a failed write of the file, which Syncfs may not.
		if err := unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE); err != nil {
			return true, &os.PathError{Op: "sync", Path: file.Name(), Err: err}
		}
	}
	// Without a journal, ext4 ends Syncfs with writes that only a further sync flushes from the disk's cache.
	rest := folderSet{filepath.Dir(staging): true}
	for folder := range folders {
		if other, err := os.Stat(folder); err != nil || identify(other).device != identify(info).device {
			rest[folder] = true
		}
	}
	return true, syncEach(nil, rest)
}

func isLocalDisk(dir *os.File) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(dir.Fd()), &system) != nil {
		return false
	}
	return slices.Contains([]uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC}, uint32(system.Type))
}
