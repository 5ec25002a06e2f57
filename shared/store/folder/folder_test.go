//go:build unix

package folder_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/folder"
	"github.com/sluice-data/sluice/shared/store/storetest"
)

const staging = "state/staging"

func openAt(t testing.TB, dir string) storetest.Fixture {
	return storetest.Fixture{TB: t, Store: folder.New(filepath.Join(dir, staging)), Prefix: dir[1:] + "/"}
}

func open(t testing.TB) (storetest.Fixture, string) {
	dir := t.TempDir()
	return openAt(t, dir), dir
}

func filesIn(t *testing.T, dir string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Store, string) {
		f, _ := open(t)
		return f.Store, f.Prefix
	})
}

func TestReadingCreatesNothing(t *testing.T) {
	f, dir := open(t)
	f.Must(os.WriteFile(dir+"/a", []byte("a"), 0o644))
	f.Holds("a", []byte("a"))
	f.Names("", "")
	f.Pending("")
	if names := filesIn(t, dir); len(names) != 1 {
		t.Fatalf("the folder holds %q", names)
	}
}

func TestRewriteDuringRead(t *testing.T) {
	for name, content := range map[string]string{"same size": "BBBB", "shorter": "B", "longer": "BBBBBB"} {
		t.Run(name, func(t *testing.T) {
			f, dir := open(t)
			object := f.Put("a", []byte("AAAA"))
			body, err := f.Store.Read(t.Context(), object, 0, 4)
			f.Must(err)
			defer body.Close()
			_, err = io.ReadFull(body, make([]byte, 2))
			f.Must(err)
			f.Must(os.WriteFile(dir+"/a", []byte(content), 0o644))
			f.Must(os.Chtimes(dir+"/a", object.Modified, object.Modified)) // as cp -p does
			_, err = io.ReadFull(body, make([]byte, 2))
			f.Fails(err, store.ErrChanged)
		})
	}
}

func TestETagsNeverRecur(t *testing.T) {
	f, dir := open(t)
	f.Put("a", []byte("x"))
	future := time.Now().Add(time.Hour) // as after the clock was set back
	f.Must(os.Chtimes(dir+"/a", future, future))
	for previous, i := future, 0; i < 20; i++ {
		object := f.Put("a", []byte("x"))
		if !object.Modified.After(previous) {
			t.Fatalf("the time went from %v to %v", previous, object.Modified)
		}
		previous = object.Modified
	}
}

func TestSeparateStoresShareTheLock(t *testing.T) {
	f, dir := open(t)
	for round := range 20 {
		var group errgroup.Group
		won := make(chan bool, 4)
		for range cap(won) {
			group.Go(func() error {
				if _, err := openAt(t, dir).Store.Swap(t.Context(), fmt.Sprint(f.Prefix, round), nil, ""); err == nil {
					won <- true
				}
				return nil
			})
		}
		f.Must(group.Wait())
		if len(won) != 1 {
			t.Fatalf("%d stores created the same key", len(won))
		}
	}
}

func TestListFollowsLinks(t *testing.T) {
	f, dir := open(t)
	f.Put("in/a", nil)
	f.Put("elsewhere/b", nil)
	for link, target := range map[string]string{
		"in/file": "../elsewhere/b", "in/folder": "../elsewhere", "elsewhere/back": "../in",
		"in/self": ".", "in/parent": "..", "in/dangling": "nowhere", "in/loop": "loop",
	} {
		f.Must(os.Symlink(target, filepath.Join(dir, link)))
	}
	f.Must(syscall.Mkfifo(dir+"/in/pipe", 0o644))
	if got, want := f.Names("in/", ""), []string{"in/a", "in/file", "in/folder/b"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestDeleteRemovesEmptiedFolders(t *testing.T) {
	f, dir := open(t)
	f.Put("table/a=1/b=1/x", nil)
	kept := f.Put("table/a=1/b=2/x", nil)
	f.Put("state/scratch/load/x", nil)
	f.Must(f.Store.Delete(t.Context(), f.Prefix+"table/a=1/b=1/x", f.Prefix+"state/scratch/load/x"))
	if got := append(filesIn(t, dir+"/table/a=1"), filesIn(t, dir+"/state")...); len(got) != 2 {
		t.Fatalf("left %q, want b=2 and staging", got)
	}
	f.Must(f.Store.Delete(t.Context(), kept.Key))
	if entries, err := os.ReadDir(dir + "/table"); err != nil || len(entries) > 0 {
		t.Fatalf("the table's folder must stay, empty: %v, %v", entries, err)
	}
}

func TestDeleteRacesComplete(t *testing.T) {
	f, _ := open(t)
	var group errgroup.Group
	for worker := range 4 {
		var staged []store.Staged
		for i := range 25 {
			staged = append(staged, f.Stage(fmt.Sprintf("table/a=1/b=1/%d-%d", worker, i), nil))
		}
		group.Go(func() error {
			for _, upload := range staged {
				if err := f.Store.Complete(t.Context(), upload); err != nil {
					return err
				}
				if _, err := f.Store.Stat(t.Context(), upload.Key); err != nil {
					return err
				}
				if err := f.Store.Delete(t.Context(), upload.Key); err != nil {
					return err
				}
			}
			return nil
		})
	}
	f.Must(group.Wait())
}

func TestUploadsOfAKilledProcess(t *testing.T) {
	if dir := os.Getenv("SLUICE_TEST_STAGE_IN"); dir != "" {
		f := openAt(t, dir)
		f.Stage("table/staged", []byte("data"))
		f.Upload("table/open", []byte("data"))
		fmt.Println("ready")
		_, _ = io.ReadAll(os.Stdin)
		f.Pending("") // keeps the store, and so its lock, from the garbage collector
		return
	}
	f, dir := open(t)
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "SLUICE_TEST_STAGE_IN="+dir)
	_, err := child.StdinPipe()
	f.Must(err)
	out, err := child.StdoutPipe()
	f.Must(err)
	f.Must(child.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	f.Must(err)
	alive := f.Pending("table/")
	f.Must(child.Process.Kill())
	_ = child.Wait()

	dead := f.Pending("table/")
	if len(alive) != 2 || alive[0].Abandoned || alive[1].Abandoned || len(dead) != 2 || !dead[0].Abandoned || !dead[1].Abandoned {
		t.Fatalf("while alive: %+v; once dead: %+v", alive, dead)
	}
	f.Must(f.Store.Complete(t.Context(), dead[0].Staged))
	f.Must(f.Store.Abort(t.Context(), dead[1].Staged))
	f.Holds("table/staged", []byte("data"))
	if left := filesIn(t, filepath.Join(dir, staging)); left != nil {
		t.Fatalf("left in staging: %q", left)
	}
}

func TestCreateRefusesWhatCouldNotBeCompleted(t *testing.T) {
	f, dir := open(t)
	f.Put("file", nil)
	for name, want := range map[string]string{
		"file/x":                               "is a file",
		"table/../x":                           `".." cannot be`,
		"k=" + strings.Repeat("v", 254) + "/x": "shorter value",
	} {
		if _, err := f.Store.Create(t.Context(), f.Prefix+name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	if left := filesIn(t, filepath.Join(dir, staging)); len(left) != 1 {
		t.Fatalf("staging must hold only the lock of Swap: %q", left)
	}
}

func TestStagingOnAnotherFileSystem(t *testing.T) {
	other, err := os.MkdirTemp("/dev/shm", "sluice-test")
	if err != nil {
		t.Skip("no second file system:", err)
	}
	defer os.RemoveAll(other)
	f, _ := open(t)
	if _, err = folder.New(other).Create(t.Context(), f.Prefix+"x"); err == nil || !strings.Contains(err.Error(), "output.state_url") {
		t.Fatalf("got %v", err)
	}
}

// BenchmarkSmallFiles stages and completes a file in each of 5,000 partitions.
func BenchmarkSmallFiles(b *testing.B) {
	data := storetest.Noise(4 << 10)
	for _, workers := range []int{1, 4, 32} {
		b.Run(fmt.Sprint(workers, " workers"), func(b *testing.B) {
			for b.Loop() {
				f, _ := open(b)
				staged := make([]store.Staged, 5000)
				var group errgroup.Group
				group.SetLimit(workers)
				for i := range staged {
					group.Go(func() (err error) {
						staged[i], err = f.Upload(fmt.Sprintf("table/k=%d/part", i), data).Stage()
						return err
					})
				}
				f.Must(group.Wait())
				start := time.Now()
				f.Must(f.Store.Complete(b.Context(), staged...))
				b.ReportMetric(time.Since(start).Seconds(), "complete-s")
			}
		})
	}
}
