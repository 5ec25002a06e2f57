package handler

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda/messages"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
)

func samples(t *testing.T, folder string) map[string][]byte {
	paths, _ := filepath.Glob("../../events/" + folder + "/*.json")
	if len(paths) == 0 {
		t.Fatalf("no events in %s", folder)
	}
	payloads := map[string][]byte{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		payloads[filepath.Base(path)] = data
	}
	return payloads
}

func (f *fixture) deliver(ctx context.Context, payload []byte) {
	f.t.Helper()
	if answer, err := f.Dispatch(ctx, payload); err != nil || len(answer.BatchItemFailures) > 0 {
		f.t.Fatalf("dispatch gave %v, %v\n%s", answer, err, &f.logs)
	}
}

func inLanding(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/landing/") }

func TestSampleEvents(t *testing.T) {
	f := newFixture(t)
	for _, payload := range samples(t, "ignored") {
		f.deliver(t.Context(), payload)
	}
	f.deliver(t.Context(), uploadEvent("elsewhere/a.csv"))
	f.deliver(t.Context(), uploadEvent("sensors/_temporary/a.csv"))
	if requests := f.proxy.Requests(nil); len(requests) > 0 {
		t.Errorf("ignored events made %d requests", len(requests))
	}

	rows, uploads := 0, samples(t, "upload")
	for _, payload := range uploads {
		rows++
		f.upload("sensors/day 1.csv", rows)
		f.deliver(t.Context(), payload)
		f.wantRows(rows)
	}
	for _, payload := range uploads {
		f.deliver(t.Context(), payload)
	}
	f.wantRows(rows)
	if loads := strings.Count(f.logs.String(), "file published"); loads != rows || len(f.started) > 0 {
		t.Errorf("%d loads and %d executions for %d small uploads", loads, len(f.started), rows)
	}
}

func TestOnlyFailedMessagesAreRetried(t *testing.T) {
	f := newFixture(t)
	f.upload("sensors/good.csv", 3)
	f.upload("sensors/denied.csv", 3)
	f.put("sensors/bad.csv", "id\nx\n")
	f.proxy.Inject(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "denied.csv") }, testenv.Always, testenv.Refuse(403, "AccessDenied"))
	batch := events.SQSEvent{Records: []events.SQSMessage{{EventSource: "aws:sqs", MessageId: "junk", Body: "hello"}}}
	for _, name := range []string{"denied", "good", "bad", "deleted"} {
		batch.Records = append(batch.Records, events.SQSMessage{EventSource: "aws:sqs", MessageId: name, Body: string(uploadEvent("sensors/" + name + ".csv"))})
	}
	payload, err := json.Marshal(batch)
	must(t, err)
	answer, err := f.Dispatch(t.Context(), payload)
	must(t, err)
	if want := []events.SQSBatchItemFailure{{ItemIdentifier: "junk"}, {ItemIdentifier: "denied"}}; !slices.Equal(answer.BatchItemFailures, want) {
		t.Errorf("got %v, want %v", answer.BatchItemFailures, want)
	}
	f.wantRows(3)
	if len(f.alerts) != 1 || !strings.Contains(f.alerts[0], "bad.csv") {
		t.Errorf("the alerts are %q", f.alerts)
	}
	if _, err := f.Dispatch(t.Context(), uploadEvent("sensors/denied.csv")); err == nil {
		t.Error("without a queue, only an error makes Lambda retry")
	}
}

func TestSmallFileThatRunsOutOfTimeIsHandedOn(t *testing.T) {
	f := newFixture(t)
	f.upload("sensors/slow.csv", 10)
	f.proxy.Inject(func(r *http.Request) bool { return inLanding(r) && r.Method == http.MethodGet }, testenv.Always, testenv.Hang)
	ctx, cancel := context.WithTimeout(t.Context(), reserve+time.Second)
	defer cancel()
	f.deliver(ctx, uploadEvent("sensors/slow.csv"))
	f.wantRows(0)
	if len(f.started) != 1 || len(f.alerts) > 0 {
		t.Fatalf("%d executions, and the alerts %q", len(f.started), f.alerts)
	}
	f.proxy.Reset()
	f.finish(Step{Run: *f.started[0].Name, Request: []byte(*f.started[0].Input)})
	f.wantRows(10)
}

func largeFile(f *fixture, rows int) Step {
	f.upload("sensors/large.csv", rows)
	return Step{Run: "run", Request: []byte(`{"key":"sensors/large.csv"}`)}
}

func TestSmallGzipIsNotSplit(t *testing.T) {
	f := newFixture(t)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte("id\n"))
	for lines := range slices.Chunk(ids(1500), 500) { // an index can only cut between blocks
		_, _ = w.Write([]byte(strings.Join(lines, "")))
		must(t, w.Flush())
	}
	must(t, w.Close())
	f.put("sensors/a.csv.gz", packed.String())
	_, err := f.Dispatch(t.Context(), uploadEvent("sensors/a.csv.gz"))
	must(t, err)
	f.wantRows(1500)
	if spills := f.proxy.Requests(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/scratch/") }); len(spills) > 0 {
		t.Errorf("%d requests went to scratch space", len(spills))
	}
}

func TestExecutionNames(t *testing.T) {
	f := newFixture(t)
	event := uploadEvent("sensors/large.csv")
	step := largeFile(f, 2000)
	f.deliver(t.Context(), event)
	f.deliver(t.Context(), event)
	step.Error = &StateError{"Sandbox.Timedout", "Task timed out"}
	f.finish(step)
	f.deliver(t.Context(), event)
	if first, duplicate, retry := *f.started[0].Name, *f.started[1].Name, *f.started[2].Name; first != duplicate || first == retry {
		t.Errorf("first %s, its duplicate %s, after a failure %s", first, duplicate, retry)
	}
}

func TestEveryStepMayRunTwice(t *testing.T) {
	f := newFixture(t)
	step := largeFile(f, 2000)
	for step.Result == nil {
		f.advanceOnce(step)
		step = f.advanceOnce(step)
	}
	f.wantRows(2000)
	if step.Status != deployment.Done {
		t.Errorf("ended as %+v", step.Error)
	}
}

func TestRangesGrowWithAHugeFile(t *testing.T) {
	for splits, want := range map[int]int{20: 20, 70: 35, 200: 50} {
		f, rows := newFixture(t), (splits*splitSize-len("id\n"))/len(ids(1)[0])
		step := f.advanceOnce(largeFile(f, rows))
		if got := len(itemsOf[WorkItem](f, step)); got != want {
			t.Errorf("%d times the split size gave %d ranges, want %d", splits, got, want)
		}
		f.finish(step)
		f.wantRows(rows)
	}
}

func TestMissingResultsAreHandedOutAgainButNotForEver(t *testing.T) {
	f := newFixture(t)
	step, err := f.Advance(t.Context(), largeFile(f, 2000))
	must(t, err)
	for _, item := range itemsOf[WorkItem](f, step)[1:] {
		_, err := f.Work(t.Context(), item)
		must(t, err)
	}
	again, err := f.Advance(t.Context(), step)
	must(t, err)
	if items := itemsOf[WorkItem](f, again); len(items) != 1 {
		t.Fatalf("%d tasks for one missing result", len(items))
	}
	end, err := f.Advance(t.Context(), again)
	must(t, err)
	if end.Status != deployment.Failed || len(f.alerts) != 1 || !strings.Contains(f.alerts[0], "a worker kept failing") {
		t.Errorf("ended as %+v with the alerts %q", end, f.alerts)
	}
	f.wantRows(0)
}

func TestOverwriteInMidLoadLoadsTheNewFile(t *testing.T) {
	f := newFixture(t)
	step, err := f.Advance(t.Context(), largeFile(f, 2000))
	must(t, err)
	largeFile(f, 1500)
	for _, item := range itemsOf[WorkItem](f, step) {
		_, err := f.Work(t.Context(), item)
		must(t, err)
	}
	f.finish(step)
	f.wantRows(1500)
}

func TestFailureIsAnnouncedEvenIfTheLedgerIsOutOfReach(t *testing.T) {
	f := newFixture(t)
	step := largeFile(f, 2000)
	f.proxy.Inject(nil, testenv.Always, testenv.Refuse(403, "AccessDenied"))
	step.Error = &StateError{"wrapError", `{"errorMessage":"no access to the lake"}`}
	if end := f.finish(step); end.Status != deployment.Failed || len(f.alerts) != 1 || !strings.Contains(f.alerts[0], "Error: no access to the lake\n") {
		t.Errorf("ended as %+v with the alerts %q", end, f.alerts)
	}
}

func TestBadInputIsNotRetried(t *testing.T) {
	f := newFixture(t)
	_, listErr := f.List(t.Context(), Step{Request: []byte(`{"forse":true}`)})
	_, advanceErr := f.Advance(t.Context(), Step{Request: []byte(`{"key":"elsewhere/a.csv"}`)})
	for _, err := range []error{listErr, advanceErr} {
		if refusal, _ := errors.AsType[messages.InvokeResponse_Error](err); refusal.Type != deployment.ErrorBadRequest {
			t.Errorf("got %v", err)
		}
	}
}

func TestRetryCommandSurvivesAShell(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a.csv", "it's $HOME `x`; [1]*{a,b}\\?.csv", "line\nbreak/é.csv"} {
		out, err := exec.Command("sh", "-c", `sluice() { printf '%s\0' "$@"; }; `+f.retryCommand("sensors/"+name)).Output()
		must(t, err)
		words := strings.Split(string(out), "\x00")
		if len(words) != 5 || words[1] != "my sensors.yaml" || !doublestar.MatchUnvalidated(words[3], name) || doublestar.MatchUnvalidated(words[3], "x"+name) {
			t.Errorf("%q became %q", name, words)
		}
	}
}

func TestMetricsFollowTheEmbeddedFormat(t *testing.T) {
	f := newFixture(t)
	f.upload("sensors/a.csv", 3)
	f.deliver(t.Context(), uploadEvent("sensors/a.csv"))
	var members map[string]json.RawMessage
	var line struct {
		AWS struct {
			Timestamp         int64
			CloudWatchMetrics []struct {
				Namespace  string
				Dimensions [][]string
				Metrics    []struct{ Name, Unit string }
			}
		} `json:"_aws"`
	}
	must(t, errors.Join(json.Unmarshal(f.logs.Bytes(), &members), json.Unmarshal(f.logs.Bytes(), &line)))
	directive := line.AWS.CloudWatchMetrics[0]
	got := []string{directive.Namespace, string(members[directive.Dimensions[0][0]])}
	for _, m := range directive.Metrics[:4] {
		got = append(got, m.Name+"="+string(members[m.Name]))
	}
	want := []string{"Sluice", `"sensors"`, "FilesPublished=1", "RowsWritten=3", "RowsRejected=0", "SourceBytes=24"}
	if !slices.Equal(got, want) || members["LagSeconds"] == nil || time.Since(time.UnixMilli(line.AWS.Timestamp)).Abs() > time.Hour {
		t.Errorf("got %q from %s", got, &f.logs)
	}
}
