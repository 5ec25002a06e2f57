package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	smallFileBytes = 1 << 10
	smallFiles     = 10_000
)

// input is a dataset in the form that a case reads.
type input struct {
	data      *dataset
	format    string // if not the dataset's own, DuckDB converts it
	suffix    string // .gz or .zst
	scattered bool   // a folder of small files
}

// prepare returns the path of an input, which it generates unless an earlier run did.
func (b *bench) prepare(ctx context.Context, in input) (string, error) {
	extension := in.format + in.suffix
	switch {
	case in.scattered:
		extension = "files"
	case in.format == "text":
		extension = "txt"
	}
	path := filepath.Join(b.dir, "inputs", fmt.Sprintf("%s-%gMiB-seed%d.%s", in.data.name, b.MiB, b.Seed, extension))
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	log.Printf("generating %s", path)
	partial := filepath.Join(b.scratch, "partial")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	if err := b.generate(ctx, in, partial); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

func (b *bench) generate(ctx context.Context, in input, path string) error {
	rows, size := &generator{data: in.data, source: newSource(b.Seed)}, int64(b.MiB*(1<<20))
	switch {
	case in.format != in.data.format:
		own := input{data: in.data, format: in.data.format}
		from, err := b.prepare(ctx, own)
		if err != nil {
			return err
		}
		_, err = b.python(ctx, "convert", newJob(benchCase{input: own, output: in.format}, from, path)).Output()
		return explain(err)
	case in.scattered:
		err := os.Mkdir(path, 0o755)
		for i := int64(0); err == nil && i < min(smallFiles, size/smallFileBytes); i++ {
			err = rows.writeFile(filepath.Join(path, fmt.Sprintf("%05d.%s", i, in.format)), "", smallFileBytes)
		}
		return err
	}
	return rows.writeFile(path, in.suffix, size)
}

type generator struct {
	data   *dataset
	source *source
	row    int
}

// writeFile writes the next rows, up to the first that reaches size before compression.
func (g *generator) writeFile(path, suffix string, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var out io.WriteCloser = file
	switch suffix {
	case ".gz":
		out = gzip.NewWriter(file)
	case ".zst":
		// A child's peak memory counts from that of this process, so the encoder is kept small.
		if out, err = zstd.NewWriter(file, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20)); err != nil {
			return err
		}
	}
	w := bufio.NewWriterSize(out, 64<<10)
	n, err := w.WriteString(g.data.header())
	for written := int64(n); err == nil && written < size; written += int64(n) {
		n, err = w.WriteString(g.data.row(g.source, g.row))
		g.row++
	}
	return errors.Join(err, w.Flush(), out.Close())
}

// eachFile opens a file, or each file below a folder, for as long as use takes.
func eachFile(root string, use func(*os.File) error) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return use(file)
	})
}

// warm reads an input into the system's cache, so that the first tool does not do that for the rest.
func warm(path string) error {
	return eachFile(path, func(file *os.File) error {
		_, err := io.Copy(io.Discard, file)
		return err
	})
}

// bytesUnder adds up the sizes of a file, or of the files below a folder.
func bytesUnder(path string) (total int64, err error) {
	err = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}
