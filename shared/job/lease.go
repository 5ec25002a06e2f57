package job

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
)

const (
	bytesPerWorker = 256 << 10
	// A file may be compressed, and its rows take more room in buffers than in the file.
	baseMemory    = 8 << 20
	memoryPerByte = 32
	// leastMemory is for a load that only waits on the store.
	leastMemory = 1 << 20
	// fileMemory is what a commit needs for each data file.
	fileMemory = 4 << 10
	// plainExpansion covers uncompressed text in which every few bytes begin a partition.
	plainExpansion = 512
)

// lease is the part of a run's resources that one load holds. A large file gets everything, and
// small ones run side by side. The nil lease is that of a load that has the process to itself.
type lease struct {
	pool *semaphore.Weighted
	all  Resources
	held Resources
}

// fit waits until the lease suits what is known of the load.
func (s *lease) fit(ctx context.Context, l *Load) error {
	if s == nil {
		return nil
	}
	size, base := l.Claim.Object.Size, int64(baseMemory)
	if p := l.Plan; p != nil && p.Codec == compress.None && p.Format != format.Parquet {
		base = min(base, leastMemory+plainExpansion*size)
	}
	s.held.Workers = int(min(int64(s.all.Workers), size/bytesPerWorker+1))
	memory := min(s.all.Memory, base+memoryPerByte*size)
	if memory <= s.held.Memory {
		s.shrink(memory)
		return nil
	}
	s.shrink(0) // loads that wait while they hold some could block each other
	err := s.pool.Acquire(ctx, memory)
	if err == nil {
		s.held.Memory = memory
	}
	return err
}

// shrink gives back all but so much memory.
func (s *lease) shrink(memory int64) {
	if s != nil && memory < s.held.Memory {
		s.pool.Release(s.held.Memory - memory)
		s.held.Memory = memory
	}
}
