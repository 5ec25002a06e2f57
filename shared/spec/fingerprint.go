package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Fingerprint changes when the pipeline would turn the same source file into other output. URLs,
// access, the choice of files, max_rejects and tuning do not count.
//
// Tables store it, so it must not change between releases: a new setting adds a line only when set.
func (p *Pipeline) Fingerprint() string {
	var text strings.Builder
	add := func(key string, values ...string) {
		if len(values) > 1 || len(values) == 1 && values[0] != "" {
			fmt.Fprintf(&text, "%s %x\n", key, values)
		}
	}
	s, out := &p.Source, &p.Output
	add("source.format", string(s.Format))
	add("source.member", s.Member)
	add("source.encoding", s.Encoding)
	add("source.delimiter", s.Delimiter)
	add("source.quote", ifSet(s.Quote))
	add("source.escape", s.Escape)
	add("source.header", ifSet(s.Header))
	add("source.skip_rows", ifSet(s.SkipRows))
	add("source.footer", s.Footer)
	add("source.decimal", s.Decimal)
	add("source.thousands", s.Thousands)
	for _, null := range s.Nulls {
		add("source.nulls", "="+null)
	}
	add("source.timezone", s.Timezone)
	add("source.records", s.Records)
	for _, c := range p.Columns {
		add("column", append([]string{c.Name, c.Type.String(), c.From, fmt.Sprint(c.Optional)}, c.Formats...)...)
	}
	add("query", strings.TrimSpace(p.Query))
	add("extra_columns", string(p.ExtraColumns))
	add("output", string(out.Format), string(out.Compression), out.Delimiter, fmt.Sprint(out.Header), fmt.Sprint(out.KeepPartitionColumns))
	add("output.partition_by", out.PartitionBy...)
	if p.Catalog != nil { // files loaded before it have no registered partitions
		add("catalog", p.Catalog.Database, p.Catalog.Table)
	}
	sum := sha256.Sum256([]byte(text.String()))
	return hex.EncodeToString(sum[:8])
}

func ifSet[T string | bool | int](setting *T) string {
	if setting == nil {
		return ""
	}
	return fmt.Sprintf("=%v", *setting)
}
