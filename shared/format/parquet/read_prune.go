package parquet

import (
	"cmp"
	"encoding/binary"
	"math"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// pruner tells from statistics that no row of a row group passes a filter.
type pruner struct {
	format.Filter
	leaf    int
	decoder plainDecoder
	// ordered: Min and Max follow the type's order. signed: so do SignedMin and SignedMax.
	ordered, signed bool
	// hidesNaN: the bounds may leave out a NaN, which SQL puts above every number.
	hidesNaN bool
}

// newPruner returns nil unless the column holds the file's values unchanged, in their stored order.
func newPruner(filter format.Filter, c *column, f *footer) *pruner {
	if len(c.cursors) != 1 || c.assembler != nil || c.parser != nil || !filter.Value.Type.Equal(c.Type) ||
		filter.Value.Len() != 1 || filter.Value.IsNull(0) || c.Type.Kind == record.Double && math.IsNaN(filter.Value.Floats[0]) {
		return nil
	}
	d, leaf := c.cursors[0].plainDecoder, c.cursors[0].index
	if d.physical == pq.Int96 || d.zone != nil || d.meaning == asJSON || d.typ.Kind == record.String && d.meaning != asText && d.meaning != asUUID {
		return nil
	}
	return &pruner{
		Filter: filter, leaf: leaf, decoder: d,
		ordered:  leaf < len(f.ColumnOrders) && f.ColumnOrders[leaf].Value != nil,
		signed:   d.physical != pq.ByteArray && d.physical != pq.FixedLenByteArray && d.meaning != asUnsigned,
		hidesNaN: d.typ.Kind == record.Double && f.CreatedBy != createdBy,
	}
}

func (p *pruner) excludes(group *groupMeta) bool {
	s := &group.Chunks[p.leaf].Meta.Statistics
	if s.Nulls.Valid && s.Nulls.V == group.Rows {
		return true
	}
	least, most := s.Min, s.Max
	if !p.signed && !p.ordered {
		return false
	}
	if p.signed && !least.Valid {
		least, most = s.SignedMin, s.SignedMax
	}
	low, lowKnown := p.compare(least.V)
	high, highKnown := p.compare(most.V)
	if !least.Valid || !most.Valid || !lowKnown || !highKnown {
		return false
	}
	switch p.Op {
	case "=":
		return low > 0 || high < 0
	case "<":
		return low >= 0
	case "<=":
		return low > 0
	case ">":
		return high <= 0 && !p.hidesNaN
	case ">=":
		return high < 0 && !p.hidesNaN
	default:
		return false
	}
}

// compare orders a bound against the filter's value.
func (p *pruner) compare(stored string) (order int, known bool) {
	var plain []byte
	if p.decoder.width == 0 {
		plain = binary.LittleEndian.AppendUint32(nil, uint32(len(stored)))
	}
	var bound values
	bound.reset(p.decoder.typ, &record.Arena{})
	if rest, err := p.decoder.appendPlain(&bound, append(plain, stored...), 1); err != nil || len(rest) > 0 || len(bound.bad) > 0 {
		return 0, false
	}
	switch v := &p.Value; {
	case len(v.Ints) > 0:
		return cmp.Compare(bound.Ints[0], v.Ints[0]), true
	case len(v.Floats) > 0:
		return cmp.Compare(bound.Floats[0], v.Floats[0]), !math.IsNaN(bound.Floats[0])
	case len(v.Decimals) > 0:
		return cmp.Or(cmp.Compare(bound.Decimals[0].Hi, v.Decimals[0].Hi), cmp.Compare(bound.Decimals[0].Lo, v.Decimals[0].Lo)), true
	default:
		return cmp.Compare(bound.Strings[0], v.Strings[0]), true
	}
}
