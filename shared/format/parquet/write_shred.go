package parquet

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// shredder takes nested values, held as JSON text, apart into the levels and values of leaves.
type shredder struct {
	leaves []leaf
	shreds []shred
	// members is a stack that holds the field values of each struct being taken apart.
	members []string
	key     []byte
	parsed  record.Vector
	rows    []int32 // 0, 1, 2...
	err     error
}

// shred is what one leaf has gathered.
type shred struct {
	defs, reps []byte
	texts      []string
	parser     *value.Parser
}

func newShredder(leaves []leaf) *shredder {
	return &shredder{leaves: leaves, shreds: make([]shred, len(leaves))}
}

// appendSections appends the raw sections of each leaf of a column.
func (s *shredder) appendSections(raw []byte, column *node, v *record.Vector, rows []int32) ([]byte, error) {
	s.err = nil
	for _, row := range rows {
		if v.IsNull(int(row)) {
			s.stop(column, 0, 0)
		} else {
			s.walk(column, v.Strings[row], 0)
		}
	}
	for i := column.first; i < column.end; i++ {
		l, sh := &s.leaves[i], &s.shreds[i]
		if s.parse(l, sh); s.err == nil {
			raw = append(binary.AppendUvarint(raw, uint64(len(sh.defs))), sh.defs...)
			if l.maxRep > 0 {
				raw = append(raw, sh.reps...)
			}
			for len(s.rows) < len(sh.texts) {
				s.rows = append(s.rows, int32(len(s.rows)))
			}
			raw = appendValues(raw, l, &s.parsed, s.rows[:len(sh.texts)])
		}
		sh.defs, sh.reps, sh.texts = sh.defs[:0], sh.reps[:0], sh.texts[:0]
	}
	return raw, s.err
}

func (s *shredder) parse(l *leaf, sh *shred) {
	if s.err == nil && sh.parser == nil {
		sh.parser, s.err = value.NewParser(l.typ, value.Options{})
	}
	if s.err != nil {
		return
	}
	s.parsed.Reset(l.typ, len(sh.texts))
	sh.parser.ParseJSON(sh.texts, &s.parsed, func(_ int, reason string) {
		s.err = fmt.Errorf("column %q: %s", strings.Join(l.path, "."), reason)
	})
}

func (s *shredder) walk(n *node, json string, rep uint8) {
	switch {
	case json == "" || json == "null":
		s.stop(n, n.defined-1, rep)
	case n.children == nil:
		sh := &s.shreds[n.first]
		sh.defs, sh.reps, sh.texts = append(sh.defs, n.defined), append(sh.reps, rep), append(sh.texts, json)
	case n.Type.Kind == record.List && json[0] == '[':
		s.walkList(n, json, rep)
	case n.Type.Kind == record.Map && json[0] == '{':
		s.walkMap(n, json, rep)
	case n.Type.Kind == record.Struct && json[0] == '{':
		s.walkStruct(n, json, rep)
	default:
		s.err = fmt.Errorf("%q holds %.60s, which is not a %s", n.Name, json, n.Type)
	}
}

func (s *shredder) walkList(n *node, json string, rep uint8) {
	for element := range jsonpath.Elements(json) {
		s.walk(n.children[0], element, rep)
		rep = n.repeats
	}
	if rep != n.repeats {
		s.stop(n, n.defined, rep)
	}
}

func (s *shredder) walkMap(n *node, json string, rep uint8) {
	for key, member := range jsonpath.Members(json) {
		if n.children[0].Type.IsJSON() {
			key = string(jsonpath.AppendUnquoted(nil, key))
		}
		s.walk(n.children[0], key, rep)
		s.walk(n.children[1], member, rep)
		rep = n.repeats
	}
	if rep != n.repeats {
		s.stop(n, n.defined, rep)
	}
}

func (s *shredder) walkStruct(n *node, json string, rep uint8) {
	base, next := len(s.members), 0
	s.members = append(s.members, make([]string, len(n.children))...)
	for key, member := range jsonpath.Members(json) {
		s.key = jsonpath.AppendUnquoted(s.key[:0], key)
		// Members nearly always come in the order of the fields.
		if next >= len(n.children) || n.children[next].Name != string(s.key) {
			next = record.Schema(n.Type.Fields).Index(record.View(s.key))
		}
		if next < 0 {
			s.err = fmt.Errorf("%q holds the key %s, which %s lacks", n.Name, key, n.Type)
			break
		}
		s.members[base+next] = member
		next++
	}
	for i, child := range n.children {
		s.walk(child, s.members[base+i], rep)
	}
	s.members = s.members[:base]
}

// stop records, in each leaf below n, a path that ends early.
func (s *shredder) stop(n *node, def, rep uint8) {
	for i := n.first; i < n.end; i++ {
		sh := &s.shreds[i]
		sh.defs, sh.reps = append(sh.defs, def), append(sh.reps, rep)
	}
}
