package parquet

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// meaning is how a leaf's physical values are to be taken.
type meaning uint8

const (
	asStored meaning = iota
	asUnsigned
	asDecimal
	asDate
	asTime
	asTimestamp
	asText
	asJSON
	asUUID
	asFloat16
)

// maxDecimalDigits is the precision of the widest decimals that writers have.
const maxDecimalDigits = 76

type inputLeaf struct {
	leaf
	meaning meaning
	scale   int           // of a decimal
	unit    time.Duration // of a time or timestamp
	local   bool          // a timestamp that carries no offset
}

func newInputLeaf(e *pq.SchemaElement, at place) (inputLeaf, error) {
	l := inputLeaf{leaf: leaf{path: at.path, physical: e.Type.V, width: plainWidth(e), maxDef: uint8(at.def), maxRep: uint8(at.rep)}}
	kind, known := storedKinds[l.physical]
	if !known || !e.Type.Valid || l.physical == pq.FixedLenByteArray && (l.width <= 0 || l.width > format.MaxRecordBytes) {
		return l, damaged("column %q has no valid type", l.name())
	}
	l.typ = record.Of(kind)
	if l.physical == pq.Int96 {
		l.meaning = asTimestamp
	}
	if !l.annotate(logicalType(e)) {
		return l, damaged("column %q cannot hold the type it is marked with", l.name())
	}
	return l, nil
}

var storedKinds = map[pq.Type]record.Kind{
	pq.Boolean: record.Bool, pq.Int32: record.Int, pq.Int64: record.Int, pq.Int96: record.Timestamp,
	pq.Float: record.Double, pq.Double: record.Double, pq.ByteArray: record.Binary, pq.FixedLenByteArray: record.Binary,
}

// annotate applies a logical type, and reports whether the physical type can hold it.
func (l *inputLeaf) annotate(logical pq.LogicalTypeValue) bool {
	integer, bytes := l.typ.Kind == record.Int, l.typ.Kind == record.Binary
	switch t := logical.(type) {
	case *pq.StringType, *pq.EnumType:
		l.meaning, l.typ.Kind = asText, record.String
		return bytes
	case *pq.JsonType:
		l.meaning, l.typ.Kind = asJSON, record.JSON
		return bytes
	case *pq.UUIDType:
		l.meaning, l.typ.Kind = asUUID, record.String
		return l.width == 16
	case *pq.Float16Type:
		l.meaning, l.typ.Kind = asFloat16, record.Double
		return l.width == 2
	case *pq.DecimalType:
		l.meaning, l.scale, l.typ = asDecimal, int(t.Scale), record.DecimalOf(int(t.Precision), int(t.Scale))
		if t.Precision > record.MaxPrecision {
			l.typ = record.Of(record.String)
		}
		return (bytes || integer && t.Precision <= record.MaxPrecision) &&
			t.Precision > 0 && t.Precision <= maxDecimalDigits && t.Scale >= 0 && t.Scale <= t.Precision
	case *pq.DateType:
		l.meaning, l.typ.Kind = asDate, record.Date
		return integer
	case *pq.TimeType:
		l.meaning, l.typ.Kind, l.unit = asTime, record.String, duration(t.Unit)
		return integer && l.unit > 0
	case *pq.TimestampType:
		l.meaning, l.typ.Kind, l.unit, l.local = asTimestamp, record.Timestamp, duration(t.Unit), !t.IsAdjustedToUTC
		return l.physical == pq.Int96 || integer && l.unit > 0
	case *pq.IntType:
		if !t.IsSigned {
			if l.meaning = asUnsigned; l.physical == pq.Int64 {
				l.typ = record.DecimalOf(20, 0)
			}
		}
		return integer
	default:
		return true
	}
}

func duration(unit pq.TimeUnit) time.Duration {
	if unit.Value == nil {
		return 0
	}
	return unit.Value.Duration()
}

// logicalType returns an element's logical type, or the one that its converted type stands for.
func logicalType(e *pq.SchemaElement) pq.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := pq.TimeUnit{Value: &pq.MilliSeconds{}}, pq.TimeUnit{Value: &pq.MicroSeconds{}}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return &pq.StringType{}
	case deprecated.Json:
		return &pq.JsonType{}
	case deprecated.Decimal:
		return &pq.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	case deprecated.Date:
		return &pq.DateType{}
	case deprecated.TimeMillis:
		return &pq.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &pq.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &pq.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &pq.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &pq.IntType{IsSigned: false}
	default:
		return nil
	}
}
