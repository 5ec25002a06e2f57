package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/store"
)

func missingKeys(f Fixture) {
	f.Put("folder/file", []byte("x"))
	for _, name := range []string{"absent", "absent/below", "folder", "folder/file/below"} {
		_, err := f.Store.Stat(f.Context(), f.Prefix+name)
		f.Fails(err, store.ErrNotFound)
		_, _, err = f.Store.Get(f.Context(), f.Prefix+name)
		f.Fails(err, store.ErrNotFound)
	}
	f.Must(f.Store.Delete(f.Context(), f.Prefix+"absent", f.Prefix+"folder/file", f.Prefix+"absent/below"))
	if names := f.Names("", ""); names != nil {
		f.Fatalf("after Delete: %q", names)
	}
}

func oddKeys(f Fixture) {
	names := []string{"a b+c%20.csv", "d=1/q%3D7/x", "é/日本語", "k=../&<>'#;", ".hidden/_x"}
	for _, name := range names {
		f.Must(f.Store.Complete(f.Context(), f.Stage(name, []byte(name))))
		f.Holds(name, []byte(name))
	}
	slices.Sort(names)
	if got := f.Names("", ""); !slices.Equal(got, names) {
		f.Fatalf("listed %q, want %q", got, names)
	}
}

func listOrder(f Fixture) {
	names := []string{"A", "a-b", "a.csv", "a/b.csv", "a/b/c", "a/b0", "a0", "ab/c", "b"}
	objects := map[string]store.Object{}
	for _, name := range slices.Backward(names) {
		objects[f.Prefix+name] = f.Put(name, []byte(name))
	}
	for _, prefix := range []string{"", "a", "a/", "a/b", "a/b/c", "a.csv/", "none/"} {
		for _, after := range append([]string{"", "a/", "a/b/", "z"}, names...) {
			want := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) || name <= after })
			if got := f.Names(prefix, after); !slices.Equal(got, want) {
				f.Fatalf("prefix %q after %q: got %q, want %q", prefix, after, got, want)
			}
		}
	}
	for object, err := range f.Store.List(f.Context(), f.Prefix, "") {
		f.Must(err)
		if want := objects[object.Key]; object != want {
			f.Fatalf("List gives %+v, and Stat %+v", object, want)
		}
		if object.Key == f.Prefix+"a/b/c" {
			break // the iterator must stop from any depth
		}
	}
}

func ranges(f Fixture) {
	for _, size := range []int64{0, 1, 3<<20 + 17} {
		data := Noise(int(size))
		object := f.Put(fmt.Sprint(size), data)
		for _, r := range [][2]int64{{0, size}, {0, 0}, {size, size}, {size / 3, size / 2}, {size / 2, size + 100}} {
			want := data[r[0]:min(r[1], size)]
			got, err := f.Read(object, r[0], r[1])
			f.Must(err)
			body := store.ReadAhead(f.Context(), f.Store, object, r[0], r[1], 1<<20)
			ahead, err := io.ReadAll(body)
			f.Must(errors.Join(err, body.Close()))
			if !bytes.Equal(got, want) || !bytes.Equal(ahead, want) {
				f.Fatalf("range %v of %d bytes: wrong content, of %d bytes and %d through ReadAhead", r, size, len(got), len(ahead))
			}
		}
	}
}

func pinnedReads(f Fixture) {
	old := f.Put("a", []byte("first"))
	current := f.Put("a", []byte("other"))
	_, err := f.Read(old, 0, 5)
	f.Fails(err, store.ErrChanged)
	f.Put("a", []byte("x"))
	_, err = f.Read(current, 3, 5)
	f.Fails(err, store.ErrChanged)
	f.Must(f.Store.Delete(f.Context(), old.Key))
	_, err = f.Read(current, 0, 5)
	f.Fails(err, store.ErrChanged)
}

func swap(f Fixture) {
	ctx, key := f.Context(), f.Prefix+"state/entry"
	var earlier []string
	etag := ""
	for i := range 10 {
		next, err := f.Store.Swap(ctx, key, []byte{byte(i)}, etag)
		f.Must(err)
		earlier, etag = append(earlier, etag), next
		for _, stale := range earlier {
			_, err := f.Store.Swap(ctx, key, []byte("stale"), stale)
			f.Fails(err, store.ErrConflict)
		}
	}
	data, got, err := f.Store.Get(ctx, key)
	f.Must(err)
	object, err := f.Store.Stat(ctx, key)
	f.Must(err)
	if !bytes.Equal(data, []byte{9}) || got != etag || object.ETag != etag {
		f.Fatalf("got %q with the ETags %q from Swap, %q from Get and %q from Stat", data, etag, got, object.ETag)
	}
	f.Must(f.Store.Delete(ctx, key))
	_, err = f.Store.Swap(ctx, key, []byte("gone"), etag)
	f.Fails(err, store.ErrConflict)
}

func racingSwaps(f Fixture) {
	const writers, turns = 4, 10
	ctx, key := f.Context(), f.Prefix+"counter"
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			for won := 0; won < turns; {
				data, etag, err := f.Store.Get(ctx, key)
				if err != nil && !errors.Is(err, store.ErrNotFound) {
					return err
				}
				if _, err = f.Store.Swap(ctx, key, strconv.AppendInt(data, int64(writer), 10), etag); err == nil {
					won++
				} else if !errors.Is(err, store.ErrConflict) {
					return err
				}
			}
			return nil
		})
	}
	f.Must(group.Wait())
	data, _, err := f.Store.Get(ctx, key)
	f.Must(err)
	if len(data) != writers*turns {
		f.Fatalf("%d of %d writes survived: %s", len(data), writers*turns, data)
	}
}
