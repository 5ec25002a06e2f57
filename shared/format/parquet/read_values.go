package parquet

import (
	"errors"
	"slices"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// values is a vector that is being appended to, and those of its rows that fit no type of Sluice's.
type values struct {
	record.Vector
	arena *record.Arena
	bad   []badValue // by ascending row
}

type badValue struct {
	row    int
	json   string // how the value appears in a reject
	reason string
}

func (v *values) reset(t record.Type, arena *record.Arena) {
	v.Reset(t, 0)
	v.arena, v.bad = arena, v.bad[:0]
}

// badAt returns what is wrong with a row, or nil.
func (v *values) badAt(row int) *badValue {
	if i, found := slices.BinarySearchFunc(v.bad, row, func(b badValue, row int) int { return b.row - row }); found {
		return &v.bad[i]
	}
	return nil
}

// appendJSON appends a row, even a bad one.
func (v *values) appendJSON(dst []byte, row int) []byte {
	if bad := v.badAt(row); bad != nil {
		return append(dst, bad.json...)
	}
	return value.AppendJSON(dst, &v.Vector, row)
}

// extend lengthens a slice by n elements and returns them, uncleared.
func extend[T any](s *[]T, n int) []T {
	*s = slices.Grow(*s, n)[:len(*s)+n]
	return (*s)[len(*s)-n:]
}

func (v *values) appendIndexed(dictionary *values, indexes []int32) error {
	base := v.Len()
	if len(indexes) > 0 && !pick(&v.Ints, dictionary.Ints, indexes) && !pick(&v.Floats, dictionary.Floats, indexes) &&
		!pick(&v.Decimals, dictionary.Decimals, indexes) && !pick(&v.Strings, dictionary.Strings, indexes) {
		return errors.New("a page refers to a value that its dictionary lacks")
	}
	if len(dictionary.bad) > 0 {
		for i, index := range indexes {
			if bad := dictionary.badAt(int(index)); bad != nil {
				v.bad = append(v.bad, badValue{base + i, bad.json, bad.reason})
			}
		}
	}
	return nil
}

func pick[T any](to *[]T, from []T, indexes []int32) bool {
	if len(from) == 0 {
		return false
	}
	out := extend(to, len(indexes))[:len(indexes)]
	for i, index := range indexes {
		if uint(index) >= uint(len(from)) {
			return false
		}
		out[i] = from[index]
	}
	return true
}

// spread moves the values of a flat column to their rows, and makes the others null.
func (v *values) spread(defs []uint8, maxDef uint8) {
	if len(defs) == 0 || v.Len() == len(defs) {
		return
	}
	v.Nulls = record.Resize(v.Nulls, len(defs))
	for i, def := range defs {
		v.Nulls[i] = def != maxDef
	}
	switch v.Type.Kind {
	case record.Bool, record.Int, record.Date, record.Timestamp:
		spread(&v.Ints, v.Nulls)
	case record.Double:
		spread(&v.Floats, v.Nulls)
	case record.Decimal:
		spread(&v.Decimals, v.Nulls)
	default:
		spread(&v.Strings, v.Nulls)
	}
	for row, seen, bad := 0, 0, v.bad; len(bad) > 0; row++ {
		if v.Nulls[row] {
			continue
		}
		if bad[0].row == seen {
			bad[0].row, bad = row, bad[1:]
		}
		seen++
	}
}

func spread[T any](dense *[]T, nulls []bool) {
	next := len(*dense)
	extend(dense, len(nulls)-next)
	var zero T
	for row, all := len(nulls)-1, *dense; row >= next; row-- {
		if nulls[row] {
			all[row] = zero
		} else {
			next--
			all[row] = all[next]
		}
	}
}
