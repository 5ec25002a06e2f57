package value

import (
	"fmt"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // Lambda and slim containers have no zone files
)

// LoadZone finds a time zone by IANA name or fixed offset, such as +05:30. The empty name is UTC.
func LoadZone(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if offset, rest, ok := cutOffset(name); ok && rest == "" {
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	// "Local" would make a table depend on the machine that loads it.
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("unknown time zone %q; use an IANA name such as Europe/Berlin, or an offset such as +05:30", name)
	}
	return zone, nil
}

// zoneClock finds the offsets of wall-clock times in one zone.
type zoneClock struct {
	zone       *time.Location // nil for UTC
	steadyDay  int64          // the last day seen that is far from any change of offset
	steadyZone int64          // its offset
}

func newZoneClock(zone *time.Location) zoneClock {
	if zone == time.UTC {
		zone = nil
	}
	return zoneClock{zone: zone, steadyDay: math.MinInt64}
}

// offsetAt is the zone's offset in seconds at an instant.
func (z *zoneClock) offsetAt(unix int64) int64 {
	if z.zone == nil {
		return 0
	}
	_, offset := time.Unix(unix, 0).In(z.zone).Zone()
	return int64(offset)
}

// toUTC converts a wall-clock time. A repeated time means the earlier one, and a skipped one moves
// forward: both read it with the offset from before the change.
func (z *zoneClock) toUTC(wall int64) int64 {
	day := DayOf(wall)
	if day == z.steadyDay {
		return wall - z.steadyZone*microsPerSecond
	}
	offset, after := z.offsetAt((day-1)*secondsPerDay), z.offsetAt((day+2)*secondsPerDay)
	seconds := floorDiv(wall, microsPerSecond)
	if offset == after {
		z.steadyDay, z.steadyZone = day, offset
	} else if z.offsetAt(seconds-offset) != offset && z.offsetAt(seconds-after) == after {
		offset = after
	}
	return wall - offset*microsPerSecond
}
