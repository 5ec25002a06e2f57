package job_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
)

// frozenV1 fills a bucket with a source, a table and its state as format version 1 has them. Never
// change those files: users' tables look like them. The clock must be that of synctest.
func frozenV1(t *testing.T) *fixture {
	f := newFixture(t, job.Options{})
	text, err := os.ReadFile("testdata/v1/pipeline.yaml")
	f.must(err)
	f.pipeline = string(text)
	files := os.DirFS("testdata/v1/bucket")
	f.must(fs.WalkDir(files, ".", func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, err := fs.ReadFile(files, key)
			f.must(err)
			f.must(f.bucket.Put(f.Context(), key, data))
		}
		return err
	}))
	time.Sleep(time.Hour)
	return f
}

func (f *fixture) expectStates(reports []job.Report, err error) func(want ...string) {
	return func(want ...string) {
		f.Helper()
		f.must(err)
		var got []string
		for _, r := range reports {
			got = append(got, fmt.Sprintf("%s %s %d/%d in %d", strings.TrimPrefix(r.Source, "s3://bucket/in/"), r.State, r.Kept, r.Read, len(r.Outputs)))
		}
		if !slices.Equal(got, want) {
			f.Fatalf("got %q, want %q", got, want)
		}
	}
}

func (f *fixture) expectNotes(want string) {
	f.Helper()
	notes := slices.DeleteFunc(strings.Fields(f.content("lake/t/")), func(line string) bool { return line == "note" })
	if slices.Sort(notes); strings.Join(notes, " ") != want {
		f.Fatalf("the table holds %q, want %q", notes, want)
	}
}

func TestAVersion1TableOpensWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, ctx := frozenV1(t), t.Context()
		reports, err := f.open().Status(ctx)
		f.expectStates(reports, err)("failed.csv failed 1/3 in 0", "forgotten.csv forgotten 0/0 in 0",
			"listed.csv published 2/2 in 2", "open.csv pending 1/1 in 1", "published.csv published 2/3 in 2")
		var rejects []string
		for _, report := range reports {
			for reject, err := range f.open().Rejects(ctx, report) {
				f.must(err)
				rejects = append(rejects, fmt.Sprintf("%d %s %q", reject.Line, reject.Column, strings.TrimSpace(reject.Raw)))
			}
		}
		if want := []string{`2 id "x,f1"`, `4 id "y,f3"`, `4 id "z,p3"`}; !slices.Equal(rejects, want) {
			t.Errorf("the rejects are %q, want %q", rejects, want)
		}
		if mark, err := f.open().Ledger().Watermark(ctx); err != nil || time.Since(mark) != time.Hour {
			t.Errorf("the watermark is %v, %v", mark, err)
		}

		f.expectStates(f.open().Run(ctx, job.Selection{}, job.Want{}, nil))("failed.csv failed 1/3 in 0", "forgotten.csv forgotten 0/0 in 0",
			"listed.csv unchanged 2/2 in 2", "open.csv unchanged 2/2 in 2", "published.csv unchanged 2/3 in 2")
		f.expectNotes("l1 l2 new1 new2 p1 p2")

		for _, name := range []string{"listed", "published"} {
			f.must(f.bucket.Put(ctx, "in/"+name+".csv", []byte("id,note\n1,"+name+"\n")))
		}
		f.expectStates(f.open().Run(ctx, job.Selection{Match: "*i*ed.csv"}, job.Want{}, nil))("failed.csv failed 1/3 in 0",
			"listed.csv published 1/1 in 1", "published.csv published 1/1 in 1")
		f.expectNotes("listed new1 new2 published")
		for folder, want := range map[string]int{"open/": 0, "lists/": 0, "rejects/": 1} {
			if got := f.keys("lake/_sluice/t/" + folder); len(got) != want {
				t.Errorf("%s holds %q", folder, got)
			}
		}
	})
}

func TestRejectsOfANewerFormatAreRefused(t *testing.T) {
	f := newFixture(t, job.Options{})
	f.upload([]byte("id,note\nx,y\n"))
	report := f.run()
	var newer bytes.Buffer
	w := gzip.NewWriter(&newer)
	fmt.Fprintf(w, `{"line":"of another type","format_version":%d}`, ledger.FormatVersion+1)
	f.must(w.Close())
	f.must(f.bucket.Put(t.Context(), f.keys("lake/_sluice/t/rejects/")[0], newer.Bytes()))
	if _, err := f.open().Causes(t.Context(), []job.Report{report}, 1); err == nil || !strings.Contains(err.Error(), "upgrade Sluice") {
		t.Errorf("got %v", err)
	}
}
