package handler

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/store"
)

func counts(r deployment.Result) string {
	return fmt.Sprintf("%d published, %d unchanged, %d failed", r.Published, r.Unchanged, r.Failed)
}

func (f *fixture) wantReprocess(request, want string) {
	f.t.Helper()
	if got := f.reprocess([]byte(request)); counts(got) != want {
		f.t.Errorf("%s gave %+v, want %s", request, got, want)
	}
}

func TestSampleRequests(t *testing.T) {
	f := newFixture(t)
	f.upload("sensors/day 1.csv", 3)
	f.put("sensors/2026/09/bad.csv", "id\nx\n")
	f.wantReprocess(`{}`, "1 published, 0 unchanged, 1 failed")
	for name, request := range samples(t, "reprocess") {
		f.wantReprocess(string(request), map[string]string{
			"default.json":  "0 published, 1 unchanged, 1 failed",
			"failed.json":   "0 published, 0 unchanged, 1 failed",
			"force.json":    "1 published, 0 unchanged, 0 failed",
			"backfill.json": "0 published, 0 unchanged, 0 failed", // it was uploaded later
			"sweep.json":    "0 published, 2 unchanged, 0 failed",
		}[name])
	}
	f.wantRows(3)
}

func TestReprocessingRestoresDeletedOutputs(t *testing.T) {
	f := newFixture(t)
	f.upload("sensors/a.csv", 3)
	f.wantReprocess(`{}`, "1 published, 0 unchanged, 0 failed")
	table := f.job.Stores().Table
	for object, err := range table.List(t.Context(), "sensors/", "") {
		must(t, err)
		must(t, table.Delete(t.Context(), object.Key))
	}
	f.wantReprocess(`{}`, "1 published, 0 unchanged, 0 failed")
	f.wantRows(3)
}

func TestSweepFinishesAnOpenPublishOfAnyAge(t *testing.T) {
	f := newFixture(t)
	f.settings.Job.Epoch = time.Now().Add(time.Hour) // so that the listing selects nothing
	f.upload("sensors/a.csv", 3)
	f.proxy.Inject(func(r *http.Request) bool {
		return testenv.Method(http.MethodPost, "uploadId")(r) && strings.HasPrefix(r.URL.Path, "/lake/sensors/")
	}, testenv.Always, testenv.Refuse(403, "AccessDenied"))
	if _, err := f.Dispatch(t.Context(), uploadEvent("sensors/a.csv")); err == nil {
		t.Fatal("the publish went through")
	}
	f.proxy.Reset()
	f.wantRows(0)
	f.wantReprocess(`{"sweep":true}`, "0 published, 0 unchanged, 0 failed")
	f.wantRows(3)
}

func TestWatermarkWaitsForFailuresThatTheLedgerMissed(t *testing.T) {
	f := newFixture(t)
	f.upload("sensors/a.csv", 3)
	moved := func() bool {
		watermark, err := f.job.Ledger().Watermark(t.Context())
		must(t, err)
		return !watermark.IsZero()
	}
	isEntry := func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/entries/") }
	f.proxy.Inject(isEntry, testenv.Always, testenv.Refuse(403, "AccessDenied"))
	if f.wantReprocess(`{"sweep":true}`, "0 published, 0 unchanged, 1 failed"); moved() {
		t.Error("the watermark passed a file that nothing else would lead to")
	}
	f.proxy.Reset()
	if f.wantReprocess(`{"sweep":true}`, "1 published, 0 unchanged, 0 failed"); !moved() {
		t.Error("the watermark did not move")
	}
}

func TestSweepWindow(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		etag          string
		age, deployed time.Duration
		want          bool
	}{
		{"put", time.Minute, 99 * time.Hour, true},
		{"put", 80 * time.Minute, 99 * time.Hour, true},
		{"put", 3 * time.Hour, 99 * time.Hour, false},
		{"parts-12", 20 * time.Hour, 99 * time.Hour, true},
		{"parts-12", 20 * time.Hour, 2 * time.Hour, false},
	} {
		s := sweep{Watermark: now.Add(-time.Hour), Deployed: now.Add(-c.deployed)}
		if s.takes(store.Object{ETag: c.etag, Modified: now.Add(-c.age)}) != c.want {
			t.Errorf("wrong for %+v", c)
		}
	}
}

func TestBatchStopsShortOfItsDeadline(t *testing.T) {
	f := newFixture(t)
	f.upload("sensors/a.csv", 3)
	f.put("sensors/b.csv", "id\n")
	step, err := f.List(t.Context(), Step{Request: []byte(`{}`)})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), leastBatchTime)
	defer cancel()
	item, calls := itemsOf[BatchStep](f, step)[0], 0
	for ; item.Status != deployment.Done; calls++ {
		item, err = f.Batch(ctx, item)
		must(t, err)
	}
	if calls < 2 || item.SoFar.Published != 2 {
		t.Errorf("%d calls gave %+v", calls, item.SoFar)
	}
}

func TestBatchWaitsForALargeFileAndOutlivesItsExecution(t *testing.T) {
	f := newFixture(t)
	f.upload("sensors/a.csv", 2000)
	f.upload("sensors/b.csv", 3)
	step, err := f.List(t.Context(), Step{Request: []byte(`{}`)})
	must(t, err)
	item := itemsOf[BatchStep](f, step)[0]
	f.status = types.ExecutionStatusRunning
	for range 2 {
		item, err = f.Batch(t.Context(), item)
		if must(t, err); item.Status != deployment.Waiting || len(f.started) != 1 {
			t.Fatalf("got %+v after %d executions", item, len(f.started))
		}
	}
	f.status = types.ExecutionStatusAborted
	item, err = f.Batch(t.Context(), item)
	if must(t, err); counts(item.SoFar.Result) != "1 published, 0 unchanged, 1 failed" || !item.SoFar.Unrecorded {
		t.Errorf("got %+v", item)
	}
}

// manyKeys lists a million files.
type manyKeys struct {
	store.Store
}

const million = 1_000_000

func (manyKeys) List(_ context.Context, prefix, after string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		last, _ := strconv.Atoi(strings.TrimPrefix(after, prefix))
		for n := max(last+1, million); n < 2*million; n++ {
			if !yield(store.Object{Key: prefix + strconv.Itoa(n)}, nil) {
				return
			}
		}
	}
}

// No batch runs, so each file counts as failed once: that is also the largest result.
func TestAMillionKeysFitTheLimitsOfStepFunctions(t *testing.T) {
	const payloadLimit, causeLimit = 256 << 10, 32 << 10
	f := newFixture(t)
	stores := f.job.Stores()
	stores.Source = manyKeys{stores.Source}
	var err error
	f.job, err = job.Open(t.Context(), f.settings.Pipeline, job.Options{Stores: &stores})
	must(t, err)

	step := Step{Run: strings.Repeat("r", 80), Request: []byte(`{}`)}
	for step.Result == nil {
		step, err = f.List(t.Context(), step)
		must(t, err)
		payload, err := json.Marshal(step)
		if must(t, err); len(payload) > payloadLimit/4 || step.Round > 5 {
			t.Fatalf("round %d has %d bytes", step.Round, len(payload))
		}
	}
	if step.Result.Failed != million || len(step.Error.Cause) > causeLimit {
		t.Errorf("%d files, with a cause of %d bytes", step.Result.Failed, len(step.Error.Cause))
	}
}
