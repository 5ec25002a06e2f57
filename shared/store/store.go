// Package store is the small interface through which Sluice reads and writes objects. A folder
// and S3 stand behind it, held to one conformance suite.
package store

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

var (
	// ErrNotFound means that no object has the key.
	ErrNotFound = errors.New("not found")
	// ErrChanged means that a pinned version is no longer there to read.
	ErrChanged = errors.New("changed while it was being read")
	// ErrConflict means that a conditional write found something else than it expected.
	ErrConflict = errors.New("written by someone else in the meantime")
	// ErrUploadGone means that a staged upload was aborted and its object does not exist.
	ErrUploadGone = errors.New("staged upload is gone")
)

// Object is one version of a stored object.
type Object struct {
	Key      string    `json:"key"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	// ETag changes whenever the content does. List and Stat give the same one.
	ETag string `json:"etag"`
}

// Staged is an object that is fully written and durable, but that no reader sees yet. Any process
// with the same store can complete or abort it.
type Staged struct {
	Key    string `json:"key"`
	Size   int64  `json:"size"`
	Upload string `json:"upload"`
	Parts  []Part `json:"parts,omitempty"`
}

// Part is one part of a multipart upload.
type Part struct {
	ETag     string `json:"etag"`
	Checksum string `json:"checksum,omitempty"`
}

// Pending is an upload that is neither completed nor aborted. It may still be being written.
type Pending struct {
	// Staged has the Key and Upload that Abort needs. Complete does not accept it.
	Staged  Staged
	Started time.Time
	// Abandoned means that the process that started the upload is known to be dead. Only a folder
	// can tell; on S3 the caller goes by Started.
	Abandoned bool
}

// Upload streams one object of any size. It ends with exactly one of Stage, Finish and Abort.
type Upload interface {
	io.Writer
	// Stage ends the upload and leaves the object hidden until Store.Complete.
	Stage() (Staged, error)
	// Finish ends the upload and shows the object at once. It is for scratch data, and need not
	// survive a power cut.
	Finish() (Object, error)
	// Abort drops what was written.
	Abort()
}

// Store holds objects under slash-separated keys: a whole bucket, or the whole file system.
// It is safe for concurrent use.
type Store interface {
	// URL spells a key as users know it.
	URL(key string) string
	// Stat describes the current version of an object.
	Stat(ctx context.Context, key string) (Object, error)
	// List yields, in byte order of their keys, the objects at any depth whose keys start with
	// prefix and sort after the key after. The prefix need not end at a slash.
	List(ctx context.Context, prefix, after string) iter.Seq2[Object, error]
	// Read streams the bytes from start up to end of exactly this version, or fails with ErrChanged.
	Read(ctx context.Context, object Object, start, end int64) (io.ReadCloser, error)
	// Get reads the whole of a small object, with its ETag.
	Get(ctx context.Context, key string) (data []byte, etag string, err error)
	// Put durably writes a small object, whatever was there.
	Put(ctx context.Context, key string, data []byte) error
	// Swap durably writes a small object only if its ETag is still etag, or, for "", if there is
	// none. After any error, ErrConflict included, the write may still have happened.
	Swap(ctx context.Context, key string, data []byte, etag string) (newETag string, err error)
	// Create starts an upload that will appear at key.
	Create(ctx context.Context, key string) (Upload, error)
	// UploadMemory is the most memory that one open upload holds.
	UploadMemory() int64
	// Complete durably shows staged objects. It is safe to repeat. If one can never appear, the
	// error is ErrUploadGone.
	Complete(ctx context.Context, staged ...Staged) error
	// Abort makes sure that staged objects not yet completed never will be.
	Abort(ctx context.Context, staged ...Staged) error
	// Pending yields, in no particular order, the pending uploads whose keys start with prefix.
	Pending(ctx context.Context, prefix string) iter.Seq2[Pending, error]
	// Delete removes objects. One that is not there is no error.
	Delete(ctx context.Context, keys ...string) error
}
