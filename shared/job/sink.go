package job

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/table"
)

// rangeLoad takes the records of one range through the query, into the table and the rejects.
type rangeLoad struct {
	job    *Job
	task   Task
	recipe *recipe
	writer *table.Writer
	result *Result

	createRejects func() (store.Upload, error)
	rejects       store.Upload
	// doomed means that the file fails if this range counts at all. Its records are still
	// accounted for, but no longer written.
	doomed bool
}

// read reports whether the writer got every row.
func (l *rangeLoad) read(ctx context.Context, rejectsKey string, workers int, readAhead int64) (complete bool, err error) {
	j, plan := l.job, l.task.Plan
	program, err := l.recipe.program.At(l.task.Began)
	if err != nil {
		return false, err
	}
	l.createRejects = func() (store.Upload, error) { return j.stores.State.Create(ctx, rejectsKey) }
	stream := &plan.Streams[l.task.Range.Stream]
	sinks := make([]scan.Sink, workers)
	for i := range sinks {
		sinks[i] = &sink{
			load:      l,
			evaluator: program.NewEvaluator(sql.File{URL: l.task.Claim.Source, Modified: plan.Object.Modified}),
			lane:      l.writer.NewLane(),
			rejects:   newRejectEncoder(l.task.Claim.Source, stream.Name(), stream.HeadLines),
		}
	}
	o := scan.ReadOptions{Wanted: program.Inputs(), Memory: readAhead, Progress: j.options.Progress}
	l.result.Outcome, err = plan.Read(ctx, j.stores.Source, *l.task.Range, o, sinks...)
	if l.rejects != nil && err != nil {
		l.rejects.Abort()
	} else if l.rejects != nil {
		var object store.Object
		object, err = l.rejects.Finish()
		l.result.Rejects = &object
	}
	return l.result.Outcome.Failure == nil && !l.doomed, err
}

func (l *rangeLoad) account(counts ledger.Counts, rejects []byte) (err error) {
	addCounts(&l.result.Counts, counts)
	if len(rejects) == 0 {
		return nil
	}
	if !l.job.pipeline.MaxRejects.Allows(l.result.Counts.Rejected, math.MaxInt64) {
		l.doomed = true
	}
	if l.rejects == nil {
		if l.rejects, err = l.createRejects(); err != nil {
			return err
		}
	}
	_, err = l.rejects.Write(rejects)
	return err
}

// sink is one goroutine's part of a rangeLoad.
type sink struct {
	load      *rangeLoad
	evaluator *sql.Evaluator
	lane      *table.Lane
	rejects   *rejectEncoder

	counts   ledger.Counts
	rejected []byte
}

func (s *sink) Prepare(block *scan.Block) (err error) {
	read := block.Count()
	rows, faults := s.evaluator.Run(&block.Batch)
	if len(block.Faults) > 0 {
		faults = append(faults, block.Faults...)
		slices.SortFunc(faults, func(a, b record.Fault) int { return cmp.Compare(a.Source, b.Source) })
	}
	kept := countSources(rows.Sources)
	s.counts = ledger.Counts{
		Read: int64(read), Kept: int64(kept), Filtered: int64(read - kept - len(faults)),
		Rejected: int64(len(faults)), Written: int64(rows.Len()),
	}
	if s.rejected, err = s.rejects.encode(block, faults); err != nil {
		return err
	}
	err = s.lane.Encode(rows)
	if bad, ok := errors.AsType[*table.RowError](err); ok {
		return block.Fail(bad.Fault)
	}
	return err
}

func countSources(sources []int32) int {
	count, previous := 0, int32(-1)
	for _, source := range sources {
		if source != previous {
			count++
		}
		previous = source
	}
	return count
}

func (s *sink) Append() error {
	if err := s.load.account(s.counts, s.rejected); err != nil || s.load.doomed {
		return err
	}
	return s.lane.Append()
}

func (s *sink) Flush() error { return s.lane.Flush() }
