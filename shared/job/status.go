package job

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/store"
)

// Status reports every file that is in the source or known to the table, in order. It writes nothing.
func (j *Job) Status(ctx context.Context) ([]Report, error) {
	files, err := j.list(ctx, Selection{})
	if err != nil {
		return nil, err
	}
	current := make(map[string]store.Object, len(files))
	for _, file := range files {
		current[j.stores.Source.URL(file.Key)] = file
	}
	statuses, err := j.ledger.Entries(ctx, current)
	if err != nil {
		return nil, err
	}
	var reports []Report
	for _, status := range statuses {
		reports = append(reports, j.report(status))
		delete(current, status.Source)
	}
	for url, file := range current {
		reports = append(reports, j.report(ledger.Status{Source: url, State: ledger.Pending, Version: file}))
	}
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Compare(a.Source, b.Source) })
	return reports, nil
}

// Forget removes one source file's rows from the table, until a new version of it arrives.
func (j *Job) Forget(ctx context.Context, file store.Location) error {
	stat := j.stat(file.Key)
	if file.Bucket != j.pipeline.Source.URL.Bucket {
		// The file came from an earlier source, which this pipeline cannot see.
		stat = func(context.Context) (store.Object, error) { return store.Object{}, store.ErrNotFound }
	}
	return j.ledger.Forget(ctx, file.String(), stat)
}
