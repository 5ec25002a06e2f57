package parquet

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

const (
	julianEpoch     = 2440588 // 1970-01-01
	timeLayout      = "15:04:05.999999999"
	timestampLayout = time.DateOnly + " " + timeLayout
	outsideYears    = "is outside the years 1 to 9999"
	keepAsString    = "; declare the column as string to keep it"
)

func checkDates(out *values, base int) {
	for i, days := range out.Ints[base:] {
		if days < value.MinDate || days > value.MaxDate {
			out.refuse(base+i, time.Unix(0, 0).UTC().AddDate(0, 0, int(days)).Format(time.DateOnly), outsideYears)
			out.Ints[base+i] = 0
		}
	}
}

func (d *plainDecoder) appendTimes(out *values, counts []int64) {
	for _, count := range counts {
		text := "24:00:00"
		if day := int64(24 * time.Hour / d.unit); count < 0 || count > day {
			out.refuse(out.Len(), strconv.FormatInt(count, 10), "is not a time of day")
		} else if count < day {
			text = out.arena.Keep(d.instant(count).AppendFormat(out.arena.Tail(), timeLayout))
		}
		out.Strings = append(out.Strings, text)
	}
}

func (d *plainDecoder) instant(count int64) time.Time {
	perSecond := int64(time.Second / d.unit)
	return time.Unix(count/perSecond, count%perSecond*int64(d.unit)).UTC()
}

// finishTimestamps takes counts of the leaf's unit. Unless text is wanted they are out.Ints[base:].
func (d *plainDecoder) finishTimestamps(out *values, base int, counts []int64) {
	if d.typ.Kind != record.Timestamp {
		for _, count := range counts {
			appendInstant(out, d.instant(count))
		}
		return
	}
	for i, count := range counts {
		switch {
		case d.unit == time.Microsecond && count >= value.MinTimestamp && count <= value.MaxTimestamp:
		case d.unit == time.Millisecond && count >= value.MinTimestamp/1000 && count <= value.MaxTimestamp/1000:
			counts[i] = count * 1000
		case d.unit == time.Nanosecond && count%1000 == 0:
			counts[i] = count / 1000
		default:
			counts[i] = 0
			refuseInstant(out, base+i, d.instant(count))
		}
	}
	if d.zone != nil {
		d.moveToUTC(out, base)
	}
}

// moveToUTC goes by way of text, so that repeated and skipped hours mean what they do in CSV.
func (d *plainDecoder) moveToUTC(out *values, base int) {
	moved := record.Vector{Type: d.typ, Ints: out.Ints[base:]}
	d.texts = d.texts[:0]
	for _, micros := range moved.Ints {
		d.texts = append(d.texts, out.arena.Keep(value.AppendTimestamp(out.arena.Tail(), micros)))
	}
	d.zone.Parse(d.texts, &moved, func(row int, _ string) {
		out.refuse(base+row, d.texts[row], outsideYears+" in UTC")
	})
	slices.SortFunc(out.bad, func(a, b badValue) int { return a.row - b.row })
}

// appendInt96 takes nanoseconds of the day, and a Julian day.
func (d *plainDecoder) appendInt96(out *values, plain []byte) {
	for stored := range slices.Chunk(plain, 12) {
		days := int64(int32(binary.LittleEndian.Uint32(stored[8:]))) - julianEpoch
		t := time.Unix(days*86400, int64(binary.LittleEndian.Uint64(stored)))
		if days <= math.MinInt64/value.MicrosPerDay && days > -1<<27 {
			t = time.UnixMicro(t.UnixMicro()) // Spark's latest years overflow into these; overflow back
		}
		appendInstant(out, t.UTC())
	}
}

// appendInstant appends a timestamp, or its text if that is what out holds.
func appendInstant(out *values, t time.Time) {
	switch seconds := t.Unix(); {
	case out.Type.Kind == record.String:
		out.Strings = append(out.Strings, out.arena.Keep(t.AppendFormat(out.arena.Tail(), timestampLayout)))
	case t.Nanosecond()%1000 == 0 && seconds >= value.MinTimestamp/1_000_000 && seconds <= value.MaxTimestamp/1_000_000:
		out.Ints = append(out.Ints, t.UnixMicro())
	default:
		refuseInstant(out, len(out.Ints), t)
		out.Ints = append(out.Ints, 0)
	}
}

func refuseInstant(out *values, row int, t time.Time) {
	reason := outsideYears
	if t.Nanosecond()%1000 != 0 {
		reason = "is finer than a microsecond"
	}
	out.refuse(row, t.Format(timestampLayout), reason+keepAsString)
}
