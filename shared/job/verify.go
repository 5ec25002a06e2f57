package job

import (
	"context"
	"errors"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/table"
)

// verify returns the ranges still to be read. Once there are none it settles the file's counts and
// rejects, and returns the first merges.
func (j *Job) verify(ctx context.Context, l *Load) ([]Task, error) {
	verdict, err := l.Plan.Verify(ctx, j.stores.Source, l.Chain, nearDeadline(ctx))
	if err != nil {
		return nil, err
	}
	var tasks []Task
	for _, i := range verdict.Due {
		l.Results[i] = nil
		tasks = append(tasks, l.task(i))
	}
	if len(tasks) > 0 {
		return tasks, nil
	}
	if err := j.checkUnchanged(ctx, l.Plan.Object); err != nil {
		return nil, err
	}
	var counts ledger.Counts
	var proven []*Result
	var parts []rejectsPart
	for _, p := range verdict.Proven {
		result, link := l.Results[p.Link], l.Chain.Links[p.Link]
		proven = append(proven, result)
		addCounts(&counts, result.Counts)
		if result.Rejects != nil {
			parts = append(parts, rejectsPart{*result.Rejects, p.LinesBefore - l.Plan.Streams[link.Range.Stream].HeadLines})
		}
	}
	if err := j.joinRejects(ctx, l.Claim.RejectsKey, parts); err != nil {
		return nil, err
	}
	if l.Counts = counts; verdict.Failure != nil {
		return nil, verdict.Failure
	}
	if !j.pipeline.MaxRejects.Allows(counts.Rejected, counts.Read) {
		return nil, j.tooManyRejects(ctx, l)
	}
	return j.startMerges(l, proven), nil
}

// checkUnchanged looks at a local source again. Unlike a read of S3, a read of a file cannot be
// pinned to one version.
func (j *Job) checkUnchanged(ctx context.Context, read store.Object) error {
	if j.pipeline.Source.URL.IsS3() {
		return nil
	}
	now, err := j.stores.Source.Stat(ctx, read.Key)
	if errors.Is(err, store.ErrNotFound) || err == nil && now.ETag != read.ETag {
		return store.ErrChanged
	}
	return err
}

func (j *Job) tooManyRejects(ctx context.Context, l *Load) error {
	for first, err := range j.readRejects(ctx, l.Claim.RejectsKey) {
		if err != nil {
			return err
		}
		return format.Failf(0, "%s (%s of %d, and max_rejects allows %s; fix the file, or raise max_rejects to load the rest)",
			first, english.Plural(int(l.Counts.Rejected), "bad record", ""), l.Counts.Read, j.pipeline.MaxRejects)
	}
	return errors.New("the stored rejects are empty")
}

// collectMerges returns the merges that have no result yet, or else the next round of them.
func (j *Job) collectMerges(_ context.Context, l *Load) ([]Task, error) {
	var tasks []Task
	for i, result := range l.Results {
		if result == nil {
			tasks = append(tasks, l.task(i))
		} else if result.Outcome.Failure != nil {
			return nil, result.Outcome.Failure
		}
	}
	if len(tasks) > 0 {
		return tasks, nil
	}
	return j.startMerges(l, l.Results), nil
}

// startMerges keeps the files of a finished round, and returns the merges of its spills.
func (j *Job) startMerges(l *Load, results []*Result) []Task {
	var spills []table.Spill
	for _, result := range results {
		l.Files, spills = append(l.Files, result.Files...), append(spills, result.Spills...)
		result.Written = table.Written{}
	}
	if len(spills) == 0 {
		return nil
	}
	r := j.resourcesOf(l)
	l.Chain, l.Depth, l.Merges = nil, l.Depth+1, table.PlanMerges(spills, r.Memory/int64(r.Workers))
	l.Results = make([]*Result, len(l.Merges))
	tasks := make([]Task, len(l.Merges))
	for i := range tasks {
		tasks[i] = l.task(i)
	}
	return tasks
}
