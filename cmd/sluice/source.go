package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/query"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/value"
)

// bareSource is the flags of a command that reads a URL without a pipeline file.
type bareSource struct {
	overrides spec.Overrides
	settings  spec.Source
}

func (s *bareSource) addFlags(cmd *cobra.Command) {
	addSourceFlags(cmd, &s.overrides)
	flags := cmd.Flags()
	flags.StringVar(&s.settings.Member, "member", "", "in a zip, the files that fit this `glob`")
	flags.StringVar(&s.settings.Records, "records", "", "in JSON, the `path` to the array of records")
	flags.StringVar(&s.settings.ExternalID, "external-id", "", "the external `ID` that the role asks for")
}

func (s *bareSource) at(url string) (spec.Source, error) {
	s.overrides.From = url
	return s.overrides.SourceWith(s.settings)
}

// reading is the flags that query and describe share.
type reading struct {
	bareSource
	options query.Options
}

func (r *reading) addFlags(cmd *cobra.Command) {
	r.bareSource.addFlags(cmd)
	addResourceFlags(cmd, &r.options.Resources, &r.options.SplitSize)
	flags, s := cmd.Flags(), &r.settings
	flags.Func("type", "read a column as this type, given as `name=type`; may be repeated", r.addType)
	flags.Int64Var(&r.options.MaxRejects, "max-rejects", 0, "leave out up to this `number` of bad records")
	flags.Func("quote", "the input's quote `character`, or '' for none (default \")", func(quote string) error { s.Quote = &quote; return nil })
	flags.StringVar(&s.Escape, "escape", "", "the `character` that escapes a quote in the input")
	flags.Func("skip-rows", "the `number` of lines above the header", func(text string) error {
		rows, err := strconv.ParseUint(text, 10, 31)
		if s.SkipRows = new(int(rows)); err != nil {
			return errors.New("use a whole number from 0 up")
		}
		return nil
	})
	flags.StringVar(&s.Footer, "footer", "", "a regular `expression` for a trailer on the last line")
	flags.StringVar(&s.Decimal, "decimal", "", "the decimal `mark`, . or ,")
	flags.StringVar(&s.Thousands, "thousands", "", "the `separator` of thousands")
	flags.StringArrayVar(&s.Nulls, "nulls", nil, "a `text` that stands for null; may be repeated")
	flags.StringVar(&s.Timezone, "timezone", "", "the `zone` of times that carry no offset (default UTC)")
}

func (r *reading) addType(text string) error {
	cut := strings.LastIndexByte(text, '=')
	if cut < 1 {
		return errors.New("use name=type, such as zip=string")
	}
	t, err := value.ParseType(text[cut+1:])
	r.options.Types = append(r.options.Types, record.Field{Name: text[:cut], Type: t})
	return err
}

// start completes the options. The observer must be closed.
func (r *reading) start(cmd *cobra.Command, url string) (o *observer, err error) {
	o = &observer{progress: newProgress(cmd.ErrOrStderr())}
	r.options.Observer = o
	r.options.OrDefaults().HoldProcess()
	r.options.Source, err = r.at(url)
	return o, err
}

// observer shows progress until there is output, and notes after it.
type observer struct {
	*progress
	notes []string
}

func (o *observer) Read(bytes int64)    { o.add(bytes) }
func (o *observer) Note(message string) { o.notes = append(o.notes, message) }

func (o *observer) Close() {
	o.close()
	for _, note := range o.notes {
		fmt.Fprintln(o.to, "sluice:", note)
	}
}

// sharing returns a writer for output that goes where the bar is.
func (o *observer) sharing(screen io.Writer) io.Writer { return screenWriter{screen, o.progress} }

type screenWriter struct {
	io.Writer
	bar *progress
}

func (w screenWriter) Write(text []byte) (int, error) {
	w.bar.close()
	return w.Writer.Write(text)
}
