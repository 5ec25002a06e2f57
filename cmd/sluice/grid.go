package main

import (
	"bufio"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/query"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

const (
	// measuredRows settle the widths of a grid. A wider cell in a later row pushes its line along.
	measuredRows = 1000
	widestColumn = 60
)

// grid prints cells in aligned columns.
type grid struct {
	to      *bufio.Writer
	toRight []bool
	waiting [][]string // the header, and the rows that are being measured
	widths  []int
}

func newGrid(to io.Writer, header []string, toRight []bool) *grid {
	return &grid{to: bufio.NewWriter(to), toRight: toRight, waiting: [][]string{header}}
}

func (g *grid) addRow(cells []string) {
	if g.widths != nil {
		g.print(cells)
	} else if g.waiting = append(g.waiting, cells); len(g.waiting) > measuredRows {
		g.measure()
	}
}

func (g *grid) measure() {
	g.widths = make([]int, len(g.toRight))
	rule := make([]string, len(g.widths))
	for i := range g.widths {
		for _, cells := range g.waiting {
			g.widths[i] = min(max(g.widths[i], runewidth.StringWidth(cells[i])), widestColumn)
		}
		rule[i] = strings.Repeat("-", g.widths[i])
	}
	for _, cells := range append([][]string{g.waiting[0], rule}, g.waiting[1:]...) {
		g.print(cells)
	}
}

func (g *grid) print(cells []string) {
	for i, cell := range cells {
		if g.toRight[i] {
			cells[i] = runewidth.FillLeft(cell, g.widths[i])
		} else {
			cells[i] = runewidth.FillRight(cell, g.widths[i])
		}
	}
	_, _ = g.to.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n") // Flush reports errors
}

// Add takes lines of cells with tabs between them.
func (g *grid) Add(lines []byte) error {
	for line := range strings.Lines(string(lines)) {
		g.addRow(strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return g.to.Flush()
}

func (g *grid) Close() error {
	if g.widths == nil {
		g.measure()
	}
	return g.to.Flush()
}

// gridOutput prints the result of a query as a grid.
type gridOutput struct{ schema record.Schema }

func newGridOutput(schema record.Schema) (query.Output, error) { return gridOutput{schema}, nil }

func (o gridOutput) NewEncoder() format.Encoder { return o }

func (gridOutput) Append(raw []byte, columns []record.Vector, rows []int32) []byte {
	var text []byte
	for _, row := range rows {
		for i := range columns {
			if text = value.AppendText(text[:0], &columns[i], int(row)); columns[i].IsNull(int(row)) {
				text = append(text, "NULL"...)
			}
			raw = append(append(raw, printable(record.View(text))...), '\t')
		}
		raw[len(raw)-1] = '\n'
	}
	return raw
}

func (o gridOutput) NewFile(to io.Writer) format.File {
	header, toRight := make([]string, len(o.schema)), make([]bool, len(o.schema))
	for i, field := range o.schema {
		header[i], toRight[i] = printable(field.Name), field.Type.IsNumber()
	}
	return newGrid(to, header, toRight)
}
