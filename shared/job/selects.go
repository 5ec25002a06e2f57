package job

import "github.com/sluice-data/sluice/shared/store"

// Selects reports whether a source file is in a selection. It lets a caller that must stop on time
// list every file, and so know how far it got.
func (j *Job) Selects(s Selection, file store.Object) bool {
	return s.takes(j.pipeline.Source.URL, file)
}
