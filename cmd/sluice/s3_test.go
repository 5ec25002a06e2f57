package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
)

// exampleServers sets up the examples that need S3, and returns their environment.
var exampleServers = map[string]func(t *testing.T, dir string) []string{
	"cross-account": func(t *testing.T, dir string) []string {
		return startMoto(t, map[string]string{"partner-exports/orders/orders.csv": filepath.Join(dir, "orders.csv")}, "analytics-lake").Env()
	},
	"select": func(t *testing.T, dir string) []string {
		return startMoto(t, map[string]string{"landing/people.csv": filepath.Join(dir, "people.csv")}, "results").Env()
	},
}

// startMoto gives a server with STS, objects by "bucket/key" copied from files, and empty buckets.
func startMoto(t *testing.T, objects map[string]string, buckets ...string) testenv.Server {
	server := testenv.Moto(t)
	for _, bucket := range buckets {
		putToMoto(t, server, bucket, nil)
	}
	for name, path := range objects {
		data, err := os.ReadFile(path)
		check(t, err)
		bucket, _, _ := strings.Cut(name, "/")
		putToMoto(t, server, bucket, nil)
		putToMoto(t, server, name, data)
	}
	return server
}

// putToMoto needs no signature, since moto checks none.
func putToMoto(t *testing.T, server testenv.Server, name string, body []byte) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, server.Endpoint+"/"+name, bytes.NewReader(body))
	check(t, err)
	request.Header.Set("Content-Type", "application/octet-stream")
	request.Header.Set("X-Amz-Acl", "public-read-write")
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Fatalf("PUT %s: %s", name, response.Status)
	}
}

func TestRolesAreAssumedWithTheirExternalIDs(t *testing.T) {
	dir := copyExample(t, "../../examples/cross-account")
	proxy := testenv.NewProxy(t, startMoto(t, map[string]string{"partner-exports/orders/orders.csv": filepath.Join(dir, "orders.csv")}, "analytics-lake"))
	var mu sync.Mutex
	var assumed []string
	proxy.Inject(func(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.Path == "/" }, 100,
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			body, _ := io.ReadAll(r.Body)
			form, _ := url.ParseQuery(string(body))
			mu.Lock()
			assumed = append(assumed, form.Get("RoleArn")+" "+form.Get("ExternalId"))
			mu.Unlock()
			r.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(w, r)
		})
	if report := load(t, proxy.Env(), filepath.Join(dir, "pipeline.yaml"))[0]; report.Written != 3 {
		t.Errorf("got %+v, want 3 rows", report)
	}
	slices.Sort(assumed)
	want := []string{"arn:aws:iam::111111111111:role/sluice-reader orders-from-partner", "arn:aws:iam::222222222222:role/sluice-writer orders-to-lake"}
	if !slices.Equal(assumed, want) {
		t.Errorf("assumed %q, want each role once: %q", assumed, want)
	}
	for _, r := range proxy.Requests(func(r *http.Request) bool { return r.URL.Path != "/" }) {
		if strings.Contains(r.Header.Get("Authorization"), testenv.AccessKey+"/") {
			t.Errorf("%s %s was signed with the caller's own key", r.Method, r.URL)
		}
	}

	proxy.Reset()
	load(t, proxy.Env(), "--from", "s3n://partner-exports/orders/", "--to", filepath.Join(dir, "copy"), "--anonymous")
	if signed := proxy.Requests(func(r *http.Request) bool { return r.Header.Get("Authorization") != "" }); len(signed) > 0 {
		t.Errorf("%d anonymous requests were signed", len(signed))
	}
}

func TestPassingFaultsOfS3EndInTheRightTable(t *testing.T) {
	server := testenv.S3(t)
	proxy, bucket := testenv.NewProxy(t, server.Server), server.Bucket(t)
	var content strings.Builder
	content.WriteString("id,k\n")
	for i := range 100_000 {
		fmt.Fprintf(&content, "%d,k%d\n", i, i%3)
	}
	upload(t, server, "s3://"+bucket+"/in/a.csv", []byte(content.String()))
	isSource := func(r *http.Request) bool {
		return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "a.csv")
	}
	proxy.Inject(isSource, 2, testenv.BreakBody(1000))
	proxy.Inject(isSource, 2, testenv.Refuse(503, "SlowDown"))
	proxy.Inject(func(r *http.Request) bool { return r.Header.Get("If-None-Match") != "" }, 2, testenv.Refuse(409, "ConditionalRequestConflict"))
	proxy.Inject(testenv.Method(http.MethodPut, "partNumber"), 2, testenv.Refuse(503, "SlowDown"))
	spec := writeSpec(t, "source: {url: s3://%s/in/}\noutput: {url: s3://%[1]s/lake/t/, partition_by: [k]}", bucket)
	load(t, proxy.Env(), spec, "--split-size", "200KB")
	got := duckdb(t, "SELECT count(*), sum(id), count(DISTINCT filename) FROM read_csv('%s/lake/t/*/*', filename=true)", filepath.Join(server.Dir, bucket))
	if got != "100000|4999950000|3" {
		t.Errorf("rows, their sum and files are %s", got)
	}
}
