package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/sql"
)

// sink is one goroutine's part of a unit.
type sink struct {
	*unit
	evaluator *sql.Evaluator
	encoder   *encoder

	block  *scan.Block
	rows   *record.Batch
	output []byte
	// snags are the records that need the unit's turn, in order: the bad ones, and those with new keys.
	snags []snag
}

type snag struct {
	record.Fault
	newKeys string
}

func newSink(u *unit) *sink {
	s := &sink{unit: u, evaluator: u.pass.program.NewEvaluator(u.file.File)}
	if u.pass.printer != nil {
		s.encoder = u.pass.printer.newEncoder()
	}
	return s
}

// counted reports whether some of the rows may have to be left out, which only their turn can tell.
func (s *sink) counted() bool {
	limit, offset := s.pass.query.Limit()
	return s.encoder != nil && (limit >= 0 || offset > 0) && s.rows.Len() > 0
}

func (s *sink) Prepare(block *scan.Block) error {
	rows, faults := s.evaluator.Run(&block.Batch)
	s.block, s.rows, s.output, s.snags = block, rows, nil, s.snags[:0]
	for _, fault := range slices.Concat(block.Faults, faults) {
		s.snags = append(s.snags, snag{Fault: fault})
	}
	if s.pass.rest {
		s.findNewKeys()
	}
	slices.SortFunc(s.snags, func(a, b snag) int { return cmp.Compare(a.Source, b.Source) })
	if s.gatherer != nil {
		return s.gatherer.add(rows, sql.Position{File: s.number, Offset: block.Number})
	}
	if s.encoder.take(rows); len(s.snags) == 0 {
		s.output = s.encoder.encode(0, rows.Len())
	}
	return nil
}

func (s *sink) findNewKeys() {
	in := &s.block.Batch
	rest := &in.Columns[len(in.Columns)-1]
	for row, source := range in.Sources {
		if rest.IsNull(row) {
			continue
		}
		if _, selected := slices.BinarySearch(s.rows.Sources, source); selected {
			s.snags = append(s.snags, snag{record.Fault{Source: source}, rest.Strings[row]})
		}
	}
}

func (s *sink) Append() error {
	p := s.pass
	resumes := s.file.index == p.resume.file && p.resume.records > 0
	if len(s.snags) == 0 && !resumes && !s.counted() && s.hold(s.output, s.block.Count()) {
		return nil
	}
	if err := s.await(); err != nil {
		return err
	}
	from := int32(0)
	if resumes {
		from = int32(min(max(p.resume.records-p.records, 0), int64(s.block.Count())))
	}
	for _, snag := range s.snags {
		if snag.Source < from {
			continue
		}
		err := s.print(from, snag.Source)
		if from = snag.Source; err == nil {
			err = s.settle(snag)
		}
		if err != nil {
			s.count(int64(from))
			return err
		}
	}
	if err := s.print(from, int32(s.block.Count())); err != nil {
		return err
	}
	s.count(int64(s.block.Count()))
	return p.checkRevised()
}

// print writes the rows of some of the block's records.
func (s *sink) print(from, to int32) error {
	if s.encoder == nil {
		return nil
	}
	out := s.pass.printer
	first, _ := slices.BinarySearch(s.rows.Sources, from)
	end, _ := slices.BinarySearch(s.rows.Sources, to)
	if first, end = out.admit(first, end); len(s.snags) > 0 || end-first < s.rows.Len() {
		s.output = s.encoder.encode(first, end)
	}
	if err := out.write(s.output); err != nil || out.left != 0 {
		return err
	}
	return scan.ErrEnough
}

// settle revises the columns for a record, or else rejects it.
func (s *sink) settle(snag snag) (err error) {
	p := s.pass
	locate := func(err error) error {
		line, _ := s.block.Locate(snag.Source)
		return s.locate(line, err)
	}
	if snag.newKeys != "" {
		err = p.addKeys(snag.newKeys)
	}
	for _, misfit := range s.block.Misfits {
		if misfit.Source <= snag.Source && err == nil && !p.widened[misfit.Column] {
			err = p.fit(misfit)
		}
	}
	switch {
	case err != nil:
		return locate(err)
	case p.revised:
		return p.checkRevised()
	case snag.Column == "":
		return p.reject(func() error { return locate(errors.New(snag.Reason)) })
	}
	return p.reject(func() error { return locate(fmt.Errorf("column %s: %s", snag.Column, snag.Reason)) })
}

func (*sink) Flush() error { return nil }
