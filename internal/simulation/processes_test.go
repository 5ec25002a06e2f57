//go:build unix

package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-data/sluice/internal/testenv"
)

var killRounds = flag.Int("kill-rounds", 4, "how often to start racing processes and kill them")

func TestProcesses(t *testing.T) {
	command := buildCommand(t)
	t.Run("killed on a folder", func(t *testing.T) { killRacingRuns(folderSite(t, command, t.TempDir())) })
	t.Run("killed on S3", func(t *testing.T) {
		s, _ := s3Site(t, command)
		killRacingRuns(s)
	})
	t.Run("interrupted on a folder", func(t *testing.T) { interruptOnFolder(folderSite(t, command, t.TempDir())) })
	t.Run("interrupted on S3", func(t *testing.T) { interruptOnS3(s3Site(t, command)) })
	t.Run("overwritten on a folder", func(t *testing.T) { overwriteOnFolder(folderSite(t, command, t.TempDir())) })
	t.Run("overwritten on S3", func(t *testing.T) { overwriteOnS3(s3Site(t, command)) })
	t.Run("full disk", func(t *testing.T) { fillDisk(folderSite(t, command, smallDisk(t))) })
}

func killRacingRuns(s *site) {
	const files, racers = 4, 3
	random := rand.New(rand.NewPCG(*firstSeed, 0))
	upload := func(file, version int) { s.upload(fmt.Sprint(file, ".csv"), version, 2000+500*version) }
	for file := range files {
		upload(file, 0)
	}
	started := time.Now()
	s.run("--split-size", "16KiB")
	span, killed := (racers+1)*time.Since(started), 0
	for range *killRounds {
		upload(random.IntN(files), random.IntN(3))
		var running []*process
		for range racers {
			flags := []string{"--split-size", []string{"16KiB", "1MiB"}[random.IntN(2)], fmt.Sprint("--force=", random.IntN(2) == 0)}
			p := s.start(flags...)
			defer time.AfterFunc(time.Duration(random.Int64N(int64(span))), func() { _ = p.Process.Kill() }).Stop()
			running = append(running, p)
		}
		time.Sleep(time.Duration(random.Int64N(int64(span / 2))))
		upload(random.IntN(files), random.IntN(3))
		for _, p := range running {
			if status := p.exit(); status < 0 {
				killed++
			} else if status != 0 {
				s.Fatalf("a run that was only raced ended with status %d:\n%s", status, &p.output)
			}
		}
		s.run()
		s.expectTidy()
	}
	s.Logf("%d of %d processes were killed before they ended", killed, *killRounds*racers)
}

// bigFile is enough rows for a load to be caught in the middle.
const bigFile = 300_000

// catchWriting starts a run and suspends it while it has scratch data.
func (s *site) catchWriting() *process {
	p := s.start("--workers", "1", "--split-size", "128KiB")
	for deadline := time.Now().Add(time.Minute); len(s.filesBelow("_sluice/table/scratch")) == 0; time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			s.Fatalf("the run was not seen at work, and ended with status %d:\n%s", p.exit(), &p.output)
		}
	}
	s.signal(p, syscall.SIGSTOP)
	return p
}

func (s *site) signal(p *process, signal os.Signal) {
	if err := p.Process.Signal(signal); err != nil {
		s.Error(err)
	}
}

func interruptOnFolder(s *site) {
	s.upload("a.csv", 1, 10)
	s.run()
	before := s.rows["a.csv"]
	s.upload("a.csv", 2, bigFile)
	p := s.catchWriting()
	s.signal(p, os.Interrupt)
	s.signal(p, syscall.SIGCONT)
	s.expectInterrupted(p, before)
}

func interruptOnS3(s *site, proxy *testenv.Proxy) {
	s.upload("a.csv", 1, 10)
	s.run()
	before := s.rows["a.csv"]
	s.upload("a.csv", 2, 5000)
	reached := make(chan struct{})
	proxy.Inject(func(r *http.Request) bool {
		return testenv.Method("PUT", "partNumber")(r) && strings.Contains(r.URL.Path, "/part=")
	}, 1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		close(reached)
		testenv.Hang(w, r, next)
	})
	p := s.start("--workers", "1")
	select {
	case <-reached:
	case <-time.After(time.Minute):
		s.Fatal("no data file was uploaded")
	}
	s.signal(p, os.Interrupt)
	s.expectInterrupted(p, before)
}

// expectInterrupted checks that a run stopped with the table as it was, and that the next goes on.
func (s *site) expectInterrupted(p *process, before []string) {
	s.expectExit(p, 130, "interrupted")
	after := s.rows["a.csv"]
	s.rows["a.csv"] = before
	s.expectRows()
	s.rows["a.csv"] = after
	s.run()
	s.expectTidy()
}

func overwriteOnFolder(s *site) {
	s.upload("a.csv", 1, bigFile)
	p := s.catchWriting()
	// In place and to the same size, so that an open descriptor sees the new bytes.
	writeFile(s.T, filepath.Join(s.pipeline.Source.URL.String(), "a.csv"), s.content("a.csv", 2, bigFile))
	s.signal(p, syscall.SIGCONT)
	s.expectExit(p, 0, "")
	s.expectTidy()
}

func overwriteOnS3(s *site, proxy *testenv.Proxy) {
	s.upload("a.csv", 1, 20_000)
	overwritten := make(chan struct{})
	proxy.Inject(func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/a.csv") && r.Method == "GET" && !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-")
	}, 1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		s.upload("a.csv", 2, 20_000)
		close(overwritten)
		next.ServeHTTP(w, r)
	})
	s.run("--workers", "1", "--split-size", "128KiB")
	select {
	case <-overwritten:
	default:
		s.Fatal("no range was read")
	}
	s.expectTidy()
}

// smallDisk mounts a file system of 1 MiB.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a tmpfs: %s", output)
	}
	t.Cleanup(func() {
		if output, err := exec.Command("umount", dir).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
	return dir
}

// fillDisk frees a page at a time, so that the disk runs full at each write of a load in turn.
func fillDisk(s *site) {
	s.upload("a.csv", 1, 10)
	s.run()
	before := s.rows["a.csv"]
	s.upload("a.csv", 2, 10_000)
	after := s.rows["a.csv"]
	ballast := filepath.Join(s.lake, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 1<<20), 0o644); err == nil {
		s.Fatal("the disk did not run full")
	}
	for failures := 0; ; failures++ {
		p := s.start()
		if p.exit() == 0 && failures > 0 {
			s.Logf("the load failed %d times", failures)
			break
		}
		s.expectExit(p, 1, "the disk is full")
		// A load that ran out of room after it was decided shows its rows beside the old ones.
		if s.rows["a.csv"] = before; len(s.filesBelow("table")) > 3 {
			s.rows["decided"] = after
		}
		s.expectRows()
		delete(s.rows, "decided")
		if err := os.Truncate(ballast, must(os.Stat(ballast)).Size()-int64(os.Getpagesize())); err != nil {
			s.Fatal(err)
		}
	}
	s.rows["a.csv"] = after
	s.expectTidy()
}
