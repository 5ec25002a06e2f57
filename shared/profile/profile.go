// Package profile sums up the columns of any number of rows, in one pass and bounded memory.
//
// A column's values are counted exactly until there are too many distinct ones. From then on a
// sketch estimates their number, and a random sample of rows stands for their distribution.
package profile

import (
	"math"
	"math/rand/v2"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/sql/aggregate"
)

const (
	mostCounted = 1 << 16 // distinct values of a column
	mostSampled = 1 << 14 // rows
	// sampledBytes is the most that a sampled value takes.
	sampledBytes = 48 + shownBytes
)

// Profile takes batches on one goroutine. Profiles of one schema merge.
type Profile struct {
	columns []*column
	rows    int64
	// A row is in the sample while its draw is below the bar.
	bar        uint64
	draws      []uint64
	sampleSize int

	all, drawn []int32
}

// New returns an empty Profile that keeps within about so many bytes.
func New(schema record.Schema, memory int64) *Profile {
	share := memory / 2 / int64(len(schema))
	p := &Profile{bar: math.MaxUint64, sampleSize: int(min(max(share/sampledBytes, 64), mostSampled))}
	for _, field := range schema {
		p.columns = append(p.columns, newColumn(field, share))
	}
	return p
}

// Add takes a batch, and keeps no reference to it.
func (p *Profile) Add(batch *record.Batch, at sql.Position) {
	p.rows += int64(batch.Len())
	p.all, p.drawn = aggregate.Sequence(p.all, 0, batch.Len()), p.drawn[:0]
	// A batch's draws depend only on its place, so the same command gives the same figures.
	random := rand.NewPCG(uint64(at.File), uint64(at.Offset))
	for _, row := range p.all {
		if draw := random.Uint64(); draw < p.bar {
			p.drawn, p.draws = append(p.drawn, row), append(p.draws, draw)
		}
	}
	for i, c := range p.columns {
		c.add(&batch.Columns[i], p.all)
		c.sample(&batch.Columns[i], p.drawn)
	}
	p.thin(p.bar)
}

// Merge adds what another Profile has taken.
func (p *Profile) Merge(other *Profile) {
	p.rows, p.draws = p.rows+other.rows, append(p.draws, other.draws...)
	for i, c := range p.columns {
		c.merge(other.columns[i])
	}
	p.bar, other.bar = max(p.bar, other.bar), min(p.bar, other.bar)
	p.thin(other.bar)
}

// thin lowers the bar to the given one, and further until the sample is small enough.
func (p *Profile) thin(bar uint64) {
	for bar < p.bar || len(p.draws) > p.sampleSize {
		if bar == p.bar {
			bar /= 2
		}
		for _, c := range p.columns {
			c.sampled = below(c.sampled, p.draws, bar)
		}
		p.draws, p.bar = below(p.draws, p.draws, bar), bar
	}
}

func below[T any](items []T, draws []uint64, bar uint64) []T {
	kept := items[:0]
	for i, draw := range draws {
		if draw < bar {
			kept = append(kept, items[i])
		}
	}
	clear(items[len(kept):])
	return kept
}

// Bytes estimates the memory in use.
func (p *Profile) Bytes() int64 {
	n := int64(len(p.columns) * len(p.draws) * sampledBytes)
	for _, c := range p.columns {
		n += c.bytes()
	}
	return n
}
