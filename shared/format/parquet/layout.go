package parquet

import (
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// Layout is what a file's footer settled.
type Layout struct {
	Columns     record.Schema  `json:"columns"`
	RowGroups   []RowGroup     `json:"row_groups"`
	Options     format.Options `json:"options"`
	FooterStart int64          `json:"footer_start"`

	footer *footer // nil after a trip through JSON; each Reader then fetches it again
}

// RowGroup is the least part of a file that can be read on its own.
type RowGroup struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"` // in the file
}

// Inspect reads the footer, and matches any declared columns with the file's own.
func Inspect(src Source, o format.Options) (*Layout, error) {
	f, err := readFooter(src, max(src.Size()-tailBytes, 0))
	if err != nil {
		return nil, err
	}
	offers, err := offer(f.columns, o)
	if err != nil {
		return nil, err
	}
	layout := &Layout{Options: o, FooterStart: f.start, footer: f}
	for _, column := range offers {
		layout.Columns = append(layout.Columns, column.Field)
	}
	for _, group := range f.Groups {
		summary := RowGroup{Rows: group.Rows}
		for i := range group.Chunks {
			summary.Bytes += group.Chunks[i].Meta.CompressedBytes
		}
		layout.RowGroups = append(layout.RowGroups, summary)
	}
	return layout, nil
}

// Own lists the file's own columns. It is for the Layout that Inspect returned.
func (l *Layout) Own() (own record.Schema) {
	for _, column := range l.footer.columns {
		own = append(own, column.Field)
	}
	return own
}

// Schema lists the declared columns, or else the file's own.
func (l *Layout) Schema() record.Schema { return l.Columns }
