package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/parquet-go/bitpack"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/record"
)

// padding is the spare capacity that bitpack.Unpack needs after a page.
const padding = bitpack.PaddingInt64

var (
	errPageEnds = errors.New("a page holds fewer values than it states")
	errDelta    = errors.New("a delta-encoded page is garbled")
)

// runs decodes the hybrid of repeated and bit-packed numbers in which levels and dictionary
// indexes are stored. It does so as they are asked for, since a few bytes can stand for billions.
type runs struct {
	data     []byte
	width    int
	repeats  int // how many more times value comes
	value    int32
	packed   int     // how many more numbers are packed at the start of data
	unpacked []int32 // the rest of a group of eight
	group    [8]int32
}

// skip passes over n numbers if it can tell at once that each is value.
func (r *runs) skip(n int, value int32) bool {
	if r.repeats+r.packed+len(r.unpacked) == 0 && !r.nextRun() || r.repeats < n || r.value != value {
		return false
	}
	r.repeats -= n
	return true
}

func (r *runs) read(out []int32) error {
	for len(out) > 0 {
		var n int
		switch {
		case r.repeats > 0:
			n = min(r.repeats, len(out))
			for i := range out[:n] {
				out[i] = r.value
			}
			r.repeats -= n
		case len(r.unpacked) > 0:
			n = copy(out, r.unpacked)
			r.unpacked = r.unpacked[n:]
		case r.packed >= 8 && len(out) >= 8:
			n = min(r.packed, len(out)) &^ 7
			r.unpack(out[:n])
		case r.packed > 0:
			r.unpacked = r.group[:min(r.packed, 8)]
			r.unpack(r.unpacked)
		case !r.nextRun():
			return errPageEnds
		}
		out = out[n:]
	}
	return nil
}

func (r *runs) unpack(out []int32) {
	bitpack.Unpack(out, r.data, uint(r.width))
	r.data, r.packed = r.data[(len(out)*r.width+7)/8:], r.packed-len(out)
}

func (r *runs) nextRun() bool {
	header, n := binary.Uvarint(r.data)
	if n <= 0 || header > math.MaxUint32 {
		return false
	}
	count, data := int(header>>1), r.data[n:]
	switch size := (r.width + 7) / 8; {
	case header&1 == 1 && r.width == 0:
		r.repeats, r.value = 8*count, 0
	case header&1 == 1:
		r.packed = min(8*count, 8*len(data)/r.width) // writers may leave out the padding of the last group
	case size > len(data):
		return false
	default:
		var word [4]byte
		copy(word[:], data[:size])
		r.repeats, r.value, data = count, int32(binary.LittleEndian.Uint32(word[:])), data[size:]
	}
	r.data = data
	return true
}

// packedRuns reads data as one bit-packed run that has no header.
func packedRuns(data []byte, width int) runs {
	return runs{data: data, width: width, packed: 8 * len(data) / width}
}

// legacyLevels reads BIT_PACKED levels, whose bits go from the highest down.
func legacyLevels(data []byte, width, count int) runs {
	levels := make([]byte, count, count+padding)
	for bit := range count * width {
		levels[bit/width] = levels[bit/width]<<1 | data[bit/8]>>(7-bit%8)&1
	}
	return packedRuns(levels, 8)
}

// expander rewrites a page in one of the rarer encodings as PLAIN. Unlike parquet-go's decoders, it
// checks counts and widths before it allocates or unpacks.
type expander struct{ numbers, prefixes []int64 }

// expand appends at most limit values to plain.
func (e *expander) expand(plain, data []byte, encoding pq.Encoding, l *leaf, limit int) (_ []byte, err error) {
	bytes := l.physical == pq.ByteArray || l.physical == pq.FixedLenByteArray
	switch {
	case encoding == pq.ByteStreamSplit && l.width > 0 && len(data)%l.width == 0:
		plain = record.Resize(plain, len(data))
		for stream, count := 0, len(data)/l.width; stream < l.width; stream++ {
			for i, b := range data[stream*count:][:count] {
				plain[i*l.width+stream] = b
			}
		}
		return plain, nil
	case encoding == pq.DeltaBinaryPacked && (l.physical == pq.Int32 || l.physical == pq.Int64):
		e.numbers, _, err = readDeltas(e.numbers, data, limit)
		for _, n := range e.numbers {
			plain = binary.LittleEndian.AppendUint64(plain, uint64(n))[:len(plain)+l.width]
		}
		return plain, err
	case encoding == pq.DeltaLengthByteArray && bytes:
		e.prefixes = e.prefixes[:0]
		return e.expandStrings(plain, data, l.width, limit)
	case encoding == pq.DeltaByteArray && bytes:
		if e.prefixes, data, err = readDeltas(e.prefixes, data, limit); err != nil {
			return nil, err
		}
		return e.expandStrings(plain, data, l.width, limit)
	default:
		return nil, fmt.Errorf("a page of %s has encoding %d", l.physical, int(encoding))
	}
}

// expandStrings reads lengths and then bytes. Each value begins with e.prefixes bytes of the last.
func (e *expander) expandStrings(plain, data []byte, width, limit int) (_ []byte, err error) {
	if e.numbers, data, err = readDeltas(e.numbers, data, limit); err != nil {
		return nil, err
	}
	if len(e.prefixes) > 0 && len(e.prefixes) != len(e.numbers) {
		return nil, errDelta
	}
	var last []byte
	for i, n := range e.numbers {
		suffix, prefix := int(uint32(n)), 0
		if len(e.prefixes) > 0 {
			prefix = int(uint32(e.prefixes[i]))
		}
		if suffix > len(data) || prefix > len(last) || width > 0 && prefix+suffix != width || len(plain) > maxPageBytes {
			return nil, errDelta
		}
		if width == 0 {
			plain = binary.LittleEndian.AppendUint32(plain, uint32(prefix+suffix))
		}
		plain = append(append(plain, last[:prefix]...), data[:suffix]...)
		last, data = plain[len(plain)-prefix-suffix:], data[suffix:]
	}
	return plain, nil
}

// readDeltas decodes DELTA_BINARY_PACKED. The low halves are right for 32-bit numbers too.
func readDeltas(into []int64, data []byte, limit int) (numbers []int64, rest []byte, err error) {
	if len(data) == 0 {
		return into[:0], nil, nil
	}
	var header [3]int
	for i := range header {
		field, n := binary.Uvarint(data)
		if n <= 0 || field > maxPageBytes/8 {
			return nil, nil, errDelta
		}
		header[i], data = int(field), data[n:]
	}
	blockSize, parts, count := header[0], header[1], header[2]
	last, n := binary.Varint(data)
	if n <= 0 || count > limit || parts == 0 || blockSize == 0 || blockSize%(8*parts) != 0 {
		return nil, nil, errDelta
	}
	data = data[n:]
	numbers = append(into[:0], last)[:min(count, 1)]
	for len(numbers) < count {
		least, n := binary.Varint(data)
		if n <= 0 || len(data) < n+parts {
			return nil, nil, errDelta
		}
		widths := data[n : n+parts]
		data = data[n+parts:]
		for i := 0; i < parts && len(numbers) < count; i++ {
			width, part := int(widths[i]), extend(&numbers, min(blockSize/parts, count-len(numbers)))
			if width > 64 || len(part)*width > 8*len(data) {
				return nil, nil, errDelta
			}
			if clear(part); width > 0 {
				bitpack.Unpack(part, data, uint(width))
			}
			for j, delta := range part {
				last += least + delta
				part[j] = last
			}
			data = data[min(blockSize/parts*width/8, len(data)):]
		}
	}
	return numbers, data, nil
}
