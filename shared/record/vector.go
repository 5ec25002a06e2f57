package record

import "slices"

// Int128 is a signed integer in two's complement: the digits of a decimal.
type Int128 struct {
	Hi int64
	Lo uint64
}

// Int128Of widens n.
func Int128Of(n int64) Int128 { return Int128{Hi: n >> 63, Lo: uint64(n)} }

// Int64 narrows n, and reports whether it fits.
func (n Int128) Int64() (int64, bool) { return int64(n.Lo), n.Hi == int64(n.Lo)>>63 }

// Vector is one column of a batch. Only the slice for its type's Kind is in use, and what it
// holds at a null row means nothing.
//
// Its strings usually point into a buffer that is overwritten for the next batch. Whoever keeps
// one longer must strings.Clone it.
type Vector struct {
	Type     Type
	Ints     []int64
	Floats   []float64
	Decimals []Int128
	Strings  []string
	// Nulls is empty if no row is null, and otherwise as long as the vector. A null row of kind
	// JSON holds "null" where the source said so, and "" where the key was missing.
	Nulls []bool
	// Texts is empty, or holds for each row either "" or exactly what value.AppendText prints
	// for it. Readers fill it from the input, so that text writers can skip printing.
	Texts []string
}

// Reset makes v hold n rows of type t, none of them null. It reuses v's memory without clearing it.
func (v *Vector) Reset(t Type, n int) {
	v.Type = t
	v.Ints, v.Floats, v.Decimals, v.Strings = v.Ints[:0], v.Floats[:0], v.Decimals[:0], v.Strings[:0]
	v.Nulls, v.Texts = v.Nulls[:0], v.Texts[:0]
	switch t.Kind {
	case Bool, Int, Date, Timestamp:
		v.Ints = Resize(v.Ints, n)
	case Double:
		v.Floats = Resize(v.Floats, n)
	case Decimal:
		v.Decimals = Resize(v.Decimals, n)
	default:
		v.Strings = Resize(v.Strings, n)
	}
}

// Len is the number of rows.
func (v *Vector) Len() int { return len(v.Ints) + len(v.Floats) + len(v.Decimals) + len(v.Strings) }

// IsNull reports whether a row is null.
func (v *Vector) IsNull(row int) bool { return len(v.Nulls) > 0 && v.Nulls[row] }

// SetNull makes a row null.
func (v *Vector) SetNull(row int) {
	if len(v.Nulls) == 0 {
		v.Nulls = Resize(v.Nulls, v.Len())
		clear(v.Nulls)
	}
	v.Nulls[row] = true
}

// Gather makes v hold the given rows of from. The two may be one vector if rows strictly ascends.
func (v *Vector) Gather(from *Vector, rows []int32) {
	v.Type = from.Type
	v.Ints = gather(v.Ints, from.Ints, rows)
	v.Floats = gather(v.Floats, from.Floats, rows)
	v.Decimals = gather(v.Decimals, from.Decimals, rows)
	v.Strings = gather(v.Strings, from.Strings, rows)
	v.Nulls = gather(v.Nulls, from.Nulls, rows)
	v.Texts = gather(v.Texts, from.Texts, rows)
}

func gather[T any](to, from []T, rows []int32) []T {
	if len(from) == 0 {
		return to[:0]
	}
	to = Resize(to, len(rows))
	for i, row := range rows {
		to[i] = from[row]
	}
	return to
}

// Resize returns a slice of n elements in s's memory if that is large enough. It clears nothing.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
