package s3_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/s3"
	"github.com/sluice-data/sluice/shared/store/storetest"
)

var (
	gets      = testenv.Method("GET")
	puts      = testenv.Method("PUT")
	parts     = testenv.Method("PUT", "partNumber")
	completes = testenv.Method("POST", "uploadId")
)

func TestPassingFaults(t *testing.T) {
	server, data := testenv.S3(t), storetest.Noise(6<<20)
	for _, c := range []struct {
		name  string
		match testenv.Match
		times int
		fault testenv.Fault
	}{
		{"503 at first", nil, 5, testenv.Refuse(503, "SlowDown")},
		{"503 on parts", parts, 4, testenv.Refuse(503, "SlowDown")},
		{"500 on complete", completes, 2, testenv.Refuse(500, "InternalError")},
		{"error inside a 200", completes, 1, testenv.Refuse(200, "InternalError")},
		{"lost reply to a part", parts, 2, testenv.LoseReply},
		{"lost reply to complete", completes, 1, testenv.LoseReply},
		{"no reply to a part", parts, 1, testenv.Hang},
		{"no reply to a read", gets, 1, testenv.Hang},
		{"every body breaks", gets, testenv.Always, testenv.BreakBody(500_001)},
		{"body breaks at once", gets, 3, testenv.BreakBody(0)},
		{"body stalls", gets, 1, testenv.StallBody(1000)},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, proxy := open(t, server, s3.Options{StallTimeout: time.Second})
			proxy.Inject(c.match, c.times, c.fault)
			f.Must(f.Store.Complete(t.Context(), f.Stage("a", data)))
			object, err := f.Store.Stat(t.Context(), "a")
			f.Must(err)
			got, err := f.Read(object, 1, object.Size)
			f.Must(err)
			if !bytes.Equal(got, data[1:]) {
				t.Fatalf("read %d wrong bytes", len(got))
			}
			if len(proxy.Requests(nil)) <= 6 || proxy.Sent.Load() > object.Size*3/2 {
				t.Fatalf("%d requests and %d bytes: want retries, that resume where they broke off", len(proxy.Requests(nil)), proxy.Sent.Load())
			}
		})
	}
}

func TestSwapUnderFaults(t *testing.T) {
	f, proxy := open(t, testenv.S3(t), s3.Options{})
	proxy.Inject(puts, 2, testenv.Refuse(409, "ConditionalRequestConflict"))
	etag, err := f.Store.Swap(t.Context(), "entry", []byte("first"), "")
	f.Must(err)

	proxy.Inject(puts, 1, testenv.LoseReply)
	_, err = f.Store.Swap(t.Context(), "entry", []byte("second"), etag)
	f.Fails(err, store.ErrConflict)
	proxy.Inject(gets, 2, testenv.BreakBody(3))
	f.Holds("entry", []byte("second"))
}

func TestOverwriteBeforeResume(t *testing.T) {
	f, proxy := open(t, testenv.S3(t), s3.Options{})
	object := f.Put("a", []byte("0123456789"))
	proxy.Inject(gets, 1, testenv.BreakBody(4))
	body, err := f.Store.Read(t.Context(), object, 0, 10)
	f.Must(err)
	defer body.Close()
	f.Put("a", []byte("abcdefghij"))
	got, err := io.ReadAll(body)
	f.Fails(err, store.ErrChanged)
	if string(got) != "0123" {
		t.Fatalf("read %q", got)
	}
}

func TestLostConnectionIsNoEndOfFile(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	f, proxy := open(t, testenv.S3(t), s3.Options{})
	object := f.Put("a", []byte("0123456789"))
	for _, fault := range []testenv.Fault{testenv.LoseReply, testenv.BreakBody(0)} {
		proxy.Reset()
		proxy.Inject(gets, testenv.Always, fault)
		_, err := f.Read(object, 0, 10)
		wantMessage(t, err, "check the network")
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
			t.Fatalf("%v would pass for the end of the file", err)
		}
	}
}

func TestFailedUploadLeavesNothing(t *testing.T) {
	server := testenv.S3(t)
	corrupt := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		body[0]++
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	}
	for want, fault := range map[string]testenv.Fault{"grant the caller s3:PutObject": testenv.Refuse(403, "AccessDenied"), "BadDigest": corrupt} {
		f, proxy := open(t, server, s3.Options{})
		proxy.Inject(parts, testenv.Always, fault)
		_, err := f.Upload("a", []byte("data")).Stage()
		wantMessage(t, err, want)
		if pending := f.Pending(""); pending != nil {
			t.Fatalf("left %v", pending)
		}
	}
}
