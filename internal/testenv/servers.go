package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// The dummy credentials that the servers accept.
const (
	AccessKey = "testing"
	SecretKey = "testingsecret"
)

// Server is a stand-in for AWS on loopback. It stops when its test ends.
type Server struct {
	Endpoint string // such as http://127.0.0.1:41234
}

// Env lists, as NAME=value, the variables that point an AWS SDK at the server and nowhere else.
func (s Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint,
		"AWS_ENDPOINT_URL_S3=" + s.Endpoint,
		"AWS_ENDPOINT_URL_STS=" + s.Endpoint,
		"AWS_ENDPOINT_URL_GLUE=" + s.Endpoint,
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"AWS_ACCESS_KEY_ID=" + AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_SESSION_TOKEN=",
		"AWS_PROFILE=",
		"AWS_REGION=us-east-1",
		"AWS_DEFAULT_REGION=us-east-1",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Setenv applies Env to this process until the test ends.
func (s Server) Setenv(t testing.TB) {
	for _, pair := range s.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// S3Server is a running versitygw.
type S3Server struct {
	Server
	// Dir holds a folder per bucket and a file per object, so any reader can open them.
	Dir     string
	buckets atomic.Int64
}

// S3 starts an empty S3 server. Call Setenv, or pass Env to a child process, to use it.
func S3(t testing.TB) *S3Server {
	t.Helper()
	tool, dir := Tool(t, "bin/versitygw"), t.TempDir()
	return &S3Server{Dir: dir, Server: Serve(t, func(port string) *exec.Cmd {
		return exec.Command(tool, "--port", "127.0.0.1:"+port, "--access", AccessKey, "--secret", SecretKey,
			"--quiet", "--keep-alive", "posix", dir)
	})}
}

// Bucket makes a new, empty bucket and returns its name.
func (s *S3Server) Bucket(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("bucket-%d", s.buckets.Add(1))
	if err := os.Mkdir(filepath.Join(s.Dir, name), 0o755); err != nil {
		t.Fatal(err)
	}
	return name
}

// Moto starts moto, which answers for Glue, STS and most other services.
func Moto(t testing.TB) Server {
	t.Helper()
	python := Tool(t, "moto/bin/python")
	return Serve(t, func(port string) *exec.Cmd {
		return exec.Command(python, "-m", "moto.server", "-H", "127.0.0.1", "-p", port)
	})
}

// Serve starts a command that listens on the given loopback port, and waits until it does. The
// command's own Env is added to the server's, and its own Stdout is kept.
func Serve(t testing.TB, command func(port string) *exec.Cmd) Server {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	_ = listener.Close()
	server := Server{Endpoint: "http://" + address.String()}

	log, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := command(strconv.Itoa(address.Port))
	// A server inherits nothing that needs blanking out, and boto3 looks for a profile named "".
	env := slices.DeleteFunc(server.Env(), func(pair string) bool { return strings.HasSuffix(pair, "=") })
	cmd.Env, cmd.Stderr = append(env, cmd.Env...), log
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
		if output, _ := os.ReadFile(log.Name()); t.Failed() && len(output) > 0 {
			t.Logf("the log of %s ends:\n%s", cmd.Path, output[max(0, len(output)-2000):])
		}
	})

	giveUp := time.After(2 * time.Minute)
	for {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			_ = conn.Close()
			return server
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-exited:
		case <-giveUp:
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not start:\n%s", cmd.Path, output)
	}
}
