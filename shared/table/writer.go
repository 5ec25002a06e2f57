package table

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/store"
)

const (
	// MaxPartitions is the most partitions that one source file may write to.
	MaxPartitions = 100_000
	// smallFile is the size below which a partition gets at most one file from a source file.
	smallFile = 8 << 20
	// maxOpenFiles stays well within the 1,024 descriptors of a Lambda.
	maxOpenFiles = 256
	// closers is how many files are finished at once. Most of that time is waiting.
	closers = 32
	// idleBytes is how much must go to other partitions before one counts as idle.
	idleBytes = 32 << 20
	// partitionOverhead is the memory of an empty partition.
	partitionOverhead = 400
)

// Target says where one Writer writes, and with what.
type Target struct {
	Table   store.Store
	Prefix  string // of the table
	Name    string // starts each file's name; no other writer has it
	Scratch store.Store
	Spills  string // starts each scratch object's key; no other writer has it
	Memory  int64
	Threads int
	// Sole means that no other writer gets rows of these partitions from this source file, so
	// that a partition's last file may be small.
	Sole bool
	// Depth counts the spills that the rows have already been through.
	Depth int
}

// File is a staged file of the table.
type File struct {
	Staged    store.Staged `json:"staged"`
	Rows      int64        `json:"rows"`
	Partition string       `json:"partition,omitempty"` // its folder in the table, with a final slash
}

// Written is what a Writer leaves: finished files, and spills that must still be merged.
type Written struct {
	Files  []File  `json:"files,omitempty"`
	Spills []Spill `json:"spills,omitempty"`
}

// Writer writes the rows of one range or one merge. It ends with Close or Abort.
type Writer struct {
	ctx    context.Context
	shape  *Shape
	target Target

	bufferLimit           int64
	leastPiece, bestPiece int
	leastFile             int64

	// These belong to the lane whose turn it is. spilled changes only while nothing is packing.
	partitions map[string]*partition
	seen       map[uint64]struct{}
	spilled    [buckets]bool
	sinceSweep int // raw bytes appended since the last packIdle

	buffered  atomic.Int64
	packing   sync.WaitGroup
	cores     chan struct{} // one token for each running compressor
	openFiles chan struct{} // one token for each file that stays open between pieces
	named     atomic.Int64

	mu      sync.Mutex
	written Written
}

// bufferShare is the part of a writer's memory that holds rows. The rest is for open files,
// compressors and the garbage collector.
func bufferShare(memory int64) int64 { return memory / 2 }

// NewWriter starts a writer.
func (s *Shape) NewWriter(ctx context.Context, t Target) *Writer {
	w := &Writer{
		ctx: ctx, shape: s, target: t,
		bufferLimit: bufferShare(t.Memory),
		partitions:  map[string]*partition{},
		seen:        map[uint64]struct{}{},
		cores:       make(chan struct{}, t.Threads),
		openFiles:   make(chan struct{}, min(max(t.Memory/4/max(t.Table.UploadMemory(), 1), 1), maxOpenFiles)),
	}
	least, best := s.output.PieceBytes()
	w.bestPiece = int(min(int64(best), s.options.FileSize/4, w.bufferLimit/int64(2*t.Threads+2)))
	w.leastPiece = max(min(least, w.bestPiece/2), 1)
	if !t.Sole {
		// Pieces shed their framing when they join a file, hence the margin.
		w.leastFile = min(smallFile, s.options.FileSize/2) * 5 / 4
	}
	return w
}

// ErrTooManyPartitions fails a source file that passes MaxPartitions.
var ErrTooManyPartitions = format.Failf(0,
	"partition_by spreads this file over more than %d partitions; partition by something coarser, such as a day or a month", MaxPartitions)

func (w *Writer) partition(path string) (*partition, error) {
	if p, ok := w.partitions[path]; ok {
		return p, nil
	}
	// Every worker must agree on a path's bucket, and each depth must deal the paths anew.
	h := fnv.New64a()
	h.Write([]byte{byte(w.target.Depth)})
	h.Write([]byte(path))
	if w.seen[h.Sum64()] = struct{}{}; len(w.seen) > MaxPartitions {
		return nil, ErrTooManyPartitions
	}
	p := &partition{path: path, bucket: int(h.Sum64() * 0x9e3779b97f4a7c15 >> 32 % buckets)}
	w.partitions[path] = p
	w.buffered.Add(partitionOverhead)
	return p, nil
}

// inOrder lists the partitions by bucket and path.
func (w *Writer) inOrder() []*partition {
	all := make([]*partition, 0, len(w.partitions))
	for _, p := range w.partitions {
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b *partition) int {
		return cmp.Or(cmp.Compare(a.bucket, b.bucket), cmp.Compare(a.path, b.path))
	})
	return all
}

// Close finishes every file that it may, and spills the rest. After an error, call Abort.
func (w *Writer) Close() (Written, error) {
	group, ctx := errgroup.WithContext(w.ctx)
	group.SetLimit(max(closers, w.target.Threads))
	for _, p := range w.inOrder() {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return w.finish(p)
		})
	}
	if err := group.Wait(); err != nil {
		return Written{}, err
	}
	for i := range w.spilled {
		w.spilled[i] = true
	}
	if err := w.spill(); err != nil {
		return Written{}, err
	}
	slices.SortFunc(w.written.Files, func(a, b File) int { return cmp.Compare(a.Staged.Key, b.Staged.Key) })
	return w.written, nil
}

// Abort drops the files begun so far. What it cannot reach is tidied by a later run.
func (w *Writer) Abort() {
	for _, p := range w.partitions {
		if p.file != nil {
			p.file.upload.Abort()
		}
	}
	w.written.Abort(w.ctx, w.target.Table)
}

// Abort drops the staged files, even if ctx is done. What it cannot reach is tidied by a later run.
func (w Written) Abort(ctx context.Context, table store.Store) {
	staged := make([]store.Staged, len(w.Files))
	for i, f := range w.Files {
		staged[i] = f.Staged
	}
	if len(staged) > 0 {
		_ = table.Abort(context.WithoutCancel(ctx), staged...)
	}
}
