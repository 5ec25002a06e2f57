package query_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/query"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
)

// observer counts passes and the bytes that they read.
type observer struct {
	passes int
	bytes  atomic.Int64
	notes  []string
}

func (o *observer) Listed([]store.Object) { o.passes++ }
func (o *observer) Read(bytes int64)      { o.bytes.Add(bytes) }
func (o *observer) Note(message string)   { o.notes = append(o.notes, message) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder writes pairs of a name and a content.
func folder(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, os.WriteFile(path, []byte(files[i+1]), 0o666))
	}
	return dir
}

func options(t testing.TB, url string, splitSize int64) (query.Options, *observer) {
	source, err := spec.Overrides{From: url}.Source()
	check(t, err)
	o := &observer{}
	return query.Options{Source: source, SplitSize: splitSize, Resources: job.Resources{Workers: 3}, Observer: o}, o
}

var asCSV = query.CSV(csv.OutputOptions{Header: true})

func run(t testing.TB, sql string, o query.Options, layout query.Layout) (string, error) {
	var out strings.Builder
	err := query.Run(t.Context(), sql, o, layout, &out)
	return out.String(), err
}

// load makes a table with a pipeline's settings, and returns its folder.
func load(t testing.TB, source, settings string) string {
	table := filepath.Join(t.TempDir(), "table")
	pipeline, err := spec.Overrides{From: source, To: table}.Load(filepath.Join(folder(t, "p.yaml", settings), "p.yaml"))
	check(t, err)
	j, err := job.Open(t.Context(), pipeline, job.Options{})
	check(t, err)
	reports, err := j.Run(t.Context(), job.Selection{}, job.Want{}, nil)
	if check(t, err); reports[0].Error != "" {
		t.Fatal(reports[0].Error)
	}
	return table
}
