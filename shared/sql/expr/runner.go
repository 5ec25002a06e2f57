package expr

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// Runner evaluates expressions over one batch at a time, on one goroutine.
//
// Every vector is as long as the batch, and is computed only at an ascending list of rows. A row
// that fails gets a fault and the value null, and the others go on.
type Runner struct {
	file   []record.Vector
	nodes  map[[sha256.Size]byte]*Node
	inputs []record.Vector
	all    []int32
	batch  int
	arena  record.Arena
	faults []record.Fault
	failed []int32 // for each row, 1 + its index in faults, or 0; empty if there are no faults
}

// Node is an expression in a Runner. Equal expressions share one, and are computed once.
type Node struct {
	call
	expr     *Expr
	kernel   kernel
	constant *record.Vector
	result   record.Vector
	live     []int32
	shared   bool
	batch    int
	computed []int32
}

// call is what a kernel sees.
type call struct {
	args     []*record.Vector
	children []*Node
	out      *record.Vector
	rows     []int32
	row      int32 // the row that failf fails
	soft     bool  // a failure is only a null, as in TRY_CAST
	column   string
	runner   *Runner

	// Scratch space.
	parts   []string
	bounds  []int
	matches [][]int
}

// NewRunner returns a Runner. file holds one row for each FileValue.
func NewRunner(file []record.Vector) *Runner {
	return &Runner{file: file, nodes: map[[sha256.Size]byte]*Node{}}
}

// Add prepares an expression.
func (r *Runner) Add(e *Expr) *Node { return r.add(e, true) }

func (r *Runner) add(e *Expr, fold bool) *Node {
	if n := r.nodes[e.key]; n != nil {
		n.shared = true
		return n
	}
	n := &Node{expr: e, constant: e.constant}
	n.call = call{out: &n.result, column: e.Column, runner: r}
	r.nodes[e.key] = n
	if e.name == "file" {
		n.constant = &r.file[e.slot]
	} else if fold && e.scope == perFile {
		n.constant, _ = e.Once(r.file) // on failure it is computed for, and fails, each row
		fold = false
	}
	if n.constant == nil && e.start != nil {
		n.kernel, n.args = e.start(), make([]*record.Vector, len(e.args))
		for _, arg := range e.args {
			n.children = append(n.children, r.add(arg, fold))
		}
	}
	return n
}

// Once computes an expression that reads no rows.
func (e *Expr) Once(file []record.Vector) (*record.Vector, error) {
	r := NewRunner(file)
	v := r.add(e, false).Eval(r.Start(nil, 1))
	if len(r.faults) > 0 {
		return nil, errors.New(r.faults[0].Reason)
	}
	return new(*v), nil
}

// Start begins a batch of n rows and lists them. It frees what the last batch made.
func (r *Runner) Start(inputs []record.Vector, n int) []int32 {
	r.inputs, r.faults, r.failed = inputs, r.faults[:0], r.failed[:0]
	r.batch++
	r.arena.Reset()
	for r.all = r.all[:min(n, len(r.all))]; len(r.all) < n; {
		r.all = append(r.all, int32(len(r.all)))
	}
	return r.all
}

// Failed reports whether any row of the batch has a fault.
func (r *Runner) Failed() bool { return len(r.faults) > 0 }

// Fault returns the first fault of a row, without its Source, or nil.
func (r *Runner) Fault(row int32) *record.Fault {
	if len(r.failed) == 0 || r.failed[row] == 0 {
		return nil
	}
	return &r.faults[r.failed[row]-1]
}

// Fail gives a row a fault, unless it has one.
func (r *Runner) Fail(row int32, column, reason string) {
	if len(r.failed) == 0 {
		r.failed = record.Resize(r.failed, len(r.all))
		clear(r.failed)
	}
	if r.failed[row] == 0 {
		r.faults = append(r.faults, record.Fault{Column: column, Reason: reason})
		r.failed[row] = int32(len(r.faults))
	}
}

// Eval computes the node at the given rows. The caller must not change the result, which lasts
// until the node is asked for other rows than these.
func (n *Node) Eval(rows []int32) *record.Vector {
	r, size := n.runner, len(n.runner.all)
	switch {
	case n.constant != nil:
		n.broadcast(size)
		return n.out
	case n.kernel == nil:
		return &r.inputs[n.expr.slot]
	case n.shared && n.batch == r.batch && (len(n.computed) == size || covers(n.computed, rows)):
		return n.out
	}
	n.out.Reset(n.expr.Type, size)
	if n.shared {
		n.batch, n.computed = r.batch, append(n.computed[:0], rows...)
	}
	if len(rows) == 0 {
		return n.out
	}
	n.rows = rows
	if n.expr.mode != lazy {
		for i, child := range n.children {
			n.args[i] = child.Eval(rows)
		}
	}
	if n.expr.mode == strict {
		n.skipNulls()
	}
	n.kernel(&n.call)
	if len(n.out.Nulls) > 0 && n.expr.Type.IsJSON() && n.expr.name != lookupName {
		for _, row := range rows {
			if n.out.Nulls[row] {
				n.out.Strings[row] = "null"
			}
		}
	}
	return n.out
}

// Filter overwrites kept with those of the rows at which the node is true. The two may be one slice.
func (n *Node) Filter(kept, rows []int32) []int32 {
	v, count := n.Eval(rows), 0
	kept = record.Resize(kept, len(rows))
	for _, row := range rows {
		kept[count] = row
		count += int(v.Ints[row] & bit(!v.IsNull(int(row))))
	}
	return kept[:count]
}

func (n *Node) broadcast(size int) {
	if n.out.Type.Kind != "" && size <= n.out.Len() {
		nulls := n.out.Nulls
		n.out.Reset(n.expr.Type, size)
		n.out.Nulls = nulls[:min(size, len(nulls))]
		return
	}
	n.live = record.Resize(n.live, size) // all zero
	n.out.Gather(n.constant, n.live)
	n.out.Texts = nil
}

func (n *Node) skipNulls() {
	before := len(n.rows)
	for _, arg := range n.args {
		if len(arg.Nulls) == 0 {
			continue
		}
		live, count := record.Resize(n.live, len(n.rows)), 0
		for _, row := range n.rows {
			live[count] = row
			count += int(bit(!arg.Nulls[row]))
		}
		n.live, n.rows = live, live[:count]
	}
	if len(n.rows) < before {
		n.nullElsewhere()
	}
}

// nullElsewhere makes every row but c.rows null.
func (c *call) nullElsewhere() {
	c.out.Nulls = record.Resize(c.out.Nulls, c.out.Len())
	for i := range c.out.Nulls {
		c.out.Nulls[i] = true
	}
	for _, row := range c.rows {
		c.out.Nulls[row] = false
	}
}

func covers(have, want []int32) bool {
	i := 0
	for _, row := range want {
		for i < len(have) && have[i] < row {
			i++
		}
		if i == len(have) || have[i] != row {
			return false
		}
	}
	return true
}

func (c *call) null() { c.out.SetNull(int(c.row)) }

func (c *call) failf(reason string, args ...any) {
	c.null()
	if !c.soft {
		c.runner.Fail(c.row, c.column, fmt.Sprintf(reason, args...))
	}
}

// tail starts a string for keep.
func (c *call) tail() []byte { return c.runner.arena.Tail() }

func (c *call) keep(b []byte) string {
	if !c.fits(len(b)) {
		return ""
	}
	return c.runner.arena.Keep(b)
}

// fits fails the row if a value of this size is too long.
func (c *call) fits(size int) bool {
	if size > format.MaxRecordBytes {
		c.failf("the query makes a value longer than %d MiB", format.MaxRecordBytes>>20)
	}
	return size <= format.MaxRecordBytes
}

// The slices of a vector, to hand to the loops below.
func ints(v *record.Vector) []int64             { return v.Ints }
func floats(v *record.Vector) []float64         { return v.Floats }
func decimals(v *record.Vector) []record.Int128 { return v.Decimals }
func texts(v *record.Vector) []string           { return v.Strings }

// each makes a kernel of a function that finds its own arguments at a row.
func each[R any](result func(*record.Vector) []R, f func(c *call, row int) R) kernel {
	return func(c *call) {
		out := result(c.out)
		for _, row := range c.rows {
			c.row = row
			out[row] = f(c, int(row))
		}
	}
}

func map1[A, R any](arg func(*record.Vector) []A, result func(*record.Vector) []R, f func(*call, A) R) kernel {
	return func(c *call) {
		a, out := arg(c.args[0]), result(c.out)
		for _, row := range c.rows {
			c.row = row
			out[row] = f(c, a[row])
		}
	}
}

func map2[A, B, R any](first func(*record.Vector) []A, second func(*record.Vector) []B, result func(*record.Vector) []R, f func(*call, A, B) R) kernel {
	return func(c *call) {
		a, b, out := first(c.args[0]), second(c.args[1]), result(c.out)
		for _, row := range c.rows {
			c.row = row
			out[row] = f(c, a[row], b[row])
		}
	}
}

// copyRows sets the given rows of to from a vector of the same type.
func copyRows(to, from *record.Vector, rows []int32) {
	scatter(to.Ints, from.Ints, rows)
	scatter(to.Floats, from.Floats, rows)
	scatter(to.Decimals, from.Decimals, rows)
	scatter(to.Strings, from.Strings, rows)
	if len(from.Nulls) > 0 {
		for _, row := range rows {
			if from.Nulls[row] {
				to.SetNull(int(row))
			}
		}
	}
}

func scatter[T any](to, from []T, rows []int32) {
	if len(to) > 0 {
		for _, row := range rows {
			to[row] = from[row]
		}
	}
}
