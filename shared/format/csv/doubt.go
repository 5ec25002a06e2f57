package csv

import "github.com/sluice-data/sluice/shared/format"

// Doubt is an error of Inspect that one setting resolves. It wraps a *format.FileError.
type Doubt struct {
	error
	Setting string // as a pipeline file spells it
	// Assume gives the setting its likeliest value.
	Assume func(*format.Options)
}

func (d *Doubt) Unwrap() error { return d.error }

func doubtDelimiter(err error, likeliest string) error {
	return &Doubt{err, "delimiter", func(o *format.Options) { o.Delimiter = likeliest }}
}
