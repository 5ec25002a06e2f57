package aggregate

import (
	"slices"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql/expr"
)

// SortKey is one key of ORDER BY.
type SortKey struct {
	Column                 int
	Descending, NullsFirst bool
}

// slack is the fewest rows past its limit that a Sorter gathers before it drops them.
const slack = 1024

// Sorter keeps the first rows by some keys, and then by place.
type Sorter struct {
	types   []record.Type
	keys    []SortKey
	orders  []expr.Order
	limit   int64
	columns []column
	places  []Place
	// cutoff is the last wanted row as of the latest trim: a row that sorts after it is not kept.
	cutoff      []record.Vector
	cutoffPlace Place
}

// NewSorter returns a Sorter of rows of the given types. It keeps limit rows at least, and drops
// most others.
func NewSorter(types []record.Type, keys []SortKey, limit int64) *Sorter {
	s := &Sorter{types: types, keys: keys, limit: limit, columns: newColumns(types)}
	for _, key := range keys {
		s.orders = append(s.orders, expr.OrderOf(types[key.Column]))
	}
	return s
}

func (s *Sorter) compare(a []record.Vector, i int, b []record.Vector, j int) int {
	for k, key := range s.keys {
		x, y := &a[key.Column], &b[key.Column]
		order, flip := 0, key.NullsFirst
		switch xNull, yNull := x.IsNull(i), y.IsNull(j); {
		case !xNull && !yNull:
			order, flip = s.orders[k](x, i, y, j), key.Descending
		case !yNull:
			order = 1
		case !xNull:
			order = -1
		}
		if order != 0 && flip {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

// Add takes the given rows, and keeps no reference to them.
func (s *Sorter) Add(columns []record.Vector, rows []int32, places *Places) {
	if s.limit == 0 {
		return
	}
	for _, row := range rows {
		if s.cutoff != nil {
			order := s.compare(columns, int(row), s.cutoff, 0)
			if order > 0 || order == 0 && places.of(row).compare(s.cutoffPlace) > 0 {
				continue
			}
		}
		s.push(columns, row, places.of(row))
		if int64(len(s.places))-s.limit >= max(s.limit, slack) {
			s.trim()
		}
	}
}

func (s *Sorter) push(columns []record.Vector, row int32, place Place) {
	for i := range s.columns {
		s.columns[i].push(&columns[i], int(row))
	}
	s.places = append(s.places, place)
}

func (s *Sorter) trim() {
	columns, rows := s.Finish()
	places, last := s.places, rows[s.limit-1:s.limit]
	s.columns, s.places = newColumns(s.types), nil
	for _, row := range rows[:s.limit] {
		s.push(columns, row, places[row])
	}
	s.cutoff, s.cutoffPlace = make([]record.Vector, len(columns)), places[last[0]]
	for i := range columns {
		s.cutoff[i].Gather(&columns[i], last)
	}
}

// Merge adds the rows of other.
func (s *Sorter) Merge(other *Sorter) {
	s.Add(vectorsOf(other.columns), Sequence(nil, 0, len(other.places)), &Places{Each: other.places})
}

// Bytes estimates the memory in use.
func (s *Sorter) Bytes() int64 {
	n := int64(cap(s.places)) * placeBytes
	for i := range s.columns {
		n += s.columns[i].bytes()
	}
	return n
}

// Finish returns the columns, and their rows in order.
func (s *Sorter) Finish() ([]record.Vector, []int32) {
	columns, rows := vectorsOf(s.columns), Sequence(nil, 0, len(s.places))
	slices.SortFunc(rows, func(a, b int32) int {
		if order := s.compare(columns, int(a), columns, int(b)); order != 0 {
			return order
		}
		return s.places[a].compare(s.places[b])
	})
	return columns, rows
}

// Unique drops each row that equals an earlier one in the list.
func Unique(columns []record.Vector, rows []int32) []int32 {
	types := make([]record.Type, len(columns))
	for i := range columns {
		types[i] = columns[i].Type
	}
	t := newTable(types)
	groups := t.assign(columns, slices.Sorted(slices.Values(rows)), &Places{})
	seen := make([]bool, t.size())
	return slices.DeleteFunc(rows, func(row int32) bool {
		repeated := seen[groups[row]]
		seen[groups[row]] = true
		return repeated
	})
}
