package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// parallelSyncs lets the file system serve many files and folders with one flush of the disk.
const parallelSyncs = 32

// folderSet is the folders whose entries must reach the disk.
type folderSet map[string]bool

// addAbove adds the folders that lead to path, up to the one that also leads to the durable folder
// known. Any of them may be new, and whoever made it may have died before syncing it.
func (f folderSet) addAbove(path, known string) {
	for dir := filepath.Dir(path); !f[dir]; dir = filepath.Dir(dir) {
		f[dir] = true
		if contains(dir, known) {
			return
		}
	}
}

// syncEach makes files and folders durable with a call for each.
func syncEach(files []*os.File, folders folderSet) error {
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for _, file := range files {
		group.Go(file.Sync)
	}
	for dir := range folders {
		group.Go(func() error { return syncFolder(dir) })
	}
	return group.Wait()
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call
	}
	file, err := openFile(dir, os.O_RDONLY)
	if isAbsent(err) || errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	// Some network file systems refuse to sync a folder.
	if err := file.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func makeDurableFolder(dir string) error {
	existing, info, err := nearestExisting(dir)
	if err != nil || existing == dir && info.IsDir() {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	changed := folderSet{}
	changed.addAbove(dir, existing)
	return syncEach(nil, changed)
}
