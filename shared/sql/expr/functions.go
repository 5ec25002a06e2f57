package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-data/sluice/shared/record"
)

// many is the most arguments of a function that takes any number.
const many = 1 << 30

// builder checks the arguments of a call by the given name, and makes the expression.
type builder func(name string, args []*Expr) (*Expr, error)

type function struct {
	least, most int
	build       builder
}

type library map[string]function

// functions is set in init, because builders call each other through it.
var functions func() library

func init() { functions = sync.OnceValue(newLibrary) }

func newLibrary() library {
	l := library{}
	for _, add := range []func(library){
		addLogic, addComparisons, addArithmetic, addMath, addStrings, addPatterns, addHashes,
		addDateParts, addDateArithmetic, addDateTexts, addJSON, addLists,
	} {
		add(l)
	}
	return l
}

// add registers a function under names separated by commas. The builder is told the first.
func (l library) add(names string, least, most int, build builder) {
	all := strings.Split(names, ",")
	for _, name := range all {
		l[name] = function{least, most, func(_ string, args []*Expr) (*Expr, error) { return build(all[0], args) }}
	}
}

// fixed registers a strict function with one signature.
func (l library) fixed(names string, result record.Type, k kernel, params ...record.Type) {
	l.add(names, len(params), len(params), signature(result, k, params...))
}

func signature(result record.Type, k kernel, params ...record.Type) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		if err := coerceEach(args, params...); err != nil {
			return nil, err
		}
		return apply(name, result, strict, k, args...), nil
	}
}

// coerceEach converts args in place. The last type serves for all that remain.
func coerceEach(args []*Expr, params ...record.Type) (err error) {
	for i, arg := range args {
		if args[i], err = Coerce(arg, params[min(i, len(params)-1)]); err != nil {
			return err
		}
	}
	return nil
}

// Is reports whether a name in lower case is a function or operator.
func Is(name string) bool { return functions()[name].build != nil }

var errInterval = errors.New("an INTERVAL can only be added to or taken from a date or timestamp")

// Call applies a function or operator that Is knows.
func Call(name string, args ...*Expr) (*Expr, error) {
	f := functions()[name]
	if err := CheckCount(name, len(args), f.least, f.most); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(args, func(arg *Expr) bool { return arg.is(intervalType.Kind) }) {
		return withInterval(name, args)
	}
	return f.build(name, slices.Clone(args))
}

// CheckCount refuses a call with the wrong number of arguments.
func CheckCount(name string, count, least, most int) error {
	wanted := fmt.Sprintf("%d to %d arguments", least, most)
	switch {
	case least <= count && count <= most:
		return nil
	case most == many:
		wanted = fmt.Sprintf("%d or more arguments", least)
	case least == 1 && most == 1:
		wanted = "1 argument"
	case least == most:
		wanted = fmt.Sprintf("%d arguments", least)
	}
	return fmt.Errorf("%s takes %s, not %d", name, wanted, count)
}

// Names lists the functions that are called by name.
func Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(functions())), func(name string) bool {
		return strings.Contains(name, " ") || name[0] < 'a' || name[0] > 'z' ||
			slices.Contains([]string{"and", "or", "not", "in", "between", "case", "like", "ilike", "interval"}, name)
	})
}

func literalText(what string, e *Expr) (string, error) {
	s, ok := e.text()
	if !ok {
		return "", fmt.Errorf("the %s must be a string in single quotes", what)
	}
	return s, nil
}
