package parquet

import (
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// inputSchema is a file's schema in Sluice's types.
type inputSchema struct {
	columns []*node
	leaves  []inputLeaf
}

// element is a schema element with its children.
type element struct {
	*pq.SchemaElement
	children []element
}

func (l *leaf) name() string { return strings.Join(l.path, ".") }

func (s *inputSchema) parse(elements []pq.SchemaElement) error {
	root, err := cutElement(&elements, 0)
	if err != nil {
		return err
	}
	if len(elements) > 0 || len(root.children) == 0 {
		return damaged("its schema is not a tree of columns")
	}
	if s.columns, err = s.fields(root.children, place{}); err == nil && len(s.leaves) > format.MaxColumns {
		return format.Failf(0, "the file has %d columns; the most that can be read is %d", len(s.leaves), format.MaxColumns)
	}
	return err
}

// cutElement takes one element and all below it from a list in depth-first order.
func cutElement(list *[]pq.SchemaElement, depth int) (element, error) {
	if depth >= maxLevel {
		return element{}, format.Failf(0, "the schema nests more than %d groups deep; flatten it", maxLevel-1)
	}
	if len(*list) == 0 || !utf8.ValidString((*list)[0].Name) {
		return element{}, damaged("its schema is cut short or garbled")
	}
	e := element{SchemaElement: &(*list)[0]}
	if e.RepetitionType.V < pq.Required || e.RepetitionType.V > pq.Repeated {
		return e, damaged("column %q is neither required, optional nor repeated", e.Name)
	}
	*list = (*list)[1:]
	for range e.NumChildren.V {
		child, err := cutElement(list, depth+1)
		if err != nil {
			return e, err
		}
		e.children = append(e.children, child)
	}
	return e, nil
}

func (s *inputSchema) fields(elements []element, at place) ([]*node, error) {
	nodes := make([]*node, len(elements))
	for i, e := range elements {
		inside := at.below(e.Name, e.RepetitionType.V)
		n, err := s.value(e, inside)
		if err != nil {
			return nil, err
		}
		if e.RepetitionType.V == pq.Repeated {
			n = repeated(e.Name, at, inside, n)
		}
		nodes[i] = n
	}
	return nodes, nil
}

// value reads one occurrence of an element, whose own repetition at already counts.
func (s *inputSchema) value(e element, at place) (*node, error) {
	if len(e.children) == 0 {
		l, err := newInputLeaf(e.SchemaElement, at)
		s.leaves = append(s.leaves, l)
		return &node{Field: record.Field{Name: e.Name, Type: l.typ}, defined: l.maxDef, first: len(s.leaves) - 1, end: len(s.leaves)}, err
	}
	isList, isMap := collection(e)
	if !isList && !isMap {
		children, err := s.fields(e.children, at)
		if err != nil {
			return nil, err
		}
		return group(e.Name, record.Struct, at, children), nil
	}
	inner := e.children[0]
	inside := at.below(inner.Name, pq.Repeated)
	// In the older layouts of a list, the repeated element is itself the list's element.
	wraps := len(inner.children) == 1 && inner.children[0].RepetitionType.V != pq.Repeated &&
		inner.Name != "array" && inner.Name != e.Name+"_tuple"
	if isList && !wraps {
		item, err := s.value(inner, inside)
		if err != nil {
			return nil, err
		}
		return repeated(e.Name, at, inside, item), nil
	}
	children, err := s.fields(inner.children, inside)
	if err != nil {
		return nil, err
	}
	return repeated(e.Name, at, inside, children...), nil
}

func collection(e element) (isList, isMap bool) {
	if len(e.children) != 1 || e.children[0].RepetitionType.V != pq.Repeated {
		return false, false
	}
	_, isList = e.LogicalType.Value.(*pq.ListType)
	_, isMap = e.LogicalType.Value.(*pq.MapType)
	if converted, ok := e.ConvertedType.Get(); ok {
		isList, isMap = converted == deprecated.List, converted == deprecated.Map || converted == deprecated.MapKeyValue
	}
	fields := len(e.children[0].children)
	return isList, isMap && (fields == 1 || fields == 2)
}

// repeated returns a list of one child, or a map of two.
func repeated(name string, at, inside place, children ...*node) *node {
	n := group(name, record.Map, at, children)
	if len(children) == 1 {
		n.Type = record.ListOf(children[0].Type)
	} else {
		n.Type.Fields[0].Name, n.Type.Fields[1].Name = "key", "value"
	}
	n.filled, n.repeats = uint8(inside.def), uint8(inside.rep)
	return n
}

func group(name string, kind record.Kind, at place, children []*node) *node {
	n := &node{
		Field:   record.Field{Name: name, Type: record.Of(kind)},
		defined: uint8(at.def), children: children, first: children[0].first, end: children[len(children)-1].end,
	}
	for _, child := range children {
		n.Type.Fields = append(n.Type.Fields, child.Field)
	}
	return n
}
