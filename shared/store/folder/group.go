package folder

import (
	"maps"
	"os"
	"sync"
	"time"
)

const (
	// manySyncs is how many files and folders cost more one by one than their whole file system does.
	manySyncs = 12
	// gatherTime lets more join a round while many are writing.
	gatherTime = 2 * time.Millisecond
	// slowSync, for each file and folder, shows that a sync of the file system is writing out the
	// data of other programs. It is then not tried for restFactor times as long as it took.
	slowSync   = 20 * time.Millisecond
	restFactor = 10
)

// syncGroup is a group commit: all who come while one round of syncs runs share the next.
type syncGroup struct {
	mu   sync.Mutex
	next *round

	running   sync.Mutex
	restUntil time.Time
	crowded   bool // the last round was
}

type round struct {
	members int
	files   []*os.File
	folders folderSet
	done    chan struct{}
	err     error
}

// sync returns once the files, which are in the staging folder, and the folders' entries are durable.
// An error fails everyone in the round.
func (g *syncGroup) sync(staging string, folders folderSet, files ...*os.File) error {
	if len(folders)+len(files) == 0 {
		return nil
	}
	g.mu.Lock()
	leads := g.next == nil
	if leads {
		g.next = &round{folders: folderSet{}, done: make(chan struct{})}
	}
	r := g.next
	r.members++
	r.files = append(r.files, files...)
	maps.Copy(r.folders, folders)
	g.mu.Unlock()

	if leads {
		g.running.Lock()
		if g.crowded {
			time.Sleep(gatherTime)
		}
		g.mu.Lock()
		g.next = nil
		g.mu.Unlock()
		r.err = g.run(staging, r)
		g.running.Unlock()
		close(r.done)
	}
	<-r.done
	return r.err
}

func (g *syncGroup) run(staging string, r *round) error {
	count, began := len(r.files)+len(r.folders), time.Now()
	if g.crowded = r.members >= manySyncs; count < manySyncs || began.Before(g.restUntil) {
		return syncEach(r.files, r.folders)
	}
	tried, err := syncTogether(staging, r.files, r.folders)
	if !tried {
		return syncEach(r.files, r.folders)
	}
	if took := time.Since(began); took > time.Duration(count)*slowSync {
		g.restUntil = time.Now().Add(restFactor * took)
	}
	return err
}
