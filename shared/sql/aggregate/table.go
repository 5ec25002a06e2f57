package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"strings"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

const (
	shortBytes    = 15             // the longest key that fits two words, beside its length
	nullMark      = math.MaxUint64 // a second word that no other key has
	mapEntryBytes = 48
)

// table numbers the distinct keys that it sees, from 0. Short keys, which are most, are found by
// two words in an open hash table; the others in a map.
type table struct {
	keys      []column
	first     []Place // of each group's first row
	slots     []slot
	seed      [2]uint64
	long      map[string]int32
	longBytes int64
	latest    Place // of the batches so far
	encoded   []byte
	groups    []int32
}

type slot struct {
	lo, hi uint64
	group  int32 // plus 1; 0 in an empty slot
}

func newTable(types []record.Type) *table {
	return &table{
		keys: newColumns(types), slots: make([]slot, 256), long: map[string]int32{},
		seed: [2]uint64{rand.Uint64(), rand.Uint64()},
	}
}

func (t *table) size() int { return len(t.first) }

func (t *table) bytes() int64 {
	n := t.longBytes + int64(24*len(t.slots)+placeBytes*cap(t.first))
	for i := range t.keys {
		n += t.keys[i].bytes()
	}
	return n
}

// assign returns, indexed by row, the group of each given row, until the next call.
func (t *table) assign(keys []record.Vector, rows []int32, places *Places) []int32 {
	if len(rows) == 0 {
		return nil
	}
	t.groups = record.Resize(t.groups, int(rows[len(rows)-1])+1)
	switch {
	case len(keys) == 0:
		clear(t.groups)
		return t.groups
	case len(keys) == 1 && len(keys[0].Ints) > 0:
		for _, row := range rows {
			lo, hi := uint64(keys[0].Ints[row]), uint64(0)
			if keys[0].IsNull(int(row)) {
				lo, hi = 0, nullMark
			}
			t.groups[row] = t.findShort(lo, hi, keys, row, places)
		}
	case len(keys) == 1 && keys[0].Type.Kind == record.String:
		for _, row := range rows {
			if keys[0].IsNull(int(row)) {
				t.groups[row] = t.findShort(0, nullMark, keys, row, places)
			} else {
				t.groups[row] = t.find(keys[0].Strings[row], keys, row, places)
			}
		}
	default:
		for _, row := range rows {
			t.encoded = t.encoded[:0]
			for i := range keys {
				t.encoded = appendKey(t.encoded, &keys[i], int(row))
			}
			t.groups[row] = t.find(record.View(t.encoded), keys, row, places)
		}
	}
	t.notePlaces(rows, places)
	return t.groups
}

// notePlaces finds earlier first rows. A batch that follows all others can hold none.
func (t *table) notePlaces(rows []int32, places *Places) {
	if places.Each != nil {
		t.latest.File = math.MaxInt32
	} else if places.Batch.compare(t.latest) > 0 {
		t.latest = places.Batch
		return
	}
	for _, row := range rows {
		if first, place := &t.first[t.groups[row]], places.of(row); place.compare(*first) < 0 {
			*first = place
		}
	}
}

func (t *table) find(key string, keys []record.Vector, row int32, places *Places) int32 {
	if len(key) <= shortBytes {
		lo, hi := pack(record.Bytes(key))
		return t.findShort(lo, hi, keys, row, places)
	}
	group, ok := t.long[key]
	if !ok {
		group = t.newGroup(keys, row, places)
		if len(keys) == 1 && keys[0].Type.Kind == record.String {
			key = t.keys[0].Strings[group]
		} else {
			key = strings.Clone(key)
			t.longBytes += int64(len(key))
		}
		t.long[key] = group
		t.longBytes += mapEntryBytes
	}
	return group
}

// pack puts a short key in two words with overlapping loads, and its length in the top byte.
func pack(b []byte) (lo, hi uint64) {
	switch n := len(b); {
	case n >= 8:
		lo, hi = binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:])>>8
	case n >= 4:
		lo = uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<32
	case n > 0:
		lo = uint64(b[0]) | uint64(b[n/2])<<8 | uint64(b[n-1])<<16
	}
	return lo, hi | uint64(len(b))<<56
}

func (t *table) probe(lo, hi uint64) *slot {
	a, b := bits.Mul64(lo^t.seed[0], hi^t.seed[1])
	a, b = bits.Mul64(a^b, 0x9e3779b97f4a7c15)
	for i, mask := a^b, uint64(len(t.slots)-1); ; i++ {
		if s := &t.slots[i&mask]; s.lo == lo && s.hi == hi || s.group == 0 {
			return s
		}
	}
}

func (t *table) findShort(lo, hi uint64, keys []record.Vector, row int32, places *Places) int32 {
	s := t.probe(lo, hi)
	if s.group != 0 {
		return s.group - 1
	}
	group := t.newGroup(keys, row, places)
	*s = slot{lo, hi, group + 1}
	if 2*(t.size()-len(t.long)) > len(t.slots) {
		old := t.slots
		t.slots = make([]slot, 2*len(old))
		for _, s := range old {
			if s.group != 0 {
				*t.probe(s.lo, s.hi) = s
			}
		}
	}
	return group
}

func (t *table) newGroup(keys []record.Vector, row int32, places *Places) int32 {
	group := t.size()
	for i := range keys {
		c := &t.keys[i]
		c.push(&keys[i], int(row))
		switch {
		case c.Type.Kind == record.Double:
			c.Floats[group] = canonicalDouble(c.Floats[group])
		case c.Type.IsJSON() && c.Nulls[group]:
			c.Strings[group] = "null"
		case c.Type.IsJSON():
			c.Strings[group] = canonicalJSON(c.Strings[group])
		}
	}
	t.first = append(t.first, places.of(row))
	return int32(group)
}

func canonicalDouble(x float64) float64 {
	if math.IsNaN(x) {
		return math.NaN()
	}
	return x + 0 // no negative zero
}

// canonicalJSON gives a JSON string one spelling, whichever characters its writer escaped.
func canonicalJSON(json string) string {
	if !strings.HasPrefix(json, `"`) || strings.IndexByte(json, '\\') < 0 {
		return json
	}
	return record.View(value.AppendJSONString(nil, jsonpath.Unquote(json)))
}

func appendKey(b []byte, v *record.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return append(b, 0)
	case len(v.Ints) > 0:
		return binary.AppendVarint(append(b, 1), v.Ints[row])
	case len(v.Floats) > 0:
		return binary.LittleEndian.AppendUint64(append(b, 1), math.Float64bits(canonicalDouble(v.Floats[row])))
	case len(v.Decimals) > 0:
		return binary.AppendVarint(binary.AppendVarint(append(b, 1), v.Decimals[row].Hi), int64(v.Decimals[row].Lo))
	}
	s := v.Strings[row]
	if v.Type.IsJSON() {
		s = canonicalJSON(s)
	}
	return append(binary.AppendUvarint(b, uint64(len(s))+1), s...)
}
