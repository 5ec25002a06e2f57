package handler

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
)

// fixture is the handlers over a real S3 server. The state machines run in infra/e2e; here the
// tests call the handlers one by one, to reach what is hard to provoke there.
type fixture struct {
	*Handlers
	t     *testing.T
	proxy *testenv.Proxy
	logs  bytes.Buffer

	alerts  []string
	started []*sfn.StartExecutionInput
	status  types.ExecutionStatus // of every execution
}

const splitSize = 4096

func newFixture(t *testing.T) *fixture {
	server := testenv.S3(t)
	for _, name := range []string{"landing", "lake"} {
		must(t, os.Mkdir(filepath.Join(server.Dir, name), 0o755))
	}
	f := &fixture{t: t, proxy: testenv.NewProxy(t, server.Server)}
	f.proxy.Setenv(t)
	pipeline, err := spec.Parse([]byte(`
source: {url: s3://landing/sensors/}
columns: {id: int}
output: {url: s3://lake/sensors/, format: csv, compression: none, header: false}`), "sensors.yaml")
	must(t, err)
	f.Handlers, err = New(t.Context(), Settings{
		Pipeline: pipeline, FileName: "my sensors.yaml", WorkBucket: "work", Log: &f.logs,
		Job: job.Options{Epoch: time.Now().Add(-time.Minute), SplitSize: splitSize},
	})
	must(t, err)
	f.work, f.topic, f.machine = &memory{objects: map[string][]byte{}}, f, f
	return f
}

func (f *fixture) Publish(_ context.Context, in *sns.PublishInput, _ ...func(*sns.Options)) (*sns.PublishOutput, error) {
	f.alerts = append(f.alerts, *in.Message)
	return &sns.PublishOutput{}, nil
}

func (f *fixture) StartExecution(_ context.Context, in *sfn.StartExecutionInput, _ ...func(*sfn.Options)) (*sfn.StartExecutionOutput, error) {
	f.started = append(f.started, in)
	return &sfn.StartExecutionOutput{}, nil
}

func (f *fixture) DescribeExecution(context.Context, *sfn.DescribeExecutionInput, ...func(*sfn.Options)) (*sfn.DescribeExecutionOutput, error) {
	return &sfn.DescribeExecutionOutput{Status: f.status}, nil
}

// memory is a work bucket quick enough for a million keys.
type memory struct {
	sync.Mutex
	objects map[string][]byte
}

func (m *memory) Get(_ context.Context, key string) ([]byte, string, error) {
	m.Lock()
	defer m.Unlock()
	if data, ok := m.objects[key]; ok {
		return data, "", nil
	}
	return nil, "", store.ErrNotFound
}

func (m *memory) Put(_ context.Context, key string, data []byte) error {
	m.Lock()
	defer m.Unlock()
	m.objects[key] = data
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ids(rows int) (lines []string) {
	for id := range rows {
		lines = append(lines, fmt.Sprintf("%d\n", 100000+id))
	}
	return lines
}

func (f *fixture) upload(key string, rows int) { f.put(key, "id\n"+strings.Join(ids(rows), "")) }

func (f *fixture) put(key, text string) {
	must(f.t, f.job.Stores().Source.Put(f.t.Context(), key, []byte(text)))
}

func (f *fixture) wantRows(rows int) {
	f.t.Helper()
	table := f.job.Stores().Table
	var got []string
	for object, err := range table.List(f.t.Context(), "sensors/", "") {
		must(f.t, err)
		data, _, err := table.Get(f.t.Context(), object.Key)
		must(f.t, err)
		got = slices.AppendSeq(got, strings.Lines(string(data)))
	}
	if slices.Sort(got); !slices.Equal(got, ids(rows)) {
		f.t.Fatalf("the table has %d rows, want the first %d ids", len(got), rows)
	}
}

func uploadEvent(key string) json.RawMessage {
	quoted, _ := json.Marshal(key)
	return fmt.Appendf(nil, `{"source":"aws.s3","detail-type":"Object Created","detail":{"bucket":{"name":"landing"},"object":{"key":%s}}}`, quoted)
}

func itemsOf[Item any](f *fixture, step Step) []Item {
	items, err := read[[]Item](f.t.Context(), f.work, step.Items)
	must(f.t, err)
	return items
}

// advanceOnce also does the round's work.
func (f *fixture) advanceOnce(step Step) Step {
	step, err := f.Advance(f.t.Context(), step)
	must(f.t, err)
	if step.Status == deployment.More {
		for _, item := range itemsOf[WorkItem](f, step) {
			_, err := f.Work(f.t.Context(), item)
			must(f.t, err)
		}
	}
	return step
}

func (f *fixture) finish(step Step) Step {
	for step = f.advanceOnce(step); step.Status == deployment.More; {
		step = f.advanceOnce(step)
	}
	return step
}

// reprocess takes a request whose files are small to its end.
func (f *fixture) reprocess(request []byte) deployment.Result {
	step := Step{Run: "run", Request: request}
	for {
		var err error
		step, err = f.List(f.t.Context(), step)
		if must(f.t, err); step.Status != deployment.More {
			return *step.Result
		}
		for _, item := range itemsOf[BatchStep](f, step) {
			_, err = f.Batch(f.t.Context(), item)
			must(f.t, err)
		}
	}
}
