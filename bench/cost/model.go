// Package cost is a model of the time and price of a load on AWS, fed by local measurements.
package cost

import (
	"math"

	"github.com/sluice-data/sluice/functions/handler"
	"github.com/sluice-data/sluice/infra/blueprint"
)

const gigabyte = 1e9

// What cannot be measured without AWS is assumed.
const (
	sandboxSeconds = 0.3 // for Lambda to make an environment
	stateSeconds   = 0.1
	mapSeconds     = 2.0 // for a Distributed Map to start and end
	// Merges take the rows of one split size each, up to one for each of a spill's buckets.
	mostMerges = 256
)

// Job is what was measured of one pipeline. Rates are bytes of text a second, on one core.
type Job struct {
	Name                 string
	Partitioned, Parquet bool
	Rate, PeerRate       float64
	StartupSeconds       float64
	// Small is a file of SmallBytes, loaded in one invocation.
	Small Usage
	Counts
	// GzipRatio is stored bytes over bytes of text. IndexRate is that of the pass that finds ranges.
	GzipRatio, IndexRate float64
}

// SmallBytes is the size of the file that Job.Small measures.
const SmallBytes = 1e6

// Stack is how the pipeline is deployed.
type Stack struct {
	MemoryMB, Concurrency int
	LatencySeconds        float64 // of a request to S3
	// Slowdown is how many times as long a Lambda's core takes as the measured one.
	Slowdown float64
}

// File is an upload. Bytes is the size of its text.
type File struct {
	Bytes float64
	Gzip  bool
}

// Estimate is the time from dispatch to commit, and the price in dollars.
type Estimate struct {
	Seconds                         float64
	Ranges, Merges                  int
	Lambda, Gets, Puts, Transitions float64
}

// Dollars is the whole price.
func (e Estimate) Dollars() float64 { return e.Lambda + e.Gets + e.Puts + e.Transitions }

func (j Job) stored(f File) float64 {
	if f.Gzip {
		return f.Bytes * j.GzipRatio
	}
	return f.Bytes
}

// Estimate models the load of one file.
func (s Stack) Estimate(j Job, f File) Estimate {
	stored := j.stored(f)
	bulk := Phases{}.plus(f.Bytes, j.PerByte)
	bulk.Read.Seconds = f.Bytes / j.Rate
	var index Usage
	if f.Gzip { // one pass finds the ranges, and then each is inflated again
		index = Usage{Seconds: f.Bytes / j.IndexRate, Gets: bulk.Read.Gets * j.GzipRatio, Fetched: stored}
		bulk.Read.Seconds, bulk.Read.Gets, bulk.Read.Fetched = bulk.Read.Seconds+index.Seconds, index.Gets, stored
	}
	coldStart := sandboxSeconds + j.StartupSeconds
	if stored <= blueprint.DefaultSplitSize { // dispatch reads it whole, with no index
		rest := Usage{}.Plus(1-min(SmallBytes/f.Bytes, 1), bulk.Read)
		seconds := j.Small.Seconds + s.busy(rest)
		return s.priced(Estimate{Seconds: coldStart + seconds, Ranges: 1}, j.Small.Plus(1, rest), seconds, 1, 0)
	}

	ranges := math.Ceil(f.Bytes / float64(handler.RangeSize(int64(stored), blueprint.DefaultSplitSize)))
	merges := min(max(math.Ceil(bulk.Merge.Fetched/blueprint.DefaultSplitSize), 1), mostMerges)
	tasks := ranges + merges
	all := j.PerLoad.plus(tasks, j.PerRange).plus(1, bulk)
	all.Merge.Gets += ranges * (merges - 1) // each merge reads its part of every spill
	growing := all.Steer.Plus(-1, j.PerLoad.Steer)
	steer := j.PerLoad.Steer.Seconds + (growing.Gets+growing.Puts)/handler.RequestsAtOnce*s.LatencySeconds + s.busy(index)
	read, merge := s.busy(bulk.Read), merges*j.PerLoad.Merge.Seconds+s.busy(bulk.Merge)
	billed, used := steer+read+merge, all.total().Plus(1, index)

	e := Estimate{Ranges: int(ranges), Merges: int(merges)}
	const rounds, functions = 2, 3
	const states = blueprint.StatesPerLoad + rounds*blueprint.StatesPerRound
	e.Seconds = functions*coldStart + states*stateSeconds + steer + s.fanOut(ranges, read) + s.fanOut(merges, merge)
	// Dispatch, and advance around each round. Starting a task is a transition too.
	return s.priced(e, used, billed, 1+rounds+1+tasks, states+tasks*(blueprint.StatesPerTask+1))
}

// busy is how long one function takes, held back by its core or by its network.
func (s Stack) busy(u Usage) float64 {
	share := min(float64(s.MemoryMB)/lambdaMBPerCore, 1)
	return max(u.Seconds*s.Slowdown/share, u.Fetched/wireBytesPerSecond, u.Sent/wireBytesPerSecond)
}

// fanOut is how long a Map takes over equal tasks, given the sum of their seconds.
func (s Stack) fanOut(tasks, seconds float64) float64 {
	atOnce := min(tasks, float64(s.Concurrency))
	return mapSeconds + atOnce/childrenPerSecond + math.Ceil(tasks/atOnce)*(seconds/tasks+blueprint.StatesPerTask*stateSeconds)
}

func (s Stack) priced(e Estimate, u Usage, seconds, calls, transitions float64) Estimate {
	e.Lambda = seconds*float64(s.MemoryMB)/1024*lambdaGBSecond + calls*lambdaCall
	e.Gets, e.Puts, e.Transitions = u.Gets*s3Get, u.Puts*s3Put, transitions*transition
	return e
}
