package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/sluice-data/sluice/shared/store"
)

var (
	errCrashed = errors.New("the process is dead")
	errNetwork = errors.New("injected network error")
)

// actor is one process. It runs only while the scheduler is between two store calls.
type actor struct {
	id   int
	name string
	// wakeAt is the step before which the actor moves only if nobody else can.
	wakeAt  int
	calls   int
	crashAt int // the call at which it dies, if not 0
	crashed bool
	// onStall, if set, is called when the actor becomes a zombie.
	onStall func()
}

// call is a request to a store, waiting for its turn.
type call struct {
	actor   *actor
	op, key string
	effect  func() error
	done    chan error
}

// odds are the chances of each kind of trouble at one call. They differ from seed to seed.
type odds struct{ yield, stall, crash, refuse, loseReply, delay, falseGone float64 }

type step struct {
	actor, op, key, fault string
	err                   error
}

// scheduler lets one store call happen at a time, in an order and with faults that the seed decides.
type scheduler struct {
	random *rand.Rand
	odds   odds
	// faultsLeft bounds the trouble, so that retries end.
	faultsLeft int
	afterStep  func(op string)
	trace      []step
	current    *actor

	mu      sync.Mutex
	actors  int
	waiting []*call
}

// spawn starts a process. Like a call, its start waits for its turn.
func (s *scheduler) spawn(name string, wakeAt int, run func(*actor)) *actor {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.actors++
	a := &actor{id: s.actors, name: fmt.Sprint(name, "#", s.actors), wakeAt: wakeAt}
	go func() {
		_ = s.do(a, "start", "", func() error { return nil })
		run(a)
	}()
	return a
}

func (s *scheduler) do(a *actor, op, key string, effect func() error) error {
	if a.crashed {
		return errCrashed
	}
	c := &call{a, op, key, effect, make(chan error, 1)}
	s.mu.Lock()
	s.waiting = append(s.waiting, c)
	s.mu.Unlock()
	return <-c.done
}

func (s *scheduler) chance(p float64) bool { return p > 0 && s.random.Float64() < p }

func (s *scheduler) trouble(p float64) bool {
	if s.faultsLeft == 0 || !s.chance(p) {
		return false
	}
	s.faultsLeft--
	return true
}

// run steps until every actor has ended.
func (s *scheduler) run() {
	for synctest.Wait(); len(s.waiting) > 0; synctest.Wait() {
		c := s.pick()
		if c.op == "start" {
			time.Sleep(time.Second) // on the simulated clock, so that no two uploads have the same time
		}
		fault, err := s.perform(c)
		s.trace = append(s.trace, step{c.actor.name, c.op, c.key, fault, err})
		s.afterStep(c.op)
		c.done <- err
	}
}

// pick mostly stays with one actor, and now and then puts one to sleep for long. Races that need
// one process to go a long way while another stands still are then common.
func (s *scheduler) pick() *call {
	slices.SortFunc(s.waiting, func(a, b *call) int {
		return cmp.Or(a.actor.id-b.actor.id, cmp.Compare(a.op, b.op), cmp.Compare(a.key, b.key))
	})
	now := len(s.trace)
	for {
		horizon := max(now, slices.MinFunc(s.waiting, func(a, b *call) int { return a.actor.wakeAt - b.actor.wakeAt }).actor.wakeAt)
		i := slices.IndexFunc(s.waiting, func(c *call) bool { return c.actor == s.current })
		if i < 0 || s.chance(s.odds.yield) {
			i = s.random.IntN(len(s.waiting))
		}
		c := s.waiting[i]
		if s.current = nil; c.actor.wakeAt > horizon {
			continue
		}
		if s.trouble(s.odds.stall * weight(c.op)) {
			c.actor.wakeAt = horizon + 1 + s.random.IntN(120)
			if stalled := c.actor.onStall; stalled != nil && s.chance(0.5) {
				c.actor.onStall = nil
				stalled()
				synctest.Wait()
				return s.pick()
			}
			continue
		}
		s.current, s.waiting = c.actor, slices.Delete(s.waiting, i, i+1)
		return c
	}
}

// weight draws trouble to the calls at which it matters most.
func weight(op string) float64 {
	switch op {
	case "start":
		return 0
	case "swap", "complete", "delete":
		return 4
	}
	return 1
}

func (s *scheduler) perform(c *call) (fault string, err error) {
	a, w := c.actor, weight(c.op)
	if w == 0 {
		return "", c.effect()
	}
	a.calls++
	switch {
	case a.crashed || a.calls == a.crashAt || s.trouble(s.odds.crash*w):
		a.crashed = true
		return "crash", errCrashed
	case s.trouble(s.odds.refuse * w):
		return "refused", errNetwork
	case s.trouble(s.odds.loseReply * w):
		if err := c.effect(); err == nil && c.op == "swap" && s.chance(0.5) {
			return "reply lost, and the resend conflicts", store.ErrConflict
		}
		return "reply lost", errNetwork
	case (c.op == "swap" || c.op == "complete" || c.op == "delete") && s.trouble(s.odds.delay*w):
		s.spawn("late "+c.op+" of "+a.name, len(s.trace)+s.random.IntN(12), func(*actor) {
			_ = c.effect()
			s.afterStep(c.op)
		})
		synctest.Wait()
		return "timed out, to land later", errNetwork
	case c.op == "complete" && s.trouble(s.odds.falseGone):
		return "neither upload nor object seen, as when another completion is under way", store.ErrUploadGone
	}
	return "", c.effect()
}
