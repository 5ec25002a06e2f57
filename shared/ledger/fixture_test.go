package ledger_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/memory"
	"github.com/sluice-data/sluice/shared/store/storetest"
)

// fixture is a bucket with a source in in/, a table in table/ and its state in state/.
type fixture struct {
	storetest.Fixture
	options ledger.Options
	*ledger.Ledger
}

func columns(names ...string) (schema record.Schema) {
	for _, name := range names {
		schema = append(schema, record.Field{Name: name, Type: record.Of(record.String)})
	}
	return schema
}

func rootAt(url string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return url, nil }
}

func newFixture(t *testing.T) fixture {
	bucket := memory.New("bucket")
	return fixture{Fixture: storetest.Fixture{TB: t, Store: bucket}, options: ledger.Options{
		Table: ledger.Place{Store: bucket, Prefix: "table/"}, State: ledger.Place{Store: bucket, Prefix: "state/"},
		Epoch: time.Now(), Fingerprint: "first", SourceRoot: rootAt("s3://bucket/in/"),
		Layout: ledger.Layout{Format: "csv", Compression: "gzip"}, Schema: columns("a", "b"),
	}}.with(func(*ledger.Options) {})
}

// with returns another process, with other options, on the same bucket.
func (f fixture) with(change func(*ledger.Options)) fixture {
	change(&f.options)
	f.Ledger = ledger.New(f.options)
	return f
}

func (f fixture) url(name string) string { return f.Store.URL("in/" + name) }

func (f fixture) stat(name string) ledger.StatFunc {
	return func(ctx context.Context) (store.Object, error) { return f.Store.Stat(ctx, "in/"+name) }
}

func (f fixture) claim(name string, want ledger.Want) *ledger.Claim {
	f.Helper()
	claim, status, err := f.Begin(f.Context(), f.url(name), f.stat(name), want)
	if f.Must(err); claim == nil {
		f.Fatalf("%s is %s, want a claim", name, status.State)
	}
	return claim
}

func (f fixture) stops(name string, want ledger.Want, state ledger.State) {
	f.Helper()
	claim, status, err := f.Begin(f.Context(), f.url(name), f.stat(name), want)
	if f.Must(err); claim != nil || status.State != state {
		f.Fatalf("%s is %s with the claim %v, want %s", name, status.State, claim, state)
	}
}

// work stages a data file for each word of the source.
func (f fixture) work(claim *ledger.Claim) ledger.Outcome {
	f.Helper()
	text, err := f.Read(claim.Object, 0, claim.Object.Size)
	f.Must(err)
	outcome := ledger.Outcome{Schema: f.options.Schema, NoScratch: true}
	for i, word := range strings.Fields(string(text)) {
		staged := f.Stage(fmt.Sprintf("%s%s-%d.csv", f.options.Table.Prefix, claim.Token, i), []byte(word))
		outcome.Files = append(outcome.Files, ledger.File{Staged: staged, Rows: 1})
		outcome.Counts.Read++
	}
	return outcome
}

func (f fixture) commit(claim *ledger.Claim, outcome ledger.Outcome, want ledger.State) ledger.Status {
	f.Helper()
	status, err := f.Commit(f.Context(), claim, outcome)
	if f.Must(err); status.State != want {
		f.Fatalf("the load is %s (%s), want %s", status.State, status.Error, want)
	}
	return status
}

// upload puts a source file, and claims it.
func (f fixture) upload(name, words string) *ledger.Claim {
	f.Helper()
	f.Put("in/"+name, []byte(words))
	return f.claim(name, ledger.Want{})
}

func (f fixture) load(name, words string) ledger.Status {
	f.Helper()
	claim := f.upload(name, words)
	return f.commit(claim, f.work(claim), ledger.Published)
}

func (f fixture) tableHolds(words string) {
	f.Helper()
	var got []string
	for _, key := range f.Names("table/", "") {
		data, _, err := f.Store.Get(f.Context(), key)
		f.Must(err)
		got = append(got, string(data))
	}
	if slices.Sort(got); strings.Join(got, " ") != words {
		f.Fatalf("the table holds %q, want %q", got, words)
	}
}

func (f fixture) statesAre(want ...ledger.State) {
	f.Helper()
	statuses, err := f.Entries(f.Context(), nil)
	f.Must(err)
	if !slices.EqualFunc(statuses, want, func(s ledger.Status, state ledger.State) bool { return s.State == state }) {
		f.Fatalf("the entries are %+v, want %s", statuses, want)
	}
}

func (f fixture) says(err error, want string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func (f fixture) tidy(options ledger.TidyOptions) []string {
	f.Helper()
	owed, err := f.Tidy(f.Context(), options)
	f.Must(err)
	return owed
}

func (f fixture) nothingIsLeft() {
	f.Helper()
	if names, pending := slices.Concat(f.Names("state/open/", ""), f.Names("state/scratch/", "")), f.Pending(""); len(names)+len(pending) > 0 {
		f.Fatalf("left behind: %v %v", names, pending)
	}
}

// spy calls before ahead of each Get and Swap.
type spy struct {
	store.Store
	before func(op, key string)
}

func (s spy) Get(ctx context.Context, key string) ([]byte, string, error) {
	s.before("get", key)
	return s.Store.Get(ctx, key)
}

func (s spy) Swap(ctx context.Context, key string, data []byte, etag string) (string, error) {
	s.before("swap", key)
	return s.Store.Swap(ctx, key, data, etag)
}

func (f fixture) spiedOn(before func(op, key string)) fixture {
	return f.with(func(o *ledger.Options) { o.State.Store = spy{f.Store, before} })
}
