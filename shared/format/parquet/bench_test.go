package parquet

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
)

const benchRows = 100_000

// eachShape times one column of each common shape, in nanoseconds a row.
func eachShape(b *testing.B, run func(b *testing.B, schema record.Schema, columns []record.Vector)) {
	random := rand.New(rand.NewPCG(1, 1))
	few, many, sparse := maker{random, 0, 1000}, maker{random, 0, 1<<30 + 1}, maker{random, 0.3, 1<<30 + 1}
	for _, shape := range []struct {
		name string
		maker
		typ record.Type
	}{
		{"few ints", few, intType}, {"timestamps", many, timestampType}, {"sparse doubles", sparse, doubleType},
		{"decimals", many, record.DecimalOf(38, 10)}, {"few strings", few, stringType}, {"strings", many, stringType},
		{"nested", few, record.ListOf(structOf(field("n", intType), field("s", stringType)))},
	} {
		b.Run(shape.name, func(b *testing.B) {
			run(b, record.Schema{field("c", shape.typ)}, []record.Vector{shape.vector(b, shape.typ, benchRows)})
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchRows, "ns/row")
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	eachShape(b, func(b *testing.B, schema record.Schema, columns []record.Vector) {
		out, err := NewOutput(schema, compress.Snappy, 0)
		check(b, err)
		encoder, packer, all := out.NewEncoder(), out.NewPacker(), count(0, benchRows)
		var raw, piece []byte
		for b.Loop() {
			raw = raw[:0]
			for rows := range slices.Chunk(all, 2000) {
				raw = encoder.Append(raw, columns, rows)
			}
			piece, err = packer.Pack(piece[:0], [][]byte{raw})
			check(b, err)
		}
		b.ReportMetric(float64(len(piece))/benchRows, "bytes/row")
	})
}

func BenchmarkRead(b *testing.B) {
	eachShape(b, func(b *testing.B, schema record.Schema, columns []record.Vector) {
		src := write(b, compress.Snappy, schema, columns, benchRows, 1)
		for b.Loop() {
			drain(b, src, request{})
		}
	})
}
