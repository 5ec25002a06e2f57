package expr

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

func addLists(l library) {
	l.add("list_value", 0, many, func(name string, args []*Expr) (*Expr, error) {
		if err := unifyChoices(args); err != nil {
			return nil, err
		}
		elem := stringType
		if len(args) > 0 && !args[0].is(nullType.Kind) {
			elem = args[0].Type
		}
		return apply(name, record.ListOf(elem), nullAware, each(texts, listOfArguments), args...), nil
	})
	l.fixed("string_split,str_split,string_to_array,split", record.ListOf(stringType), map2(texts, texts, texts, func(c *call, s, separator string) string {
		b := c.openList()
		for part := range strings.SplitSeq(s, separator) {
			b = appendString(b, part)
		}
		if len(b) == 1 {
			b = appendString(b, "")
		}
		return c.closeList(b)
	}), stringType, stringType)
	l.add("array_length,cardinality", 1, 1, ofList(func(name string, args []*Expr) (*Expr, error) {
		return apply(name, intType, strict, map1(texts, ints, func(c *call, json string) int64 { return int64(len(c.elements(json))) }), args...), nil
	}))
	l.add("list_extract,list_element,array_extract", 2, 2, ofList(func(_ string, args []*Expr) (*Expr, error) { return element(args[0], args[1], 1) }))
	l.add("list_position,list_indexof,array_position", 2, 2, ofList(search(intType, func(c *call, i int) int64 {
		if i < 0 {
			c.null()
		}
		return int64(i) + 1
	})))
	l.add("list_contains,list_has,array_contains,array_has", 2, 2, ofList(search(boolType, func(_ *call, i int) int64 { return bit(i >= 0) })))
	l.add("array_to_string", 2, 2, ofList(func(name string, args []*Expr) (*Expr, error) {
		return signature(stringType, map2(texts, texts, texts, joinList), args[0].Type, stringType)(name, args)
	}))
	l.add("list_sort,array_sort", 1, 1, rearrangement(func(_ *call, elements []string) []string {
		slices.SortStableFunc(elements, compareJSON)
		return elements
	}))
	l.add("list_reverse,array_reverse", 1, 1, rearrangement(func(_ *call, elements []string) []string {
		slices.Reverse(elements)
		return elements
	}))
	l.add("list_distinct,array_distinct", 1, 1, rearrangement(func(_ *call, elements []string) []string {
		elements = slices.DeleteFunc(elements, func(json string) bool { return json == "null" })
		slices.SortStableFunc(elements, compareJSON)
		return slices.CompactFunc(elements, func(a, b string) bool { return compareJSON(a, b) == 0 })
	}))
	l.add("list_slice,array_slice", 3, 3, rearrangement(func(c *call, elements []string) []string {
		size := int64(len(elements))
		place := func(n int64) int64 { return min(max(n+(size+1)*bit(n < 0), 0), size+1) }
		start, end := max(place(c.args[1].Ints[c.row]), 1)-1, min(place(c.args[2].Ints[c.row]), size)
		return elements[start:max(start, end)]
	}))
}

// A list is written as its elements, each followed by a comma, between openList and closeList.
func (c *call) openList() []byte { return append(c.tail(), '[') }

func (c *call) closeList(b []byte) string { return c.keep(append(b[:max(len(b)-1, 1)], ']')) }

func appendElement(b []byte, json string) []byte { return append(append(b, json...), ',') }

func appendString(b []byte, s string) []byte { return append(value.AppendJSONString(b, s), ',') }

func listOfArguments(c *call, row int) string {
	b := c.openList()
	for i := 0; i < len(c.args) && c.fits(len(b)); i++ {
		b = append(value.AppendJSON(b, c.args[i], row), ',')
	}
	return c.closeList(b)
}

// elements splits a list, until the next call. A JSON value of another kind fails the row.
func (c *call) elements(json string) []string {
	if jsonKind(json) != jsonArray {
		c.failf("%s is not a list", value.Quote(json))
	}
	c.parts = c.parts[:0]
	for element := range jsonpath.Elements(json) {
		c.parts = append(c.parts, element)
	}
	return c.parts
}

// List returns e as a list or as JSON, and the type of its elements.
func List(e *Expr) (*Expr, record.Type, error) {
	if e.is(record.List) {
		return e, *e.Type.Elem, nil
	}
	if !e.isLoose() && !e.is(nullType.Kind) {
		return nil, record.Type{}, fmt.Errorf("expected a list, not %s", describe(e))
	}
	e, err := Cast(e, jsonType)
	return e, jsonType, err
}

func ofList(build builder) builder {
	return func(name string, args []*Expr) (_ *Expr, err error) {
		if args[0], _, err = List(args[0]); err != nil {
			return nil, err
		}
		return build(name, args)
	}
}

func element(list, index *Expr, base int64) (*Expr, error) {
	list, elem, err := List(list)
	if err != nil {
		return nil, err
	}
	if index, err = Coerce(index, intType); err != nil {
		return nil, err
	}
	return lookup(elem, func(c *call, json string, row int) string { return nth(json, c.args[1].Ints[row], base) }, list, index, Int(base))
}

// jsonLength is the number of elements of an array, or of characters in any other value's text.
func jsonLength(c *call, json string) int64 {
	if jsonKind(json) == jsonArray {
		return countElements(json)
	}
	return int64(utf8.RuneCountInString(c.unquote(json)))
}

func search(t record.Type, result func(c *call, index int) int64) builder {
	return func(name string, args []*Expr) (*Expr, error) {
		wanted, err := args[1], error(nil)
		if elem := args[0].Type.Elem; elem != nil && (!wanted.isNumber() || elem.Kind == record.String) {
			wanted, err = Coerce(wanted, *elem)
		}
		if err != nil {
			return nil, err
		}
		return apply(name, t, strict, map2(texts, texts, ints, func(c *call, list, wanted string) int64 {
			return result(c, slices.IndexFunc(c.elements(list), func(json string) bool { return compareJSON(json, wanted) == 0 }))
		}), args[0], apply("to_json", jsonType, strict, toJSON, wanted)), nil
	}
}

func joinList(c *call, list, separator string) string {
	b, between := c.tail(), ""
	for _, json := range c.elements(list) {
		if json == "null" || !c.fits(len(b)) {
			continue
		}
		b, between = append(b, between...), separator
		if jsonKind(json) == jsonString {
			b = jsonpath.AppendUnquoted(b, json)
		} else {
			b = append(b, json...)
		}
	}
	return c.keep(b)
}

// rearrangement builds a function from a list, and perhaps some ints, to a list of the same type.
func rearrangement(f func(c *call, elements []string) []string) builder {
	return ofList(func(name string, args []*Expr) (*Expr, error) {
		return signature(args[0].Type, map1(texts, texts, func(c *call, list string) string {
			b := c.openList()
			for _, json := range f(c, c.elements(list)) {
				b = appendElement(b, json)
			}
			return c.closeList(b)
		}), args[0].Type, intType)(name, args)
	})
}

// convertList casts each element, by running the cast over the elements of one list at a time.
func convertList(e *Expr, to record.Type, soft bool) (*Expr, error) {
	list, err := convert(e, jsonType, soft)
	if err != nil {
		return nil, err
	}
	cast, err := convert(Input(0, record.Field{Type: jsonType}), *to.Elem, false)
	if err != nil {
		return nil, err
	}
	return fallible("cast", to, soft, func() kernel {
		runner, columns := NewRunner(nil), []record.Vector{{Type: jsonType}}
		node, in := runner.Add(cast), &columns[0]
		return map1(texts, texts, func(c *call, json string) string {
			in.Strings, in.Nulls = c.elements(json), in.Nulls[:0]
			for _, element := range in.Strings {
				in.Nulls = append(in.Nulls, element == "null")
			}
			out, b := node.Eval(runner.Start(columns, in.Len())), c.openList()
			for i := range in.Len() {
				if fault := runner.Fault(int32(i)); fault != nil {
					c.failf("%s", fault.Reason)
				}
				b = append(value.AppendJSON(b, out, i), ',')
			}
			return c.closeList(b)
		})
	}, list), nil
}
