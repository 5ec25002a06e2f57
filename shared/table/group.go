package table

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// RowError is a row that the table cannot hold. It fails the source file.
type RowError struct{ record.Fault }

func (e *RowError) Error() string { return fmt.Sprintf("column %s: %s", e.Column, e.Reason) }

// group is the rows of one batch that share a partition.
type group struct {
	path string
	rows []int32
}

// grouper sorts the rows of batches by partition. It walks the key columns one at a time, as a
// trie: a row's node and its next key give its next node, and a node knows its path.
type grouper struct {
	names []string
	edges []edge   // open addressing; the length is a power of two
	paths []string // by node; node 0 is the root
	// longKeys numbers the values that do not fit in a key.
	longKeys map[string]uint64

	keys   []uint64
	nodes  []int32
	counts []int32 // by node; all zero between batches
	seen   []int32
	rows   []int32
	groups []group
	text   []byte
}

type edge struct {
	key      uint64
	from, to int32 // from is complemented for a null key; to is 0 in a free slot
}

// maxNodes bounds what a grouper remembers from one batch to the next.
const maxNodes = 1 << 15

func (g *grouper) forget() {
	g.edges, g.paths, g.longKeys = make([]edge, 256), []string{""}, map[string]uint64{}
}

// split groups the batch's rows by the columns at the given positions, keeping their order.
func (g *grouper) split(b *record.Batch, keysAt []int) ([]group, error) {
	g.groups = g.groups[:0]
	if len(keysAt) == 0 {
		for row := len(g.rows); row < b.Len(); row++ {
			g.rows = append(g.rows, int32(row))
		}
		return append(g.groups, group{rows: g.rows[:b.Len()]}), nil
	}
	if len(g.paths) == 0 || len(g.paths) > maxNodes {
		g.forget()
	}
	g.nodes = record.Resize(g.nodes, b.Len())
	clear(g.nodes)
	for level, at := range keysAt {
		if row, ok := g.descend(g.names[level], &b.Columns[at]); !ok {
			return nil, &RowError{record.Fault{Source: b.Sources[row], Column: g.names[level], Reason: fmt.Sprintf(
				"the value is too long for a folder name, which holds %d bytes; partition by a shorter one", maxFolderName)}}
		}
	}
	g.sortByNode()
	return g.groups, nil
}

// descend moves each row one level down. If a value cannot name a folder, it returns the row.
func (g *grouper) descend(name string, v *record.Vector) (int, bool) {
	nodes := g.nodes
	for row, null := range v.Nulls {
		if null {
			nodes[row] = ^nodes[row]
		}
	}
	keys := g.keysOf(v)[:len(nodes)]
	for row, from := range nodes {
		key := keys[row]
		if from < 0 {
			key = 0
		}
		e := g.find(from, key)
		if e.to != 0 {
			nodes[row] = e.to
			continue
		}
		folder := folderName(name, g.print(v, row))
		if len(folder) > maxFolderName {
			return row, false
		}
		nodes[row] = int32(len(g.paths))
		g.paths = append(g.paths, g.paths[max(from, ^from)]+folder+"/")
		*e = edge{key, from, nodes[row]}
		g.keepSparse()
	}
	return 0, true
}

// find returns the edge from a node by a key, or the free slot for it.
func (g *grouper) find(from int32, key uint64) *edge {
	hi, lo := bits.Mul64(key^uint64(from)<<40^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	for i := hi ^ lo; ; i++ {
		if e := &g.edges[i&uint64(len(g.edges)-1)]; e.key == key && e.from == from || e.to == 0 {
			return e
		}
	}
}

func (g *grouper) keepSparse() {
	if len(g.paths)*8 < len(g.edges) {
		return
	}
	old := g.edges
	g.edges = make([]edge, 2*len(old))
	for _, e := range old {
		if e.to != 0 {
			*g.find(e.from, e.key) = e
		}
	}
}

// print returns a value's text, which lasts until the next call.
func (g *grouper) print(v *record.Vector, row int) string {
	if v.IsNull(row) {
		return ""
	}
	g.text = value.AppendText(g.text[:0], v, row)
	if v.Type.Kind == record.JSON && g.text[0] == '"' {
		g.text = jsonpath.AppendUnquoted(g.text[:0], v.Strings[row])
	}
	return record.View(g.text)
}

// keysOf gives each row a number that only equal values share.
func (g *grouper) keysOf(v *record.Vector) []uint64 {
	g.keys = record.Resize(g.keys, v.Len())
	keys := g.keys
	for row, n := range v.Ints {
		keys[row] = uint64(n)
	}
	for row, f := range v.Floats {
		keys[row] = math.Float64bits(f)
	}
	for row := range v.Decimals {
		keys[row] = g.longKey(g.print(v, row))
	}
	for row, s := range v.Strings {
		switch {
		case v.IsNull(row):
		case len(s) >= 8:
			keys[row] = g.longKey(s)
		default:
			key := uint64(1)
			for i := range len(s) {
				key = key<<8 | uint64(s[i])
			}
			keys[row] = key
		}
	}
	return keys
}

func (g *grouper) longKey(s string) uint64 {
	key, ok := g.longKeys[s]
	if !ok {
		key = 1<<63 | uint64(len(g.longKeys))
		g.longKeys[strings.Clone(s)] = key
	}
	return key
}

// sortByNode is a counting sort that touches only the nodes in this batch.
func (g *grouper) sortByNode() {
	g.counts = append(g.counts, make([]int32, max(0, len(g.paths)-len(g.counts)))...)
	g.rows = record.Resize(g.rows, len(g.nodes))
	counts, rows, seen := g.counts, g.rows, g.seen[:0]
	for _, node := range g.nodes {
		if counts[node] == 0 {
			seen = append(seen, node)
		}
		counts[node]++
	}
	start := int32(0)
	for _, node := range seen {
		end := start + counts[node]
		g.groups = append(g.groups, group{g.paths[node], rows[start:end]})
		counts[node], start = start, end
	}
	for row, node := range g.nodes {
		rows[counts[node]] = int32(row)
		counts[node]++
	}
	for _, node := range seen {
		counts[node] = 0
	}
	g.seen = seen
}
