package testenv

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy stands between an SDK and a server, counts what passes and injects faults.
type Proxy struct {
	Server
	// Sent counts the bytes of response bodies.
	Sent atomic.Int64

	mu       sync.Mutex
	rules    []*rule
	requests []*http.Request
}

// Fault handles a request in place of the server, which is next.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Match selects requests. The nil Match selects all.
type Match func(r *http.Request) bool

type rule struct {
	match Match
	left  int
	fault Fault
}

// Always is the number of times for a fault that never ends.
const Always = -1

// NewProxy starts a proxy in front of a server. Use its Env or Setenv in place of the server's.
func NewProxy(t testing.TB, target Server) *Proxy {
	t.Helper()
	address, err := url.Parse(target.Endpoint)
	if err != nil {
		t.Fatal(err)
	}
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64}
	forward := &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(address)
		r.Out.Host = r.In.Host // it is signed
	}}
	p := &Proxy{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		counted := bodyFilter{w, func(data []byte) (int, error) {
			p.Sent.Add(int64(len(data)))
			return w.Write(data)
		}}
		if fault := p.admit(r); fault != nil {
			fault(counted, r, forward)
		} else {
			forward.ServeHTTP(counted, r)
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	p.Endpoint = server.URL
	return p
}

// admit records a request and returns the fault for it, if any.
func (p *Proxy) admit(r *http.Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, &http.Request{Method: r.Method, URL: r.URL, Header: r.Header.Clone()})
	for _, rule := range p.rules {
		if rule.left != 0 && (rule.match == nil || rule.match(r)) {
			rule.left--
			return rule.fault
		}
	}
	return nil
}

// Inject applies a fault to the next matching requests, so many times. Earlier rules come first.
func (p *Proxy) Inject(match Match, times int, fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, &rule{match, times, fault})
}

// Reset drops the faults and the counts.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules, p.requests = nil, nil
	p.Sent.Store(0)
}

// Requests returns the matching requests so far, without their bodies.
func (p *Proxy) Requests(match Match) []*http.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(r *http.Request) bool { return match != nil && !match(r) })
}

// Method selects the requests that have a method and all of the query parameters.
func Method(method string, parameters ...string) Match {
	return func(r *http.Request) bool {
		return r.Method == method && !slices.ContainsFunc(parameters, func(name string) bool { return !r.URL.Query().Has(name) })
	}
}

// Refuse answers with an S3 error, such as 503 SlowDown, 409 ConditionalRequestConflict or
// 400 ExpiredToken.
func Refuse(status int, code string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected</Message></Error>", code)
	}
}

// LoseReply lets the server act, then drops the connection.
func LoseReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// Delay adds latency.
func Delay(latency time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		time.Sleep(latency)
		next.ServeHTTP(w, r)
	}
}

// BreakBody drops the connection after so many bytes of the answer's body.
func BreakBody(after int) Fault { return cutBody(after, false) }

// StallBody goes silent after so many bytes of the answer's body.
func StallBody(after int) Fault { return cutBody(after, true) }

func cutBody(after int, stall bool) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		left := after
		next.ServeHTTP(bodyFilter{w, func(data []byte) (int, error) {
			if len(data) <= left {
				left -= len(data)
				return w.Write(data)
			}
			_, _ = w.Write(data[:left])
			_ = http.NewResponseController(w).Flush()
			if stall {
				<-r.Context().Done()
			}
			panic(http.ErrAbortHandler)
		}}, r)
	}
}

type bodyFilter struct {
	http.ResponseWriter
	write func([]byte) (int, error)
}

func (f bodyFilter) Write(data []byte) (int, error) { return f.write(data) }

// Unwrap lets an http.ResponseController reach the connection.
func (f bodyFilter) Unwrap() http.ResponseWriter { return f.ResponseWriter }
