package table

import (
	"bytes"
	"fmt"
	"sync/atomic"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/store"
)

// partition is one folder's rows on their way out: raw, then held pieces, then a file.
type partition struct {
	path   string
	bucket int
	raw    buffer
	fed    bool // since the last packIdle
	// latest is closed when the newest chore is done. The fields below belong to the oldest one
	// still running.
	latest chan struct{}

	held      []piece
	heldBytes int64
	file      *openFile
	open      atomic.Bool // holds a token of Writer.openFiles
	closing   bool        // no more rows will come
}

type piece struct {
	data []byte
	rows int64
}

// chore is raw rows to be packed, with their place in the partition's queue.
type chore struct {
	partition   *partition
	raw         buffer
	after, done chan struct{}
}

// take empties the partition's buffer into a chore, which must be passed to pack.
func (w *Writer) take(p *partition) chore {
	c := chore{partition: p, raw: p.raw, after: p.latest, done: make(chan struct{})}
	p.raw, p.latest = buffer{}, c.done
	w.buffered.Add(-c.raw.memory)
	w.packing.Add(1)
	return c
}

func (w *Writer) pack(c chore) error {
	defer w.packing.Done()
	defer close(c.done)
	w.cores <- struct{}{}
	packer := w.shape.borrowPacker()
	data, err := packer.Pack(newPiece(c.raw.size), c.raw.pages())
	w.shape.packers.Put(packer)
	<-w.cores
	defer freePieces.Put(&data)
	rows := c.raw.rows
	c.raw.release()
	if c.after != nil {
		<-c.after
	}
	if err != nil {
		return err
	}
	return w.place(c.partition, piece{data, rows})
}

// place writes a piece to the partition's file, or holds a copy until there may be one.
func (w *Writer) place(p *partition, next piece) error {
	if p.file != nil && p.file.size+int64(len(next.data)) > w.shape.options.FileSize {
		if err := w.closeFile(p); err != nil {
			return err
		}
	}
	if p.file == nil && !w.mayOpen(p, p.heldBytes+int64(len(next.data))) {
		p.held = append(p.held, piece{bytes.Clone(next.data), next.rows})
		p.heldBytes += int64(len(next.data))
		w.buffered.Add(int64(len(next.data)))
		return nil
	}
	if len(p.held) > 0 {
		if err := w.placeHeld(p); err != nil {
			return err
		}
		return w.place(p, next)
	}
	if err := w.openFile(p); err != nil {
		return err
	}
	return p.file.add(next)
}

// placeHeld starts a file with the held pieces.
func (w *Writer) placeHeld(p *partition) error {
	if err := w.openFile(p); err != nil {
		return err
	}
	for _, held := range w.unhold(p) {
		if err := w.place(p, held); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) unhold(p *partition) []piece {
	held := p.held
	w.buffered.Add(-p.heldBytes)
	p.held, p.heldBytes = nil, 0
	return held
}

// mayOpen reports whether the partition may start a file of at least this size, and if so
// reserves its memory. Once rows of a bucket have spilled, its merge writes the rest.
func (w *Writer) mayOpen(p *partition, size int64) bool {
	if w.spilled[p.bucket] || size < w.leastFile {
		return false
	}
	if p.closing || p.open.Load() {
		return true
	}
	select {
	case w.openFiles <- struct{}{}:
		p.open.Store(true)
		return true
	default:
		return false
	}
}

// finish closes the partition's last file, unless the rest must be left to a merge.
func (w *Writer) finish(p *partition) error {
	p.closing = true
	worthPacking := p.file != nil || len(p.held) > 0 || p.raw.size >= w.leastPiece || w.mayOpen(p, 0)
	if p.raw.size > 0 && worthPacking {
		if err := w.pack(w.take(p)); err != nil {
			return err
		}
	}
	if len(p.held) > 0 && w.mayOpen(p, p.heldBytes) {
		if err := w.placeHeld(p); err != nil {
			return err
		}
	}
	if p.file == nil {
		return nil
	}
	return w.closeFile(p)
}

// openFile is a file of the table that is being written.
type openFile struct {
	upload     store.Upload
	file       format.File
	size, rows int64
}

func (f *openFile) Write(b []byte) (int, error) {
	f.size += int64(len(b))
	return f.upload.Write(b)
}

func (f *openFile) add(p piece) error {
	f.rows += p.rows
	return f.file.Add(p.data)
}

// openFile makes sure that the partition has a file.
func (w *Writer) openFile(p *partition) error {
	if p.file != nil {
		return nil
	}
	t := w.target
	upload, err := t.Table.Create(w.ctx, fmt.Sprintf("%s%s%s-%05d%s", t.Prefix, p.path, t.Name, w.named.Add(1), w.shape.output.Extension()))
	if err != nil {
		return err
	}
	p.file = &openFile{upload: upload}
	p.file.file = w.shape.output.NewFile(p.file)
	return nil
}

func (w *Writer) closeFile(p *partition) error {
	f := p.file
	if err := f.file.Close(); err != nil {
		return err
	}
	p.file = nil
	staged, err := f.upload.Stage()
	if p.open.Swap(false) {
		<-w.openFiles
	}
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written.Files = append(w.written.Files, File{staged, f.rows, p.path})
	return nil
}
