package query

import (
	"cmp"
	"context"
	"iter"
	"path"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/sql"
)

const (
	// filesAhead is how many files have their heads read before their turn, which hides S3's latency.
	filesAhead = 16
	// workersForText can share a range before cutting it into blocks holds them up. A Parquet range
	// is decoded by one goroutine.
	workersForText, workersForParquet = 8, 2
	textRange, parquetRange           = 64 << 20, 4 << 20

	sinkMemory    = 4 << 20
	heldOutput    = 4 << 20 // of a unit that waits for its turn
	mostReadAhead = 24 << 20
)

// file is a source file as Inspect found it.
type file struct {
	index  int
	plan   *scan.Plan
	ranges []scan.Range
	err    error
	sql.File
}

// read runs a unit for each range, as many at once as half the memory allows. Each has its effects,
// errors too, only after those before it.
func (p *pass) read(ctx context.Context) error {
	p.progress = p.resume
	p.Observer.Listed(p.tree.files[p.resume.file:])
	units, ctx := errgroup.WithContext(ctx)
	units.SetLimit(2*p.Workers + 4)
	budget := p.Memory / 2
	memory := semaphore.NewWeighted(budget)
	turn, count := make(chan struct{}), 0
	close(turn)
	for f := range p.inspected(ctx) {
		for i := range f.ranges {
			u := p.newUnit(ctx, f, i, count, turn)
			cost := min(int64(u.workers)*sinkMemory+u.readAhead, budget)
			if err := memory.Acquire(ctx, cost); err != nil {
				units.Go(func() error { return err })
				return units.Wait()
			}
			done := make(chan struct{})
			units.Go(func() error {
				defer memory.Release(cost)
				err := u.run()
				if err == nil {
					close(done)
				}
				return err
			})
			turn, count = done, count+1
		}
	}
	return units.Wait()
}

func (p *pass) newUnit(ctx context.Context, f *file, i, number int, turn <-chan struct{}) *unit {
	u := &unit{pass: p, ctx: ctx, file: f, span: f.ranges[i], number: number, turn: turn, gatherer: p.gatherer, workers: 1}
	u.opensFile, u.opensStream = i == 0, i == 0 || f.ranges[i-1].Stream != u.span.Stream
	if f.err != nil {
		return u
	}
	size, sharing := f.plan.Object.Size/int64(len(f.ranges)), workersForText
	u.readAhead = min(size, p.Memory/8, mostReadAhead)
	if f.plan.Format == format.Parquet {
		sharing = workersForParquet
	}
	if f.plan.Format == format.Parquet || f.plan.Codec != compress.None {
		const usualExpansion = 4
		size *= usualExpansion
	}
	u.workers = int(min(size>>19+1, int64(min(sharing, p.Workers))))
	return u
}

// inspected yields the files in order.
func (p *pass) inspected(ctx context.Context) iter.Seq[*file] {
	return func(yield func(*file) bool) {
		var queue []chan *file
		for next := p.resume.file; next < len(p.tree.files) || len(queue) > 0; queue = queue[1:] {
			for ; next < len(p.tree.files) && len(queue) < filesAhead; next++ {
				ready := make(chan *file, 1)
				queue = append(queue, ready)
				go func(index int) { ready <- p.inspect(ctx, index) }(next)
			}
			if !yield(<-queue[0]) {
				return
			}
		}
	}
}

func (p *pass) inspect(ctx context.Context, index int) *file {
	object := p.tree.files[index]
	f := &file{index: index, File: sql.File{URL: p.from.URL(object.Key), Modified: object.Modified, Partitions: p.tree.partitionOf(path.Dir(object.Key))}}
	if f.plan, f.err = scan.Inspect(ctx, p.from, object, p.options); f.err == nil {
		f.ranges, f.err = p.split(ctx, f.plan)
	}
	if f.err != nil {
		f.ranges = make([]scan.Range, 1)
	}
	return f
}

func (r *run) splitsText() bool { return r.SplitSize > 0 || r.Workers > workersForText }

func (p *pass) split(ctx context.Context, plan *scan.Plan) ([]scan.Range, error) {
	size := cmp.Or(p.SplitSize, textRange)
	if plan.Format == format.Parquet {
		size = cmp.Or(p.SplitSize, parquetRange)
	} else if !p.splitsText() || plan.Codec != compress.None { // to split a gzip file is to inflate it twice
		return plan.Whole(), nil
	}
	ranges, _, err := plan.Split(ctx, p.from, size, nil, nil)
	return ranges, err
}
