package ledger_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/record"
)

func TestWhatATableRefusesUntilItIsEmptied(t *testing.T) {
	for want, change := range map[string]func(*ledger.Options){
		"--add-source":                    func(o *ledger.Options) { o.SourceRoot = rootAt("s3://bucket/inbox/") },
		`has a column "b"`:                func(o *ledger.Options) { o.Schema = columns("a") },
		`column 2 of the table is "b"`:    func(o *ledger.Options) { o.Schema = columns("a", "c", "b") },
		`this load has "b" (int)`:         func(o *ledger.Options) { o.Schema = columns("a", "b"); o.Schema[1].Type.Kind = record.Int },
		"format is csv":                   func(o *ledger.Options) { o.Layout.Format = "parquet" },
		"compression is gzip":             func(o *ledger.Options) { o.Layout.Compression = "zstd" },
		"partition_by is [], and this":    func(o *ledger.Options) { o.Layout.PartitionBy = []string{"a"} },
		`and this load's is ";"`:          func(o *ledger.Options) { o.Layout.Delimiter = ";" },
		"header is false":                 func(o *ledger.Options) { o.Layout.Header = true },
		"keep_partition_columns is false": func(o *ledger.Options) { o.Layout.KeepPartitionColumns = true },
	} {
		t.Run(want, func(t *testing.T) {
			first := newFixture(t)
			first.load("x", "1")
			second := first.with(change)
			second.says(second.Prepare(t.Context(), false), want)
			first.Must(first.Store.Delete(t.Context(), first.Names("table/", "")...))
			second.load("y", "2")
			second.statesAre(ledger.Published)
			second.load("x", "1")

			// The first process is still running, and has not heard of the fresh start.
			claim := first.upload("z", "3")
			outcome := first.work(claim)
			outcome.Schema = columns("other")
			first.commit(claim, outcome, ledger.Failed)
			first.tableHolds("1 2")
			first.nothingIsLeft()
		})
	}
}

func TestSourceRoots(t *testing.T) {
	f := newFixture(t)
	f.load("x", "1")
	prepare := func(root string, add, dryRun bool) error {
		return f.with(func(o *ledger.Options) { o.SourceRoot, o.AddSource = rootAt(root), add }).Prepare(t.Context(), dryRun)
	}
	f.Must(prepare("s3://bucket/in/below/", false, false))
	f.Must(prepare("s3://other/", true, true))
	f.says(prepare("s3://other/", false, false), "--add-source")
	f.Must(prepare("s3://other/", true, false))
	f.Must(prepare("s3://other/", false, false))
	f.Must(prepare("s3://bucket/in/", false, false))
}

func TestColumnsCanBeAddedAtTheEnd(t *testing.T) {
	f := newFixture(t)
	f.load("x", "1")
	f.with(func(o *ledger.Options) { o.Schema = columns("a", "B", "c") }).load("y", "2")
	claim := f.upload("z", "3")
	outcome := f.work(claim)
	outcome.SchemaFromSource = true
	f.commit(claim, outcome, ledger.Published)
	if _, schema, err := f.Table(t.Context()); err != nil || !slices.Equal(schema.Names(), []string{"a", "b", "c"}) {
		t.Fatalf("the table has %v, %v", schema, err)
	}
}

func TestATableAndItsLedgerStayTogether(t *testing.T) {
	f := newFixture(t)
	f.load("x", "1")
	f.says(f.with(func(o *ledger.Options) { o.State.Prefix = "lost/" }).Prepare(t.Context(), false), "loaded twice")
	moved := f.with(func(o *ledger.Options) { o.Table.Prefix = "moved/" })
	f.says(moved.Prepare(t.Context(), false), "state_url of its own")
	key := f.Names("table/", "")[0]
	f.Put("moved/"+key[len("table/"):], []byte("1"))
	moved.load("x", "2")
	if files := f.Names("moved/", ""); len(files) != 1 {
		t.Fatalf("the moved table holds %q", files)
	}
}

// TestTwoSchemasRaceForAnEmptyTable runs one load whole at each call of the other.
func TestTwoSchemasRaceForAnEmptyTable(t *testing.T) {
	attempt := func(f fixture, name string) {
		f.Put("in/"+name, []byte(name))
		for err := ledger.ErrReplan; errors.Is(err, ledger.ErrReplan); {
			var claim *ledger.Claim
			if claim, _, err = f.Begin(f.Context(), f.url(name), f.stat(name), ledger.Want{}); claim != nil {
				_, err = f.Commit(f.Context(), claim, f.work(claim))
			}
		}
	}
	for at, calls := 1, 1; at <= calls; at++ {
		f := newFixture(t)
		f.Must(f.Store.Delete(t.Context(), f.load("w", "w").Files[0].Key))
		calls = 0
		attempt(f.with(func(o *ledger.Options) { o.Schema = columns("x") }).spiedOn(func(string, string) {
			if calls++; calls == at {
				attempt(f.with(func(o *ledger.Options) { o.Schema = columns("y") }), "y")
			}
		}), "x")
		_, schema, err := f.Table(t.Context())
		f.Must(err)
		f.tableHolds(schema[0].Name)
	}
}
