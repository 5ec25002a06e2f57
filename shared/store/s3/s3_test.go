package s3_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/s3"
	"github.com/sluice-data/sluice/shared/store/storetest"
)

// open returns a store on a new bucket, behind a proxy.
func open(t testing.TB, server *testenv.S3Server, o s3.Options) (storetest.Fixture, *testenv.Proxy) {
	t.Helper()
	proxy := testenv.NewProxy(t, server.Server)
	proxy.Setenv(t)
	s, err := s3.New(t.Context(), server.Bucket(t), o)
	if err != nil {
		t.Fatal(err)
	}
	return storetest.Fixture{TB: t, Store: s}, proxy
}

func TestConformance(t *testing.T) {
	server := testenv.S3(t)
	server.Setenv(t)
	storetest.Run(t, func(t *testing.T) (store.Store, string) {
		s, err := s3.New(t.Context(), server.Bucket(t), s3.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return s, "prefix/"
	})
}

func TestListPages(t *testing.T) {
	server := testenv.S3(t)
	f, proxy := open(t, server, s3.Options{})
	for i := range 1005 {
		f.Must(os.WriteFile(filepath.Join(server.Dir, "bucket-1", fmt.Sprintf("%04d", i)), nil, 0o644))
	}
	f.Must(f.Store.Put(t.Context(), "marker/", nil))
	if names, pages := f.Names("", ""), len(proxy.Requests(testenv.Method("GET"))); len(names) != 1005 || names[1004] != "1004" || pages != 2 {
		t.Fatalf("%d names in %d pages", len(names), pages)
	}
}

func TestSmallObjectsAreCheap(t *testing.T) {
	f, proxy := open(t, testenv.S3(t), s3.Options{})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	upload := f.Upload("a", []byte("small"))
	runtime.ReadMemStats(&after)
	_, err := upload.Finish()
	f.Must(err)
	if allocated, requests := after.TotalAlloc-before.TotalAlloc, len(proxy.Requests(nil)); allocated > 64<<10 || requests != 1 {
		t.Fatalf("%d bytes allocated and %d requests", allocated, requests)
	}
}

func TestLargePartsKeepToTheirMemory(t *testing.T) {
	f, _ := open(t, testenv.S3(t), s3.Options{})
	if taken := f.Store.(*s3.Store).Lend(150 << 20); taken != (16*5+3*16)<<20 {
		t.Fatalf("took %d bytes", taken)
	}
	data := bytes.Repeat([]byte("0123456789a"), 3<<20)
	stage := func(upload store.Upload, parts int) {
		t.Helper()
		staged, err := upload.Stage()
		f.Must(err)
		f.Must(f.Store.Complete(t.Context(), staged))
		got, _, err := f.Store.Get(t.Context(), staged.Key)
		if f.Must(err); len(staged.Parts) != parts || !bytes.Equal(got, data) {
			t.Fatalf("%s has %d bytes in %d parts", staged.Key, len(got), len(staged.Parts))
		}
	}
	first, second := f.Upload("first", data), f.Upload("second", data)
	stage(first, 3)
	stage(second, 7)
	stage(f.Upload("third", data), 3)
}

func TestHeaders(t *testing.T) {
	const key = "arn:aws:kms:us-east-1:111111111111:key/1"
	f, proxy := open(t, testenv.S3(t), s3.Options{KMSKeyARN: key, RequesterPays: true})
	proxy.Inject(nil, testenv.Always, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		writes := r.Method == "PUT" && !r.URL.Query().Has("partNumber") || testenv.Method("POST", "uploads")(r)
		if r.Header.Get("X-Amz-Request-Payer") != "requester" ||
			writes != (r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id") == key) ||
			r.Method == "PUT" && (r.Header.Get("X-Amz-Checksum-Crc32") == "" || r.Header.Get("X-Amz-Content-Sha256") != "UNSIGNED-PAYLOAD") {
			t.Errorf("%s %s has the headers %v", r.Method, r.URL, r.Header)
		}
		next.ServeHTTP(w, r)
	})
	object := f.Put("a", []byte("a"))
	_, err := f.Read(object, 0, 1)
	f.Must(err)
	f.Must(f.Store.Complete(t.Context(), f.Stage("b", []byte("b"))))
	f.Must(f.Store.Abort(t.Context(), f.Stage("c", []byte("c"))))
	f.Must(f.Store.Delete(t.Context(), f.Names("", "")...))
	f.Pending("")
}

func TestAnonymous(t *testing.T) {
	f, proxy := open(t, testenv.S3(t), s3.Options{Anonymous: true})
	_, _, err := f.Store.Get(t.Context(), "private")
	wantMessage(t, err, "remove anonymous")
	if header := proxy.Requests(nil)[0].Header.Get("Authorization"); header != "" {
		t.Fatalf("signed with %s", header)
	}
}

func TestFollowsTheBucketToItsRegion(t *testing.T) {
	f, proxy := open(t, testenv.S3(t), s3.Options{Region: "eu-west-1"})
	misdirected := func(r *http.Request) bool { return strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") }
	proxy.Inject(misdirected, testenv.Always, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("X-Amz-Bucket-Region", "us-east-1")
		testenv.Refuse(301, "PermanentRedirect")(w, r, next)
	})
	f.Put("a", []byte("data"))
	f.Holds("a", []byte("data"))
	if n := len(proxy.Requests(misdirected)); n != 1 {
		t.Fatalf("%d requests went to the wrong region", n)
	}
}

// standInForSTS answers AssumeRole with the server's own keys, and counts the sessions.
func standInForSTS(proxy *testenv.Proxy, externalID string, life time.Duration) *atomic.Int64 {
	sessions := new(atomic.Int64)
	proxy.Inject(func(r *http.Request) bool { return r.URL.Path == "/" }, testenv.Always, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.FormValue("ExternalId") != externalID || r.FormValue("RoleArn") != role {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>")
			return
		}
		sessions.Add(1)
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId>
			<SecretAccessKey>%s</SecretAccessKey><SessionToken></SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			testenv.AccessKey, testenv.SecretKey, time.Now().Add(life).UTC().Format(time.RFC3339))
	})
	return sessions
}

const role = "arn:aws:iam::111111111111:role/reader"

func TestAssumedRole(t *testing.T) {
	server := testenv.S3(t)
	options := s3.Options{RoleARN: role, ExternalID: "shared-secret"}
	t.Run("once, and again when S3 calls it expired", func(t *testing.T) {
		f, proxy := open(t, server, options)
		sessions := standInForSTS(proxy, options.ExternalID, time.Hour)
		f.Put("a", []byte("a"))
		other, err := s3.New(t.Context(), server.Bucket(t), options)
		f.Must(err)
		f.Must(other.Put(t.Context(), "b", nil))
		if sessions.Load() != 1 {
			t.Fatalf("%d sessions", sessions.Load())
		}
		proxy.Inject(testenv.Method("PUT"), 1, testenv.Refuse(400, "ExpiredToken"))
		proxy.Inject(testenv.Method("HEAD"), 1, testenv.Refuse(400, "ExpiredToken"))
		f.Put("a", []byte("b"))
		if sessions.Load() != 3 {
			t.Fatalf("%d sessions after two expiries", sessions.Load())
		}
	})
	t.Run("renewed before it ends", func(t *testing.T) {
		f, proxy := open(t, server, options)
		sessions := standInForSTS(proxy, options.ExternalID, time.Minute)
		f.Put("a", []byte("a"))
		if sessions.Load() < 2 {
			t.Fatalf("%d sessions", sessions.Load())
		}
	})
	t.Run("refused", func(t *testing.T) {
		f, proxy := open(t, server, options)
		standInForSTS(proxy, "another", time.Hour)
		_, err := f.Store.Stat(t.Context(), "a")
		wantMessage(t, err, "cannot assume "+role, "external_id")
		if strings.Contains(err.Error(), options.ExternalID) || len(proxy.Requests(nil)) != 1 {
			t.Fatalf("after %d requests: %v", len(proxy.Requests(nil)), err)
		}
	})
}

func wantMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want %q in it", err, part)
		}
	}
}

func TestErrorsSayWhatToDo(t *testing.T) {
	f, proxy := open(t, testenv.S3(t), s3.Options{})
	ctx := t.Context()
	for code, want := range map[string]string{
		"AccessDenied":       "s3://bucket-1/in/a: access denied: grant the caller s3:GetObject on arn:aws:s3:::bucket-1/in/a and s3:ListBucket",
		"InvalidObjectState": "restore it",
		"InvalidAccessKeyId": "credentials are not valid",
	} {
		proxy.Inject(nil, 2, testenv.Refuse(403, code))
		_, err := f.Store.Stat(ctx, "in/a")
		wantMessage(t, err, want)
	}
	proxy.Inject(nil, testenv.Always, testenv.Refuse(400, "ExpiredToken"))
	wantMessage(t, f.Store.Put(ctx, "a", nil), "sign in again")
	proxy.Reset()

	absent, err := s3.New(ctx, "absent", s3.Options{})
	f.Must(err)
	_, _, err = absent.Get(ctx, "a")
	wantMessage(t, err, "the bucket does not exist")

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	unsigned, err := s3.New(ctx, "bucket-1", s3.Options{})
	f.Must(err)
	wantMessage(t, unsigned.Put(ctx, "a", nil), "no usable AWS credentials")
}

func TestReadAhead(t *testing.T) {
	f, proxy := open(t, testenv.S3(t), s3.Options{})
	data := storetest.Noise(24 << 20)
	object := f.Put("a", data)
	const budget = 4 << 20
	read := func(size int) {
		t.Helper()
		body := store.ReadAhead(t.Context(), f.Store, object, 7, object.Size, budget)
		defer body.Close()
		got, err := io.ReadAll(io.LimitReader(body, int64(size)))
		if err != nil || !bytes.Equal(got, data[7:7+size]) {
			t.Fatalf("wrong content in %d bytes: %v", len(got), err)
		}
	}

	proxy.Reset()
	if read(256 << 10); len(proxy.Requests(nil)) != 1 || proxy.Sent.Load() > 512<<10 {
		t.Fatalf("a glance cost %d requests and %d bytes", len(proxy.Requests(nil)), proxy.Sent.Load())
	}

	// The sixth request is answered only once a later one has come.
	proxy.Reset()
	overtaken := make(chan struct{})
	proxy.Inject(nil, 5, testenv.Delay(0))
	proxy.Inject(nil, 1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		select {
		case <-overtaken:
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
			t.Error("requests are made one at a time")
		}
	})
	proxy.Inject(nil, 1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		close(overtaken)
		next.ServeHTTP(w, r)
	})
	read(len(data) - 7)

	proxy.Reset()
	if read(8 << 20); proxy.Sent.Load() > 8<<20+budget {
		t.Fatalf("fetched %d bytes, beyond the budget", proxy.Sent.Load())
	}
}

// BenchmarkReadAhead feeds a consumer that takes 100 MiB/s, with and without latency.
func BenchmarkReadAhead(b *testing.B) {
	f, proxy := open(b, testenv.S3(b), s3.Options{})
	object, err := f.Upload("a", storetest.Noise(256<<20)).Finish()
	f.Must(err)
	block := make([]byte, 256<<10)
	for _, latency := range []time.Duration{0, 30 * time.Millisecond} {
		b.Run(latency.String(), func(b *testing.B) {
			proxy.Reset()
			proxy.Inject(nil, testenv.Always, testenv.Delay(latency))
			b.SetBytes(object.Size)
			for b.Loop() {
				body := store.ReadAhead(b.Context(), f.Store, object, 0, object.Size, 16<<20)
				for range object.Size / int64(len(block)) {
					if _, err := io.ReadFull(body, block); err != nil {
						b.Fatal(err)
					}
					time.Sleep(2500 * time.Microsecond)
				}
				_ = body.Close()
			}
		})
	}
}
