// Package storetest is the conformance suite that every store passes.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/sluice-data/sluice/shared/store"
)

// Run checks a store. Each call of open gives a store and an empty prefix in it, which is "" or
// ends in a slash.
func Run(t *testing.T, open func(t *testing.T) (s store.Store, prefix string)) {
	for name, check := range map[string]func(Fixture){
		"missing keys":       missingKeys,
		"odd keys":           oddKeys,
		"list order":         listOrder,
		"ranges":             ranges,
		"pinned reads":       pinnedReads,
		"swap":               swap,
		"racing swaps":       racingSwaps,
		"staged uploads":     stagedUploads,
		"finished uploads":   finishedUploads,
		"aborted uploads":    abortedUploads,
		"racing completes":   racingCompletes,
		"pending uploads":    pendingUploads,
		"cancelled contexts": cancelledContexts,
	} {
		t.Run(name, func(t *testing.T) {
			s, prefix := open(t)
			check(Fixture{t, s, prefix})
		})
	}
}

// Fixture wraps a store in calls that fail the test. Their names are relative to Prefix.
type Fixture struct {
	testing.TB
	Store  store.Store
	Prefix string
}

// Noise returns bytes in which a misplaced range shows.
func Noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

// Must stops the test on an error.
func (f Fixture) Must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Fails checks the kind of an error.
func (f Fixture) Fails(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got the error %v, want %q", err, want)
	}
}

// Put writes an object and describes it.
func (f Fixture) Put(name string, data []byte) store.Object {
	f.Helper()
	f.Must(f.Store.Put(f.Context(), f.Prefix+name, data))
	object, err := f.Store.Stat(f.Context(), f.Prefix+name)
	f.Must(err)
	return object
}

// Holds checks an object's content.
func (f Fixture) Holds(name string, want []byte) {
	f.Helper()
	got, _, err := f.Store.Get(f.Context(), f.Prefix+name)
	f.Must(err)
	if !bytes.Equal(got, want) {
		f.Fatalf("%s has %d bytes %.20q, want %d bytes %.20q", name, len(got), got, len(want), want)
	}
}

// Read reads a range to its end.
func (f Fixture) Read(object store.Object, start, end int64) ([]byte, error) {
	body, err := f.Store.Read(f.Context(), object, start, end)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

// Upload starts an upload and writes data to it in uneven pieces.
func (f Fixture) Upload(name string, data []byte) store.Upload {
	f.Helper()
	upload, err := f.Store.Create(f.Context(), f.Prefix+name)
	f.Must(err)
	for size := 1; len(data) > 0; size *= 7 {
		n, err := upload.Write(data[:min(size, len(data))])
		f.Must(err)
		data = data[n:]
	}
	return upload
}

// Stage uploads data and leaves it hidden.
func (f Fixture) Stage(name string, data []byte) store.Staged {
	f.Helper()
	staged, err := f.Upload(name, data).Stage()
	f.Must(err)
	return staged
}

// Names lists the objects whose names start with prefix and follow after.
func (f Fixture) Names(prefix, after string) []string {
	f.Helper()
	if after != "" {
		after = f.Prefix + after
	}
	var names []string
	for object, err := range f.Store.List(f.Context(), f.Prefix+prefix, after) {
		f.Must(err)
		names = append(names, object.Key[len(f.Prefix):])
	}
	return names
}

// Pending lists the pending uploads whose names start with prefix.
func (f Fixture) Pending(prefix string) []store.Pending {
	f.Helper()
	var all []store.Pending
	for pending, err := range f.Store.Pending(f.Context(), f.Prefix+prefix) {
		f.Must(err)
		all = append(all, pending)
	}
	return all
}

func cancelledContexts(f Fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	upload, err := f.Store.Create(ctx, f.Prefix+"a")
	f.Must(err)
	_, err = upload.Write([]byte("data"))
	f.Must(err)
	cancel()
	_, err = upload.Stage()
	f.Fails(err, context.Canceled)
	f.Fails(f.Store.Put(ctx, f.Prefix+"b", nil), context.Canceled)
	_, _, err = f.Store.Get(ctx, f.Prefix+"b")
	f.Fails(err, context.Canceled)
	if names, pending := f.Names("", ""), f.Pending(""); len(names)+len(pending) > 0 {
		f.Fatalf("left behind: %v %v", names, pending)
	}
}
