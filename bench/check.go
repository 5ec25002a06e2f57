package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func (b *bench) digest(ctx context.Context, action string, j job) (string, error) {
	if j.Command == "describe" {
		return "", nil
	}
	out, err := b.python(ctx, action, j).Output()
	return strings.TrimSpace(string(out)), explain(err)
}

// expected is the digest that DuckDB computes from the input. It is kept beside the inputs, and
// shared by the cases that differ only in what they write.
func (b *bench) expected(ctx context.Context, j job) (string, error) {
	input, err := os.Stat(j.Source)
	if err != nil {
		return "", err
	}
	id := sha256.Sum256(fmt.Append(nil, j.Command, j.Source, input.ModTime().UnixNano(), j.Columns, j.SQL, b.Peers, peersScript))
	path := filepath.Join(b.dir, "inputs", fmt.Sprintf("%x.digest", id[:12]))
	if kept, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return string(kept), err
	}
	want, err := b.digest(ctx, "expect", j)
	if err != nil {
		return "", err
	}
	return want, os.WriteFile(path, []byte(want), 0o644)
}

// checkRows returns the digest of a job's output, and an error unless that is the expected one.
func (b *bench) checkRows(ctx context.Context, j job, want string) (string, error) {
	got, err := b.digest(ctx, "digest", j)
	if err == nil && got != want {
		err = fmt.Errorf("wrong rows: %s, want %s", got, want)
	}
	return got, err
}
