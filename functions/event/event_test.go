package event_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/sluice-data/sluice/functions/event"
	"github.com/sluice-data/sluice/internal/testenv"
)

func objects(t *testing.T, payload []byte) []event.Object {
	t.Helper()
	var all []event.Object
	for _, message := range event.Decode(payload) {
		if message.Err != nil {
			t.Fatal(message.Err)
		}
		all = append(all, message.Objects...)
	}
	return all
}

func wantFile(t *testing.T, path string, want []event.Object) {
	t.Helper()
	payload, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got := objects(t, payload); !slices.Equal(got, want) {
		t.Errorf("%s names %v, want %v", path, got, want)
	}
}

func TestSampleEvents(t *testing.T) {
	for folder, want := range map[string][]event.Object{
		"upload":  {{Bucket: "landing", Key: "sensors/day 1.csv"}},
		"ignored": nil,
	} {
		paths, _ := filepath.Glob("../../events/" + folder + "/*.json")
		if len(paths) == 0 {
			t.Fatalf("no events in %s", folder)
		}
		for _, path := range paths {
			wantFile(t, path, want)
		}
	}
}

func TestEventsPublishedByAWS(t *testing.T) {
	happyFace := []event.Object{{Bucket: "sourcebucket", Key: "Happy Face.jpg"}}
	for name, want := range map[string][]event.Object{
		"s3-event.json":                                    happyFace,
		"s3-event-with-decoded.json":                       happyFace,
		"s3EventDecodedKey.json":                           happyFace,
		"s3EventDeleteObject.json":                         nil,
		"s3SqsEvent.json":                                  {{Bucket: "xxx", Key: "test.pdf"}},
		"s3EventBridgeNotificationObjectCreatedEvent.json": {{Bucket: "example-bucket", Key: "IMG_m7fzo3.jpg"}},
	} {
		wantFile(t, testenv.Data(t, "aws-events/"+name), want)
	}
}

func direct(key string) string {
	return `{"Records":[{"eventSource":"aws:s3","eventName":"ObjectCreated:Copy","s3":{"bucket":{"name":"b"},"object":{"key":"` + key + `"}}}]}`
}

func bridged(kind, key string) string {
	return `{"source":"aws.s3","detail-type":"` + kind + `","detail":{"bucket":{"name":"b"},"object":{"key":"` + key + `"}}}`
}

func TestKeys(t *testing.T) {
	for payload, want := range map[string][]string{
		direct("in/d%3D1/a+b%2Bc%2520.csv"):          {"in/d=1/a b+c%20.csv"},
		direct("in%2F%C3%A9.csv"):                    {"in/é.csv"},
		direct("in%2Ffolder%2F"):                     nil,
		bridged("Object Created", "in/a+b.csv"):      {"in/a+b.csv", "in/a b.csv"},
		bridged("Object Created", "in/100%.csv"):     {"in/100%.csv"},
		bridged("Object Created", "in/folder/"):      nil,
		bridged("Object Restore Completed", "a.csv"): {"a.csv"},
		bridged("Object Tags Added", "a.csv"):        nil,
		bridged("Object Deleted", "a.csv"):           nil,
	} {
		var got []string
		for _, object := range objects(t, []byte(payload)) {
			got = append(got, object.Key)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s names %q, want %q", payload, got, want)
		}
	}
}

func TestOtherPayloadsAreRefused(t *testing.T) {
	for payload, want := range map[string]string{
		`hello`:          "not an S3 event",
		`{}`:             "not an S3 event",
		`[1]`:            "not an S3 event",
		`{"Records":[]}`: "not an S3 event",
		`{"Records":[{"eventSource":"aws:kinesis"}]}`: "not an S3 event",
		direct("100%"): "not URL-encoded",
		direct(""):     "lacks a bucket name or a key",
	} {
		messages := event.Decode([]byte(payload))
		if len(messages) != 1 || messages[0].Err == nil || !strings.Contains(messages[0].Err.Error(), want) {
			t.Errorf("%s gave %+v, want an error with %q", payload, messages, want)
		}
	}
}

func TestOneBadMessageSparesTheRestOfItsBatch(t *testing.T) {
	payload, err := json.Marshal(events.SQSEvent{Records: []events.SQSMessage{
		{EventSource: "aws:sqs", MessageId: "bad", Body: "hello"},
		{EventSource: "aws:sqs", MessageId: "good", Body: direct("a.csv")},
	}})
	if err != nil {
		t.Fatal(err)
	}
	got := event.Decode(payload)
	if len(got) != 2 || got[0].ID != "bad" || got[0].Err == nil || got[1].ID != "good" || got[1].Err != nil || len(got[1].Objects) != 1 {
		t.Errorf("got %+v", got)
	}
}
