package json

import (
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/jsonpath"
)

// field is a place in a record that columns read, or that leads to such places. The fields of a
// decoder form a tree, whose root is the record.
type field struct {
	step     jsonpath.Step
	isColumn bool
	inner    *object  // the fields under keys of this one
	elements []*field // the fields under indexes of this one

	value  string // in the current record; "" if it is missing
	member int    // which member of the enclosing object gave value
}

// source is where a column's value is. A `from` such as a.b is a path, but may be the very key too.
type source struct{ key, path *field }

func (s source) value() string {
	if s.key.value == "" && s.path != nil {
		return s.path.value
	}
	return s.key.value
}

// place adds the fields that a column reads to the tree, unless they are there.
func (f *field) place(c format.Column) (source, error) {
	if c.From == "" {
		return source{key: f.descend(jsonpath.Path{{Key: c.Name}})}, nil
	}
	s := source{key: f.descend(jsonpath.Path{{Key: c.From}})}
	if path, err := jsonpath.Parse(c.From); err == nil { // anything else can only be a key
		if slices.ContainsFunc(path, func(step jsonpath.Step) bool { return step.Wildcard }) {
			return s, fmt.Errorf("column %s: `from: %s` names many values; take the array as a json column, and UNNEST it in the query", c.Name, c.From)
		}
		s.path = f.descend(path)
	}
	return s, nil
}

func (f *field) descend(path jsonpath.Path) *field {
	for _, step := range path {
		if step.IsIndex {
			f = findOrAdd(&f.elements, step)
			continue
		}
		if f.inner == nil {
			f.inner = newObject()
		}
		f = f.inner.add(step)
	}
	f.isColumn = true
	return f
}

func findOrAdd(fields *[]*field, step jsonpath.Step) *field {
	if i := slices.IndexFunc(*fields, func(f *field) bool { return f.step == step }); i >= 0 {
		return (*fields)[i]
	}
	*fields = append(*fields, &field{step: step})
	return (*fields)[len(*fields)-1]
}

func (f *field) isLeaf() bool { return f.inner == nil && f.elements == nil }

// takesAnyValue reports whether a root's columns can come from a record that is not an object.
func (f *field) takesAnyValue() bool { return f.isColumn || f.elements != nil }

// fill hands f's value down to the fields under it. scanned says that f.inner already holds the
// value's members, if it is an object. The result is a key that gave a field a second value.
func (f *field) fill(scanned bool) (clash *key) {
	if f.inner != nil {
		if f.value == "" || f.value[0] != '{' {
			f.inner.members = f.inner.members[:0]
		} else if !scanned {
			f.inner.scan(&jsonpath.Scanner{Text: f.value}, 0, 1)
		}
		clash = f.inner.assign()
	}
	for _, element := range f.elements {
		element.value, _ = jsonpath.Path{element.step}.Find(f.value)
		if inside := element.fill(false); clash == nil {
			clash = inside
		}
	}
	return clash
}
