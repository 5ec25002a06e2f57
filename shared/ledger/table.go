package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
)

// Refusal is a pipeline or a load that does not fit the table.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refusef(format string, args ...any) *Refusal { return &Refusal{fmt.Sprintf(format, args...)} }

// tableRecord is what a table remembers of itself.
type tableRecord struct {
	header
	Counter int64  `json:"counter"`
	URL     string `json:"url"`
	// Generation counts the times that the table has started afresh.
	Generation int64         `json:"generation,omitempty"`
	Roots      []string      `json:"roots"`
	Layout     Layout        `json:"layout"`
	Schema     record.Schema `json:"schema,omitempty"`
	// Closing says that someone is about to start the table afresh.
	Closing bool `json:"closing,omitempty"`

	etag string
}

// covers reports whether the record already says all that its extension does.
func (t tableRecord) covers(next tableRecord) bool {
	return !t.Closing && len(next.Roots) == len(t.Roots) && len(next.Schema) == len(t.Schema) && next.Layout.Format == t.Layout.Format
}

// shape is what a pipeline or a load asks of the table.
type shape struct {
	layout Layout
	schema record.Schema
	// fromSource lets the schema be the start of the table's.
	fromSource bool
}

func (l *Ledger) readTable(ctx context.Context) (tableRecord, error) {
	var table tableRecord
	etag, err := l.get(ctx, tableName, &table)
	if errors.Is(err, store.ErrNotFound) {
		return table, nil
	}
	if err == nil {
		table.etag = etag
		l.generation.Store(table.Generation)
	}
	return table, err
}

func (l *Ledger) writeTable(ctx context.Context, old, next tableRecord) (tableRecord, error) {
	next.header, next.Counter, next.URL = currentFormat, old.Counter+1, l.tableURL()
	etag, err := l.swap(ctx, tableName, next, old.etag)
	if err == nil {
		next.etag = etag
		l.generation.Store(next.Generation)
	}
	return next, err
}

func (l *Ledger) tableURL() string { return l.table.Store.URL(l.table.Prefix) }

// Table returns the layout and the columns that the table remembers. Both are zero before its
// first file.
func (l *Ledger) Table(ctx context.Context) (Layout, record.Schema, error) {
	table, err := l.readTable(ctx)
	return table.Layout, table.Schema, err
}

// Prepare checks the pipeline against what the table remembers, and returns a *Refusal if it does
// not fit. Unless dryRun is set, it records a new table or source root. Begin calls it if need be.
func (l *Ledger) Prepare(ctx context.Context, dryRun bool) error {
	err := l.admit(ctx, shape{layout: l.options.Layout, schema: l.options.Schema}, admission{dryRun: dryRun})
	if err != nil {
		return err
	}
	l.checked.Store(true)
	if !dryRun {
		l.prepared.Store(true)
	}
	return nil
}

type admission struct {
	dryRun bool
	// token is the attempt that is about to decide. Only that adds columns.
	token string
	// seen, if set, is the record as read after that attempt's marker was written.
	seen *tableRecord
}

// admit makes the table's record cover a shape, or refuses.
func (l *Ledger) admit(ctx context.Context, asked shape, how admission) error {
	root, err := l.options.SourceRoot(ctx)
	if err != nil {
		return err
	}
	if seen := how.seen; seen != nil && seen.URL == l.tableURL() {
		// An old record can admit a load, but only a fresh one can refuse it.
		if next, refusal := l.extend(*seen, root, asked); refusal == nil {
			if seen.covers(next) {
				return nil
			}
			if _, err := l.writeTable(ctx, *seen, next); !errors.Is(err, store.ErrConflict) {
				return err
			}
		}
	}
	return untilSettled(func() error {
		table, err := l.readTable(ctx)
		if err != nil {
			return err
		}
		if err := l.checkPairing(ctx, table); err != nil {
			return err
		}
		next, refusal := l.extend(table, root, asked)
		if refusal != nil {
			if table, err = l.startAfresh(ctx, table, refusal, how); err != nil {
				return err
			}
			next, _ = l.extend(tableRecord{Generation: table.Generation + 1}, root, asked)
		}
		if how.token == "" {
			// Until there is a file, the layout and the columns are not settled.
			next.Layout, next.Schema = table.Layout, table.Schema
			if refusal != nil {
				next.Layout, next.Schema = Layout{}, nil
			}
		}
		if how.dryRun || refusal == nil && table.URL == l.tableURL() && table.covers(next) {
			l.generation.Store(next.Generation)
			return nil
		}
		_, err = l.writeTable(ctx, table, next)
		return err
	})
}

const useNewURL = "load into a new output URL, or delete all of the table's files to start afresh"

// extend returns the record of a table that also holds the asked shape.
func (l *Ledger) extend(table tableRecord, root string, asked shape) (tableRecord, *Refusal) {
	table.Closing = false
	if !slices.ContainsFunc(table.Roots, func(known string) bool { return within(root, known) }) {
		if len(table.Roots) > 0 && !l.options.AddSource {
			return table, refusef("the table is loaded from %s, and %s is another source: "+
				"if its files are not copies of those already loaded, run once with --add-source",
				strings.Join(table.Roots, " and "), root)
		}
		table.Roots = append(slices.Clone(table.Roots), root)
	}
	if table.Layout.Format == "" {
		table.Layout = asked.layout
	} else if refusal := compareLayouts(table.Layout, asked.layout); refusal != nil {
		return table, refusal
	}
	if asked.schema == nil {
		return table, nil
	}
	for i, has := range table.Schema {
		if i == len(asked.schema) && asked.fromSource {
			break
		}
		if i == len(asked.schema) {
			return table, refusef("the table has a column %q, and this load lacks it: columns can only be added, at the end; %s",
				has.Name, useNewURL)
		}
		if got := asked.schema[i]; !strings.EqualFold(got.Name, has.Name) || !got.Type.Equal(has.Type) || got.Spread != has.Spread {
			return table, refusef("column %d of the table is %q (%s), and this load has %q (%s) there: columns can only be added, at the end; %s",
				i+1, has.Name, has.Type, got.Name, got.Type, useNewURL)
		}
	}
	if len(asked.schema) > len(table.Schema) {
		table.Schema = slices.Concat(table.Schema, asked.schema[len(table.Schema):])
	}
	return table, nil
}

func within(url, root string) bool {
	return url == root || strings.HasPrefix(url, strings.TrimSuffix(root, "/")+"/")
}

// checkPairing refuses a table without its ledger and a ledger without its table. Either would
// have files loaded twice.
func (l *Ledger) checkPairing(ctx context.Context, table tableRecord) error {
	if table.URL == l.tableURL() {
		return nil
	}
	loaded, err := l.holdsLoadedFile(ctx)
	state := l.state.Store.URL(l.state.Prefix)
	switch {
	case err != nil:
		return err
	case table.etag == "" && loaded:
		if now, err := l.readTable(ctx); err != nil || now.etag != "" {
			return errors.Join(err, store.ErrConflict)
		}
		return refusef("%s holds loaded files, but %s has no record of them, so they would be loaded twice: "+
			"point output.state_url at the table's ledger, or %s", l.tableURL(), state, useNewURL)
	case table.etag != "" && !loaded && len(table.Schema) > 0:
		return refusef("%s is the ledger of the table %s: give this table an output.state_url of its own, "+
			"or delete the ledger if that table is gone", state, table.URL)
	}
	return nil
}

func (l *Ledger) holdsLoadedFile(ctx context.Context) (bool, error) {
	for object, err := range l.table.Store.List(ctx, l.table.Prefix, "") {
		if _, ours := attemptOf(object.Key); ours || err != nil {
			return ours, err
		}
	}
	return false, nil
}

// startAfresh returns the record to replace if the table is empty and will stay so, and otherwise
// the refusal. A commit writes its marker and then reads the record; this closes the record and
// then reads the markers. So either the commit is fenced or published here, or it finds the record
// closing and reopens it, which makes the replacement conflict.
func (l *Ledger) startAfresh(ctx context.Context, table tableRecord, refusal *Refusal, how admission) (tableRecord, error) {
	checkEmpty := func() error {
		loaded, err := l.holdsLoadedFile(ctx)
		if loaded {
			return refusal
		}
		return err
	}
	if err := checkEmpty(); err != nil || how.dryRun {
		return table, err
	}
	closing := table
	closing.Closing = true
	closing, err := l.writeTable(ctx, table, closing)
	if err != nil {
		return table, err
	}
	for marker, err := range l.state.Store.List(ctx, l.state.Prefix+openFolder, "") {
		if by, ok := attemptOf(marker.Key); ok && by.token != how.token {
			_, err = l.fence(ctx, by.source, func(counter int64) bool { return counter == by.counter })
		}
		if err != nil {
			return table, err
		}
	}
	return closing, checkEmpty()
}
