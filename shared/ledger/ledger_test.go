package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/record"
)

func TestWhatBeginLoads(t *testing.T) {
	earlier := newFixture(t)
	earlier.load("stale", "s")
	f := earlier.with(func(o *ledger.Options) { o.Fingerprint, o.Epoch = "second", time.Now() })
	f.load("held", "h")
	f.load("changed", "c")
	f.Put("in/changed", []byte("d"))
	f.Put("in/new", []byte("n"))
	f.Must(f.Store.Delete(t.Context(), f.load("deleted", "x").Files[0].Key))
	f.load("forgotten", "f")
	f.Must(f.Forget(t.Context(), f.url("forgotten"), f.stat("forgotten")))
	for name, badData := range map[string]bool{"bad": true, "unlucky": false} {
		_, err := f.Fail(t.Context(), f.upload(name, "b"), ledger.Failure{Error: "no", BadData: badData})
		f.Must(err)
	}
	for _, c := range []struct {
		want  ledger.Want
		loads string
	}{
		{ledger.Want{}, "changed new unlucky"},
		{ledger.Want{Stale: true}, "changed new stale unlucky"},
		{ledger.Want{RetryFailed: true}, "bad changed new unlucky"},
		{ledger.Want{OnlyFailed: true}, "bad unlucky"},
		{ledger.Want{HasOutput: func(string) bool { return false }}, "changed deleted new unlucky"},
		{ledger.Want{Force: true}, "bad changed deleted forgotten held new stale unlucky"},
		{ledger.Want{Force: true, DryRun: true}, ""},
	} {
		var loads []string
		for _, key := range f.Names("in/", "") {
			name := strings.TrimPrefix(key, "in/")
			claim, _, err := f.Begin(t.Context(), f.url(name), f.stat(name), c.want)
			if f.Must(err); claim != nil {
				loads = append(loads, name)
			}
		}
		if got := strings.Join(loads, " "); got != c.loads {
			t.Errorf("%+v loads %q, want %q", c.want, got, c.loads)
		}
	}
	f.stops("absent", ledger.Want{}, ledger.Gone)
	f.statesAre(ledger.Failed, ledger.Published, ledger.Published, ledger.Forgotten, ledger.Published, ledger.Stale, ledger.Failed)
}

func TestLedgerCallsPerFile(t *testing.T) {
	var calls []string
	f := newFixture(t).spiedOn(func(op, _ string) { calls = append(calls, op) })
	f.load("first", "1")
	calls = nil
	version := f.load("second", "2").Version
	if want := []string{"get", "get", "swap", "swap"}; !slices.Equal(calls, want) {
		t.Errorf("a load makes the calls %q, want %q", calls, want)
	}
	calls = nil
	_, status, err := f.Begin(t.Context(), f.url("second"), nil, ledger.Want{Listed: &version})
	f.Must(err)
	f.tidy(ledger.TidyOptions{})
	if status.State != ledger.Unchanged || len(calls) != 1 {
		t.Errorf("checking again gives %s with the calls %q", status.State, calls)
	}
}

func TestAnEmptyFileReplacesRowsOnlyIfAllowed(t *testing.T) {
	f := newFixture(t)
	f.load("x", "1 2")
	claim := f.upload("x", "")
	f.says(errors.New(f.commit(claim, f.work(claim), ledger.Failed).Error), "source.allow_empty")
	f.tableHolds("1 2")
	f = f.with(func(o *ledger.Options) { o.AllowEmpty = true })
	claim = f.claim("x", ledger.Want{RetryFailed: true})
	f.commit(claim, f.work(claim), ledger.Published)
	f.tableHolds("")
}

func TestAFailedReloadOfWhatIsHeldIsReportedButNotRecorded(t *testing.T) {
	f := newFixture(t)
	f.load("x", "1")
	status, err := f.Fail(t.Context(), f.claim("x", ledger.Want{Force: true}), ledger.Failure{Error: "disk full"})
	if f.Must(err); status.State != ledger.Failed || status.Error != "disk full" || len(status.Files) != 1 {
		t.Fatalf("got %+v", status)
	}
	f.statesAre(ledger.Published)
	f.nothingIsLeft()
}

func TestLongFileListsStayOutOfTheEntry(t *testing.T) {
	f := newFixture(t)
	if files := f.load("x", strings.Repeat("w ", 500)).Files; len(files) != 500 {
		t.Fatalf("%d files", len(files))
	}
	if entry, err := f.Store.Stat(t.Context(), f.Names("state/entries/", "")[0]); err != nil || entry.Size > 1000 {
		t.Fatalf("the entry is %+v, %v", entry, err)
	}
	f.load("x", "1")
	f.tableHolds("1")
	if lists := f.Names("state/lists/", ""); lists != nil {
		t.Fatalf("left: %q", lists)
	}
}

func TestPartitionsAreRegisteredEvenIfTheCatalogFailsAtFirst(t *testing.T) {
	var down error
	var registered []string
	f := newFixture(t).with(func(o *ledger.Options) {
		o.Register = func(_ context.Context, schema record.Schema, files []ledger.File) error {
			if down == nil {
				registered = append(registered, fmt.Sprint(schema.Names(), files[0].Size))
			}
			return down
		}
	})
	for _, word := range []string{"new", "replaced"} {
		down = errors.New("the catalog is down")
		claim := f.upload("x", word)
		_, err := f.Commit(t.Context(), claim, f.work(claim))
		f.Fails(err, down)
		f.statesAre(ledger.Pending)
		down = nil
		f.tidy(ledger.TidyOptions{Spare: time.Hour})
		f.statesAre(ledger.Published)
	}
	if want := []string{"[a b] 3", "[a b] 8"}; !slices.Equal(registered, want) {
		t.Fatalf("registered %q, want %q", registered, want)
	}
}

func TestANewerPipelineKeepsAnOlderOneOffOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stack := newFixture(t)
		time.Sleep(time.Hour)
		stack.with(func(o *ledger.Options) { o.Fingerprint, o.Epoch = "laptop", time.Now() }).load("x", "1")
		stack.stops("x", ledger.Want{}, ledger.Stale)
		_, _, err := stack.Begin(t.Context(), stack.url("x"), stack.stat("x"), ledger.Want{Stale: true})
		stack.Fails(err, ledger.ErrOutdated)
		time.Sleep(16 * time.Minute)
		stack.load("x", "2")

		stack.with(func(o *ledger.Options) { o.Fingerprint, o.Epoch = "wrong clock", time.Now().AddDate(10, 0, 0) }).load("x", "3")
		stack.load("x", "4")
		stack.tableHolds("4")
	})
}

func TestAClaimOfAnotherPipelineIsNotCommitted(t *testing.T) {
	f := newFixture(t)
	claim := f.upload("x", "1")
	_, err := f.with(func(o *ledger.Options) { o.Fingerprint = "second" }).Commit(t.Context(), claim, f.work(claim))
	f.Fails(err, ledger.ErrReplan)
	f.nothingIsLeft()
}

func TestForgetLastsUntilTheNextUpload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.load("x", "1")
		f.load("y", "2")
		f.Fails(f.Forget(t.Context(), f.url("z"), f.stat("z")), ledger.ErrUnknownSource)
		f.Must(f.Forget(t.Context(), f.url("x"), f.stat("x")))
		f.tableHolds("2")
		f.stops("x", ledger.Want{Stale: true, RetryFailed: true}, ledger.Forgotten)
		time.Sleep(time.Second)
		f.load("x", "1")
		f.Must(f.Store.Delete(t.Context(), "in/y"))
		f.Must(f.Forget(t.Context(), f.url("y"), f.stat("y")))
		f.tableHolds("1")
	})
}

func TestTidySparesYoungAttemptsAtOtherFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		start := func(name string) (*ledger.Claim, ledger.Outcome) {
			claim := f.upload(name, name)
			f.Put(claim.ScratchPrefix+"0", nil)
			outcome := f.work(claim)
			outcome.NoScratch = false
			return claim, outcome
		}
		old, oldWork := start("old")
		time.Sleep(2 * time.Hour)
		checked, checkedWork := start("checked")
		young, youngWork := start("young")
		foreign := f.Stage("table/part-0000.csv", []byte("foreign"))
		f.tidy(ledger.TidyOptions{Spare: time.Hour, Checked: []string{f.url("checked")}})
		f.Must(f.Store.Complete(t.Context(), foreign))
		f.commit(young, youngWork, ledger.Published)
		f.nothingIsLeft()
		f.statesAre(ledger.Published)
		_, err := f.Commit(t.Context(), old, oldWork)
		f.Fails(err, ledger.ErrReplan)
		_, err = f.Commit(t.Context(), checked, checkedWork)
		f.Fails(err, ledger.ErrReplan)
		f.tableHolds("foreign young")
	})
}

func TestTidyNamesAFileThatIsOwedUntilItIsLookedAt(t *testing.T) {
	f := newFixture(t)
	claim := f.upload("x", "1 2")
	outcome := f.work(claim)
	f.Must(f.Store.Abort(t.Context(), outcome.Files[1].Staged))
	_, err := f.Commit(t.Context(), claim, outcome)
	f.Fails(err, ledger.ErrReplan)
	f.tableHolds("")
	for range 2 {
		if owed := f.tidy(ledger.TidyOptions{}); !slices.Equal(owed, []string{f.url("x")}) {
			t.Fatalf("owed: %q", owed)
		}
	}
	f.Must(f.Store.Delete(t.Context(), "in/x"))
	f.stops("x", ledger.Want{}, ledger.Gone)
	f.nothingIsLeft()
}

func TestWatermark(t *testing.T) {
	f := newFixture(t)
	past := time.Now().Add(-time.Hour)
	for _, c := range []struct{ set, want time.Time }{{past, past}, {past.AddDate(1, 0, 0), time.Time{}}} {
		f.Must(f.SetWatermark(t.Context(), c.set))
		if got, err := f.Watermark(t.Context()); err != nil || !got.Equal(c.want) {
			t.Errorf("set %v, got %v, %v", c.set, got, err)
		}
	}
}

func TestNewerAndDamagedObjectsAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"counter": "of another type", "format_version": 2}`: "upgrade Sluice",
		`{"format_version": 1, "cou`:                          "is damaged",
		`{}`:                                                  "is damaged",
	} {
		for _, prefix := range []string{"state/table.json", "state/entries/", "state/lists/"} {
			f := newFixture(t)
			f.load("x", strings.Repeat("w ", 40))
			f.Put(f.Names(prefix, "")[0], []byte(content))
			_, err := f.Entries(t.Context(), nil)
			f.says(err, want)
			f.says(f.Forget(t.Context(), f.url("x"), f.stat("x")), want)
		}
	}
}
