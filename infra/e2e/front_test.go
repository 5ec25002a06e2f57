package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
)

// front stands before moto. It sends Lambda invocations to the emulators, records what the
// functions ask of AWS, and injects faults.
type front struct {
	mu       sync.Mutex
	moto     *url.URL
	slots    map[deployment.Function]chan string // free emulators: each takes one invocation at a time
	sessions map[string]string                   // role ARNs by access key
	calls    []call
	invoked  map[deployment.Function]int
	// crashes are the error types with which the next invocations of work end. "" spares one.
	crashes []string
	// workersDenied makes S3 refuse work's reads of the source.
	workersDenied bool
}

// call is one request that a function sent.
type call struct {
	function deployment.Function
	role     string // the assumed role, or "" for the function's own
	request  *http.Request
	body     []byte
	status   int
}

func (f *front) with(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// listen returns an endpoint for one function, or for everyone else if that is "".
func (f *front) listen(t *testing.T, function deployment.Function) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/invocations") {
			f.serveInvocation(w, r)
		} else {
			f.forward(w, r, function)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

var (
	signer  = regexp.MustCompile(`Credential=([^/]+)/[^/]+/[^/]+/([^/]+)/`) // access key, service
	session = regexp.MustCompile(`<AccessKeyId>([^<]+)`)
)

func (f *front) forward(w http.ResponseWriter, r *http.Request, function deployment.Function) {
	var moto *url.URL
	var denied bool
	f.with(func() { moto, denied = f.moto, f.workersDenied })
	proxy := httputil.NewSingleHostReverseProxy(moto)
	if function == "" {
		proxy.ServeHTTP(w, r)
		return
	}
	if denied && function == deployment.Work && strings.HasPrefix(r.URL.Path, "/landing/") {
		http.Error(w, "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>", http.StatusForbidden)
		return
	}
	body, _ := io.ReadAll(r.Body) // moto refuses a short one
	r.Body = io.NopCloser(bytes.NewReader(body))
	proxy.ModifyResponse = func(response *http.Response) error {
		answer, err := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(answer))
		f.with(func() {
			signed := signer.FindStringSubmatch(r.Header.Get("Authorization"))
			if key := session.FindSubmatch(answer); signed[2] == "sts" && key != nil {
				form, _ := url.ParseQuery(string(body))
				f.sessions[string(key[1])] = form.Get("RoleArn")
			}
			f.calls = append(f.calls, call{function, f.sessions[signed[1]], r, body, response.StatusCode})
		})
		return err
	}
	proxy.ServeHTTP(w, r)
}

func (f *front) serveInvocation(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimSuffix(r.URL.Path, "/invocations")
	answer, err := f.invoke(deployment.Function(name[strings.LastIndex(name, "-")+1:]), r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	// The emulator leaves out the header by which Lambda marks an error.
	var failure struct{ ErrorType string }
	if json.Unmarshal(answer, &failure) == nil && failure.ErrorType != "" {
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
	}
	_, _ = w.Write(answer)
}

func (f *front) invoke(function deployment.Function, payload io.Reader) ([]byte, error) {
	var slots chan string
	var crash string
	f.with(func() {
		f.invoked[function]++
		slots = f.slots[function]
		if function == deployment.Work && len(f.crashes) > 0 {
			crash, f.crashes = f.crashes[0], f.crashes[1:]
		}
	})
	emulator := <-slots
	defer func() { slots <- emulator }()
	answer, err := testenv.Invoke(emulator, payload)
	if crash != "" { // the work is done, so the retry does it a second time
		answer = fmt.Appendf(nil, `{"errorType":%q,"errorMessage":"injected"}`, crash)
	}
	return answer, err
}
