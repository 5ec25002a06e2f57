package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/infer"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/value"
)

// errRevised ends a pass whose columns have changed.
var errRevised = errors.New("the columns were revised")

// revision is what a pass has learned of the columns.
type revision struct {
	revised bool
	widened map[string]bool
	// A pass that gathers reads on as far again as it had come, to learn more before it starts over.
	// That keeps the passes few, however many columns change.
	seen, readsOnTo int64
}

func (p *pass) markRevised() {
	if !p.revised && p.gatherer != nil {
		p.readsOnTo = 2*p.seen + 1
	}
	p.revised = true
}

func (p *pass) checkRevised() error {
	if p.revised && p.seen >= p.readsOnTo {
		return errRevised
	}
	return nil
}

func (p *pass) hasPrinted() bool { return p.printer != nil && p.printer.released() }

// widen changes a column's type, unless rows are out that it would have selected or computed differently.
func (p *pass) widen(i int, wider format.Column, cause string) error {
	narrow := p.columns.list[i]
	sameValues := narrow.Type.IsNumber() && wider.Type.IsNumber() || isTime(narrow.Type) && isTime(wider.Type)
	if p.hasPrinted() && !sameValues && p.program.Computes(narrow.Name) {
		return fmt.Errorf("%s, but the rows so far were computed with the column as %s; run the query again with --type %s",
			cause, narrow.Type, shellWord(narrow.Name+"="+wider.Type.String()))
	}
	if p.widened == nil {
		p.widened = map[string]bool{}
	}
	if !p.widened[narrow.Name] {
		p.columns.list[i], p.widened[narrow.Name] = wider, true
	}
	p.markRevised()
	return nil
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (p *pass) fit(m format.Misfit) error {
	i := p.columns.index(m.Column)
	return p.widen(i, p.columns.widened(p.columns.list[i], m.Text), fmt.Sprintf("column %s holds %s", m.Column, value.Quote(m.Text)))
}

// addColumn makes `*` take in a column that the sample lacked.
func (p *pass) addColumn(column format.Column) error {
	if p.columns.index(column.Name) >= 0 {
		return nil // this pass has met it before
	}
	if p.hasPrinted() {
		return fmt.Errorf("column %s is new, and the rows so far were printed without it; name the columns that you want, or run the query again with --type %s",
			value.Quote(column.Name), shellWord(column.Name+"="+column.Type.String()))
	}
	p.columns.add(column)
	p.markRevised()
	return nil
}

func (p *pass) addKeys(object string) error {
	for quoted, member := range jsonpath.Members(object) {
		column := infer.KeyColumn(strings.Clone(jsonpath.Unquote(quoted)), member, len(p.columns.list))
		if err := p.addColumn(column); err != nil {
			return err
		}
	}
	if !p.revised {
		return fmt.Errorf("the keys of %s differ from others only in letter case or space; name the columns that you want, or print JSON Lines", value.Quote(object))
	}
	return nil
}

// compare holds the columns that a file names against those of the pass.
func (p *pass) compare(plan *scan.Plan) error {
	own, present := ownColumns(plan)
	if len(own) == 0 {
		return nil
	}
	if !slices.Contains(present, true) {
		return errors.New("it has none of the columns of the other files; choose files with a pattern in the URL, such as *.csv")
	}
	declared := plan.Schema()
	for _, input := range p.wanted {
		i := declared.Index(input.Name)
		if !present[i] {
			p.note("absent "+input.Name, fmt.Sprintf("%s has no column %s, so it is null there", p.from.URL(plan.Object.Key), input.Name))
			continue
		}
		if j := own.Index(input.Name); plan.Format == format.Parquet && j >= 0 && !own[j].Type.Equal(input.Type) && p.columns.given.Index(input.Name) < 0 {
			if wider := infer.Common(input.Type, own[j].Type); !wider.Equal(input.Type) {
				input.Type = wider
				if err := p.widen(i, input, fmt.Sprintf("column %s is %s here", input.Name, own[j].Type)); err != nil {
					return err
				}
			}
		}
	}
	for i := 0; i < len(own) && p.query.HasStar(); i++ {
		if err := p.addColumn(format.Column{Field: own[i]}); err != nil {
			return err
		}
	}
	return nil
}

// ownColumns lists the columns that a file names, and says which of the declared ones it has.
func ownColumns(plan *scan.Plan) (own record.Schema, present []bool) {
	switch stream := &plan.Streams[0]; {
	case stream.CSV != nil:
		for _, name := range stream.CSV.Header {
			own = append(own, record.Field{Name: name, Type: record.Of(record.String)})
		}
		for _, field := range stream.CSV.Fields {
			present = append(present, field >= 0)
		}
	case stream.Parquet != nil:
		own = stream.Parquet.Own()
		for _, field := range plan.Schema() {
			present = append(present, own.Index(field.Name) >= 0)
		}
	}
	return own, present
}
