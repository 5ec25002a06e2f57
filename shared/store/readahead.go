package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

const (
	firstChunk   = 512 << 10
	leastChunk   = 64 << 10
	largestChunk = 16 << 20
	// chunksInFlight is how many requests share a budget that allows no more than largestChunk each.
	chunksInFlight = 8
	mostRequests   = 32
	// A reader that stops within glance bytes costs one request. Past that, each byte that it
	// takes lets rampFactor more be fetched ahead.
	glance     = 256 << 10
	rampFactor = 8
)

// IsRemote reports whether a store's bytes cross a network.
func IsRemote(s Store) bool { return strings.HasPrefix(s.URL(""), "s3://") }

// ReadAhead streams the bytes from start up to end of one version of an object, hiding the latency
// of S3 behind several ranged reads that together hold at most budget bytes. It fetches nothing
// before the first Read, and little until the caller has shown that it wants more. Errors come
// from Read. Other stores have no latency to hide, and are read directly.
func ReadAhead(ctx context.Context, s Store, object Object, start, end int64, budget int64) io.ReadCloser {
	end = min(end, object.Size)
	if !IsRemote(s) {
		return &lazyReader{open: func() (io.ReadCloser, error) { return s.Read(ctx, object, start, end) }}
	}
	return newAheadReader(ctx, s, []Extent{{object, start, end}}, budget, true)
}

// Extent is a stretch of one version of an object.
type Extent struct {
	Object Object `json:"object"`
	Start  int64  `json:"start"`
	End    int64  `json:"end"`
}

// ReadExtents streams the extents one after another, for a caller that wants all of them. It
// fetches as far ahead as the budget allows.
func ReadExtents(ctx context.Context, s Store, extents []Extent, budget int64) io.ReadCloser {
	return newAheadReader(ctx, s, slices.Clone(extents), budget, false)
}

func newAheadReader(ctx context.Context, s Store, extents []Extent, budget int64, ramps bool) *aheadReader {
	ctx, cancel := context.WithCancel(ctx)
	return &aheadReader{
		ctx: ctx, cancel: cancel, store: s, ramps: ramps,
		extents:   slices.DeleteFunc(extents, func(e Extent) bool { return e.Start >= e.End }),
		budget:    budget,
		chunkSize: min(max(budget/chunksInFlight, leastChunk), largestChunk),
	}
}

type lazyReader struct {
	open func() (io.ReadCloser, error)
	body io.ReadCloser
}

func (r *lazyReader) Read(p []byte) (int, error) {
	if r.body == nil {
		body, err := r.open()
		if err != nil {
			return 0, err
		}
		r.body = body
	}
	return r.body.Read(p)
}

func (r *lazyReader) Close() error {
	if r.body == nil {
		return nil
	}
	return r.body.Close()
}

type chunk struct {
	data  []byte
	taken int
	err   error
	done  chan struct{} // closed once data and err are set
}

type aheadReader struct {
	ctx     context.Context
	cancel  context.CancelFunc
	store   Store
	fetches sync.WaitGroup

	extents           []Extent // what is not requested yet
	ramps             bool
	taken, requested  int64 // bytes
	budget, chunkSize int64

	queue  []*chunk // in order
	spare  [][]byte // buffers of chunkSize
	closed bool
}

func (r *aheadReader) Read(p []byte) (int, error) {
	if r.closed {
		return 0, fs.ErrClosed
	}
	if r.fill(); len(r.queue) == 0 {
		return 0, io.EOF
	}
	head := r.queue[0]
	<-head.done
	if head.err != nil {
		return 0, head.err
	}
	n := copy(p, head.data[head.taken:])
	head.taken += n
	r.taken += int64(n)
	if head.taken == len(head.data) {
		r.queue[0], r.queue = nil, r.queue[1:]
		if int64(len(head.data)) == r.chunkSize {
			r.spare = append(r.spare, head.data)
		}
	}
	return n, nil
}

// fill starts as many fetches as the ramp and the budget allow, and at least one.
func (r *aheadReader) fill() {
	for len(r.extents) > 0 && len(r.queue) < mostRequests {
		next := r.extents[0]
		window, size := r.budget, min(r.chunkSize, next.End-next.Start)
		if r.ramps {
			window, size = min(window, rampFactor*(r.taken-glance)), min(size, max(r.requested, firstChunk))
		}
		if len(r.queue) > 0 && r.requested-r.taken+int64(r.queue[0].taken)+size > window {
			return
		}
		if r.extents[0].Start += size; r.extents[0].Start == next.End {
			r.extents = r.extents[1:]
		}
		c := &chunk{data: r.buffer(size), done: make(chan struct{})}
		r.queue, r.requested = append(r.queue, c), r.requested+size
		r.fetches.Go(func() {
			defer close(c.done)
			c.err = r.fetch(c.data, next.Object, next.Start)
		})
	}
}

func (r *aheadReader) buffer(size int64) []byte {
	if len(r.spare) == 0 || size < r.chunkSize {
		return make([]byte, size)
	}
	last := len(r.spare) - 1
	data := r.spare[last]
	r.spare = r.spare[:last]
	return data
}

func (r *aheadReader) fetch(into []byte, object Object, from int64) error {
	body, err := r.store.Read(r.ctx, object, from, from+int64(len(into)))
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err = io.ReadFull(body, into); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *aheadReader) Close() error {
	r.cancel()
	r.fetches.Wait()
	r.queue, r.spare, r.closed = nil, nil, true
	return nil
}
