package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sluice-data/sluice/internal/testenv"
)

const bucket, workBucket = "bench", "work"

// s3Server is versitygw on loopback. It keeps each object as a file, so outputs are checked on disk.
type s3Server struct {
	dir, address string
	env          []string
	client       *s3.Client // without the added latency
	process      *exec.Cmd
	proxy        *proxy
	front        *httptest.Server // serves the proxy
}

func startS3(ctx context.Context, tools, dir string) (*s3Server, error) {
	address, err := testenv.FreeAddress()
	if err != nil {
		return nil, err
	}
	s := &s3Server{dir: dir, address: address, env: testenv.Server{Endpoint: "http://" + address}.Env()}
	s.process = exec.CommandContext(ctx, filepath.Join(tools, "bin", "versitygw"),
		"--port", address, "--access", testenv.AccessKey, "--secret", testenv.SecretKey, "--quiet", "--keep-alive", "posix", dir)
	s.process.Env, s.process.Stderr = s.env, os.Stderr
	s.client = s3.New(s3.Options{
		BaseEndpoint: new("http://" + address), Region: "us-east-1", UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(testenv.AccessKey, testenv.SecretKey, ""),
	})
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, workBucket), 0o755), os.MkdirAll(filepath.Join(dir, bucket), 0o755)); err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	if err := awaitPort(address); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// addProxy sends all later requests through a proxy, except those that stage an input.
func (s *s3Server) addProxy(latency time.Duration) {
	s.proxy = newProxy(s.address, latency)
	s.front = httptest.NewServer(s.proxy)
	s.env = testenv.Server{Endpoint: s.front.URL}.Env()
}

func awaitPort(address string) (err error) {
	for range 3000 {
		var conn net.Conn
		if conn, err = net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
		time.Sleep(10 * time.Millisecond)
	}
	return fmt.Errorf("nothing came to listen on %s: %w", address, err)
}

func (s *s3Server) stop() {
	if s.front != nil {
		s.front.Close()
	}
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

func (s *s3Server) inputRoot() string  { return filepath.Join(s.dir, bucket, "in") }
func (s *s3Server) outputRoot() string { return filepath.Join(s.dir, bucket, "out") }

// stage uploads a job's input in place of the last one, and returns the job with S3 URLs.
func (s *s3Server) stage(ctx context.Context, j job) (job, error) {
	if err := os.RemoveAll(s.inputRoot()); err != nil {
		return j, err
	}
	parent := filepath.Dir(filepath.Clean(j.Source))
	key := func(path string) string { return "in" + filepath.ToSlash(strings.TrimPrefix(path, parent)) }
	err := eachFile(j.Source, func(file *os.File) error {
		_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: new(bucket), Key: new(key(file.Name())), Body: file})
		return err
	})
	j.Source, j.Output = "s3://"+bucket+"/"+key(j.Source), "s3://"+bucket+"/out/table"
	return j, err
}
