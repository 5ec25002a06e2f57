package sql_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/json"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/value"
)

var (
	testFile = sql.File{URL: "s3://in/sales_20240203.csv", Modified: time.Date(2024, 2, 4, 5, 6, 7, 0, time.UTC)}
	testNow  = time.Date(2025, 6, 7, 8, 9, 10, 0, time.UTC)
)

// source is records in JSON Lines. Without a schema it is open.
type source struct {
	schema record.Schema
	lines  []string
}

// table reads columns written as "name type; name type".
func table(columns string, lines ...string) source {
	s := source{lines: lines}
	for column := range strings.SplitSeq(columns, "; ") {
		name, typeName, _ := strings.Cut(column, " ")
		t, err := value.ParseType(typeName)
		if err != nil {
			panic(err)
		}
		s.schema = append(s.schema, record.Field{Name: name, Type: t})
	}
	return s
}

type result struct {
	schema record.Schema
	rows   [][]string // each value as JSON
	texts  [][]*string
	faults []string
}

func (r *result) add(batch *record.Batch) {
	for row := range batch.Len() {
		var values []string
		texts := make([]*string, len(batch.Columns))
		for i := range batch.Columns {
			values = append(values, string(value.AppendJSON(nil, &batch.Columns[i], row)))
			if !batch.Columns[i].IsNull(row) {
				texts[i] = new(string(value.AppendText(nil, &batch.Columns[i], row)))
			}
		}
		r.rows, r.texts = append(r.rows, values), append(r.texts, texts)
	}
}

// String gives the rows, then the faults, between bars.
func (r *result) String() string {
	var parts []string
	for _, row := range r.rows {
		parts = append(parts, strings.Join(row, " "))
	}
	return strings.Join(append(parts, r.faults...), " | ")
}

func (s source) decoder(inputs []format.Column) (format.Decoder, error) {
	o := format.Options{Extra: format.ExtraIgnore}
	for _, field := range s.schema {
		o.Columns = append(o.Columns, format.Column{Field: field, Optional: true})
	}
	layout, err := json.Inspect([]byte("{}\n{}\n"), true, o)
	if err != nil {
		return nil, err
	}
	return layout.NewDecoder(inputs)
}

// run evaluates a query in batches of the given size. Batches that need an accumulator go to three,
// last first.
func (s source) run(text string, o sql.BindOptions, size int) (*result, error) {
	query, err := sql.Parse(text)
	if err != nil {
		return nil, err
	}
	o.Now = testNow
	program, err := query.Bind(s.schema, o)
	if err != nil {
		return nil, err
	}
	decoder, err := s.decoder(program.Inputs())
	if err != nil {
		return nil, err
	}
	r, evaluator := &result{schema: program.Schema()}, program.NewEvaluator(testFile)
	var accumulators []*sql.Accumulator
	if !query.Streams() {
		accumulators = []*sql.Accumulator{program.NewAccumulator(), program.NewAccumulator(), program.NewAccumulator()}
	}
	var block []byte // reused, so that a string kept past its batch shows
	for i, batches := 0, (len(s.lines)+size-1)/size; i < batches; i++ {
		start := i * size
		if accumulators != nil {
			start = (batches - 1 - i) * size
		}
		block = append(block[:0], strings.Join(s.lines[start:min(start+size, len(s.lines))], "\n")+"\n"...)
		records, err := decoder.Decode(block, false)
		if err != nil || len(records.Faults) > 0 {
			panic(fmt.Sprint("bad test data: ", err, records))
		}
		out, faults := evaluator.Run(&records.Batch)
		for _, fault := range faults {
			r.faults = append(r.faults, fmt.Sprintf("#%d %s: %s", start+int(fault.Source), fault.Column, fault.Reason))
		}
		if accumulators == nil {
			r.add(out)
		} else {
			accumulators[i%3].Add(out, sql.Position{Offset: int64(start)})
		}
	}
	if accumulators == nil {
		limit, offset := query.Limit()
		start, end := min(offset, int64(len(r.rows))), int64(len(r.rows))
		if limit >= 0 {
			end = start + min(limit, end-start)
		}
		r.rows, r.texts = r.rows[start:end], r.texts[start:end]
		return r, nil
	}
	accumulators[1].Merge(accumulators[2])
	accumulators[1].Merge(accumulators[0])
	for batch, err := range accumulators[1].Finish() {
		if err != nil {
			return nil, err
		}
		r.add(batch)
	}
	return r, nil
}

// check runs pairs of a query and what it should give, at several batch sizes.
func (s source) check(t *testing.T, cases ...string) {
	t.Helper()
	for i := 0; i < len(cases); i += 2 {
		for _, size := range []int{1000, 2, 1} {
			r, err := s.run(cases[i], sql.BindOptions{}, size)
			got := fmt.Sprint(err)
			if err == nil {
				got = r.String()
			}
			if got != cases[i+1] {
				t.Errorf("%s (batches of %d)\n got %s\nwant %s", cases[i], size, got, cases[i+1])
				break
			}
		}
	}
}
