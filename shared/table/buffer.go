package table

import (
	"math/bits"
	"sync"
)

const (
	minPageBits = 9
	maxPageBits = 20
)

// freePages holds spare pages, by the logarithm of their size.
var freePages [maxPageBits + 1]sync.Pool

// freePieces holds spare memory to pack into.
var freePieces sync.Pool

func newPiece() []byte {
	if piece, ok := freePieces.Get().(*[]byte); ok {
		return (*piece)[:0]
	}
	return nil
}

// buffer holds the raw rows of one partition. Its pages grow with it, so that thousands of small
// buffers waste little and a large one is never copied.
type buffer struct {
	pages  [][]byte
	rows   int64
	size   int
	memory int64
}

// add copies raw rows into one page, and returns the memory that this took.
func (b *buffer) add(raw []byte, rows int64) (taken int64) {
	last := len(b.pages) - 1
	if last < 0 || len(raw) > cap(b.pages[last])-len(b.pages[last]) {
		page := newPage(len(raw), max(4*len(raw), b.size/8))
		b.pages, last, taken = append(b.pages, page), last+1, int64(cap(page))
	}
	b.pages[last] = append(b.pages[last], raw...)
	b.rows, b.size, b.memory = b.rows+rows, b.size+len(raw), b.memory+taken
	return taken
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
	for _, page := range b.pages {
		if class := bits.Len(uint(cap(page))) - 1; class <= maxPageBits && cap(page) == 1<<class {
			freePages[class].Put(&page)
		}
	}
	*b = buffer{}
}
