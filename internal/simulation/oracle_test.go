package simulation

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/store"
)

// history is what users did and were told. The checks know only this, the stores' contents and
// what `sluice status` says: nothing of how the ledger works.
type history struct {
	uploaded version
	uploads  int
	// published says that some process reported a load, and newerPublished that it ran the newer pipeline.
	published, newerPublished bool
	forced                    bool
	everForgot                bool
	// forgotten says that a forget began and succeeded after the last upload.
	forgotten                          bool
	forgetsRunning, forgetsSinceUpload int
	violation                          string
}

func (w *world) violate(format string, args ...any) {
	if w.violation == "" {
		w.violation = fmt.Sprintf("at step %d: ", len(w.trace)) + fmt.Sprintf(format, args...)
	}
}

func (w *world) heard(a *actor, e edition, report job.Report, err error) {
	w.trace = append(w.trace, step{a.name, "reports", string(report.State), report.Error, err})
	if !a.crashed && err == nil && report.State == ledger.Published {
		w.published, w.newerPublished = true, w.newerPublished || e == newer
	}
}

// holding is the files of one load, as a reader of the table finds them.
type holding struct {
	version version
	edition edition
	keys    []string
	rows    []string
}

func (h holding) whole() bool {
	return len(h.rows) == h.version.partitions && len(slices.Compact(slices.Sorted(slices.Values(h.rows)))) == len(h.rows)
}

// read groups the table's files by the load that their names show.
func (w *world) read() map[string]*holding {
	loads := map[string]*holding{}
	for _, object := range must(collect(w.lake.List(w.ctx, tablePrefix, ""))) {
		data, _, _ := w.lake.Get(w.ctx, object.Key)
		name := strings.Join(strings.SplitN(path.Base(object.Key), "-", 4)[:3], "-")
		for _, row := range strings.Fields(string(data))[1:] {
			versionName, editionText, _ := strings.Cut(row, ",")
			v := allVersions[slices.IndexFunc(allVersions, func(v version) bool { return v.name == versionName })]
			if loads[name] == nil {
				loads[name] = &holding{version: v, edition: edition(editionText[0] - '0')}
			}
			h := loads[name]
			if h.rows = append(h.rows, path.Dir(object.Key)); v != h.version || v == badData {
				w.violate("%s has a row of version %s", object.Key, v.name)
			}
		}
		if h := loads[name]; h != nil {
			h.keys = append(h.keys, w.lake.URL(object.Key))
		}
	}
	return loads
}

// watch checks, after each step that could break them, the promises that hold at all times.
func (w *world) watch(op string) {
	if op != "delete" && op != "complete" {
		return
	}
	whole := false
	for _, h := range w.read() {
		whole = whole || h.whole()
	}
	if w.published && !w.everForgot && !whole {
		w.violate("the table has lost the rows that it had")
	}
}

// checkNoFalseFailure holds before the sweep too, which would load the file again and hide it.
func (w *world) checkNoFalseFailure() {
	for _, h := range w.read() {
		if h.version != w.uploaded || h.edition != w.deployed {
			continue
		}
		if report := must(w.open(w.deployed, w.landing, w.lake).Status(w.ctx))[0]; report.State == ledger.Failed {
			w.violate("status says that the file failed, and the table holds it")
		}
	}
}

// check compares the table with the source once every event has been dealt with.
func (w *world) check() {
	loads := w.read()
	var held holding
	for _, h := range loads {
		held = *h
	}
	if len(loads) > 1 || len(loads) == 1 && !held.whole() {
		w.violate("the table holds %d loads, one with %d rows of version %s", len(loads), len(held.rows), held.version.name)
	}
	observer := w.open(w.deployed, w.landing, w.lake)
	reports, err := observer.Status(w.ctx)
	if err != nil || len(reports) != 1 {
		w.violate("status gives %v, %v", reports, err)
		return
	}
	report := reports[0]
	want := ledger.Published
	switch {
	case w.forgotten && !w.forced || w.forgetsSinceUpload > 0 && report.State == ledger.Forgotten:
		want = ledger.Forgotten
		if len(loads) > 0 {
			w.violate("the table holds version %s of a forgotten file", held.version.name)
		}
	case w.forgetsSinceUpload > 0 && w.forced && report.State == ledger.Failed && len(loads) == 0:
		want = ledger.Failed // a forced load of a forgotten file
	case w.uploaded == badData:
		want = ledger.Failed
	case held.version != w.uploaded:
		w.violate("the source is at version %s, and the table at %q", w.uploaded.name, held.version.name)
	case held.edition != w.deployed:
		want = ledger.Stale
	}
	if report.State != want {
		w.violate("status says %s, and the file is %s", report.State, want)
	}
	if w.newerPublished && !w.everForgot && held.edition != newer {
		w.violate("the older pipeline has undone the work of the newer")
	}
	if slices.Sort(report.Outputs); !slices.Equal(report.Outputs, held.keys) {
		w.violate("status lists %q, and the table holds %q", report.Outputs, held.keys)
	}
	if want != ledger.Forgotten {
		v := w.uploaded
		rejects, err := collect(observer.Rejects(w.ctx, report))
		if err != nil || len(rejects) != v.rejects || report.Read != int64(v.partitions+v.rejects) {
			w.violate("status has %d records and the rejects %v (%v) for version %s", report.Read, rejects, err, v.name)
		}
	}
	w.checkLeftovers(held, want)
}

func (w *world) checkLeftovers(held holding, state ledger.State) {
	if pending := must(collect(w.lake.Pending(w.ctx, ""))); len(pending) > 0 {
		w.violate("an upload is left: %s", pending[0].Staged.Key)
	}
	allowed := map[string]int{".": 1, "entries": 1, "rejects": held.version.rejects}
	if state == ledger.Failed {
		allowed["rejects"]++
	}
	if held.version == longList {
		allowed["lists"]++
	}
	for _, object := range must(collect(w.lake.List(w.ctx, statePrefix, ""))) {
		if folder := folderOf(object); allowed[folder] == 0 {
			w.violate("%s is left", object.Key)
		} else {
			allowed[folder]--
		}
	}
}

func folderOf(object store.Object) string {
	return path.Dir(strings.TrimPrefix(object.Key, statePrefix))
}
