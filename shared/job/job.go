// Package job loads a pipeline's source files into its table.
//
// A load is Begin, and then Advance and Work in turns until Advance gives a report. Every value
// that passes between these steps survives encoding/json, so they run the same on the goroutines
// of one process (Finish, Run) as on many machines.
package job

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/s3"
)

// Options tune a job. None of them changes the rows that it writes.
type Options struct {
	// Epoch is when the pipeline was deployed. The default is now.
	Epoch time.Time
	Resources
	// SplitSize is the bytes of a range. The default suits one machine.
	SplitSize int64
	// MaxSequential, if set, refuses a file larger than this that cannot be split.
	MaxSequential int64
	// AddSource lets the table take files from a source that it has not seen before.
	AddSource bool
	// Stores replaces the stores that the pipeline's URLs name.
	Stores *Stores
	// Progress, if set, is told of source bytes as they are read, from many goroutines.
	Progress func(bytes int64)
}

// Job is a pipeline with its stores and ledger. It is safe for concurrent use.
type Job struct {
	pipeline    *spec.Pipeline
	options     Options
	stores      Stores
	ledger      *ledger.Ledger
	fingerprint string

	root atomic.Pointer[store.Location] // the source's folder, once known

	mu      sync.Mutex
	recipes map[string]*recipe // by source format and schema
}

// Open connects a pipeline. It reads nothing yet.
func Open(ctx context.Context, p *spec.Pipeline, o Options) (*Job, error) {
	o.Resources = o.OrDefaults().Usable()
	if o.Epoch.IsZero() {
		o.Epoch = time.Now()
	}
	j := &Job{pipeline: p, options: o, fingerprint: p.Fingerprint(), recipes: map[string]*recipe{}}
	var err error
	if o.Stores != nil {
		j.stores = *o.Stores
	} else if j.stores, err = Connect(ctx, p); err != nil {
		return nil, err
	} else if bucket, ok := j.stores.Table.(*s3.Store); ok {
		j.options.Memory -= bucket.Lend(o.Memory / 6)
	}
	settings := ledger.Options{
		Table:       ledger.Place{Store: j.stores.Table, Prefix: p.Output.URL.Key},
		State:       ledger.Place{Store: j.stores.State, Prefix: p.Output.StateURL.Key},
		Epoch:       o.Epoch,
		Fingerprint: j.fingerprint,
		Layout:      ledger.Layout{PartitionBy: p.Output.PartitionBy},
		SourceRoot:  j.sourceRoot,
		AddSource:   o.AddSource,
		AllowEmpty:  p.Source.AllowEmpty,
	}
	if declared := p.Declared(); declared != nil && p.Output.Format != "" {
		r, err := j.recipe(p.Source.Format, declared)
		if err != nil {
			return nil, err
		}
		settings.Layout, settings.Schema = r.layout, r.program.Schema()
	}
	if p.Catalog != nil && p.Output.URL.IsS3() {
		if settings.Register, err = register(ctx, p); err != nil {
			return nil, err
		}
	}
	j.ledger = ledger.New(settings)
	return j, nil
}

// Ledger is the record of the job's table.
func (j *Job) Ledger() *ledger.Ledger { return j.ledger }

// Stores gives the job's stores.
func (j *Job) Stores() Stores { return j.stores }

func (j *Job) stat(key string) ledger.StatFunc {
	return func(ctx context.Context) (store.Object, error) { return j.stores.Source.Stat(ctx, key) }
}
