// Package record holds what every stage of the engine passes on: types, schemas and column batches.
package record

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is the family of a Type. It decides which slice of a Vector holds the values.
type Kind string

// The kinds, each with the slice that holds it.
const (
	Bool      Kind = "bool"      // Ints: 0 or 1
	Int       Kind = "int"       // Ints
	Date      Kind = "date"      // Ints: days since 1970-01-01
	Timestamp Kind = "timestamp" // Ints: microseconds since 1970-01-01 UTC
	Double    Kind = "double"    // Floats
	Decimal   Kind = "decimal"   // Decimals: the value times 10^Scale
	String    Kind = "string"    // Strings: valid UTF-8
	Binary    Kind = "binary"    // Strings: any bytes; only Parquet input has them
	JSON      Kind = "json"      // Strings: one valid JSON value, on one line
	List      Kind = "list"      // Strings: a JSON array of Elem
	Struct    Kind = "struct"    // Strings: a JSON object with Fields
	Map       Kind = "map"       // Strings: a JSON object; Fields are the key and the value
)

// MaxPrecision is the most digits that a decimal holds.
const MaxPrecision = 38

// Type is a column's type. Nested values travel as JSON text, so that batches stay flat; their
// leaves are spelled as value.AppendJSON spells them.
type Type struct {
	Kind      Kind    `json:"kind"`
	Precision int     `json:"precision,omitempty"`
	Scale     int     `json:"scale,omitempty"`
	Elem      *Type   `json:"elem,omitempty"`
	Fields    []Field `json:"fields,omitempty"`
}

// Field is a named column, or a member of a struct.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Spread marks a JSON column that holds a whole record of undeclared shape. JSON output
	// writes its members in place of the column; other formats cannot hold it.
	Spread bool `json:"spread,omitempty"`
}

// Schema is the columns of a batch, in order.
type Schema []Field

// Of returns the type of a kind that takes no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// DecimalOf returns decimal(precision,scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// ListOf returns the type of a list of elem.
func ListOf(elem Type) Type { return Type{Kind: List, Elem: &elem} }

// IsJSON reports whether values of the type are held as JSON text.
func (t Type) IsJSON() bool {
	return t.Kind == JSON || t.Kind == List || t.Kind == Struct || t.Kind == Map
}

// IsNumber reports whether the type is int, decimal or double.
func (t Type) IsNumber() bool { return t.Kind == Int || t.Kind == Decimal || t.Kind == Double }

// Equal reports whether two types are the same, at every depth.
func (t Type) Equal(other Type) bool { return t.String() == other.String() }

// String spells the type as a pipeline file does.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case List:
		return fmt.Sprintf("list<%s>", t.Elem)
	case Struct, Map:
		return fmt.Sprintf("%s<%s>", t.Kind, Schema(t.Fields))
	default:
		return string(t.Kind)
	}
}

// Index finds a column by name: the exact spelling first, then ignoring letter case. It returns
// -1 if there is none.
func (s Schema) Index(name string) int {
	if i := slices.IndexFunc(s, func(f Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(s, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Pick lists the columns at the given positions.
func (s Schema) Pick(columns []int) Schema {
	picked := make(Schema, len(columns))
	for i, column := range columns {
		picked[i] = s[column]
	}
	return picked
}

// Names lists the column names in order.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

func (s Schema) String() string {
	parts := make([]string, len(s))
	for i, f := range s {
		parts[i] = f.Name + " " + f.Type.String()
	}
	return strings.Join(parts, ", ")
}
