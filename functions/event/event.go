// Package event finds the objects that an S3 event names, however the event was delivered:
// directly, by EventBridge, or wrapped in SNS, SQS or both.
package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-lambda-go/events"
)

// Object names an object that may be new. It is only a hint: the object may have changed or gone.
type Object struct {
	Bucket string
	Key    string
}

// Message is the part of a delivery that succeeds or is retried as one.
type Message struct {
	// ID is the SQS message ID, or empty if the event did not come through a queue.
	ID      string
	Objects []Object
	// Err says why the message could not be understood.
	Err error
}

// envelope holds the fields that tell the accepted payloads apart.
type envelope struct {
	Records []record `json:"Records"`

	// S3's test event.
	Event string `json:"Event"`

	// An SNS notification as SQS gets it when raw delivery is off.
	Type    string `json:"Type"`
	Message string `json:"Message"`

	// EventBridge.
	Source     string   `json:"source"`
	DetailType string   `json:"detail-type"`
	Detail     location `json:"detail"`
}

type record struct {
	// SNS spells it EventSource, which encoding/json accepts too.
	EventSource string   `json:"eventSource"`
	EventName   string   `json:"eventName"`
	S3          location `json:"s3"`
	MessageID   string   `json:"messageId"`
	Body        string   `json:"body"`
	SNS         struct {
		Message string `json:"Message"`
	} `json:"Sns"`
}

type location struct {
	Bucket events.S3Bucket `json:"bucket"`
	Object struct {
		Key string `json:"key"`
	} `json:"object"`
}

var errUnknown = errors.New("not an S3 event: send S3 notifications or EventBridge events, bare or through SQS or SNS")

// Decode splits a Lambda payload into messages. Test events, deletions and folder markers name
// no objects.
func Decode(payload []byte) []Message {
	var batch envelope
	if json.Unmarshal(payload, &batch) != nil || len(batch.Records) == 0 || batch.Records[0].EventSource != "aws:sqs" {
		objects, err := objectsIn(payload)
		return []Message{{Objects: objects, Err: err}}
	}
	messages := make([]Message, len(batch.Records))
	for i, r := range batch.Records {
		objects, err := objectsIn([]byte(r.Body))
		messages[i] = Message{ID: r.MessageID, Objects: objects, Err: err}
	}
	return messages
}

func objectsIn(payload []byte) ([]Object, error) {
	var e envelope
	if err := json.Unmarshal(payload, &e); err != nil {
		return nil, fmt.Errorf("%w: %w", errUnknown, err)
	}
	switch {
	case e.Event == "s3:TestEvent":
		return nil, nil
	case e.Type == "Notification":
		return objectsIn([]byte(e.Message))
	case e.Source == "aws.s3":
		return e.bridged()
	case len(e.Records) == 0:
		return nil, errUnknown
	}
	var all []Object
	for _, r := range e.Records {
		objects, err := r.objects()
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

// bridged names both readings of a key with + or % in it. AWS does not document whether
// EventBridge encodes keys, and a hint too many costs only a look-up.
func (e envelope) bridged() ([]Object, error) {
	if e.DetailType != "Object Created" && e.DetailType != "Object Restore Completed" {
		return nil, nil
	}
	keys := []string{e.Detail.Object.Key}
	if decoded, err := url.QueryUnescape(keys[0]); err == nil && decoded != keys[0] {
		keys = append(keys, decoded)
	}
	return files(e.Detail.Bucket.Name, keys...)
}

func (r record) objects() ([]Object, error) {
	switch r.EventSource {
	case "aws:sns":
		return objectsIn([]byte(r.SNS.Message))
	case "aws:s3":
		if !strings.HasPrefix(r.EventName, "ObjectCreated:") && r.EventName != "ObjectRestore:Completed" {
			return nil, nil
		}
		key, err := url.QueryUnescape(r.S3.Object.Key)
		if err != nil {
			return nil, fmt.Errorf("key %q is not URL-encoded as S3 sends it: %w", r.S3.Object.Key, err)
		}
		return files(r.S3.Bucket.Name, key)
	default:
		return nil, errUnknown
	}
}

func files(bucket string, keys ...string) ([]Object, error) {
	var objects []Object
	for _, key := range keys {
		if bucket == "" || key == "" {
			return nil, errors.New("the S3 event lacks a bucket name or a key")
		}
		if !strings.HasSuffix(key, "/") {
			objects = append(objects, Object{Bucket: bucket, Key: key})
		}
	}
	return objects, nil
}
