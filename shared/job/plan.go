package job

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/scan"
)

// plan inspects and splits the source. It leaves the load without a chain if it ran out of time.
func (j *Job) plan(ctx context.Context, l *Load) (err error) {
	if l.Plan == nil {
		o := ScanOptions(&j.pipeline.Source)
		o.Options = j.pipeline.FormatOptions()
		plan, err := scan.Inspect(ctx, j.stores.Source, l.Claim.Object, o)
		if err != nil {
			return err
		}
		l.Plan = plan
	}
	p, done := l.Plan, true
	if limit := j.options.MaxSequential; limit > 0 && p.Object.Size > limit && !p.Splittable() {
		return format.Failf(0, "the file can only be read from its start, and is larger than the %s that one worker reads in time; "+
			"upload it in parts, or as plain or gzipped UTF-8 with one record after another, or load it with `sluice run`", humanize.IBytes(uint64(limit)))
	}
	if size := j.splitSize(p); size == 0 {
		l.Ranges = p.Whole()
	} else if l.Ranges, done, err = p.Split(ctx, j.stores.Source, size, l.Ranges, nearDeadline(ctx)); err != nil {
		return err
	}
	if done {
		l.Chain, l.Results, l.Ranges = scan.NewChain(l.Ranges), make([]*Result, len(l.Ranges)), nil
	}
	return nil
}

// splitSize gives the bytes of a range, or 0 to leave the file whole. Several workers share one
// range, which writes fewer files and needs no merge, so one machine splits only where a range's
// serial part would hold them up.
func (j *Job) splitSize(p *scan.Plan) int64 {
	const (
		usualExpansion    = 8
		workersForText    = 8
		workersForParquet = 3
		leastRange        = 64 << 20
	)
	size, gzipped := j.options.SplitSize, p.Codec == compress.Gzip
	switch {
	case gzipped && (size == 0 || p.Object.Size*usualExpansion <= size):
		return 0
	case size > 0:
		return size
	}
	sharing := workersForText
	if p.Format == format.Parquet {
		sharing = workersForParquet
	}
	ranges := int64((j.options.Workers + sharing - 1) / sharing)
	return max(p.Object.Size/ranges+1, leastRange)
}

// nearDeadline returns a function that says when three quarters of ctx's time from now are gone.
func nearDeadline(ctx context.Context) func() bool {
	deadline, ok := ctx.Deadline()
	stop := deadline.Add(-time.Until(deadline) / 4)
	return func() bool { return ok && time.Now().After(stop) }
}
