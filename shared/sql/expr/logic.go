package expr

import (
	"slices"

	"github.com/sluice-data/sluice/shared/record"
)

func addLogic(l library) {
	l.add("and", 2, many, connective(0))
	l.add("or", 2, many, connective(1))
	l.fixed("not", boolType, map1(ints, ints, func(_ *call, b int64) int64 { return b ^ 1 }), boolType)
	l.add("is null", 1, 1, test(func(v *record.Vector, row int) bool { return v.IsNull(row) }))
	l.add("is missing", 1, 1, test(func(v *record.Vector, row int) bool {
		return v.IsNull(row) && (!v.Type.IsJSON() || v.Strings[row] == "")
	}))
	for name, want := range map[string]int64{"is true": 1, "is false": 0} {
		l.add(name, 1, 1, func(name string, args []*Expr) (*Expr, error) {
			if err := coerceEach(args, boolType); err != nil {
				return nil, err
			}
			return test(func(v *record.Vector, row int) bool { return !v.IsNull(row) && v.Ints[row] == want })(name, args)
		})
	}
	l.add("case", 2, many, buildCase)
	l.add("if", 3, 3, buildCase)
	l.add("case of", 3, many, func(_ string, args []*Expr) (_ *Expr, err error) {
		for i := 1; i+1 < len(args); i += 2 {
			if args[i], err = Call("=", args[0], args[i]); err != nil {
				return nil, err
			}
		}
		return Call("case", args[1:]...)
	})
	l.add("coalesce", 1, many, buildCoalesce)
	l.add("ifnull,nvl", 2, 2, buildCoalesce)
	l.add("nullif", 2, 2, func(_ string, args []*Expr) (*Expr, error) {
		equal, err := Call("=", args...)
		if err != nil {
			return nil, err
		}
		return Call("case", equal, Null(), args[0])
	})
	l.add("error", 1, 1, signature(nullType, map1(texts, texts, func(c *call, reason string) string {
		c.failf("%s", reason)
		return ""
	}), stringType))
	l.add("typeof", 1, 1, func(_ string, args []*Expr) (*Expr, error) { return Text(args[0].Type.String()), nil })
}

func test(f func(v *record.Vector, row int) bool) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		return apply(name, boolType, nullAware, each(ints, func(c *call, row int) int64 { return bit(f(c.args[0], row)) }), args...), nil
	}
}

// connective builds AND or OR, which stop at the first operand with the deciding value.
func connective(deciding int64) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		if err := coerceEach(args, boolType); err != nil {
			return nil, err
		}
		var flat []*Expr
		seen := map[[32]byte]bool{}
		for _, arg := range args {
			operands := []*Expr{arg}
			if arg.name == name {
				operands = arg.args
			}
			for _, operand := range operands {
				if !seen[operand.key] {
					seen[operand.key], flat = true, append(flat, operand)
				}
			}
		}
		return applyWithState(name, boolType, lazy, func() kernel {
			var open []int32
			return func(c *call) {
				open = append(open[:0], c.rows...)
				for _, child := range c.children {
					open = c.decide(child.Eval(open), open, deciding)
				}
			}
		}, flat...), nil
	}
}

// decide folds one operand into the result, and returns the rows that are still open.
func (c *call) decide(v *record.Vector, open []int32, deciding int64) []int32 {
	count := 0
	for _, row := range open {
		open[count] = row
		if v.IsNull(int(row)) {
			c.out.SetNull(int(row))
			count++
			continue
		}
		c.out.Ints[row] = v.Ints[row]
		count += int(v.Ints[row] ^ deciding)
		if len(c.out.Nulls) > 0 && v.Ints[row] == deciding {
			c.out.Nulls[row] = false
		}
	}
	return open[:count]
}

// partition moves the rows that pass from open to taken.
func partition(taken, open []int32, pass func(row int) bool) (_, rest []int32) {
	taken, rest = taken[:0], open[:0]
	for _, row := range open {
		if pass(int(row)) {
			taken = append(taken, row)
		} else {
			rest = append(rest, row)
		}
	}
	return taken, rest
}

// buildCase takes pairs of a condition and a result, and perhaps a last result for ELSE.
func buildCase(_ string, args []*Expr) (_ *Expr, err error) {
	if len(args)%2 == 0 {
		args = append(args, Null())
	}
	last := len(args) - 1
	var results []*Expr
	for i := 0; i < last; i += 2 {
		if args[i], err = Coerce(args[i], boolType); err != nil {
			return nil, err
		}
		results = append(results, args[i+1])
	}
	results = append(results, args[last])
	if err := unifyChoices(results); err != nil {
		return nil, err
	}
	for i, result := range results {
		args[min(2*i+1, last)] = result
	}
	return applyWithState("case", args[last].Type, lazy, func() kernel {
		var open, taken []int32
		return func(c *call) {
			open = append(open[:0], c.rows...)
			for i := 0; i < last && len(open) > 0; i += 2 {
				when := c.children[i].Eval(open)
				taken, open = partition(taken, open, func(row int) bool { return !when.IsNull(row) && when.Ints[row] != 0 })
				copyRows(c.out, c.children[i+1].Eval(taken), taken)
			}
			copyRows(c.out, c.children[last].Eval(open), open)
		}
	}, args...), nil
}

func buildCoalesce(_ string, args []*Expr) (*Expr, error) {
	if err := unifyChoices(args); err != nil {
		return nil, err
	}
	return applyWithState("coalesce", args[0].Type, lazy, func() kernel {
		var open, taken []int32
		return func(c *call) {
			open = append(open[:0], c.rows...)
			for _, child := range c.children {
				v := child.Eval(open)
				taken, open = partition(taken, open, func(row int) bool { return !v.IsNull(row) })
				copyRows(c.out, v, taken)
			}
			for _, row := range open {
				c.out.SetNull(int(row))
			}
		}
	}, slices.Clip(args)...), nil
}
