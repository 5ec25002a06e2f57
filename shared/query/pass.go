package query

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/sql"
)

// pass is one reading of the files, under fixed columns. Its rows go to a printer or to a gatherer.
type pass struct {
	*run
	program  *sql.Program
	options  scan.Options
	wanted   []format.Column
	rest     bool // the last of wanted holds the JSON keys that `*` does not know
	printer  *printer
	gatherer gatherer
	resume   progress // the records before it are printed already

	// Only the unit whose turn it is touches the remaining fields.
	progress
	cursor, lines int64 // where the next range of the stream starts
	revision
}

// progress is how far a pass has come.
type progress struct {
	file        int
	records     int64 // in the file
	rejects     int64
	firstReject error
}

func (r *run) newPass() (p *pass, err error) {
	p = &pass{run: r}
	if err := p.bind(); err != nil {
		return nil, err
	}
	c := r.columns
	schema := c.schema()
	for _, input := range p.program.Inputs() {
		if declared := !input.Optional && !input.Spread; declared {
			input = c.list[schema.Index(input.Name)]
		}
		if doubt := c.doubts[input.Name]; doubt != "" && input.Type.Kind == record.String && p.program.Computes(input.Name) {
			r.note("text "+input.Name, fmt.Sprintf("column %s is read as text (%s); --type changes that", input.Name, doubt))
		}
		p.wanted = append(p.wanted, input)
	}
	if len(p.wanted) == 0 && len(c.list) > 0 && c.list[0].From == "$" {
		p.wanted = slices.Clone(c.list[:1]) // or records that are no objects would be refused
	}
	spreads := slices.ContainsFunc(p.program.Schema(), func(f record.Field) bool { return f.Spread })
	if p.rest = c.isJSON() && r.query.HasStar() && !spreads; p.rest {
		// A key that the query leaves out must not pass for a new one.
		for _, column := range c.list {
			if !slices.ContainsFunc(p.wanted, func(w format.Column) bool { return w.Name == column.Name }) {
				column.Type, column.Formats = record.Of(record.JSON), nil
				p.wanted = append(p.wanted, column)
			}
		}
		p.wanted = append(p.wanted, format.Column{Field: record.Field{Type: record.Of(record.JSON)}, Rest: true})
	}
	p.options = c.scanOptions()
	return p, nil
}

// bind makes a column of each JSON key that the query names and the sample lacks.
func (p *pass) bind() (err error) {
	c := p.columns
	o := sql.BindOptions{Partitions: p.tree.partitions, Open: c.isJSON(), Expand: p.tabular, RenameDuplicates: true, Now: p.began}
	if p.program, err = p.query.Bind(c.schema(), o); err != nil {
		return err
	}
	known := len(c.list)
	for _, input := range p.program.Inputs() {
		if input.Optional && c.index(input.Name) < 0 {
			c.add(input)
			p.note("key "+input.Name, fmt.Sprintf("no sampled record has the key %q", input.Name))
		}
	}
	if len(c.list) > known {
		p.program, err = p.query.Bind(c.schema(), o)
	}
	return err
}

// reject accounts for a bad record, and returns its error if that is one too many.
func (p *pass) reject(describe func() error) error {
	if p.rejects++; p.rejects > p.MaxRejects {
		return fmt.Errorf("%w. To leave out bad records, raise --max-rejects", describe())
	}
	if p.firstReject == nil {
		p.firstReject = describe()
	}
	return nil
}

func (p *pass) noteRejects() {
	if p.rejects > 0 {
		p.Observer.Note(fmt.Sprintf("left out %s; the first: %v", english.Plural(int(p.rejects), "bad record", ""), p.firstReject))
	}
}
