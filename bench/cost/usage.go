package cost

// Usage is what some invocations took. Requests are counted by their price.
type Usage struct {
	Seconds, Gets, Puts float64
	Fetched, Sent       float64 // bytes
}

// Plus adds n times another usage. No figure falls below zero.
func (u Usage) Plus(n float64, o Usage) Usage {
	add := func(a, b float64) float64 { return max(a+n*b, 0) }
	return Usage{add(u.Seconds, o.Seconds), add(u.Gets, o.Gets), add(u.Puts, o.Puts), add(u.Fetched, o.Fetched), add(u.Sent, o.Sent)}
}

// Phases is the usage of a load, by what it was for.
type Phases struct {
	Steer       Usage // dispatch and advance
	Read, Merge Usage
}

func (p Phases) plus(n float64, o Phases) Phases {
	return Phases{p.Steer.Plus(n, o.Steer), p.Read.Plus(n, o.Read), p.Merge.Plus(n, o.Merge)}
}

func (p Phases) total() Usage { return p.Steer.Plus(1, p.Read).Plus(1, p.Merge) }

// Load is one real load through the functions.
type Load struct {
	Bytes, Ranges float64
	Phases
}

// Counts splits a job's usage into what every load, every range and every byte adds.
type Counts struct{ PerLoad, PerRange, PerByte Phases }

// Fit finds the counts from a small file loaded in few ranges and in many, and a large one.
func Fit(few, many, large Load) Counts {
	var c Counts
	c.PerRange = Phases{}.plus(1/(many.Ranges-few.Ranges), many.plus(-1, few.Phases))
	c.PerLoad = few.plus(-few.Ranges, c.PerRange)
	extra := large.plus(-1, few.Phases).plus(few.Ranges-large.Ranges, c.PerRange)
	c.PerByte = Phases{}.plus(1/(large.Bytes-few.Bytes), extra)
	return c
}
