package parquet

import (
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/record"
)

// maxLevel keeps every definition and repetition level in a byte.
const maxLevel = 255

// node is a column, or a part of a nested one, as Parquet lays it out. Each value of a leaf comes
// with a definition level, which says how much of its path is not null, and a repetition level,
// which says in which list of that path it begins a new element.
type node struct {
	record.Field
	defined  uint8   // the least definition level at which the node is not null
	filled   uint8   // of a list or map: the least at which it has an element
	repeats  uint8   // of a list or map: the repetition level of its further elements
	children []*node // a list's element, a map's key and value, or a struct's fields
	// The leaves below the node, or the node itself, are those from first up to end.
	first, end int
}

// leaf is a column of values in the file.
type leaf struct {
	path           []string
	typ            record.Type
	physical       pq.Type
	width          int // bytes in a PLAIN value; 0 where a length precedes each; 1 for a boolean
	maxDef, maxRep uint8
}

// plainWidth returns leaf.width for a physical type.
func plainWidth(element *pq.SchemaElement) int {
	switch element.Type.V {
	case pq.Boolean:
		return 1
	case pq.Int32, pq.Float:
		return 4
	case pq.Int64, pq.Double:
		return 8
	case pq.Int96:
		return 12
	case pq.FixedLenByteArray:
		return int(element.TypeLength.V)
	default:
		return 0
	}
}
