package parquet

import (
	"cmp"
	"fmt"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// column reads one wanted column, and converts it if its declared type is not the file's.
type column struct {
	offered
	cursors   []*cursor
	assembler *assembler    // nil for a flat column
	parser    *value.Parser // nil if there is nothing to convert
	from      record.Type   // of the values as they are read
	texts     []string
}

func newColumn(o offered, leaves []inputLeaf, options format.Options, w *workspace) (*column, error) {
	c := &column{offered: o}
	if o.node == nil {
		return c, nil
	}
	zone, err := value.LoadZone(options.Timezone)
	if err != nil {
		return nil, err
	}
	var toUTC *value.Parser
	if options.Timezone != "" {
		if toUTC, err = value.NewParser(record.Of(record.Timestamp), value.Options{Zone: zone}); err != nil {
			return nil, err
		}
	}
	newCursor := func(leaf int) *cursor {
		added := &cursor{plainDecoder: c.decoderOf(leaves[leaf], toUTC), workspace: w, index: leaf}
		c.cursors = append(c.cursors, added)
		return added
	}
	if o.node.children == nil {
		c.from = newCursor(o.node.first).typ
	} else {
		c.from, c.assembler = o.node.Type, newAssembler(o.node, newCursor)
	}
	from := c.from
	if len(o.path) == 0 && from.Equal(o.Type) {
		return c, nil
	}
	// The source's ways of spelling apply to its text, not to values that are printed here.
	var spelling value.Options
	if from.Kind != record.Timestamp {
		spelling.Zone = zone
	}
	if from.Kind != record.Timestamp && from.Kind != record.Date {
		spelling.Formats = o.Formats
	}
	if from.Kind == record.String {
		spelling.Decimal, spelling.Thousands = options.Decimal, options.Thousands
	}
	if c.parser, err = value.NewParser(o.Type, spelling); err != nil {
		return nil, fmt.Errorf("column %q: %w", o.Name, err)
	}
	return c, nil
}

// decoderOf picks the reading of a leaf that loses nothing on the way to the declared type.
func (c *column) decoderOf(l inputLeaf, toUTC *value.Parser) plainDecoder {
	d := plainDecoder{inputLeaf: l}
	to, flat := c.Type.Kind, c.node.children == nil && len(c.path) == 0
	switch {
	case l.meaning == asTimestamp && (to == record.String || to == record.JSON && !flat):
		d.typ = record.Of(record.String)
	case l.local:
		d.zone = toUTC
	case flat && (l.typ.Kind == record.Binary && to != record.Binary || l.meaning == asJSON && to == record.String):
		d.meaning, d.typ = asText, record.Of(record.String)
	case flat && l.physical == pq.Float && to != record.Double:
		d.shortest = true
	}
	return d
}

// read appends the next rows to stored, fills out from that, and reports the rows that are bad.
func (c *column) read(out *record.Vector, stored *values, rows int, bad func(row int, reason string)) error {
	if c.node == nil {
		out.Reset(c.Type, rows)
		clear(out.Strings)
		for row := range rows {
			out.SetNull(row)
		}
		return nil
	}
	if err := c.readStored(stored, rows); err != nil {
		return err
	}
	for _, b := range stored.bad {
		stored.SetNull(b.row)
		bad(b.row, b.reason)
	}
	if c.parser != nil {
		c.convert(out, &stored.Vector, stored.arena, bad)
		return nil
	}
	out.Reset(c.Type, 0)
	out.Ints, out.Floats = append(out.Ints, stored.Ints...), append(out.Floats, stored.Floats...)
	out.Decimals, out.Strings = append(out.Decimals, stored.Decimals...), append(out.Strings, stored.Strings...)
	out.Nulls = append(out.Nulls, stored.Nulls...)
	return nil
}

func (c *column) readStored(stored *values, rows int) (err error) {
	if c.assembler != nil {
		err = c.assembler.read(stored, rows)
	} else if err = c.cursors[0].read(stored, rows); err == nil {
		stored.spread(c.cursors[0].defs, c.cursors[0].maxDef)
	}
	if err == nil && stored.Type.IsJSON() {
		for row, json := range stored.Strings {
			if json == "null" || json == "" {
				stored.Strings[row] = "null"
				stored.SetNull(row)
			}
		}
	}
	return err
}

func (c *column) convert(out, stored *record.Vector, arena *record.Arena, bad func(row int, reason string)) {
	// A string declared as json holds JSON text, as it does in Parquet output.
	viaJSON := stored.Type.IsJSON() || c.Type.IsJSON() && stored.Type.Kind != record.String
	c.texts = record.Resize(c.texts, stored.Len())
	out.Reset(c.Type, len(c.texts))
	for row := range c.texts {
		switch {
		case stored.IsNull(row):
			c.texts[row] = ""
			out.SetNull(row)
		case stored.Type.IsJSON():
			c.texts[row], _ = c.path.Find(stored.Strings[row])
		case stored.Type.Kind == record.String:
			c.texts[row] = stored.Strings[row]
		case viaJSON:
			c.texts[row] = arena.Keep(value.AppendJSON(arena.Tail(), stored, row))
		default:
			c.texts[row] = arena.Keep(value.AppendText(arena.Tail(), stored, row))
		}
	}
	if viaJSON {
		c.parser.ParseJSON(c.texts, out, bad)
	} else {
		c.parser.Parse(c.texts, out, bad)
	}
	// The parser's strings last only until the next block.
	out.Texts = out.Texts[:0]
	for row, s := range out.Strings {
		if !out.IsNull(row) {
			out.Strings[row] = arena.Keep(append(arena.Tail(), s...))
		} else if out.Strings[row] = ""; c.Type.IsJSON() {
			out.Strings[row] = cmp.Or(c.texts[row], "null")
		}
	}
}
