package job_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/memory"
)

const (
	pipeline = `
source: {url: s3://bucket/in/}
columns: {id: int, note: string}
max_rejects: 1000
output: {url: s3://bucket/lake/t/, format: jsonl, compression: none}`
	sourceKey = "in/a.csv"
)

type fixture struct {
	*testing.T
	bucket   *memory.Store
	table    store.Store
	pipeline string
	options  job.Options
}

func newFixture(t *testing.T, o job.Options) *fixture {
	bucket := memory.New("bucket")
	return &fixture{t, bucket, bucket, pipeline, o}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// open makes a job with nothing cached, as each Lambda has.
func (f *fixture) open() *job.Job {
	p, err := spec.Parse([]byte(f.pipeline), "p.yaml")
	f.must(err)
	o := f.options
	o.Stores = &job.Stores{Source: f.bucket, Table: f.table, State: f.bucket}
	j, err := job.Open(f.Context(), p, o)
	f.must(err)
	return j
}

func (f *fixture) upload(content []byte) { f.must(f.bucket.Put(f.Context(), sourceKey, content)) }

func (f *fixture) run() job.Report {
	reports, err := f.open().Run(f.Context(), job.Selection{}, job.Want{}, nil)
	f.must(err)
	return reports[0]
}

func (f *fixture) keys(prefix string) (keys []string) {
	for object, err := range f.bucket.List(f.Context(), prefix, "") {
		f.must(err)
		keys = append(keys, object.Key)
	}
	return keys
}

func (f *fixture) content(prefix string) (text string) {
	for _, key := range f.keys(prefix) {
		data, _, err := f.bucket.Get(f.Context(), key)
		f.must(err)
		text += string(data)
	}
	return text
}

// source gives records whose quoted lines look like records, every tenth of them bad, with the
// rows and the lines of the rejects that they must give.
func source(records int) (content []byte, rows string, rejects []int64) {
	content = []byte("id,note\n")
	for i := range records {
		if i%10 == 9 {
			content, rejects = fmt.Appendf(content, "x,\"\n7,\"\n"), append(rejects, int64(2+2*i))
		} else {
			content, rows = fmt.Appendf(content, "%d,\"\n7,\"\n", i), rows+fmt.Sprintf("{\"id\":%d,\"note\":\"\\n7,\"}\n", i)
		}
	}
	return content, rows, rejects
}

func viaJSON[T any](f *fixture, in T) (out T) {
	data, err := json.Marshal(in)
	f.must(err)
	f.must(json.Unmarshal(data, &out))
	return out
}

// hurried is a context whose deadline has come, but that is not done.
type hurried struct{ context.Context }

func (hurried) Deadline() (time.Time, bool) { return time.Now(), true }

// step drives a load as a state machine would: every value travels as JSON, every task runs twice,
// and some results are lost. between runs after each round.
func (f *fixture) step(between func()) job.Report {
	load, _, err := f.open().Begin(f.Context(), sourceKey, job.Want{})
	f.must(err)
	var results []job.Result
	for round := range 500 {
		load = viaJSON(f, load)
		tasks, report, err := f.open().Advance(hurried{f.Context()}, load, viaJSON(f, results))
		if f.must(err); report != nil {
			return *report
		}
		between()
		results = nil
		for i, task := range slices.Concat(tasks, tasks) {
			result, err := f.open().Work(f.Context(), viaJSON(f, task))
			if f.must(err); round%2 == 1 || i%len(tasks) > 0 {
				results = append(results, result)
			}
		}
	}
	f.Fatal("the load does not end")
	return job.Report{}
}

func TestStepsGiveTheRowsAndRejectsOfOneRead(t *testing.T) {
	plain, rows, lines := source(300)
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	for part := range slices.Chunk(plain, 250) {
		_, _ = w.Write(part)
		_ = w.Flush()
	}
	w.Close()
	for _, content := range [][]byte{plain, gzipped.Bytes()} {
		f := newFixture(t, job.Options{SplitSize: 211})
		f.upload(content)
		report := f.step(func() {})
		if got := f.content("lake/t/"); got != rows || len(report.Outputs) != 1 {
			t.Errorf("%+v wrote:\n%s", report, got)
		}
		var got []int64
		for reject, err := range f.open().Rejects(t.Context(), report) {
			f.must(err)
			got = append(got, reject.Line)
		}
		if !slices.Equal(got, lines) {
			t.Errorf("rejects are at lines %v, want %v", got, lines)
		}
		if left := f.content("lake/_sluice/t/scratch/"); left != "" {
			t.Errorf("%d bytes of scratch are left", len(left))
		}
	}
}

func TestASourceOverwrittenMidLoadIsPlannedAgain(t *testing.T) {
	f := newFixture(t, job.Options{SplitSize: 100})
	first, _, _ := source(50)
	second, rows, _ := source(20)
	f.upload(first)
	f.step(sync.OnceFunc(func() { f.upload(second) }))
	if got := f.content("lake/t/"); got != rows {
		t.Errorf("the table holds:\n%s", got)
	}
}

func TestEveryRangeSeesTheSameClock(t *testing.T) {
	f := newFixture(t, job.Options{SplitSize: 100})
	f.pipeline += "\nquery: SELECT UTCNOW() AS loaded FROM source"
	content, _, _ := source(50)
	f.upload(content)
	f.step(func() {})
	if rows := slices.Collect(strings.Lines(f.content("lake/t/"))); len(rows) != 50 || len(slices.Compact(rows)) != 1 {
		t.Errorf("want 50 equal rows, got:\n%s", f.content("lake/t/"))
	}
}

type unwritable struct{ store.Store }

func (unwritable) Create(context.Context, string) (store.Upload, error) {
	return nil, errors.New("no room")
}

func TestAFailedWriteKeepsTheEarlierRows(t *testing.T) {
	f := newFixture(t, job.Options{})
	ten, tenRows, _ := source(11)
	six, sixRows, _ := source(6)
	f.upload(ten)
	f.run()
	f.upload(six)
	f.table = unwritable{f.bucket}
	if report := f.run(); report.State != ledger.Failed || report.BadData || f.content("lake/t/") != tenRows {
		t.Errorf("%+v left:\n%s", report, f.content("lake/t/"))
	}
	f.table = f.bucket
	if report := f.run(); report.State != ledger.Published || f.content("lake/t/") != sixRows {
		t.Errorf("%+v left:\n%s", report, f.content("lake/t/"))
	}
}

func TestALargeFileThatCannotBeSplitIsRefused(t *testing.T) {
	f := newFixture(t, job.Options{MaxSequential: 10})
	f.upload([]byte("\xff\xfei\x00d\x00,\x00n\x00o\x00t\x00e\x00\n\x00"))
	if report := f.run(); !report.BadData || !strings.Contains(report.Error, "only be read from its start") {
		t.Errorf("got %+v", report)
	}
}
