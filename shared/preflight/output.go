package preflight

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/sluice-data/sluice/shared/store"
)

const (
	cleanUpTime = 30 * time.Second

	uploading = "start an upload"
	aborting  = "abort an upload"
)

// place is the table's or the state's prefix in a bucket, with the one key that is tried there.
type place struct {
	part
	store store.Store
	at    store.Location
	key   string
}

func (p part) place(in store.Store, at store.Location) place {
	return place{p, in, at, at.Join(p.probeName).Key}
}

func (p place) needs(action string) statement { return p.onObjects(p.at, action) }

func (p part) writeTable(ctx context.Context, in store.Store) {
	out := &p.pipeline.Output
	if !out.URL.IsS3() {
		p.tried(ctx, "write in "+out.URL.String(), writeFolder(out.URL, out.StateURL))
		return
	}
	table := p.place(in, out.URL)
	table.look(ctx)
	table.delete(ctx)
	if staged, ok := table.start(ctx); ok {
		// Readers would see a completed upload. With a wrong part, the request needs the same
		// permission and is then turned down.
		wrong := staged
		wrong.Parts = []store.Part{{ETag: strings.Repeat("0", 32), Checksum: staged.Parts[0].Checksum}}
		err := in.Complete(ctx, wrong)
		if err == nil {
			err = errors.Join(errors.New("the server completed an upload with a wrong part, so it could publish damaged files"), table.remove(ctx))
		}
		p.tried(ctx, "ask to complete an upload", unless(err, store.ErrUploadGone), table.needs(putObject), table.needs(getObject))
		p.tried(ctx, aborting, table.abort(ctx, staged), table.needs(abortUpload))
	}
}

func (p part) writeState(ctx context.Context, in store.Store) {
	at := p.pipeline.Output.StateURL
	if !at.IsS3() {
		p.tried(ctx, "write in "+at.String(), writeFolder(at, at))
		return
	}
	state := p.place(in, at)
	state.look(ctx)
	if !state.delete(ctx) {
		p.skip("write", "what is written could not be removed")
		return
	}
	defer func() {
		if err := state.remove(ctx); err != nil {
			p.fail(context.WithoutCancel(ctx), "remove "+in.URL(state.key), err.Error()+"\nIt may be left behind: delete it.")
		}
	}()
	if p.tried(ctx, "write", in.Put(ctx, state.key, []byte("1")), state.needs(putObject)) {
		_, etag, err := in.Get(ctx, state.key)
		if p.tried(ctx, "read it back", err, state.needs(getObject)) {
			p.tried(ctx, "write conditionally", state.swap(ctx, etag), state.needs(putObject), state.needs(getObject))
		}
	}
	if staged, ok := state.start(ctx); ok && p.tried(ctx, aborting, state.abort(ctx, staged), state.needs(abortUpload)) {
		staged, err := state.stage(ctx)
		if err == nil {
			if err = in.Complete(ctx, staged); err != nil {
				err = errors.Join(err, state.abort(ctx, staged))
			}
		}
		p.tried(ctx, "complete an upload", err, state.needs(putObject))
	}
}

// look tries what changes nothing.
func (p place) look(ctx context.Context) {
	if p.tried(ctx, "list "+p.at.String(), firstError(p.store.List(ctx, p.at.Key, "")), p.listing(p.at)) {
		_, err := p.store.Stat(ctx, p.key) // without s3:ListBucket, a missing key is denied anyway
		p.tried(ctx, "look up a key", unless(err, store.ErrNotFound), p.needs(getObject))
	}
	p.tried(ctx, "list unfinished uploads", firstError(p.store.Pending(ctx, p.at.Key)),
		allow([]string{p.bucketARN(p.at)}, "s3:ListBucketMultipartUploads"))
}

// delete comes before any write. S3 asks for the permission whether or not the key exists.
func (p place) delete(ctx context.Context) bool {
	return p.tried(ctx, "delete", p.store.Delete(ctx, p.key), p.needs(deleteObject))
}

// swap also makes sure that the server refuses what it must: the ledger has no other lock.
func (p place) swap(ctx context.Context, etag string) error {
	if _, err := p.store.Swap(ctx, p.key, []byte("2"), etag); err != nil {
		return err
	}
	for _, outdated := range []string{etag, ""} {
		if _, err := p.store.Swap(ctx, p.key, []byte("3"), outdated); err == nil {
			return errors.New("the server ignores If-Match or If-None-Match, so racing loads could publish a file twice: set output.state_url to a store that honours them")
		} else if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return nil
}

// start stages an upload, which the caller aborts.
func (p place) start(ctx context.Context) (store.Staged, bool) {
	// A denial now saves an upload that could not be removed. Any other answer says nothing.
	err := p.store.Abort(ctx, store.Staged{Key: p.key, Upload: p.probeName})
	if _, denied := denial(err); denied {
		p.tried(ctx, aborting, err, p.needs(abortUpload))
		p.skip(uploading, "it could not be aborted")
		return store.Staged{}, false
	}
	staged, err := p.stage(ctx)
	return staged, p.tried(ctx, uploading, err, p.needs(putObject))
}

func (p place) stage(ctx context.Context) (store.Staged, error) {
	upload, err := p.store.Create(ctx, p.key)
	if err != nil {
		return store.Staged{}, err
	}
	if _, err := io.WriteString(upload, "1"); err != nil {
		upload.Abort()
		return store.Staged{}, err
	}
	return upload.Stage()
}

// abort and remove go ahead after Ctrl-C.
func (p place) abort(ctx context.Context, staged store.Staged) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	if err := p.store.Abort(ctx, staged); err != nil {
		return leftBehind{err, fmt.Sprintf("An unfinished upload to %s is left behind, unseen by readers: abort it.", p.store.URL(p.key))}
	}
	return nil
}

func (p place) remove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	return p.store.Delete(ctx, p.key)
}

// leftBehind is a failure to clean up.
type leftBehind struct {
	error
	note string
}

func (l leftBehind) Unwrap() error { return l.error }

func firstError[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		return err
	}
	return nil
}

func unless(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
