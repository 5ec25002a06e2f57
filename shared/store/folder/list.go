package folder

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice-data/sluice/shared/store"
)

// List reads one folder at a time. It follows symbolic links, except those that dangle or lead
// back to a folder above them, and leaves out pipes, devices and the staging folder.
func (s *Store) List(ctx context.Context, prefix, after string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		root, _ := path.Split(prefix)
		w := walker{ctx: ctx, prefix: prefix, after: after, hidden: s.staging.dir, yield: yield}
		for dir := filepath.Clean(pathOf(root)); ; dir = filepath.Dir(dir) {
			if info, err := os.Stat(dir); err == nil {
				w.above = append(w.above, info)
			}
			if dir == filepath.Dir(dir) {
				break
			}
		}
		if err := w.walk(root); err != nil && !errors.Is(err, errStopped) {
			yield(store.Object{}, err)
		}
	}
}

var errStopped = errors.New("the caller has seen enough")

type walker struct {
	ctx           context.Context
	prefix, after string
	hidden        string
	above         []fs.FileInfo // the folder being read and those that hold it
	yield         func(store.Object, error) bool
}

func (w *walker) walk(dirKey string) error {
	keys, err := w.children(dirKey)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		isFolder := strings.HasSuffix(key, "/")
		resumesInside := isFolder && strings.HasPrefix(w.after, key)
		if key <= w.after && !resumesInside {
			continue
		}
		name := pathOf(strings.TrimSuffix(key, "/"))
		info, err := os.Stat(name)
		switch {
		case isAbsent(err) || errors.Is(err, syscall.ELOOP):
		case err != nil:
			return err
		case !isFolder:
			if info.Mode().IsRegular() && !w.yield(describe(key, info), nil) {
				return errStopped
			}
		case name != w.hidden && !slices.ContainsFunc(w.above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
			w.above = append(w.above, info)
			if err := w.walk(key); err != nil {
				return err
			}
			w.above = w.above[:len(w.above)-1]
		}
	}
	return nil
}

// children returns the keys in a folder that have the prefix, sorted. Those of folders end in a
// slash, which puts a/b after a.csv as S3 does.
func (w *walker) children(dirKey string) ([]string, error) {
	entries, err := os.ReadDir(pathOf(dirKey))
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	var keys []string
	for _, entry := range entries {
		key := dirKey + entry.Name()
		if !strings.HasPrefix(key, w.prefix) {
			continue
		}
		isFolder := entry.IsDir()
		if !isFolder && !entry.Type().IsRegular() {
			info, err := os.Stat(pathOf(key))
			isFolder = err == nil && info.IsDir()
		}
		if isFolder {
			key += "/"
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys, nil
}
