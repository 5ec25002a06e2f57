package query

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql"
)

// ErrTooLarge means that the groups or rows of a query do not fit in memory.
var ErrTooLarge = errors.New("the groups, distinct values or sorted rows of this query outgrow the memory budget; " +
	"narrow it with WHERE or ORDER BY … LIMIT, raise --memory, or load the files with `sluice run` and query the table in Athena")

// gatherer takes batches from any goroutine, in any order.
type gatherer interface {
	add(*record.Batch, sql.Position) error
	// aside returns a gatherer whose batches count only if settle is told to keep them.
	aside() (_ gatherer, settle func(keep bool) error)
}

// state sums up the batches of one goroutine at a time.
type state[S any] interface {
	Add(*record.Batch, sql.Position)
	Merge(S)
	Bytes() int64
}

// pool is a gatherer with at most one state for each worker.
type pool[S state[S]] struct {
	newState func() S
	workers  chan struct{}
	bytes    *atomic.Int64
	limit    int64

	mu   sync.Mutex
	idle []S
}

func newPool[S state[S]](newState func() S, workers int, limit int64) *pool[S] {
	return &pool[S]{newState: newState, workers: make(chan struct{}, workers), bytes: new(atomic.Int64), limit: limit}
}

func (p *pool[S]) take() S {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		s := p.idle[last]
		p.idle = p.idle[:last]
		return s
	}
	s := p.newState()
	p.bytes.Add(s.Bytes())
	return s
}

func (p *pool[S]) change(apply func(S)) error {
	p.workers <- struct{}{}
	defer func() { <-p.workers }()
	s := p.take()
	before := s.Bytes()
	apply(s)
	total := p.bytes.Add(s.Bytes() - before)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, s); total > p.limit {
		return ErrTooLarge
	}
	return nil
}

func (p *pool[S]) add(batch *record.Batch, at sql.Position) error {
	return p.change(func(s S) { s.Add(batch, at) })
}

func (p *pool[S]) aside() (gatherer, func(keep bool) error) {
	side := &pool[S]{newState: p.newState, workers: p.workers, bytes: p.bytes, limit: p.limit}
	return side, func(keep bool) error {
		for _, other := range side.idle {
			if p.bytes.Add(-other.Bytes()); !keep {
				continue
			}
			if err := p.change(func(s S) { s.Merge(other) }); err != nil {
				return err
			}
		}
		return nil
	}
}

// merged joins the states, once nothing adds to them any more.
func (p *pool[S]) merged() S {
	total := p.take()
	for len(p.idle) > 0 {
		total.Merge(p.take())
	}
	p.idle = nil
	return total
}
