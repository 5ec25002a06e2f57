package record

// Batch is a run of rows, held by column.
type Batch struct {
	Columns []Vector
	// Sources names, for each row, the source record that it came from, counted from the start of
	// the block that was read. It never descends, and repeats only after UNNEST.
	Sources []int32
}

// Len is the number of rows.
func (b *Batch) Len() int { return len(b.Sources) }

// Reset makes b hold n rows of the schema, one for each of n source records.
func (b *Batch) Reset(schema Schema, n int) {
	b.Columns = Resize(b.Columns, len(schema))
	for i, field := range schema {
		b.Columns[i].Reset(field.Type, n)
	}
	b.Sources = Resize(b.Sources, n)
	for i := range b.Sources {
		b.Sources[i] = int32(i)
	}
}

// Fault says why one source record is bad.
type Fault struct {
	Source int32  // as in Batch.Sources
	Column string // empty if the record is bad as a whole
	Reason string // shows the value, and says what to do where that is not plain
}
