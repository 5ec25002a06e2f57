package csv

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/suggest"
)

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func sourceName(c format.Column) string { return strings.TrimSpace(cmp.Or(c.From, c.Name)) }

// fieldName is a field's name in the header, or else by position.
func fieldName(header []string, field int) string {
	if field < len(header) && header[field] != "" {
		return header[field]
	}
	return "_" + strconv.Itoa(field+1)
}

// position reads a name such as _3 as the index of a field.
func position(name string) (field int, ok bool) {
	digits, found := strings.CutPrefix(name, "_")
	n, err := strconv.Atoi(digits)
	return n - 1, found && err == nil && n > 0
}

// uniqueNames names the fields that have no name, and numbers the repeats: total, total_2.
func uniqueNames(names []string) []string {
	reserved := make(map[string]bool, len(names))
	for _, name := range names {
		reserved[fold(name)] = true
	}
	unique, last := make([]string, len(names)), make(map[string]int, len(names))
	for i := range names {
		base := fieldName(names, i)
		key, name := fold(base), base
		last[key]++
		for clash := last[key] > 1 || names[i] == "" && reserved[key]; clash; clash = reserved[fold(name)] {
			last[key] = max(last[key], 2)
			if name = base + "_" + strconv.Itoa(last[key]); reserved[fold(name)] {
				last[key]++
			}
		}
		reserved[fold(name)], unique[i] = true, strings.Clone(name)
	}
	return unique
}

// nameIndex finds the fields of a header by name.
type nameIndex struct {
	names  []string
	byFold map[string][]int
}

func indexNames(names, unique []string) nameIndex {
	index := nameIndex{names: names, byFold: make(map[string][]int, len(names))}
	for i, name := range names {
		index.byFold[fold(name)] = append(index.byFold[fold(name)], i)
		if unique[i] != name {
			index.byFold[fold(unique[i])] = []int{i}
		}
	}
	return index
}

// find returns the fields that have the name exactly, or else those that do in another case.
func (index nameIndex) find(name string) []int {
	alike := index.byFold[fold(name)]
	if exact := slices.DeleteFunc(slices.Clone(alike), func(i int) bool { return index.names[i] != name }); len(exact) > 0 {
		return exact
	}
	if field, ok := position(name); len(alike) == 0 && ok && field < len(index.names) {
		return []int{field}
	}
	return alike
}

// namesColumns reports whether a row has every required column, and at least one by name.
func namesColumns(cells []string, declared []format.Column) (named bool) {
	if len(declared) == 0 {
		return false
	}
	index := indexNames(cells, uniqueNames(cells))
	for _, column := range declared {
		name := sourceName(column)
		found := len(index.find(name)) > 0
		if !found && !column.Optional {
			return false
		}
		_, byPosition := position(name)
		named = named || found && (!byPosition || slices.Contains(cells, name))
	}
	return named
}

// offerHeader makes a string column of each field.
func (l *Layout) offerHeader() {
	for i, name := range l.Header {
		l.Columns = append(l.Columns, format.Column{Field: record.Field{Name: name, Type: record.Of(record.String)}})
		l.Fields = append(l.Fields, i)
	}
}

// matchNames finds the declared columns among the names as the file has them.
func (l *Layout) matchNames(names []string, declared []format.Column) error {
	if len(declared) == 0 {
		l.offerHeader()
		return nil
	}
	index := indexNames(names, l.Header)
	l.Columns, l.Fields = declared, make([]int, len(declared))
	matches := make([][]int, len(declared))
	for i, column := range declared {
		if matches[i], l.Fields[i] = index.find(sourceName(column)), absentField; len(matches[i]) > 0 {
			l.Fields[i] = matches[i][0]
		}
	}
	unclaimed := unclaimedFields(l.Fields, len(names))
	for i, column := range declared {
		name := sourceName(column)
		if len(matches[i]) == 0 && !column.Optional {
			return fmt.Errorf("the header has no column %q; correct the name, set its `from`, or mark it `optional`%s", name, suggest.Hint(name, l.namesOf(unclaimed)))
		}
		if len(matches[i]) > 1 && slices.Contains(unclaimed, matches[i][1]) && l.Extra != format.ExtraRescue {
			first, second := matches[i][0], matches[i][1]
			return fmt.Errorf("the header has %q twice, as fields %d and %d; declare the second as %q, or choose one with `from`: _%[2]d or _%[3]d", name, first+1, second+1, l.Header[second])
		}
	}
	return l.refuseUnclaimed(unclaimed)
}

// matchPositions finds the declared columns in a file with no header.
func (l *Layout) matchPositions(declared []format.Column) error {
	if len(declared) == 0 {
		l.offerHeader()
		return nil
	}
	l.Columns = declared
	for i, column := range declared {
		field, ok := position(sourceName(column))
		switch {
		case !ok && column.From != "":
			return fmt.Errorf("column %q is `from` %q, but the file has no header; give a position, such as _%d", column.Name, column.From, i+1)
		case !ok:
			field = i
		}
		if field >= len(l.Header) {
			if field = absentField; !column.Optional {
				return fmt.Errorf("%s, so column %q is missing; check `delimiter` and `skip_rows`, or mark the column `optional`", fieldCounts(len(l.Header), len(declared)), column.Name)
			}
		}
		l.Fields = append(l.Fields, field)
	}
	return l.refuseUnclaimed(unclaimedFields(l.Fields, len(l.Header)))
}

func (l *Layout) refuseUnclaimed(fields []int) error {
	if len(fields) == 0 || l.Extra == format.ExtraIgnore || l.Extra == format.ExtraRescue {
		return nil
	}
	const most = 5
	var list []string
	for _, name := range l.namesOf(fields[:min(len(fields), most)]) {
		list = append(list, strconv.Quote(name))
	}
	if len(fields) > most {
		list = append(list, fmt.Sprintf("and %d more", len(fields)-most))
	}
	return fmt.Errorf("the file has fields that `columns` does not declare: %s; declare them, or set `extra_columns` to ignore or rescue", strings.Join(list, ", "))
}

func (l *Layout) namesOf(fields []int) (names []string) {
	for _, field := range fields {
		names = append(names, l.Header[field])
	}
	return names
}

// unclaimedFields lists the fields below width that are not among claimed.
func unclaimedFields(claimed []int, width int) (fields []int) {
	taken := make([]bool, width)
	for _, field := range claimed {
		if field >= 0 {
			taken[field] = true
		}
	}
	for field := range width {
		if !taken[field] {
			fields = append(fields, field)
		}
	}
	return fields
}
