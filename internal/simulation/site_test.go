//go:build unix

package simulation

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store/folder"
)

// site is a pipeline for the real command, with its source and its table on disk.
type site struct {
	*testing.T
	command  string
	specPath string
	pipeline *spec.Pipeline
	stores   job.Stores
	// lake is the folder that holds the table and its state, behind S3 too.
	lake string
	// rows are what the table must hold, by source file.
	rows map[string][]string
}

func buildCommand(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "sluice")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, "../../cmd/sluice").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

func newSite(t *testing.T, command, landingURL, lakeURL, lake string) *site {
	s := &site{T: t, command: command, specPath: filepath.Join(t.TempDir(), "pipeline.yaml"), lake: lake, rows: map[string][]string{}}
	writeFile(t, s.specPath, fmt.Appendf(nil, `
source: {url: "%s/in/"}
columns: {id: string, n: int, part: int}
max_rejects: 1
output: {url: "%s/table/", format: csv, partition_by: [part]}
`, landingURL, lakeURL))
	s.pipeline = must(spec.Load(s.specPath))
	s.stores = must(job.Connect(t.Context(), s.pipeline))
	return s
}

func folderSite(t *testing.T, command, lake string) *site {
	landing := t.TempDir()
	s := newSite(t, command, landing, lake, lake)
	s.stores.Source = folder.New(filepath.Join(landing, "staging"))
	return s
}

// s3Site reaches its server through a proxy that can inject faults.
func s3Site(t *testing.T, command string) (*site, *testenv.Proxy) {
	server := testenv.S3(t)
	server.Setenv(t)
	lake := server.Bucket(t)
	s := newSite(t, command, "s3://"+server.Bucket(t), "s3://"+lake, filepath.Join(server.Dir, lake))
	proxy := testenv.NewProxy(t, server.Server)
	proxy.Setenv(t)
	return s, proxy
}

// content makes a version of a source file, with one bad record, and expects its rows from now on.
func (s *site) content(name string, version, rows int) []byte {
	text := []byte("id,n,part\nbad,oops,0\n")
	s.rows[name] = nil
	for n := range rows {
		row := fmt.Sprintf("%s-v%04d,%d", name, version, n)
		text = fmt.Appendf(text, "%s,%d\n", row, n%3)
		s.rows[name] = append(s.rows[name], fmt.Sprintf("part=%d %s", n%3, row))
	}
	return text
}

func (s *site) upload(name string, version, rows int) {
	if err := s.stores.Source.Put(s.Context(), s.pipeline.Source.URL.Key+name, s.content(name, version, rows)); err != nil {
		s.Error(err)
	}
}

// process is a running `sluice run`.
type process struct {
	*exec.Cmd
	output bytes.Buffer
}

func (s *site) start(flags ...string) *process {
	p := &process{Cmd: exec.CommandContext(s.Context(), s.command, append([]string{"run", s.specPath}, flags...)...)}
	p.Stdout, p.Stderr = &p.output, &p.output
	if err := p.Start(); err != nil {
		s.Fatal(err)
	}
	return p
}

// exit waits for the process. Its status is -1 if a signal ended it.
func (p *process) exit() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (s *site) expectExit(p *process, status int, says string) {
	s.Helper()
	if got := p.exit(); got != status || !strings.Contains(p.output.String(), says) {
		s.Fatalf("exit status %d, want %d and %q:\n%s", got, status, says, &p.output)
	}
}

func (s *site) run(flags ...string) {
	s.Helper()
	s.expectExit(s.start(flags...), 0, "")
}

// filesBelow lists a folder of the lake without Sluice's help.
func (s *site) filesBelow(dir string) (paths []string) {
	_ = fs.WalkDir(os.DirFS(s.lake), dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func (s *site) expectRows() {
	s.Helper()
	var got, want []string
	for _, path := range s.filesBelow("table") {
		text := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(filepath.Join(s.lake, path))))))))
		for _, row := range strings.Fields(string(text))[1:] {
			got = append(got, filepath.Base(filepath.Dir(path))+" "+row)
		}
	}
	for _, rows := range s.rows {
		want = append(want, rows...)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		s.Fatalf("the table has %d rows that are not the source's %d, in %q", len(got), len(want), s.filesBelow("table"))
	}
}

// expectTidy checks the rows, and that the state holds one entry and one rejects file a source file.
func (s *site) expectTidy() {
	s.Helper()
	s.expectRows()
	const state = "_sluice/table/"
	files := slices.DeleteFunc(s.filesBelow("_sluice"), func(path string) bool {
		return path == state+"table.json" || path == state+"staging/swap.lock"
	})
	if entries, rejects := len(s.filesBelow(state+"entries")), len(s.filesBelow(state+"rejects")); entries != len(s.rows) ||
		rejects != len(s.rows) || len(files) != entries+rejects {
		s.Fatalf("the state of %d source files is %q", len(s.rows), files)
	}
	if pending := must(collect(s.stores.Table.Pending(s.Context(), ""))); len(pending) > 0 {
		s.Fatalf("uploads are left: %+v", pending)
	}
}
