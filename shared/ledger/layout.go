package ledger

import (
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
)

// Layout is what all files of a table have in common, besides their columns.
type Layout struct {
	Format               format.Name    `json:"format,omitempty"`
	Compression          compress.Codec `json:"compression,omitempty"`
	PartitionBy          []string       `json:"partition_by,omitempty"`
	KeepPartitionColumns bool           `json:"keep_partition_columns,omitempty"`
	// Delimiter and Header are set for CSV only.
	Delimiter string `json:"delimiter,omitempty"`
	Header    bool   `json:"header,omitempty"`
}

func compareLayouts(has, asked Layout) *Refusal {
	switch {
	case !slices.Equal(has.PartitionBy, asked.PartitionBy):
		return differs("partition_by", has.PartitionBy, asked.PartitionBy)
	case asked.Format == "":
		return nil
	case has.Format != asked.Format:
		return differs("format", has.Format, asked.Format)
	case has.Compression != asked.Compression:
		return differs("compression", has.Compression, asked.Compression)
	case has.KeepPartitionColumns != asked.KeepPartitionColumns:
		return differs("keep_partition_columns", has.KeepPartitionColumns, asked.KeepPartitionColumns)
	case has.Delimiter != asked.Delimiter:
		return differs("delimiter", fmt.Sprintf("%q", has.Delimiter), fmt.Sprintf("%q", asked.Delimiter))
	case has.Header != asked.Header:
		return differs("header", has.Header, asked.Header)
	}
	return nil
}

func differs[Setting ~string | bool | []string](name string, has, asked Setting) *Refusal {
	return refusef("the table's %s is %v, and this load's is %v: %s", name, has, asked, useNewURL)
}
