package value

// MicrosPerDay relates a timestamp to a date.
const MicrosPerDay = secondsPerDay * microsPerSecond

// The dates and timestamps of the years 1 to 9999.
const (
	MinDate      = -719162
	MaxDate      = 2932896
	MinTimestamp = MinDate * MicrosPerDay
	MaxTimestamp = (MaxDate+1)*MicrosPerDay - 1
)

const (
	secondsPerDay   = 86400
	microsPerSecond = 1_000_000
)

// The calendar arithmetic is Neri and Schneider's. It counts from a 1 March this many 400-year
// eras before year 0, so that it can be unsigned.
const (
	eraShift  = 3670
	yearShift = 400 * eraShift
	dayShift  = 719468 + 146097*eraShift
)

// Days returns a valid date as days since 1970-01-01.
func Days(year, month, day int) int64 {
	y, m := uint64(year+yearShift), uint64(month)
	if month < 3 {
		y, m = y-1, m+12
	}
	century := y / 100
	return int64(1461*y/4-century+century/4+(979*m-2919)/32) + int64(day) - 1 - dayShift
}

// Civil is the inverse of Days.
func Civil(days int64) (year, month, day int) {
	n := 4*uint64(days+dayShift) + 3
	inCentury := n%146097 | 3
	y, inYear := 100*(n/146097)+inCentury/1461, inCentury%1461/4
	packed := 2141*inYear + 197913
	m := packed >> 16
	if inYear >= 306 {
		y, m = y+1, m-12
	}
	return int(y) - yearShift, int(m), int(packed&0xffff/2141) + 1
}

// DaysInMonth is the length of a month from 1 to 12.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 | (month^month>>3)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	default:
		return 28
	}
}

// DayOf returns the date on which a timestamp falls.
func DayOf(micros int64) int64 { return floorDiv(micros, MicrosPerDay) }

func floorDiv(n, divisor int64) int64 {
	return n/divisor + n%divisor>>63
}

func validDate(year, month, day int) bool {
	return year >= 1 && uint(month-1) < 12 && (uint(day-1) < 28 || day > 0 && day <= DaysInMonth(year, month))
}
