// Package memory is a store that behaves like an S3 bucket and keeps everything in memory.
package memory

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc64"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice-data/sluice/shared/store"
)

// Store is one bucket. As on S3, an ETag depends on the content alone.
type Store struct {
	bucket string

	mu         sync.Mutex
	objects    map[string]object
	uploads    map[string]*upload
	lastUpload int
}

type object struct {
	store.Object
	data []byte
}

// New returns an empty bucket.
func New(bucket string) *Store {
	return &Store{bucket: bucket, objects: map[string]object{}, uploads: map[string]*upload{}}
}

// locked runs one request.
func (s *Store) locked(ctx context.Context, request func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return request()
}

func (s *Store) fail(key string, err error) error { return fmt.Errorf("%s: %w", s.URL(key), err) }

var checksums = crc64.MakeTable(crc64.ECMA)

func (s *Store) set(key string, data []byte) store.Object {
	etag := strconv.FormatUint(crc64.Checksum(data, checksums), 16)
	o := object{store.Object{Key: key, Size: int64(len(data)), Modified: time.Now().UTC().Truncate(time.Second), ETag: etag}, data}
	s.objects[key] = o
	return o.Object
}

func (s *Store) find(ctx context.Context, key string) (o object, err error) {
	err = s.locked(ctx, func() error {
		var found bool
		if o, found = s.objects[key]; !found {
			return s.fail(key, store.ErrNotFound)
		}
		return nil
	})
	return o, err
}

// URL implements store.Store.
func (s *Store) URL(key string) string { return "s3://" + s.bucket + "/" + key }

// Stat implements store.Store.
func (s *Store) Stat(ctx context.Context, key string) (store.Object, error) {
	o, err := s.find(ctx, key)
	return o.Object, err
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key string) ([]byte, string, error) {
	o, err := s.find(ctx, key)
	return bytes.Clone(o.data), o.ETag, err
}

// Read implements store.Store.
func (s *Store) Read(ctx context.Context, pinned store.Object, start, end int64) (io.ReadCloser, error) {
	o, err := s.find(ctx, pinned.Key)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || o.ETag != pinned.ETag {
		return nil, s.fail(pinned.Key, store.ErrChanged)
	}
	end = min(end, o.Size)
	return io.NopCloser(bytes.NewReader(o.data[min(start, end):end])), nil
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, prefix, after string) iter.Seq2[store.Object, error] {
	return listing(ctx, s, func() (found []store.Object) {
		for key, o := range s.objects {
			if strings.HasPrefix(key, prefix) && key > after {
				found = append(found, o.Object)
			}
		}
		slices.SortFunc(found, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
		return found
	})
}

// listing yields what collect finds, outside the lock.
func listing[T any](ctx context.Context, s *Store, collect func() []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var found []T
		if err := s.locked(ctx, func() error { found = collect(); return nil }); err != nil {
			var none T
			yield(none, err)
		}
		for _, item := range found {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	return s.locked(ctx, func() error {
		s.set(key, bytes.Clone(data))
		return nil
	})
}

// Swap implements store.Store.
func (s *Store) Swap(ctx context.Context, key string, data []byte, etag string) (newETag string, err error) {
	err = s.locked(ctx, func() error {
		if s.objects[key].ETag != etag {
			return s.fail(key, store.ErrConflict)
		}
		newETag = s.set(key, bytes.Clone(data)).ETag
		return nil
	})
	return newETag, err
}

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	return s.locked(ctx, func() error {
		for _, key := range keys {
			delete(s.objects, key)
		}
		return nil
	})
}
