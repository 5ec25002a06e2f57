package value

import (
	"testing"

	"github.com/sluice-data/sluice/shared/record"
)

func TestInferredTypesRefuseWhatTheyWouldCorrupt(t *testing.T) {
	for _, c := range []struct {
		typ           record.Type
		doubtGroups   bool
		kept, refused []string
	}{
		{record.Of(record.Int), false, []string{"0", "-1", "9007199254740993"}, []string{"00731", " 07", "-01", "+7"}},
		{record.Of(record.Double), false, []string{"0.25", "1.234", "10.357019999999999", "0.00012345678901234567", "1.500000000000000000", "1.000000000000000056e-01"},
			[]string{"01.5", "9007199254740993", "123456789012345.67", "0.12345678901234567890123"}},
		{record.DecimalOf(38, 3), true, []string{"0.125", "1.5", "1234.567"}, []string{"1.234", "007"}},
	} {
		parser, err := NewParser(c.typ, Options{Inferred: true, DoubtGroups: c.doubtGroups})
		if err != nil {
			t.Fatal(err)
		}
		texts := append(c.kept, c.refused...)
		var out record.Vector
		out.Reset(c.typ, len(texts))
		refused := make([]bool, len(texts))
		parser.Parse(texts, &out, func(row int, _ string) { refused[row] = true })
		for row, text := range texts {
			if want := row >= len(c.kept); refused[row] != want || out.IsNull(row) != want {
				t.Errorf("%s as %s: refused is %v", text, c.typ, refused[row])
			}
		}
	}
}
