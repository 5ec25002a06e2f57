package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"
)

// requests are counts by S3's names for them.
type requests map[string]int

// traffic is what passed the proxy.
type traffic struct {
	requests     requests
	fetched, put int64
	// execution is what a function asked Step Functions to start, if anything.
	execution *execution
}

type execution struct{ Name, Input string }

// proxy delays and counts the requests to S3, and takes note of those to start a state machine.
type proxy struct {
	latency time.Duration
	forward *httputil.ReverseProxy

	mu   sync.Mutex
	seen traffic
}

func newProxy(address string, latency time.Duration) *proxy {
	p := &proxy{latency: latency, seen: traffic{requests: requests{}}}
	p.forward = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	p.forward.Transport = &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	p.forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	p.forward.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method == http.MethodGet {
			p.note(func(t *traffic) { t.fetched += max(r.ContentLength, 0) })
		}
		return nil
	}
	return p
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	time.Sleep(p.latency)
	if strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".StartExecution") {
		var started execution
		if err := json.NewDecoder(r.Body).Decode(&started); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		p.note(func(t *traffic) { t.execution = &started })
		_, _ = io.WriteString(w, "{}")
		return
	}
	p.note(func(t *traffic) {
		t.requests[kindOf(r)]++
		t.put += max(r.ContentLength, 0)
	})
	p.forward.ServeHTTP(w, r)
}

func (p *proxy) note(change func(*traffic)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.seen)
}

// take returns the traffic since it was last called.
func (p *proxy) take() (taken traffic) {
	p.note(func(t *traffic) { taken, *t = *t, traffic{requests: requests{}} })
	return taken
}

func kindOf(r *http.Request) string {
	switch query := r.URL.Query(); {
	case r.Method == http.MethodDelete || query.Has("delete"):
		return "delete"
	case r.Method == http.MethodGet && (query.Has("list-type") || query.Has("uploads")):
		return "list"
	case query.Has("uploads"):
		return "create"
	case query.Has("partNumber"):
		return "part"
	case query.Has("uploadId"):
		return "complete"
	}
	return strings.ToLower(r.Method)
}
