package record

import "unsafe"

// View returns b as a string without copying. The string changes when b does.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns s as bytes without copying. They must not be written to.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Arena holds the strings that a stage makes for one batch, without an allocation for each:
//
//	s := arena.Keep(strconv.AppendInt(arena.Tail(), n, 10))
type Arena struct {
	free  []byte // empty, with the unused part of block as its capacity
	block []byte
}

// Reset frees every string for overwriting.
func (a *Arena) Reset() { a.free = a.block[:0] }

// Tail returns an empty slice to append one string to, and then pass to Keep.
func (a *Arena) Tail() []byte { return a.free }

// Keep returns what was appended to Tail as a string that lasts until Reset.
func (a *Arena) Keep(b []byte) string {
	if len(b) <= cap(a.free) {
		a.free = a.free[len(b):len(b)]
	} else {
		// append moved b elsewhere, where it stays. Later strings get a larger block.
		a.block = make([]byte, 0, max(2*cap(a.block), 4096))
		a.free = a.block
	}
	return View(b)
}
