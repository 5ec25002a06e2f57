package parquet

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/sluice-data/sluice/shared/record"
)

const (
	// minDictionaryValues is the fewest values that can repay a dictionary page's header.
	minDictionaryValues = 16
	maxDictionaryBytes  = 2 << 20
	// maxDenseRange is the widest range of integers that is indexed by table rather than by hash.
	maxDenseRange = 1 << 20
)

// The seeds are random so that no input collides by design. They never affect what is written.
var (
	stringSeed = maphash.MakeSeed()
	wordSeed   = rand.Uint64()
)

// dictionary is the distinct values of a chunk, and an index into them for each of its values.
// The functions that fill it report whether it is worth writing.
type dictionary struct {
	values  []byte // PLAIN
	count   int
	indexes []int32

	seen    []uint8 // by value, for a dense range
	numbers []int32 // likewise
	slots   []slot  // open addressing
}

// slot holds a number, or identifies a value of bytes: exactly up to 16 bytes, else by hash.
type slot struct {
	head, tail uint64
	index      int32 // plus one; 0 in a free slot
	size       int32
	offset     int32 // of the bytes, in dictionary.values
}

func (s *slot) home(mask int) int {
	hi, lo := bits.Mul64(s.head^wordSeed, s.tail^0x9e3779b97f4a7c15^uint64(s.size))
	return int((hi^lo)*0xd6e8feb86659fd93>>32) & mask
}

// indexIntegers also finds the bounds, since it needs them.
func indexIntegers[T int32 | int64](d *dictionary, b *bounds, values []T) bool {
	if len(values) == 0 {
		return false
	}
	least, most := values[0], values[0]
	for _, v := range values {
		if v < least || v > most {
			least, most = min(least, v), max(most, v)
		}
	}
	b.setWords(uint64(least), uint64(most), int(unsafe.Sizeof(least)))
	if span := uint64(most) - uint64(least); span < uint64(min(maxDenseRange, 4*len(values))) {
		return indexDense(d, values, least, int(span)+1)
	}
	return indexWords(d, values)
}

// indexDense numbers the values of a narrow range in ascending order, which compresses best.
func indexDense[T int32 | int64](d *dictionary, values []T, least T, span int) bool {
	d.seen = record.Resize(d.seen, span)
	seen := d.seen
	clear(seen)
	for _, v := range values {
		seen[v-least] = 1
	}
	count := 0
	for _, s := range seen {
		count += int(s)
	}
	// Compressed, a value of a narrow range takes about 32 bits in a dictionary and a few more outside it.
	width := int(unsafe.Sizeof(least))
	if len(values) < minDictionaryValues || 32*count+bits.Len(uint(count))*len(values) > (24+2*width)*len(values) {
		return false
	}
	d.numbers, d.indexes = record.Resize(d.numbers, span), record.Resize(d.indexes, len(values))
	d.values, d.count = record.Resize(d.values, width*(count+1)), count
	numbers, indexes, distinct, next := d.numbers, d.indexes[:len(values)], unsafecast.Slice[T](d.values), int32(0)
	for i, s := range seen {
		numbers[i], distinct[next] = next, least+T(i)
		next += int32(s)
	}
	for i, v := range values {
		indexes[i] = numbers[v-least]
	}
	d.values = d.values[:width*count]
	return true
}

func indexWords[T int32 | int64](d *dictionary, values []T) bool {
	width := int(unsafe.Sizeof(T(0)))
	return d.index(len(values), width*len(values), func(from, to int) {
		indexes := d.indexes[from:to]
		for i, v := range values[from:to] {
			key, mask := slot{head: uint64(v)}, len(d.slots)-1
			at := key.home(mask)
			for d.slots[at].index != 0 && d.slots[at].head != key.head {
				at = (at + 1) & mask
			}
			if found := d.slots[at].index; found != 0 {
				indexes[i] = found - 1
				continue
			}
			d.values = binary.LittleEndian.AppendUint64(d.values, key.head)[:len(d.values)+width]
			indexes[i] = d.insert(at, key)
		}
	})
}

// indexBytes takes count PLAIN values, which slack follows. Width is as in a leaf.
func (d *dictionary) indexBytes(plain []byte, count, width int) bool {
	next := 0
	padded := plain[:cap(plain)]
	return d.index(count, len(plain), func(from, to int) {
		indexes, end := d.indexes[from:to], next
		for i := range indexes {
			start, begin, size := end, end, width
			if width == 0 {
				begin, size = start+4, int(binary.LittleEndian.Uint32(padded[start:]))
			}
			end = begin + size
			words := (*[16]byte)(padded[begin:])
			head := binary.BigEndian.Uint64(words[:]) & leadingBytes[min(size, 8)]
			tail := binary.BigEndian.Uint64(words[8:]) & leadingBytes[min(max(size, 8), 16)-8]
			if size > 16 {
				tail = maphash.Bytes(stringSeed, padded[begin:end])
			}
			key, mask := slot{head: head, tail: tail, size: int32(size)}, len(d.slots)-1
			for at := key.home(mask); ; at = (at + 1) & mask {
				s := &d.slots[at]
				if s.index == 0 {
					key.offset = int32(len(d.values) + begin - start)
					d.values = append(d.values, padded[start:end]...)
					indexes[i] = d.insert(at, key)
					break
				}
				if s.head == head && s.tail == tail && s.size == key.size &&
					(size <= 16 || string(d.values[s.offset:][:size]) == string(padded[begin:end])) {
					indexes[i] = s.index - 1
					break
				}
			}
		}
		next = end
	})
}

// index runs add over ever longer stretches of count values, which take plainBytes. After each it
// forecasts the dictionary's final size, and gives up as soon as that does not pay.
func (d *dictionary) index(count, plainBytes int, add func(from, to int)) bool {
	if count < minDictionaryValues {
		return false
	}
	d.values, d.count, d.indexes = d.values[:0], 0, record.Resize(d.indexes, count)
	d.slots = record.Resize(d.slots, min(1024, 4<<bits.Len(uint(count))))
	clear(d.slots)
	done := max(count/64, min(count/4, 512), min(count, 64))
	add(0, done)
	for {
		before, to := len(d.values), min(2*done, count)
		add(done, to)
		size := forecast(before, len(d.values)-before, float64(count)/float64(done))
		if done = to; done == count {
			size = len(d.values)
		}
		// Compression roughly halves values, but not indexes.
		if len(d.values) > maxDictionaryBytes || size+count*bits.Len(uint(d.count))/4 > plainBytes*7/8 {
			return false
		}
		if done == count {
			d.values = slices.Grow(d.values, slack)
			return true
		}
	}
}

// forecast sums a geometric series of that many terms, given the first two.
func forecast(first, second int, terms float64) int {
	ratio := float64(second) / float64(first)
	if ratio >= 1 {
		return int(float64(first+second) / 2 * terms)
	}
	return int(float64(first) * (1 - math.Pow(ratio, terms)) / (1 - ratio))
}

// insert fills a free slot, and returns the new value's index.
func (d *dictionary) insert(at int, key slot) int32 {
	d.count++
	key.index = int32(d.count)
	d.slots[at] = key
	if 3*d.count > len(d.slots) {
		d.grow()
	}
	return key.index - 1
}

// grow rehashes into a larger table, by way of the memory that follows it.
func (d *dictionary) grow() {
	size := 4 * len(d.slots)
	all := slices.Grow(d.slots, size+d.count-len(d.slots))
	used := all[size:size]
	for i := range all {
		if all[i].index != 0 {
			used = append(used, all[i])
		}
	}
	d.slots = all[:size]
	clear(d.slots)
	for i := range used {
		at := used[i].home(size - 1)
		for d.slots[at].index != 0 {
			at = (at + 1) & (size - 1)
		}
		d.slots[at] = used[i]
	}
}
