package job

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// Resources is what a process may use.
type Resources struct {
	Workers int   // default: one for each core
	Memory  int64 // of the whole process; default: DefaultMemory
}

// MinMemory is the least memory that a process can keep within.
const MinMemory = 64 << 20

// DefaultMemory is 256 MiB, or more where that many workers would starve.
func DefaultMemory(workers int) int64 { return max(256<<20, int64(workers)*32<<20) }

// OrDefaults fills what is not set.
func (r Resources) OrDefaults() Resources {
	r.Workers = cmp.Or(r.Workers, runtime.GOMAXPROCS(0))
	r.Memory = cmp.Or(r.Memory, DefaultMemory(r.Workers))
	return r
}

// Usable leaves out what the program itself and the garbage collector need.
func (r Resources) Usable() Resources {
	r.Memory = max(r.Memory*7/8-programMemory, r.Memory/4)
	r.Workers = min(r.Workers, max(1, int(r.Memory/workerMemory)))
	return r
}

// HoldProcess makes the garbage collector keep this process within the memory. Buffers are reused,
// so there is little garbage, and collecting before the limit is near would only cost time.
func (r Resources) HoldProcess() {
	debug.SetMemoryLimit(r.Memory - programMemory)
	debug.SetGCPercent(400)
}

// readAheadPerWorker keeps a worker fed from S3. More would only touch fresh memory.
const readAheadPerWorker = 32 << 20

// programMemory is the resident part of the executable, which the collector does not count.
const programMemory = 32 << 20

// workerMemory covers a goroutine's block, its columns and its compressor, with room for rows.
const workerMemory = 12 << 20
