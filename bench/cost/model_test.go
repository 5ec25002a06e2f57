package cost

import (
	"math"
	"strings"
	"testing"
)

const gibibyte = 1 << 30

var (
	stack = Stack{MemoryMB: 2048, Concurrency: 8, Slowdown: 1}
	// job takes 32 s for a GiB, and 32 s more if that is gzipped.
	job = Job{Name: "even", Rate: 32 << 20, PeerRate: 1e6, GzipRatio: 0.5, IndexRate: 32 << 20, Partitioned: true}
)

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-6*want {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestFitRecoversTheCounts(t *testing.T) {
	load := func(bytes, ranges float64) Load {
		return Load{bytes, ranges, Phases{Steer: Usage{Puts: 10 + ranges}, Read: Usage{Gets: 3*ranges + bytes/100}}}
	}
	c := Fit(load(0, 2), load(0, 8), load(5000, 3))
	near(t, "writes for a load", c.PerLoad.Steer.Puts, 10)
	near(t, "writes for a range", c.PerRange.Steer.Puts, 1)
	near(t, "reads for a range", c.PerRange.Read.Gets, 3)
	near(t, "reads for a byte", c.PerByte.Read.Gets, 0.01)
	near(t, "writes for a byte", c.PerByte.Steer.Puts, 0)
}

func TestALargeFile(t *testing.T) {
	j := job
	j.PerLoad.Steer.Puts, j.PerRange.Read.Gets, j.PerByte.Read.Puts = 20, 2, 10.0/gibibyte
	e := stack.Estimate(j, File{Bytes: 64 * gibibyte})
	if e.Ranges != 64 || e.Merges != 1 {
		t.Fatalf("got %+v", e)
	}
	near(t, "Lambda", e.Lambda, 64*32*2*0.0000133334+69*0.2e-6)
	near(t, "transitions", e.Transitions, (10+65*2)*0.000025)
	near(t, "reads", e.Gets, 65*2*0.0004/1000)
	near(t, "writes", e.Puts, (20+640)*0.005/1000)
	near(t, "the time", e.Seconds, 3*0.3+10*0.1+(2+0.08+8*32.1)+(2+0.01+0.1))
}

func TestASmallFileNeedsNoMachine(t *testing.T) {
	j := job
	j.Small = Usage{Seconds: 0.5, Puts: 9}
	e := stack.Estimate(j, File{Bytes: SmallBytes})
	near(t, "the time", e.Seconds, 0.3+0.5)
	near(t, "the price", e.Dollars(), 0.0000133334+0.2e-6+9*0.005/1000)
}

func TestTheNetworkAndTheCoreBoundAWorker(t *testing.T) {
	near(t, "a quick core", stack.busy(Usage{Seconds: 1, Fetched: 625e6}), 8)
	near(t, "a slow core", Stack{MemoryMB: 1769, Slowdown: 2}.busy(Usage{Seconds: 5, Sent: 625e6}), 10)
	near(t, "a part of a core", Stack{MemoryMB: 177, Slowdown: 1}.busy(Usage{Seconds: 177}), 1769)
}

func TestNoNumberOfWorkersShortensTheIndex(t *testing.T) {
	wide := stack
	wide.Concurrency = 1000
	plain, gzipped := wide.Estimate(job, File{Bytes: 64 * gibibyte}), wide.Estimate(job, File{64 * gibibyte, true})
	near(t, "the time that gzip adds", gzipped.Seconds-plain.Seconds, 64*32+32)
}

func TestOtherServices(t *testing.T) {
	near(t, "Glue's minimum", glue(job, File{Bytes: 1e6}), 2*0.44/60)
	near(t, "Glue", glue(job, File{Bytes: 14.4e9}), 0.44)
	near(t, "Athena's minimum", athena(job, File{Bytes: 1e6}), 0.00005)
	near(t, "Athena", athena(job, File{1e12, true}), 2.5)
	near(t, "Firehose", firehose(job, File{Bytes: 1e9}), 0.049)
}

func TestMarkdownSaysThatItIsAModel(t *testing.T) {
	text := Markdown(stack, 200, []Job{job})
	for _, want := range []string{"A model, not a measurement", "Time, 8 workers | Time, 200 workers", "| 1 MB plain | 1 |", "| 1 TB gzipped | 932 |", "$2.50 | $49.00 |"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}
