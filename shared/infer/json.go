package infer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
)

// jsonColumns makes a column of each key. Those that hold only strings are left unsettled, since
// they may be times.
func jsonColumns(samples []*sample, depth Depth) []*column {
	var records []string
	for _, s := range samples {
		records = append(records, s.values[0]...)
	}
	columns := keyColumns(records)
	if len(records) > 0 && !slices.ContainsFunc(records, func(r string) bool { return r[0] == '{' }) {
		columns = []*column{{Column: format.Column{Field: record.Field{Name: "value"}, From: "$"}, texts: records}}
	}
	for _, c := range columns {
		c.Optional = len(c.texts) < len(records)
		if c.settleJSON(); depth == Quick && c.Type.Kind == record.String {
			c.Type = record.Of(record.JSON) // which keeps each value as it is
		}
		if c.Optional && c.Remark == "" {
			c.Remark = "only some records have it"
		}
	}
	return columns
}

// keyColumns takes keys that differ in letter case for one, as the reader does, unless a record has both.
func keyColumns(records []string) (columns []*column) {
	var spellings []*column
	byKey, twins, rivals := map[string]*column{}, map[*column]*column{}, map[*column]bool{}
	byFold, lastRecord, lastSpelling := map[string]*column{}, map[*column]int{}, map[*column]*column{}
	for i, text := range records {
		for quoted, value := range jsonpath.Members(text) {
			key := jsonpath.Unquote(quoted)
			c := byKey[key]
			if c == nil {
				c = newKeyColumn(key, len(spellings))
				if spellings, byKey[key] = append(spellings, c), c; byFold[fold(key)] == nil {
					byFold[fold(key)] = c
				}
				twins[c] = byFold[fold(key)]
			}
			first := twins[c]
			if lastRecord[first] == i+1 && lastSpelling[first] != c {
				rivals[first] = true
			}
			c.texts, lastRecord[first], lastSpelling[first] = append(c.texts, value), i+1, c
		}
	}
	for _, c := range spellings {
		if first := twins[c]; first != c && !rivals[first] {
			first.texts = append(first.texts, c.texts...)
		} else {
			columns = append(columns, c)
		}
	}
	return columns
}

func newKeyColumn(key string, index int) *column {
	c := &column{Column: format.Column{Field: record.Field{Name: key}}}
	if strings.TrimSpace(key) == "" {
		c.Name, c.From = "_"+strconv.Itoa(index+1), jsonpath.KeyPath(key)
	}
	return c
}

// KeyColumn is the Inferred column for a JSON key that the samples lacked, and its first value.
func KeyColumn(key, first string, index int) format.Column {
	c := newKeyColumn(key, index)
	c.texts, c.Inferred = []string{first}, true
	if c.settleJSON(); !c.settled() {
		c.settle(record.String, "")
	} else if c.Type.Kind == record.String {
		c.settle(record.JSON, "")
	}
	return c.Column
}

func (c *column) settleJSON() {
	c.values = slices.DeleteFunc(c.texts, func(text string) bool { return text == "null" })
	starting := func(firsts string) func(string) bool {
		return func(text string) bool { return strings.IndexByte(firsts, text[0]) >= 0 }
	}
	switch {
	case len(c.values) == 0:
		c.settle(record.String, noValues)
	case slices.ContainsFunc(c.values, starting("{[")):
		c.settle(record.JSON, "")
	case all(c.values, starting("tf")):
		c.settle(record.Bool, "")
	case all(c.values, starting("-0123456789")):
		c.Type = measure(c.values, '.').exactType()
	case all(c.values, starting(`"`)):
		for i, text := range c.values {
			c.values[i] = jsonpath.Unquote(text)
		}
	default:
		c.settle(record.String, "values of several kinds")
	}
}
