package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/sluice-data/sluice/shared/store"
)

// The staging folder holds these files for each store that has uploads pending:
//
//	OWNER.lock   locked for as long as the process lives
//	OWNER.keys   a line per upload: its name and its quoted key
//	OWNER.7      an upload
const (
	lockSuffix = ".lock"
	keysSuffix = ".keys"
)

var stagingName = regexp.MustCompile(`^([A-Z2-7]{26,})\.(lock|keys|[0-9]+)$`)

type staging struct {
	dir   string
	syncs syncGroup

	mu      sync.Mutex
	owner   string // empty while nothing is pending
	lock    *flock.Flock
	keys    *os.File
	device  uint64
	count   int
	pending map[string]bool
}

// reserve names a new upload to key, and tells the device that the upload will be on.
func (s *staging) reserve(key string) (name string, device uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owner == "" {
		if err := s.claim(); err != nil {
			return "", 0, err
		}
	}
	s.count++
	name = s.owner + "." + strconv.Itoa(s.count)
	s.pending[name] = true
	if _, err := fmt.Fprintf(s.keys, "%s %q\n", name, key); err != nil {
		s.releaseLocked(name)
		return "", 0, err
	}
	return name, s.device, nil
}

func (s *staging) claim() error {
	if s.dir == "" {
		return errors.New("this folder store has no staging folder, so it can only read")
	}
	if err := makeDurableFolder(s.dir); err != nil {
		return err
	}
	for {
		owner := rand.Text()
		lock := flock.New(s.path(owner+lockSuffix), flock.SetPermissions(0o666))
		if err := lock.Lock(); err != nil {
			return err
		}
		info, err := os.Stat(lock.Path())
		if isAbsent(err) { // tidied away before we had locked it
			_ = lock.Unlock()
			continue
		}
		if err == nil {
			s.keys, err = os.Create(s.path(owner + keysSuffix))
		}
		if err != nil {
			s.removeOwner(owner, lock)
			return err
		}
		s.owner, s.lock, s.device, s.pending = owner, lock, identify(info).device, map[string]bool{}
		return nil
	}
}

// release notes that an upload's file is gone, and reports whether the upload was this store's.
func (s *staging) release(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.releaseLocked(name)
}

func (s *staging) releaseLocked(name string) bool {
	if !s.pending[name] {
		return false
	}
	delete(s.pending, name)
	if len(s.pending) == 0 {
		_ = s.keys.Close()
		s.removeOwner(s.owner, s.lock)
		s.owner = ""
	}
	return true
}

// removeOwner removes an owner's own files and lets go of its lock. What it cannot remove, a later
// survey will.
func (s *staging) removeOwner(owner string, lock *flock.Flock) {
	_ = os.Remove(s.path(owner + keysSuffix))
	err := os.Remove(lock.Path())
	_ = lock.Unlock()
	if err != nil { // Windows does not remove open files
		_ = os.Remove(lock.Path())
	}
}

func (s *staging) sync(folders folderSet, files ...*os.File) error {
	return s.syncs.sync(s.dir, folders, files...)
}

func (s *staging) path(name string) string { return filepath.Join(s.dir, name) }

// uploadPath checks a name that came from a Staged, which may have been through a ledger.
func (s *staging) uploadPath(name string) (string, error) {
	if !stagingName.MatchString(name) {
		return "", fmt.Errorf("%q is not an upload in %s: %w", name, s.dir, store.ErrUploadGone)
	}
	return s.path(name), nil
}

// uploadsByOwner lists the staging folder. An owner may have no uploads.
func (s *staging) uploadsByOwner() (map[string][]string, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	owners := map[string][]string{}
	for _, entry := range entries {
		match := stagingName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		uploads := owners[match[1]]
		if suffix := "." + match[2]; suffix != lockSuffix && suffix != keysSuffix {
			uploads = append(uploads, match[0])
		}
		owners[match[1]] = uploads
	}
	return owners, nil
}

// survey finds the uploads and the dead owners, and removes dead owners that have no uploads.
func (s *staging) survey() (uploads map[string][]string, dead map[string]bool, err error) {
	if uploads, err = s.uploadsByOwner(); err != nil {
		return nil, nil, err
	}
	dead = map[string]bool{}
	locks := map[string]*flock.Flock{}
	for owner := range uploads {
		lock := flock.New(s.path(owner+lockSuffix), flock.SetFlag(os.O_RDONLY))
		defer lock.Close()
		// A shared lock, so that two surveys do not take each other for the owner.
		if free, err := lock.TryRLock(); free || errors.Is(err, fs.ErrNotExist) {
			dead[owner], locks[owner] = true, lock
		}
	}
	if len(dead) == 0 {
		return uploads, dead, nil
	}
	// An owner may have made more uploads between the listing and its death.
	if uploads, err = s.uploadsByOwner(); err != nil {
		return nil, nil, err
	}
	for owner, lock := range locks {
		if len(uploads[owner]) == 0 {
			s.removeOwner(owner, lock)
		}
	}
	return uploads, dead, nil
}

// tidy clears away dead owners that have just lost their last upload. It leaves a crowded folder
// to a later call, so that aborting many uploads one by one takes linear time.
func (s *staging) tidy() {
	const crowd = 64
	dir, err := os.Open(s.dir)
	if err != nil {
		return
	}
	defer dir.Close()
	if names, _ := dir.Readdirnames(crowd); len(names) < crowd {
		_, _, _ = s.survey()
	}
}

// readKeys maps the names of an owner's uploads to their keys.
func (s *staging) readKeys(owner string) (map[string]string, error) {
	text, err := os.ReadFile(s.path(owner + keysSuffix))
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	keys := map[string]string{}
	for line := range strings.SplitSeq(string(text), "\n") {
		name, quoted, _ := strings.Cut(line, " ")
		if key, err := strconv.Unquote(quoted); err == nil {
			keys[name] = key
		}
	}
	return keys, nil
}

// Pending lists the uploads in the staging folder. Started is the time of an upload's last write.
// One whose key was lost in a power cut is listed under every prefix, with that prefix as its Key.
func (s *Store) Pending(ctx context.Context, prefix string) iter.Seq2[store.Pending, error] {
	return func(yield func(store.Pending, error) bool) {
		pending, err := s.staging.list(prefix)
		if err = errors.Join(err, ctx.Err()); err != nil {
			yield(store.Pending{}, err)
			return
		}
		for _, upload := range pending {
			if !yield(upload, nil) {
				return
			}
		}
	}
}

func (s *staging) list(prefix string) ([]store.Pending, error) {
	uploads, dead, err := s.survey()
	if err != nil {
		return nil, err
	}
	var pending []store.Pending
	for owner, names := range uploads {
		keys, err := s.readKeys(owner)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			key, known := keys[name]
			if !known {
				key = prefix
			}
			if !strings.HasPrefix(key, prefix) {
				continue
			}
			info, err := os.Stat(s.path(name))
			if isAbsent(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			staged := store.Staged{Key: key, Size: info.Size(), Upload: name}
			pending = append(pending, store.Pending{Staged: staged, Started: info.ModTime().UTC(), Abandoned: dead[owner]})
		}
	}
	return pending, nil
}
