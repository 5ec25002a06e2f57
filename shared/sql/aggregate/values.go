package aggregate

import (
	"cmp"
	"slices"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/expr"
)

// pick keeps one row of each group: the best by its last argument, or without an order by place.
// Its result is that row's first argument.
type pick struct {
	best   []column
	places []Place
	seen   []bool
	order  expr.Order
	sign   int // 1 for the greatest or last, -1 for the least or first
}

func (s *pick) grow(n int) {
	for range n - len(s.seen) {
		for i := range s.best {
			s.best[i].extend()
		}
	}
	s.places, s.seen = grown(s.places, n), grown(s.seen, n)
}

func (s *pick) bytes() int64 {
	n := int64(cap(s.seen)) * (placeBytes + 1)
	for i := range s.best {
		n += s.best[i].bytes()
	}
	return n
}

func (s *pick) add(in input) {
	by, best := &in.args[len(in.args)-1], &s.best[len(s.best)-1].Vector
	for _, row := range in.rows {
		group := int(in.groups[row])
		if s.seen[group] {
			gain, tie := 0, s.sign
			if s.order != nil {
				gain, tie = s.order(by, int(row), best, group)*s.sign, -1
			}
			if gain < 0 || gain == 0 && in.places.of(row).compare(s.places[group]) != tie {
				continue
			}
		}
		s.seen[group], s.places[group] = true, in.places.of(row)
		for i := range s.best {
			s.best[i].set(group, &in.args[i], int(row))
		}
	}
}

func (s *pick) merge(other state, groups []int32) {
	from := other.(*pick)
	rows := slices.DeleteFunc(Sequence(nil, 0, len(from.seen)), func(row int32) bool { return !from.seen[row] })
	s.add(input{args: vectorsOf(from.best), rows: rows, groups: groups, places: &Places{Each: from.places}})
}

func (s *pick) finish(out *record.Vector) error {
	*out = s.best[0].Vector
	return nil
}

// collection keeps every value, and at the end hands each group's to reduce: in the given order,
// or without one by place.
type collection struct {
	values column
	groups []int32
	places []Place
	order  expr.Order
	reduce func(out *column, group int, values *record.Vector, rows []int32)
	size   int
}

func (s *collection) grow(n int) { s.size = n }

func (s *collection) bytes() int64 {
	return s.values.bytes() + int64(cap(s.groups))*(4+placeBytes)
}

func (s *collection) add(in input) {
	for _, row := range in.rows {
		s.values.push(&in.args[0], int(row))
		s.groups, s.places = append(s.groups, in.groups[row]), append(s.places, in.places.of(row))
	}
}

func (s *collection) merge(other state, groups []int32) {
	from := other.(*collection)
	for row, group := range from.groups {
		s.values.push(&from.values.Vector, row)
		s.groups = append(s.groups, groups[group])
	}
	s.places = append(s.places, from.places...)
}

func (s *collection) finish(out *record.Vector) error {
	values, rows := &s.values.Vector, Sequence(nil, 0, len(s.groups))
	slices.SortFunc(rows, func(a, b int32) int {
		order := cmp.Compare(s.groups[a], s.groups[b])
		if order == 0 && s.order != nil {
			order = s.order(values, int(a), values, int(b))
		}
		if order == 0 {
			order = s.places[a].compare(s.places[b])
		}
		return order
	})
	result := column{Vector: record.Vector{Type: out.Type}}
	for group := range s.size {
		n := 0
		for n < len(rows) && s.groups[rows[n]] == int32(group) {
			n++
		}
		if result.extend(); n > 0 {
			result.Nulls[group] = false
			s.reduce(&result, group, values, rows[:n])
		}
		rows = rows[n:]
	}
	*out = result.Vector
	return nil
}
