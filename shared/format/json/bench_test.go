package json

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format"
)

const benchBlock = 256 << 10

func words(random *rand.Rand, count int) string {
	var text strings.Builder
	for range count {
		if n := random.IntN(100); n < 3 {
			text.WriteString(lines{`\n`, `\"`, `caf\u00e9`}[n])
		}
		text.WriteString("deliciousness "[random.IntN(8)+5:])
	}
	return text.String()
}

func review(random *rand.Rand) string {
	return fmt.Sprintf(`{"review_id":"%022x","user_id":"%022x","business_id":"%022x","stars":%d.0,"useful":%d,"funny":%d,"cool":%d,"text":"%s","date":"2019-02-21 21:29:%02d"}`,
		random.Int(), random.Int(), random.Int(), random.IntN(5), random.IntN(12), random.IntN(3), random.IntN(3), words(random, random.IntN(200)), random.IntN(60))
}

func event(random *rand.Rand) string {
	return fmt.Sprintf(`{"id":%d,"user":{"name":"%s","home":{"city":"%s","zip":%d},"active":true},"items":[{"sku":"%x","n":%d},{"sku":"%x","n":2}],"agent":{"os":"%s","version":[1,%d]}}`,
		random.Int32(), words(random, 2), words(random, 1), random.IntN(1e5), random.Int32(), random.IntN(20), random.Int32(), words(random, 3), random.IntN(100))
}

func wide(random *rand.Rand) string {
	members := make(lines, 200)
	for i := range members {
		if members[i] = fmt.Sprintf(`"column_%d":%d`, i, random.IntN(1e5)); i%2 == 1 {
			members[i] = fmt.Sprintf(`"column_%d":"%s"`, i, words(random, 1))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func generate(one func(*rand.Rand) string, separator string) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	text := []byte(one(random))
	for len(text) < 8*benchBlock {
		text = append(append(text, separator...), one(random)...)
	}
	return text
}

func BenchmarkDecode(b *testing.B) {
	declared := func(specs ...string) reading {
		return reading{Options: format.Options{Columns: declare(specs...), Extra: format.ExtraIgnore}}
	}
	reviews := declared("review_id string", "user_id string", "business_id string", "stars double", "useful int", "funny int", "cool int", "text string", "date timestamp")
	var wideColumns lines
	for i := range 200 {
		wideColumns = append(wideColumns, fmt.Sprintf("column_%d %s", i, lines{"int", "string"}[i%2]))
	}
	for _, c := range []struct {
		name    string
		one     func(*rand.Rand) string
		reading reading
		encodes bool
	}{
		{"reviews", review, reviews, false},
		{"reviews and encode", review, reviews, true},
		{"open and encode", review, reading{}, true},
		{"one key", review, reading{wanted: declare("stars json")}, false},
		{"nested", event, declared("id int", "name string user.name", "city string user.home.city", "zip int user.home.zip", "items json"), false},
		{"200 keys", wide, declared(wideColumns...), false},
		{"200 keys and encode", wide, declared(wideColumns...), true},
		{"one of 200 keys", wide, reading{wanted: declare("column_150 json")}, false},
	} {
		b.Run(c.name, func(b *testing.B) {
			text := generate(c.one, "\n")
			layout := &Layout{Columns: c.reading.Columns, Extra: c.reading.Extra}
			decoder, encoder, err := c.reading.newDecoder(layout)
			if err != nil {
				b.Fatal(err)
			}
			var raw []byte
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				for rest := text; len(rest) > 0; {
					n := layout.Cut(rest, benchBlock, true)
					records, err := decoder.Decode(rest[:n], n == len(rest))
					if err != nil || len(records.Faults) > 0 {
						b.Fatal(err, records)
					}
					if rest = rest[n:]; c.encodes {
						raw = encoder.Append(raw[:0], records.Batch.Columns, records.Batch.Sources)
					}
				}
			}
		})
	}
}

func BenchmarkCut(b *testing.B) {
	array := &Layout{Steps: append(new(Layout).Steps, everyElement)}
	for _, c := range []struct {
		name   string
		layout *Layout
		text   []byte
	}{
		{"lines", new(Layout), generate(review, "\n")},
		{"run together", new(Layout), generate(event, "")},
		{"array of reviews", array, append(generate(review, ","), ']')},
		{"array of nested", array, append(generate(event, ","), ']')},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				for rest := c.text; len(rest) > 0; {
					rest = rest[c.layout.Cut(rest, benchBlock, true):]
				}
			}
		})
	}
}
