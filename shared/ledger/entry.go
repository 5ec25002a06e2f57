package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/shared/store"
)

// Counts account for the records of one source file.
type Counts struct {
	Read     int64 `json:"read"`
	Kept     int64 `json:"kept"`
	Filtered int64 `json:"filtered"`
	Rejected int64 `json:"rejected"`
	Written  int64 `json:"written"`
}

// File is one data file of the table. Once it is published, only Key and Size of Staged matter.
type File struct {
	store.Staged
	Rows int64 `json:"rows"`
}

// entry is all that the table knows of one source file.
type entry struct {
	header
	// Source is empty if Tidy made the entry, to fence an attempt that it knew only by name.
	Source  string `json:"source,omitempty"`
	Counter int64  `json:"counter"`
	// Live is the load whose rows the table holds. It is always whole.
	Live      *load         `json:"live,omitempty"`
	Open      *publish      `json:"open,omitempty"`
	Failure   *failure      `json:"failure,omitempty"`
	Forgotten *store.Object `json:"forgotten,omitempty"`
	// Owed is the token of an attempt that came to nothing through no fault of the data. Its marker
	// stays until the file has been looked at again, so that a sweep finds it.
	Owed string `json:"owed,omitempty"`

	id   sourceID
	etag string
}

// reading is what one attempt made of one version of a source file.
type reading struct {
	Token       string       `json:"token"`
	Version     store.Object `json:"version"`
	Fingerprint string       `json:"fingerprint"`
	Epoch       time.Time    `json:"epoch"`
	Generation  int64        `json:"generation,omitempty"`
	Ended       time.Time    `json:"ended"`
	Counts      Counts       `json:"counts"`
	HasRejects  bool         `json:"has_rejects,omitempty"`
}

type load struct {
	reading
	// Files have keys relative to the table. List names the object that holds them if they are many.
	Files []File `json:"files,omitempty"`
	List  string `json:"list,omitempty"`
}

type failure struct {
	reading
	Error   string `json:"error"`
	BadData bool   `json:"bad_data,omitempty"`
}

// publish is a decision that has not been carried out in full. With Next it can still be rolled
// back. Without, it is sealed or rolled back, and Retire is the load whose files must go.
type publish struct {
	Token  string `json:"token"`
	Next   *load  `json:"next,omitempty"`
	Retire *load  `json:"retire,omitempty"`
}

// needs lists the objects in the state folder that the entry relies on.
func (e entry) needs() []string {
	var names []string
	loads := []*load{e.Live}
	if e.Open != nil {
		names = append(names, markerName(e.Open.Token))
		loads = append(loads, e.Open.Next, e.Open.Retire)
	}
	if e.Owed != "" {
		names = append(names, markerName(e.Owed))
	}
	if e.Failure != nil && e.Failure.HasRejects {
		names = append(names, rejectsName(e.Failure.Token))
	}
	for _, ld := range loads {
		if ld != nil && ld.HasRejects {
			names = append(names, rejectsName(ld.Token))
		}
		if ld != nil && ld.List != "" {
			names = append(names, ld.List)
		}
	}
	return names
}

// unneeded returns those of names that the entry does not rely on.
func (e entry) unneeded(names []string) []string {
	needs := e.needs()
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(needs, name) })
}

// read returns a source's entry, or a blank one at counter 0.
func (l *Ledger) read(ctx context.Context, id sourceID) (entry, error) {
	e := entry{id: id}
	etag, err := l.get(ctx, id.entryName(), &e)
	if errors.Is(err, store.ErrNotFound) {
		return e, nil
	}
	e.etag = etag
	return e, err
}

// write replaces old with next, unless someone else has written since old was read. That fences
// every attempt begun before. It then deletes what only old needed.
func (l *Ledger) write(ctx context.Context, old, next entry) (entry, error) {
	next.header, next.Counter = currentFormat, old.Counter+1
	etag, err := l.swap(ctx, old.id.entryName(), next, old.etag)
	if err != nil {
		return old, err
	}
	next.etag = etag
	_ = l.remove(ctx, next.unneeded(old.needs())...) // Tidy removes what this leaves
	return next, nil
}

// mark must come before a write that leaves work to do, so that Tidy finds it.
func (l *Ledger) mark(ctx context.Context, token string) error {
	marker, err := l.state.Store.Create(ctx, l.state.Prefix+markerName(token))
	if err == nil {
		_, err = marker.Finish()
	}
	if err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return nil
}

// maxInlineFiles keeps entries small: each is written up to three times a load.
const maxInlineFiles = 32

type fileList struct {
	header
	Files []File `json:"files"`
}

// moveOutLongList stores a load's files in an object of their own if they are many. Its name
// depends on its content, so a repeated commit cannot change a list that an entry names.
func (l *Ledger) moveOutLongList(ctx context.Context, ld *load) error {
	if len(ld.Files) <= maxInlineFiles {
		return nil
	}
	data, err := json.Marshal(fileList{currentFormat, ld.Files})
	if err != nil {
		return err
	}
	sum := sha256.Sum256(data)
	ld.Files, ld.List = nil, fmt.Sprintf("%s%s-%x.json", listsFolder, ld.Token, sum[:8])
	return l.state.Store.Put(ctx, l.state.Prefix+ld.List, data)
}

// files returns the files of one of e's loads, with their full keys. The error is
// store.ErrConflict if e has been replaced and its list is gone.
func (l *Ledger) files(ctx context.Context, e entry, ld *load) ([]File, error) {
	if ld == nil {
		return nil, nil
	}
	list := fileList{Files: slices.Clone(ld.Files)}
	if ld.List != "" {
		if _, err := l.get(ctx, ld.List, &list); err != nil {
			if now, readErr := l.read(ctx, e.id); readErr == nil && now.etag != e.etag {
				return nil, store.ErrConflict
			}
			return nil, err
		}
	}
	for i := range list.Files {
		list.Files[i].Key = l.table.Prefix + list.Files[i].Key
	}
	return list.Files, nil
}
