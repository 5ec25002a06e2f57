package storetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/store"
)

// uploadSizes lie on both sides of the size of a part on S3.
var uploadSizes = []int{0, 100, 5 << 20, 11<<20 + 1}

func stagedUploads(f Fixture) {
	var staged []store.Staged
	for _, size := range uploadSizes {
		staged = append(staged, f.Stage(fmt.Sprint("k=v/", size), Noise(size)))
	}
	if names := f.Names("", ""); names != nil {
		f.Fatalf("visible before Complete: %q", names)
	}
	saved, err := json.Marshal(staged)
	f.Must(err)
	var loaded []store.Staged
	f.Must(json.Unmarshal(saved, &loaded))

	f.Must(f.Store.Complete(f.Context(), loaded[0]))
	f.Must(f.Store.Complete(f.Context(), loaded...))
	f.Must(f.Store.Complete(f.Context(), loaded...))
	f.Must(f.Store.Abort(f.Context(), loaded...))
	for i, size := range uploadSizes {
		f.Holds(fmt.Sprint("k=v/", size), Noise(size))
		if staged[i].Size != int64(size) {
			f.Fatalf("staged %d bytes as %d", size, staged[i].Size)
		}
	}
}

func finishedUploads(f Fixture) {
	for _, size := range uploadSizes {
		data := Noise(size)
		object, err := f.Upload(fmt.Sprint("scratch/", size), data).Finish()
		f.Must(err)
		got, err := f.Read(object, 0, object.Size)
		f.Must(err)
		if !bytes.Equal(got, data) {
			f.Fatalf("wrote %d bytes, and read %d others", size, len(got))
		}
	}
	if pending := f.Pending(""); pending != nil {
		f.Fatalf("pending after Finish: %v", pending)
	}
}

func abortedUploads(f Fixture) {
	f.Upload("open", Noise(6<<20)).Abort()
	staged := f.Stage("staged", []byte("data"))
	f.Must(f.Store.Abort(f.Context(), staged))
	f.Must(f.Store.Abort(f.Context(), staged))
	f.Fails(f.Store.Complete(f.Context(), staged), store.ErrUploadGone)

	retired := f.Stage("retired", []byte("data"))
	f.Must(f.Store.Complete(f.Context(), retired))
	f.Must(f.Store.Delete(f.Context(), retired.Key))
	_ = f.Store.Complete(f.Context(), retired) // S3 may report success, but must not bring it back
	if names, pending := f.Names("", ""), f.Pending(""); len(names)+len(pending) > 0 {
		f.Fatalf("left behind: %v %v", names, pending)
	}
}

// racingCompletes has several publishers finish the same load at once.
func racingCompletes(f Fixture) {
	var staged []store.Staged
	for i := range 20 {
		staged = append(staged, f.Stage(fmt.Sprintf("k=%d/part", i), Noise(100_000+i)))
	}
	var group errgroup.Group
	for range 4 {
		group.Go(func() error { return f.Store.Complete(f.Context(), staged...) })
	}
	f.Must(group.Wait())
	for i := range staged {
		f.Holds(fmt.Sprintf("k=%d/part", i), Noise(100_000+i))
	}
}

func pendingUploads(f Fixture) {
	wanted := f.Stage("table/k=a b/1", []byte("1"))
	f.Stage("table2/2", []byte("2"))
	f.Must(f.Store.Complete(f.Context(), f.Stage("table/3", []byte("3"))))

	pending := f.Pending("table/")
	if len(pending) != 1 {
		f.Fatalf("pending: %+v", pending)
	}
	if p := pending[0]; p.Staged.Key != wanted.Key || p.Staged.Upload != wanted.Upload || p.Abandoned || time.Since(p.Started).Abs() > time.Hour {
		f.Fatalf("pending: %+v, staged: %+v", p, wanted)
	}
	f.Must(f.Store.Abort(f.Context(), pending[0].Staged))
	f.Fails(f.Store.Complete(f.Context(), wanted), store.ErrUploadGone)
	if pending := f.Pending(""); len(pending) != 1 {
		f.Fatalf("pending after Abort: %+v", pending)
	}
}
