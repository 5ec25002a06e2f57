package simulation

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"

	"github.com/sluice-data/sluice/shared/job"
)

var (
	schedules = flag.Uint64("schedules", 1000, "how many schedules to simulate")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first schedule")
)

// simulate runs a script in a new world with a clock and random names of its own, and checks how it ends.
func simulate(t *testing.T, seed uint64, script func(*world)) (w *world) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		w = newWorld(t.Context(), seed)
		script(w)
		w.check()
	})
	if w.violation != "" {
		t.Fatalf("%s\nseed %d, %s", w.story(), seed, w.violation)
	}
	return w
}

func (w *world) story() string {
	var story strings.Builder
	for i, s := range w.trace {
		fmt.Fprintf(&story, "\n%3d %-12s %-8s %s", i, s.actor, s.op, s.key)
		if s.fault != "" || s.err != nil {
			fmt.Fprintf(&story, "  [%s] %v", s.fault, s.err)
		}
	}
	return story.String()
}

func TestSchedules(t *testing.T) {
	// One goroutine runs at a time, and little memory is live.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	steps, faults := 0, map[string]int{}
	for seed := range *schedules {
		w := simulate(t, *firstSeed+seed, (*world).play)
		steps += len(w.trace)
		for _, s := range w.trace {
			if s.op != "reports" && s.fault != "" {
				faults[s.fault]++
			}
		}
	}
	t.Logf("%d schedules, %d steps, faults: %v", *schedules, steps, faults)
}

func TestASeedAlwaysTellsTheSameStory(t *testing.T) {
	// Data files are numbered by goroutines that race between two store calls. Nothing depends on that.
	numbering := regexp.MustCompile(`-\d+\.csv|-[0-9a-f]{16}\.json`)
	tell := func(seed uint64) string {
		return numbering.ReplaceAllString(simulate(t, seed, (*world).play).story(), "")
	}
	for seed := range *schedules / 10 {
		if first, second := tell(seed), tell(seed); first != second {
			t.Fatalf("seed %d:%s\n\nand then:%s", seed, first, second)
		}
	}
}

func TestCrashAtEveryCall(t *testing.T) {
	victims := map[string]func(*world) *actor{
		"event":  func(w *world) *actor { return w.deliver(0, older, job.Want{}) },
		"run":    func(w *world) *actor { return w.command(0, job.Want{Force: true}) },
		"forget": func(w *world) *actor { return w.forget(0) },
	}
	for _, c := range []struct {
		victim    string
		from, to  version
		splitSize int64
	}{
		{"event", versionA, versionB, 0},
		{"event", withReject, badData, 0},
		{"event", badData, withReject, 0},
		{"run", versionA, versionA, 0},
		{"run", withReject, withReject, 18},
		{"run", oneFile, longList, 0},
		{"forget", withReject, withReject, 0},
	} {
		t.Run(fmt.Sprintf("%s from %s to %s", c.victim, c.from.name, c.to.name), func(t *testing.T) {
			call := 1
			for crashed := true; crashed; call++ {
				simulate(t, uint64(call), func(w *world) {
					w.splitSize = c.splitSize
					w.upload(c.from)
					w.command(0, job.Want{})
					w.run()
					w.upload(c.to)
					victim := victims[c.victim](w)
					victim.crashAt = call
					w.run()
					crashed = victim.crashed
					w.command(0, job.Want{})
					w.run()
				})
			}
			if call < 8 {
				t.Fatalf("only %d calls were made", call)
			}
		})
	}
}
