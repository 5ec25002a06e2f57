package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-data/sluice/internal/testenv"
)

const bucket = "bench"

// s3Server is versitygw on loopback. It keeps each object as a file, so outputs are checked on disk.
type s3Server struct {
	dir     string
	env     []string
	direct  []string // env, without the added latency
	process *exec.Cmd
	proxy   *httptest.Server
}

func startS3(ctx context.Context, tools, dir string, latency time.Duration) (*s3Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	s := &s3Server{dir: dir, env: testenv.Server{Endpoint: "http://" + address}.Env()}
	s.process = exec.CommandContext(ctx, filepath.Join(tools, "bin", "versitygw"),
		"--port", address, "--access", testenv.AccessKey, "--secret", testenv.SecretKey, "--quiet", "--keep-alive", "posix", dir)
	s.direct, s.process.Env, s.process.Stderr = s.env, s.env, os.Stderr
	if err := errors.Join(listener.Close(), os.MkdirAll(filepath.Join(dir, bucket), 0o755)); err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	if err := awaitPort(address); err != nil {
		s.stop()
		return nil, err
	}
	if latency > 0 {
		forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
		forward.Transport = &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
		s.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(latency)
			forward.ServeHTTP(w, r)
		}))
		s.env = testenv.Server{Endpoint: s.proxy.URL}.Env()
	}
	return s, nil
}

func awaitPort(address string) (err error) {
	for range 600 {
		var conn net.Conn
		if conn, err = net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("versitygw did not start: %w", err)
}

func (s *s3Server) stop() {
	if s.proxy != nil {
		s.proxy.Close()
	}
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

func (s *s3Server) outputRoot() string { return filepath.Join(s.dir, bucket, "out") }

// stage uploads a job's input in place of the last one, and returns the job with S3 URLs.
func (b *bench) stage(ctx context.Context, j job) (job, error) {
	if err := os.RemoveAll(filepath.Join(b.s3.dir, bucket, "in")); err != nil {
		return j, err
	}
	upload := j
	upload.Output = "s3://" + bucket + "/in/" + filepath.Base(j.Source)
	if strings.HasSuffix(j.Source, "/") {
		upload.Output += "/"
	}
	cmd := b.python(ctx, "upload", upload)
	cmd.Env = append(cmd.Env, b.s3.direct...)
	_, err := cmd.Output()
	j.Source, j.Output = upload.Output, "s3://"+bucket+"/out/table"
	return j, explain(err)
}
