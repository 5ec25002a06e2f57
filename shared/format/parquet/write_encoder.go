package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/record"
)

// encoder writes the raw form. Each Append makes one fragment, in which numbers are uvarints:
//
//	fragment = four bytes for the size of the rest, rows, then a section for each leaf
//	section  = levels, that many definition levels, as many repetition levels if the leaf has them,
//	           size, that many bytes of PLAIN values (but a byte for each boolean)
//
// A flat column without nulls has no levels. A fragment of no rows holds the text of an
// error instead, for Pack to return.
type encoder struct {
	schema   *outputSchema
	present  []int32
	shredder *shredder
}

func (e *encoder) Append(raw []byte, columns []record.Vector, rows []int32) []byte {
	if len(rows) == 0 {
		return raw
	}
	start := len(raw)
	raw = e.appendSections(append(raw, 0, 0, 0, 0), columns, rows)
	binary.LittleEndian.PutUint32(raw[start:], uint32(len(raw)-start-4))
	return raw
}

func (e *encoder) appendSections(raw []byte, columns []record.Vector, rows []int32) []byte {
	start := len(raw)
	raw = binary.AppendUvarint(raw, uint64(len(rows)))
	for i, column := range e.schema.columns {
		if column.children == nil {
			raw = e.appendFlat(raw, &e.schema.leaves[column.first], &columns[i], rows)
			continue
		}
		if e.shredder == nil {
			e.shredder = newShredder(e.schema.leaves)
		}
		var err error
		if raw, err = e.shredder.appendSections(raw, column, &columns[i], rows); err != nil {
			return append(append(raw[:start], 0), err.Error()...)
		}
	}
	return raw
}

func (e *encoder) appendFlat(raw []byte, l *leaf, v *record.Vector, rows []int32) []byte {
	if len(v.Nulls) == 0 {
		return appendValues(append(raw, 0), l, v, rows)
	}
	start := len(raw)
	raw, levels := appendSized(raw, len(rows))
	e.present = record.Resize(e.present, len(rows))
	nulls, present, count := unsafecast.Slice[uint8](v.Nulls), e.present, 0
	for i, row := range rows {
		level := 1 - nulls[row]
		levels[i], present[count] = level, row
		count += int(level)
	}
	if count == len(rows) {
		raw = append(raw[:start], 0)
	}
	return appendValues(raw, l, v, present[:count])
}

// appendSized appends a size, and room for that many bytes.
func appendSized(raw []byte, size int) (extended, room []byte) {
	raw = binary.AppendUvarint(raw, uint64(size))
	extended = slices.Grow(raw, size)[:len(raw)+size]
	return extended, extended[len(raw):]
}

// appendValues appends the size and the values of rows, none of which is null.
func appendValues(raw []byte, l *leaf, v *record.Vector, rows []int32) []byte {
	if l.width == 0 {
		return appendStrings(raw, v.Strings, rows)
	}
	raw, room := appendSized(raw, len(rows)*l.width)
	switch {
	case l.typ.Kind == record.Decimal:
		putDecimals(room, l.width, v.Decimals, rows)
	case l.physical == pq.Double:
		put64(room, unsafecast.Slice[int64](v.Floats), rows)
	case l.physical == pq.Int64:
		put64(room, v.Ints, rows)
	case l.physical == pq.Int32:
		for i, row := range rows {
			binary.LittleEndian.PutUint32(room[4*i:], uint32(v.Ints[row]))
		}
	default:
		for i, row := range rows {
			room[i] = byte(v.Ints[row])
		}
	}
	return raw
}

func put64(room []byte, values []int64, rows []int32) {
	words := unsafecast.Slice[[8]byte](room)[:len(rows)]
	for i, row := range rows {
		binary.LittleEndian.PutUint64(words[i][:], uint64(values[row]))
	}
}

func putDecimals(room []byte, width int, values []record.Int128, rows []int32) {
	switch width {
	case 4:
		for i, row := range rows {
			binary.LittleEndian.PutUint32(room[4*i:], uint32(values[row].Lo))
		}
	case 8:
		for i, row := range rows {
			binary.LittleEndian.PutUint64(room[8*i:], values[row].Lo)
		}
	default:
		// Wider decimals are big-endian. The low word overwrites what the high word has too much.
		for i, row := range rows {
			binary.BigEndian.PutUint64(room[width*i:], uint64(values[row].Hi)<<(8*(16-width)))
			binary.BigEndian.PutUint64(room[width*(i+1)-8:], values[row].Lo)
		}
	}
}

func appendStrings(raw []byte, values []string, rows []int32) []byte {
	size := 4 * len(rows)
	for _, row := range rows {
		size += len(values[row])
	}
	raw, room := appendSized(raw, size)
	at := 0
	for _, row := range rows {
		s := values[row]
		binary.LittleEndian.PutUint32(room[at:], uint32(len(s)))
		at += 4 + copy(room[at+4:], s)
	}
	return raw
}
