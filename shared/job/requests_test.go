package job_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store/s3"
	"github.com/sluice-data/sluice/shared/store/storetest"
)

// s3Fixture is a bucket that jobs reach through a proxy, and the test directly.
type s3Fixture struct {
	storetest.Fixture
	bucket string
	proxy  *testenv.Proxy
}

func newS3Fixture(t *testing.T) s3Fixture {
	server := testenv.S3(t)
	server.Setenv(t)
	f := s3Fixture{bucket: server.Bucket(t), proxy: testenv.NewProxy(t, server.Server)}
	direct, err := s3.New(t.Context(), f.bucket, s3.Options{})
	f.Fixture = storetest.Fixture{TB: t, Store: direct}
	f.Must(err)
	f.proxy.Setenv(t)
	return f
}

func (f s3Fixture) open(source string) *job.Job {
	p, err := spec.Parse(fmt.Appendf(nil, "source: {url: s3://%s/%s}\noutput: {url: s3://%[1]s/lake/t/, compression: none}", f.bucket, source), "p.yaml")
	f.Must(err)
	j, err := job.Open(f.Context(), p, job.Options{})
	f.Must(err)
	return j
}

func (f s3Fixture) run(source string, want ledger.State) {
	f.Helper()
	reports, err := f.open(source).Run(f.Context(), job.Selection{}, job.Want{}, nil)
	if f.Must(err); len(reports) != 1 || reports[0].State != want {
		f.Fatalf("got %+v, want one file %s", reports, want)
	}
}

func (f s3Fixture) expectRequests(what string, want int) {
	f.Helper()
	var got []string
	for _, r := range f.proxy.Requests(nil) {
		got = append(got, r.Method+" "+r.URL.String())
	}
	if f.proxy.Reset(); len(got) != want {
		f.Errorf("%s takes %d requests, want %d:\n%s", what, len(got), want, strings.Join(got, "\n"))
	}
}

func TestRequestsForASmallFile(t *testing.T) {
	f := newS3Fixture(t)
	f.Put("in/a.csv", []byte("id,n\na,1\n"))
	f.run("in/a.csv", ledger.Published)
	f.expectRequests("the first run", 18)
	f.run("in/a.csv", ledger.Unchanged)
	f.expectRequests("a run with nothing to load", 7)
	f.Put("in/b.csv", []byte("id,n\nb,1\n"))
	f.run("in/b.csv", ledger.Published)
	f.expectRequests("a run with a new file", 15)
	f.Put("in/b.csv", []byte("id,n\nb,2\n"))
	f.run("in/b.csv", ledger.Published)
	f.expectRequests("a run with a changed file", 18)

	warm := f.open("in/")
	f.Must(warm.Ledger().Prepare(t.Context(), false))
	f.proxy.Reset()
	f.Put("in/c.csv", []byte("id,n\nc,1\n"))
	load, _, err := warm.Begin(t.Context(), "in/c.csv", job.Want{Event: true})
	f.Must(err)
	_, err = warm.Finish(t.Context(), load)
	f.Must(err)
	f.expectRequests("an event", 11)
}

// meet holds back the first request of each kind until one of every kind has come.
func (f s3Fixture) meet(kinds ...testenv.Match) {
	var waiting sync.WaitGroup
	waiting.Add(len(kinds))
	met := make(chan struct{})
	go func() { waiting.Wait(); close(met) }()
	for _, kind := range kinds {
		f.proxy.Inject(kind, 1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			waiting.Done()
			select {
			case <-met:
			case <-time.After(15 * time.Second): // so that a failure does not hang
				f.Errorf("%s %s holds up a request that does not depend on it", r.Method, r.URL)
			}
			next.ServeHTTP(w, r)
		})
	}
}

func TestIndependentRequestsOverlap(t *testing.T) {
	f := newS3Fixture(t)
	f.Put("in/a.csv", []byte("id,n\na,1\n"))
	f.meet(testenv.Method("POST", "uploads"), to("PUT", "/open/"))
	f.meet(testenv.Method("GET", "start-after"), testenv.Method("GET", "uploads"), testenv.Method("GET", "uploads"))
	f.run("in/", ledger.Published)
}

func TestANewFileThatChangesAfterTheListingLoadsItsNewVersion(t *testing.T) {
	f := newS3Fixture(t)
	f.Put("in/a.csv", []byte("id,n\nold,1\n"))
	f.proxy.Inject(to("GET", "/entries/"), 1,
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			f.Put("in/a.csv", []byte("id,n\nnew,1\n"))
			next.ServeHTTP(w, r)
		})
	f.run("in/", ledger.Published)
	f.Holds(f.Names("lake/t/", "")[0], []byte("id,n\nnew,1\n"))
}
