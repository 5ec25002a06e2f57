package csv

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
)

type shape struct {
	name, columns string
	line          func(r *rand.Rand) string
}

func prose(r *rand.Rand, vocabulary string, n int) string {
	words, text := strings.Fields(vocabulary), make([]string, n)
	for i := range text {
		text[i] = words[r.IntN(len(words))]
	}
	return strings.Join(text, " ")
}

const english = "the of quick, brown river stone market yellow and under station paper window to in"

func rating(r *rand.Rand) string {
	return fmt.Sprintf("%d,%d,%d,%d", r.IntN(160000), r.IntN(1<<r.IntN(14)), 1+r.IntN(5), 850_000_000+r.IntN(1e8))
}

func wideColumns() (list string) {
	for i := range 100 {
		list += fmt.Sprintf("n%d:int s%d:string ", i, i)
	}
	return list
}

var shapes = []shape{
	{"ratings", "user:int item:int rating:int at:int", rating},
	{"rejects", "user:int item:int rating:int at:int", func(r *rand.Rand) string {
		return rating(r) + []string{"x", ",1", ""}[min(r.IntN(20), 2)]
	}},
	{"sensors", "code:string name:string start:timestamp end:timestamp value:double", func(r *rand.Rand) string {
		return fmt.Sprintf("DEX%d,OCO_%d,25/09/2021 12:%02d:%02d AM,25/09/2021 %d:%02[3]d:%02[4]d AM,%.7[6]f", 100+r.IntN(400), r.IntN(5), r.IntN(60), r.IntN(60), 1+r.IntN(9), r.Float64())
	}},
	{"people", "id:int first:string last:string email:string gender:string ip:string dob:date salary:int note:string", func(r *rand.Rand) string {
		note, name := "", func() string { return "Abcdefghijk"[:4+r.IntN(7)] }
		if r.IntN(2) == 0 {
			note = `"` + prose(r, english, 2+r.IntN(16)) + []string{"\nmore", ` ""so""`, ""}[min(r.IntN(10), 2)] + `"`
		}
		return fmt.Sprintf("%d,%s,%s,%s@%s.example,M,10.%d.%d.7,19%d-%02d-%02d,%d000,%s",
			1e6+r.IntN(1e6), name(), name(), name(), name(), r.IntN(256), r.IntN(256), 50+r.IntN(50), 1+r.IntN(12), 1+r.IntN(28), 1+r.IntN(9), note)
	}},
	{"wide", wideColumns(), func(r *rand.Rand) (line string) {
		for range 100 {
			line += fmt.Sprintf(",%d,k%d", r.IntN(1e4), r.IntN(1e4))
		}
		return line[1:]
	}},
	{"floats", "x:double y:double z:double", func(r *rand.Rand) string {
		return fmt.Sprintf("%v,%.4f,%.6e", r.NormFloat64(), r.Float64()*1000, r.ExpFloat64())
	}},
	{"all-quoted", "a:int b:string c:string d:int", func(r *rand.Rand) string {
		return `"` + strings.ReplaceAll(rating(r), ",", `","`) + `"`
	}},
	{"long-text", "id:int text:string", func(r *rand.Rand) string {
		return fmt.Sprintf("%d,\"%s\n%s\"", r.IntN(1e6), prose(r, english, 100), prose(r, english+` ""a""`, 50))
	}},
	{"non-ascii", "id:int text:string", func(r *rand.Rand) string {
		return fmt.Sprintf("%d,%s", r.IntN(1e6), prose(r, "größe 東京都 данные café 市場 река", 12))
	}},
}

// eachShape runs a benchmark on one block of each shape.
func eachShape(b *testing.B, prepare func(l *Layout, d format.Decoder, block []byte) func()) {
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			var block []byte
			for r := rand.New(rand.NewPCG(1, 2)); len(block) < 256<<10; {
				block = append(append(block, s.line(r)...), '\n')
			}
			o := format.Options{Delimiter: ",", Header: new(false), Columns: columns(s.columns)}
			for i := range o.Columns {
				if o.Columns[i].Type.Kind == "timestamp" {
					o.Columns[i].Formats = []string{"%d/%m/%Y %I:%M:%S %p"}
				}
			}
			l, err := Inspect(block, true, o)
			if err != nil {
				b.Fatal(err)
			}
			d, _ := newDecoder(l)
			if records, err := d.Decode(block, false); err != nil || len(records.Faults) > 0 != (s.name == "rejects") {
				b.Fatal(err, records.Faults)
			}
			step := prepare(l, d, block)
			b.SetBytes(int64(len(block)))
			for b.Loop() {
				step()
			}
		})
	}
}

func BenchmarkCut(b *testing.B) {
	eachShape(b, func(l *Layout, _ format.Decoder, block []byte) func() {
		return func() { l.Cut(block, len(block)-2000, false) }
	})
}

func BenchmarkDecode(b *testing.B) {
	eachShape(b, func(_ *Layout, d format.Decoder, block []byte) func() {
		return func() { _, _ = d.Decode(block, false) }
	})
}

func BenchmarkEncode(b *testing.B) {
	eachShape(b, func(l *Layout, d format.Decoder, block []byte) func() {
		records, _ := d.Decode(block, false)
		out, _ := NewOutput(l.Schema(), OutputOptions{}, compress.None, 0)
		encoder, rows := out.NewEncoder(), make([]int32, records.Batch.Len())
		for i := range rows {
			rows[i] = int32(i)
		}
		var raw []byte
		return func() { raw = encoder.Append(raw[:0], records.Batch.Columns, rows) }
	})
}
