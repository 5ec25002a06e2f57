package infer

import (
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// Widen returns the column with a type that holds its values and also text, which it refused. text
// is a field's content, or a JSON value. The type always changes, unless it is string or json, and
// reaches one of those in a bounded number of steps.
func Widen(column format.Column, text string) format.Column {
	text = strings.TrimSpace(text)
	wider := record.Of(record.String)
	switch column.Type.Kind {
	case record.JSON:
		return column
	case record.Int, record.Decimal:
		wider = widerNumber(column.Type, text)
	case record.Date:
		if fits([]string{strings.Trim(text, `"`)}, record.Timestamp, value.Options{Formats: column.Formats}) {
			column.Type = record.Of(record.Timestamp)
			return column
		}
	}
	column.Type, column.Formats = wider, nil
	return column
}

// widerNumber takes the last mark in text for the decimal one. If the source has another, the
// reader refuses the text again, and the column becomes a string.
func widerNumber(narrow record.Type, text string) record.Type {
	values := []string{text}
	point := byte('.')
	if i := strings.LastIndexAny(text, ".,"); i >= 0 {
		point = text[i]
	}
	if value.WhyCode(text) != "" || len(stylesOf(values, style{decimal: string(point)})) == 0 && !fits(values, record.Double, value.Options{}) {
		return record.Of(record.String)
	}
	// A number with many decimals was printed from a double, and the next may have still more.
	const mostDecimals = 9
	switch size := measure(values, point); {
	case !size.inexact && (size.floating || size.scale > mostDecimals):
		return record.Of(record.Double)
	case !size.floating && size.whole+size.scale <= record.MaxPrecision && (narrow.Kind == record.Int || size.scale > narrow.Scale):
		return record.DecimalOf(record.MaxPrecision, size.scale)
	}
	return record.Of(record.String)
}
