package value

import "github.com/sluice-data/sluice/shared/record"

// epochScales gives, for each epoch format, the power of ten that turns it into microseconds.
var epochScales = map[string]int{"epoch_s": 6, "epoch_ms": 3, "epoch_us": 0}

// isoFormat stands for the spellings that need no format, in a list with others.
const isoFormat = "iso"

// timeReader is one entry of a column's list of formats.
type timeReader struct {
	iso, epoch bool
	scale      int // of an epoch
	format     timeFormat
	clocked    *clockedFormat // the same, if it has that shape
}

func newTimeReaders(formats []string) ([]timeReader, error) {
	if len(formats) == 0 {
		formats = []string{isoFormat}
	}
	readers := make([]timeReader, len(formats))
	for i, text := range formats {
		r := &readers[i]
		r.iso = text == isoFormat
		if r.scale, r.epoch = epochScales[text]; r.iso || r.epoch {
			continue
		}
		var err error
		if r.format, err = compileTimeFormat(text); err != nil {
			return nil, err
		}
		r.clocked = asClocked(text)
	}
	return readers, nil
}

// parseTime reads a date or timestamp by the first format that gives one.
func (p *Parser) parseTime(s string) (int64, fault) {
	worst := malformed
	for i := range p.times {
		result, f := p.readTime(&p.times[i], s)
		if f == noFault {
			return result, noFault
		}
		worst = max(worst, f)
	}
	return 0, worst
}

func (p *Parser) readTime(r *timeReader, s string) (int64, fault) {
	if r.epoch {
		return p.readEpoch(s, r.scale)
	}
	var m moment
	if r.iso && !readUnambiguous(s, &m) || !r.iso && !r.format.read(s, &m) {
		return 0, malformed
	}
	micros, ok := m.wall()
	switch {
	case !ok:
		return 0, notInCalendar
	case p.typ.Kind == record.Date:
		return dateAtMidnight(micros)
	case m.zoned:
		micros -= int64(m.offset) * microsPerSecond
	case p.clock.zone != nil:
		micros = p.clock.toUTC(micros)
	}
	return checkTimestamp(micros)
}

func (p *Parser) readEpoch(s string, scale int) (int64, fault) {
	n, ok := p.style.scan(s, &p.scratch)
	if !ok {
		return 0, malformed
	}
	micros, f := n.scaledInt(scale)
	if f == outOfRange || micros < MinTimestamp || micros > MaxTimestamp {
		return 0, outOfRange
	}
	if f == tooPrecise && n.negative {
		micros--
	}
	if p.typ.Kind != record.Date {
		return checkTimestamp(micros)
	}
	if micros%MicrosPerDay != 0 {
		micros += p.clock.offsetAt(floorDiv(micros, microsPerSecond)) * microsPerSecond
	}
	return dateAtMidnight(micros)
}

func checkTimestamp(micros int64) (int64, fault) {
	if micros < MinTimestamp || micros > MaxTimestamp {
		return 0, outOfRange
	}
	return micros, noFault
}

func dateAtMidnight(wall int64) (int64, fault) {
	if wall%MicrosPerDay != 0 {
		return 0, tooPrecise
	}
	micros, f := checkTimestamp(wall)
	return micros / MicrosPerDay, f
}
