package parquet

import (
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// assembler puts the leaves of a nested column together as JSON text.
type assembler struct {
	root    part
	strands []*strand
	arena   record.Arena // the leaves' strings
	text    []byte
	reason  string // why the row being assembled is bad
	broken  bool   // the leaves disagree about the shape
}

// part is a node with what it takes to print it.
type part struct {
	*node
	key     string // as a member of a struct: its quoted name and a colon
	parts   []part
	strands []*strand // those below it
}

// strand is a leaf's values for one block, and how far the assembler has got in them.
type strand struct {
	*cursor
	values      values
	level, next int
}

func newAssembler(n *node, newCursor func(leaf int) *cursor) *assembler {
	a := &assembler{}
	a.root = a.newPart(n, newCursor)
	return a
}

func (a *assembler) newPart(n *node, newCursor func(leaf int) *cursor) part {
	p, first := part{node: n, key: string(value.AppendJSONString(nil, n.Name)) + ":"}, len(a.strands)
	if n.children == nil {
		a.strands = append(a.strands, &strand{cursor: newCursor(n.first)})
	}
	for _, child := range n.children {
		p.parts = append(p.parts, a.newPart(child, newCursor))
	}
	p.strands = a.strands[first:]
	return p
}

func (a *assembler) read(out *values, rows int) error {
	a.arena.Reset()
	for _, s := range a.strands {
		s.values.reset(s.typ, &a.arena)
		s.level, s.next = 0, 0
		if err := s.read(&s.values, rows); err != nil {
			return err
		}
		for len(s.defs) < s.values.Len() {
			s.defs = append(s.defs, s.maxDef)
		}
	}
	for row := range rows {
		a.text, a.reason = a.text[:0], ""
		if a.append(&a.root); len(a.text) > format.MaxRecordBytes {
			return tooLarge(a.root.Name)
		}
		for _, s := range a.strands {
			if a.broken || s.level < len(s.reps) && s.reps[s.level] != 0 {
				return s.damaged(errLevels)
			}
		}
		json := out.arena.Keep(append(out.arena.Tail(), a.text...))
		if out.Strings = append(out.Strings, json); a.reason != "" {
			out.bad = append(out.bad, badValue{row, json, a.reason})
		}
	}
	return nil
}

func (a *assembler) append(p *part) {
	lead := p.strands[0]
	if a.broken = a.broken || lead.level >= len(lead.defs); a.broken || len(a.text) > format.MaxRecordBytes {
		return
	}
	switch def := lead.defs[lead.level]; {
	case def < p.defined:
		a.skip(p, def, "null")
	case p.parts == nil:
		a.appendLeaf(lead)
	case p.Type.Kind == record.Struct:
		for i := range p.parts {
			a.text = append(append(a.text, "{,"[min(i, 1)]), p.parts[i].key...)
			a.append(&p.parts[i])
		}
		a.text = append(a.text, '}')
	case p.Type.Kind == record.List:
		a.appendElements(p, def, "[]")
	default:
		a.appendElements(p, def, "{}")
	}
}

func (a *assembler) appendElements(p *part, def uint8, brackets string) {
	if def < p.filled {
		a.skip(p, def, brackets)
		return
	}
	lead := p.strands[0]
	for separator := brackets[0]; !a.broken && len(a.text) <= format.MaxRecordBytes; separator = ',' {
		if a.text = append(a.text, separator); len(p.parts) == 2 {
			a.appendKey(&p.parts[0])
		}
		a.append(&p.parts[len(p.parts)-1])
		if lead.level >= len(lead.reps) || lead.reps[lead.level] != p.repeats {
			break
		}
	}
	a.text = append(a.text, brackets[1])
}

// appendKey quotes a map's key if it is not a string already.
func (a *assembler) appendKey(p *part) {
	start := len(a.text)
	if a.append(p); len(a.text) > start && (a.text[start] != '"' || p.Type.IsJSON()) {
		a.text = value.AppendJSONString(a.text[:start], string(a.text[start:]))
	}
	a.text = append(a.text, ':')
}

func (a *assembler) appendLeaf(s *strand) {
	if bad := s.values.badAt(s.next); bad != nil {
		a.reason = s.name() + ": " + bad.reason
	}
	a.text = s.values.appendJSON(a.text, s.next)
	s.level++
	s.next++
}

// skip passes over a null or an empty list, for which every leaf below it has one level.
func (a *assembler) skip(p *part, def uint8, json string) {
	a.text = append(a.text, json...)
	for _, s := range p.strands {
		a.broken = a.broken || s.level >= len(s.defs) || s.defs[s.level] != def
		s.level++
	}
}
