package parquet

import (
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/record"
)

// outputSchema is a record.Schema laid out for Parquet.
type outputSchema struct {
	columns  []*node
	leaves   []leaf
	elements []pq.SchemaElement
	lastID   int32
}

// place is where a field sits in the schema.
type place struct {
	path     []string
	def, rep int
}

func (p place) below(name string, repetition pq.FieldRepetitionType) place {
	p.path = append(slices.Clip(p.path), name)
	if repetition != pq.Required {
		p.def++
	}
	if repetition == pq.Repeated {
		p.rep++
	}
	return p
}

func newOutputSchema(schema record.Schema) (*outputSchema, error) {
	if len(schema) == 0 {
		return nil, fmt.Errorf("a Parquet file needs a column that is not a partition column; set keep_partition_columns")
	}
	// Columns take the IDs 1 to n and nested fields follow, so that adding a column renumbers no other.
	s := &outputSchema{lastID: int32(len(schema))}
	s.elements = []pq.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(schema)))}}
	for i, field := range schema {
		if field.Spread {
			return nil, fmt.Errorf("records of undeclared shape cannot be written as Parquet; declare columns or select them by name")
		}
		column, err := s.add(field, pq.Optional, int32(i+1), place{})
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		s.columns = append(s.columns, column)
	}
	return s, nil
}

func (s *outputSchema) add(field record.Field, repetition pq.FieldRepetitionType, id int32, at place) (*node, error) {
	at = at.below(field.Name, repetition)
	if at.def >= maxLevel {
		return nil, fmt.Errorf("it nests more than %d levels deep; declare it as json", maxLevel/2)
	}
	n := &node{Field: field, defined: uint8(at.def), first: len(s.leaves)}
	element := pq.SchemaElement{Name: field.Name, RepetitionType: thrift.New(repetition), FieldID: id}
	children := field.Type.Fields
	switch field.Type.Kind {
	case record.List:
		children = []record.Field{{Name: "element", Type: *field.Type.Elem}}
		annotate(&element, &pq.ListType{}, deprecated.List)
		at = s.addRepeated(n, element, "list", len(children), at)
	case record.Map:
		children = []record.Field{{Name: "key", Type: children[0].Type}, {Name: "value", Type: children[1].Type}}
		annotate(&element, &pq.MapType{}, deprecated.Map)
		at = s.addRepeated(n, element, "key_value", len(children), at)
	case record.Struct:
		if len(children) == 0 {
			return nil, fmt.Errorf("a struct with no fields cannot be written as Parquet; declare it as json")
		}
		element.NumChildren.Set(int32(len(children)))
		s.elements = append(s.elements, element)
	default:
		setLeafType(&element, field.Type)
		s.elements = append(s.elements, element)
		s.leaves = append(s.leaves, leaf{
			path: at.path, typ: field.Type, physical: element.Type.V, width: plainWidth(&element),
			maxDef: uint8(at.def), maxRep: uint8(at.rep),
		})
	}
	for i, childField := range children {
		repetition := pq.Optional
		if field.Type.Kind == record.Map && i == 0 {
			repetition = pq.Required
		}
		s.lastID++
		child, err := s.add(childField, repetition, s.lastID, at)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	n.end = len(s.leaves)
	return n, nil
}

// addRepeated adds the two groups that wrap the elements of a list or map.
func (s *outputSchema) addRepeated(n *node, outer pq.SchemaElement, name string, children int, at place) place {
	outer.NumChildren.Set(1)
	s.elements = append(s.elements, outer,
		pq.SchemaElement{Name: name, RepetitionType: thrift.New(pq.Repeated), NumChildren: thrift.New(int32(children))})
	at = at.below(name, pq.Repeated)
	n.filled, n.repeats = uint8(at.def), uint8(at.rep)
	return at
}

func setLeafType(e *pq.SchemaElement, t record.Type) {
	switch t.Kind {
	case record.Bool:
		e.Type.Set(pq.Boolean)
	case record.Int:
		e.Type.Set(pq.Int64)
	case record.Double:
		e.Type.Set(pq.Double)
	case record.Date:
		e.Type.Set(pq.Int32)
		annotate(e, &pq.DateType{}, deprecated.Date)
	case record.Timestamp:
		e.Type.Set(pq.Int64)
		annotate(e, &pq.TimestampType{IsAdjustedToUTC: true, Unit: pq.TimeUnit{Value: &pq.MicroSeconds{}}}, deprecated.TimestampMicros)
	case record.Decimal:
		switch {
		case t.Precision <= 9:
			e.Type.Set(pq.Int32)
		case t.Precision <= 18:
			e.Type.Set(pq.Int64)
		default:
			e.Type.Set(pq.FixedLenByteArray)
			e.TypeLength.Set(int32(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8)))
		}
		e.Precision.Set(int32(t.Precision))
		e.Scale.Set(int32(t.Scale))
		annotate(e, &pq.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, deprecated.Decimal)
	case record.Binary:
		e.Type.Set(pq.ByteArray)
	default:
		e.Type.Set(pq.ByteArray)
		annotate(e, &pq.StringType{}, deprecated.UTF8)
	}
}

// annotate names a type both ways, since older readers know only the converted type.
func annotate(e *pq.SchemaElement, logical pq.LogicalTypeValue, converted deprecated.ConvertedType) {
	e.LogicalType.Value = logical
	e.ConvertedType.Set(converted)
}
