package preflight

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice-data/sluice/shared/store"
)

// writeFolder moves an empty folder the way that a load moves a file: from the state to its place.
// The folder store is not used, since it would make the table's folders and keep its lock file.
func writeFolder(at, state store.Location) error {
	to := nearestFolder(at)
	from := to
	if !state.IsS3() {
		from = nearestFolder(state)
	}
	probe, err := os.MkdirTemp(to, "_sluice-check-")
	if err != nil {
		return fmt.Errorf("%w: make %s a folder that this user may write in", errors.Unwrap(err), to)
	}
	if err := os.Remove(probe); err != nil || from == to {
		return err
	}
	staged, err := os.MkdirTemp(from, "_sluice-check-")
	if err != nil {
		return nil //nolint:nilerr // the state's own line reports it
	}
	if err := os.Rename(staged, probe); err != nil {
		return errors.Join(fmt.Errorf("%w: set output.state_url to a folder on the table's file system", err), os.Remove(staged))
	}
	return os.Remove(probe)
}

// nearestFolder is the folder, or the one in which a load would start to make it.
func nearestFolder(at store.Location) string {
	for dir := filepath.Clean(at.String()); ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return dir
		}
	}
}
