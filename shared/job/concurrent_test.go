package job_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
)

func (f *fixture) deliver(key string) (job.Report, error) {
	j := f.open()
	load, report, err := j.Begin(f.Context(), key, job.Want{Event: true})
	if load == nil {
		return report, err
	}
	return j.Finish(f.Context(), load)
}

func TestADuplicateEventInMidLoadGivesTheRowsOnce(t *testing.T) {
	f := newFixture(t, job.Options{})
	content, rows, _ := source(9)
	f.upload(content)
	var duplicate job.Report
	first := f.step(func() {
		if duplicate.State == "" {
			var err error
			duplicate, err = f.deliver(sourceKey)
			f.must(err)
		}
	})
	if got := f.content("lake/t/"); got != rows || duplicate.State != ledger.Published || first.State != ledger.Unchanged {
		t.Errorf("the first is %s and the duplicate %s, with the rows:\n%s", first.State, duplicate.State, got)
	}
}

// numbered gives a file's content and the rows that it must become.
func numbered(file, records int) (content []byte, rows []string) {
	content = []byte("id,note\n")
	for i := range records {
		content, rows = fmt.Appendf(content, "%d,same\n", file*records+i), append(rows, fmt.Sprintf(`{"id":%d}`, file*records+i))
	}
	return content, rows
}

func expectRows(t *testing.T, text string, want []string) {
	t.Helper()
	if got := strings.Fields(text); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("the table's %d rows are not the source's %d", len(got), len(want))
	}
}

const byNote = `
source: {url: %q}
columns: {id: int, note: string}
output: {url: %q, format: jsonl, compression: none, partition_by: [note]}`

func TestEventsForEightFilesAtOnceShareAPartition(t *testing.T) {
	f := newFixture(t, job.Options{})
	f.pipeline = fmt.Sprintf(byNote, "s3://bucket/in/", "s3://bucket/lake/t/")
	var want []string
	var events errgroup.Group
	for file := range 8 {
		key := fmt.Sprintf("in/%d.csv", file)
		content, rows := numbered(file, 50)
		want = append(want, rows...)
		f.must(f.bucket.Put(t.Context(), key, content))
		events.Go(func() error {
			_, err := f.deliver(key)
			return err
		})
	}
	f.must(events.Wait())
	expectRows(t, f.content("lake/t/note=same/"), want)
}

// The files outnumber the loads that fit in the memory, and a few need all of it.
func TestManyFilesOfMixedSizesOnAFolder(t *testing.T) {
	f, in, table := newFixture(t, job.Options{}), t.TempDir(), filepath.Join(t.TempDir(), "t")
	var want []string
	for file := range 300 {
		records := 3
		if file%100 == 50 {
			records = 80_000
		}
		content, rows := numbered(file, records)
		want = append(want, rows...)
		f.must(os.WriteFile(filepath.Join(in, fmt.Sprint(file, ".csv")), content, 0o644))
	}
	p, err := spec.Parse(fmt.Appendf(nil, byNote, in, table), "p.yaml")
	f.must(err)
	for _, force := range []bool{false, true} {
		j, err := job.Open(t.Context(), p, job.Options{Resources: job.Resources{Memory: job.MinMemory}})
		f.must(err)
		_, err = j.Run(t.Context(), job.Selection{}, job.Want{Force: force}, nil)
		f.must(err)
		paths, err := filepath.Glob(filepath.Join(table, "note=same", "*"))
		f.must(err)
		var text strings.Builder
		for _, path := range paths {
			data, err := os.ReadFile(path)
			f.must(err)
			text.Write(data)
		}
		expectRows(t, text.String(), want)
	}
}
