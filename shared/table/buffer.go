package table

import (
	"math/bits"
	"sync"
)

const (
	minPageBits = 10
	maxPageBits = 20
	// Pages grow no further than their rows call for, so that most are of one size and get reused.
	settledPage = 64 << 10
)

// freePages holds spare pages, by the logarithm of their size.
var freePages [maxPageBits + 1]sync.Pool

// freePieces holds spare memory to pack into.
var freePieces sync.Pool

func newPiece(rawBytes int) []byte {
	if piece, ok := freePieces.Get().(*[]byte); ok {
		return (*piece)[:0]
	}
	return make([]byte, 0, rawBytes*3/4)
}

// buffer holds the raw rows of one partition. Its pages grow with it, so that thousands of small
// buffers waste little and a large one is never copied.
type buffer struct {
	last   []byte // the page being filled, kept here to spare a cache miss
	full   [][]byte
	rows   int64
	size   int
	memory int64
}

// add copies raw rows into one page, and returns the memory that this took.
func (b *buffer) add(raw []byte, rows int64) (taken int64) {
	if len(raw) > cap(b.last)-len(b.last) {
		b.full = b.pages()
		b.last = newPage(len(raw), min(max(4*len(raw), b.size/8), max(16*len(raw), settledPage)))
		taken = int64(cap(b.last))
	}
	b.last = append(b.last, raw...)
	b.rows, b.size, b.memory = b.rows+rows, b.size+len(raw), b.memory+taken
	return taken
}

func (b *buffer) pages() [][]byte {
	if b.last == nil {
		return nil
	}
	return append(b.full, b.last)
}

func newPage(need, want int) []byte {
	class := min(max(bits.Len(uint(want))-1, minPageBits), maxPageBits)
	if need > 1<<class {
		return make([]byte, 0, need)
	}
	if page, ok := freePages[class].Get().(*[]byte); ok {
		return (*page)[:0]
	}
	return make([]byte, 0, 1<<class)
}

func (b *buffer) release() {
	for _, page := range b.pages() {
		if class := bits.Len(uint(cap(page))) - 1; class <= maxPageBits && cap(page) == 1<<class {
			freePages[class].Put(&page)
		}
	}
	*b = buffer{}
}
