package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
)

const (
	firstChunk   = 512 << 10
	leastChunk   = 64 << 10
	largestChunk = 16 << 20
	// chunksInFlight is how many requests share a budget that allows no more than largestChunk each.
	chunksInFlight = 8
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
	ctx, cancel := context.WithCancel(ctx)
	return &aheadReader{
		open:   func(from, to int64) (io.ReadCloser, error) { return s.Read(ctx, object, from, to) },
		cancel: cancel,
		start:  start, end: end, position: start, requested: start,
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
	open    func(start, end int64) (io.ReadCloser, error)
	cancel  context.CancelFunc
	fetches sync.WaitGroup

	start, end        int64
	position          int64 // of the next byte for the caller
	requested         int64 // of the next byte to fetch
	budget, chunkSize int64

	queue  []*chunk // in order of position
	spare  [][]byte // buffers of chunkSize
	closed bool
}

func (r *aheadReader) Read(p []byte) (int, error) {
	if r.closed {
		return 0, fs.ErrClosed
	}
	if r.position >= r.end {
		return 0, io.EOF
	}
	r.fill()
	head := r.queue[0]
	<-head.done
	if head.err != nil {
		return 0, head.err
	}
	n := copy(p, head.data[head.taken:])
	head.taken += n
	r.position += int64(n)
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
	window := min(r.budget, rampFactor*(r.position-r.start-glance))
	for r.requested < r.end {
		size := min(max(r.requested-r.start, firstChunk), r.chunkSize, r.end-r.requested)
		if len(r.queue) > 0 && r.requested-r.position+int64(r.queue[0].taken)+size > window {
			return
		}
		c, from := &chunk{data: r.buffer(size), done: make(chan struct{})}, r.requested
		r.queue = append(r.queue, c)
		r.requested += size
		r.fetches.Go(func() {
			defer close(c.done)
			c.err = r.fetch(c.data, from)
		})
	}
}

func (r *aheadReader) buffer(size int64) []byte {
	if len(r.spare) == 0 {
		return make([]byte, size)
	}
	last := len(r.spare) - 1
	data := r.spare[last]
	r.spare = r.spare[:last]
	return data[:size]
}

func (r *aheadReader) fetch(into []byte, from int64) error {
	body, err := r.open(from, from+int64(len(into)))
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
