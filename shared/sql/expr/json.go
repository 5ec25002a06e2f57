package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/suggest"
	"github.com/sluice-data/sluice/shared/value"
)

// lookupName marks the calls whose null rows tell a missing value from a JSON null.
const lookupName = "lookup"

func addJSON(l library) {
	l.add("[]", 2, 2, buildIndex)
	l.add("json_extract,->", 2, 2, atPath(func(e *Expr) (*Expr, error) { return e, nil }))
	l.add("json_extract_string,->>", 2, 2, atPath(func(e *Expr) (*Expr, error) { return Cast(e, stringType) }))
	l.add("json_array_length", 1, 2, atPath(func(e *Expr) (*Expr, error) {
		return apply("json_array_length", intType, strict, map1(texts, ints, func(_ *call, json string) int64 { return countElements(json) }), e), nil
	}))
	l.add("json_keys", 1, 2, atPath(func(e *Expr) (*Expr, error) {
		return apply("json_keys", record.ListOf(stringType), strict, map1(texts, texts, func(c *call, json string) string {
			b := c.openList()
			for key := range jsonpath.Members(json) {
				b = appendElement(b, key)
			}
			return c.closeList(b)
		}), e), nil
	}))
	l.add("json_type", 1, 2, atPath(func(e *Expr) (*Expr, error) {
		return apply("json_type", stringType, strict, map1(texts, texts, jsonTypeName), e), nil
	}))
	l.add("json_valid", 1, 1, func(name string, args []*Expr) (*Expr, error) {
		k := map1(texts, ints, func(_ *call, s string) int64 { return bit(jsonpath.Valid(s)) })
		if args[0].is(record.JSON) {
			return apply(name, boolType, strict, k, args...), nil
		}
		return signature(boolType, k, stringType)(name, args)
	})
	l.add("json", 1, 1, func(_ string, args []*Expr) (*Expr, error) { return Cast(args[0], jsonType) })
	l.add("to_json", 1, 1, func(name string, args []*Expr) (*Expr, error) {
		return apply(name, jsonType, strict, toJSON, args...), nil
	})
	l.add("json_array", 0, many, func(name string, args []*Expr) (*Expr, error) {
		return apply(name, jsonType, nullAware, each(texts, listOfArguments), args...), nil
	})
	l.add("json_object", 0, many, buildObject)
}

// lookup builds a step into JSON text. What it finds is given the type t, which it is known to have.
func lookup(t record.Type, find func(c *call, json string, row int) string, args ...*Expr) (*Expr, error) {
	found := jsonType
	if t.IsJSON() {
		found = t
	}
	return Cast(apply(lookupName, found, nullAware, each(texts, func(c *call, row int) (json string) {
		if !c.args[0].IsNull(row) && !c.args[1].IsNull(row) {
			json = find(c, c.args[0].Strings[row], row)
		}
		if json == "" || json == "null" {
			c.null()
		}
		return json
	}), args...), t)
}

func follow(e *Expr, t record.Type, path jsonpath.Path) (*Expr, error) {
	return lookup(t, func(_ *call, json string, _ int) string {
		json, _ = path.Find(json)
		return json
	}, e, Text(fmt.Sprintf("%#v", path)))
}

// nested returns a value that has members or elements. Text is read as JSON.
func nested(e *Expr) (*Expr, error) {
	if e.Type.IsJSON() {
		return e, nil
	}
	if e.is(record.String, nullType.Kind) {
		return Cast(e, jsonType)
	}
	return nil, fmt.Errorf("%s has no members or elements", describe(e))
}

// Member is e.key. Unless exact, the key's letter case does not count.
func Member(e *Expr, key string, exact bool) (*Expr, error) {
	e, err := nested(e)
	if err != nil {
		return nil, err
	}
	t := jsonType
	switch fields := record.Schema(e.Type.Fields); e.Type.Kind {
	case record.List:
		return nil, fmt.Errorf("%s has no member %q; pick an element with [0], or use UNNEST", describe(e), key)
	case record.Map:
		t, exact = fields[1].Type, true
	case record.Struct:
		i := fields.Index(key)
		if i < 0 {
			return nil, fmt.Errorf("unknown member %q%s", key, suggest.Hint(key, fields.Names()))
		}
		t, key, exact = fields[i].Type, fields[i].Name, true
	}
	return follow(e, t, jsonpath.Path{{Key: key, Exact: exact}})
}

func buildIndex(_ string, args []*Expr) (*Expr, error) {
	if key, ok := args[1].text(); ok {
		return Member(args[0], key, true)
	}
	e, err := nested(args[0])
	if err != nil {
		return nil, err
	}
	if !e.is(record.Map) && (e.is(record.List) || !args[1].is(record.String)) {
		return element(e, args[1], 0)
	}
	key, err := Coerce(args[1], stringType)
	if err != nil {
		return nil, err
	}
	t := jsonType
	if e.is(record.Map) {
		t = e.Type.Fields[1].Type
	}
	return lookup(t, func(c *call, json string, row int) string {
		json, _ = jsonpath.Path{{Key: c.args[1].Strings[row], Exact: true}}.Find(json)
		return json
	}, e, key, Text("key"))
}

// atPath builds a function of a JSON value, or of what a second argument finds in it.
func atPath(then func(*Expr) (*Expr, error)) builder {
	return func(_ string, args []*Expr) (*Expr, error) {
		e, err := Cast(args[0], jsonType)
		if err == nil && len(args) == 2 {
			e, err = extract(e, args[1])
		}
		if err != nil {
			return nil, err
		}
		return then(e)
	}
}

func extract(e, where *Expr) (*Expr, error) {
	text, _ := where.text()
	if !strings.HasPrefix(text, "$") {
		return Call("[]", e, where)
	}
	path, err := jsonpath.Parse(text)
	if err != nil {
		return nil, err
	}
	for i, step := range path {
		if step.Wildcard {
			return nil, errors.New("a path here names one value; for each element of a list, use UNNEST")
		}
		path[i].Exact = true
	}
	return follow(e, jsonType, path)
}

func jsonTypeName(_ *call, json string) string {
	kind := jsonKind(json)
	switch {
	case kind != jsonNumber:
		return [...]string{jsonBool: "BOOLEAN", jsonString: "VARCHAR", jsonArray: "ARRAY", jsonObject: "OBJECT", jsonNull: "NULL"}[kind]
	case strings.ContainsAny(json, ".eE"):
		return "DOUBLE"
	case json[0] == '-':
		return "BIGINT"
	}
	return "UBIGINT"
}

func buildObject(name string, args []*Expr) (*Expr, error) {
	if len(args)%2 != 0 {
		return nil, errors.New("json_object takes pairs of a key and a value")
	}
	for i := 0; i < len(args); i += 2 {
		if _, err := literalText("key", args[i]); err != nil {
			return nil, err
		}
	}
	return apply(name, jsonType, nullAware, each(texts, func(c *call, row int) string {
		b := append(c.tail(), '{')
		for i := 0; i < len(c.args) && c.fits(len(b)); i++ {
			b = append(value.AppendJSON(b, c.args[i], row), ":,"[i%2])
		}
		return c.keep(append(b[:max(len(b)-1, 1)], '}'))
	}), args...), nil
}

// Lacking passes on a whole record, and fails the rows where it has the key that another column
// of the output is named for. found is that key's value.
func Lacking(whole, found *Expr) *Expr {
	return apply("lacking", whole.Type, nullAware, each(texts, func(c *call, row int) string {
		if !c.args[0].IsNull(row) || c.args[0].Strings[row] != "" {
			c.failf("the record has a key %q too, which the output would hold twice; use * REPLACE (... AS %[1]s)", found.Column)
		}
		return c.args[1].Strings[row]
	}), found, whole)
}

func countElements(json string) (n int64) {
	for range jsonpath.Elements(json) {
		n++
	}
	return n
}

// nth returns an array's element, counted from base, or if n is negative from the end.
func nth(json string, n, base int64) string {
	if n < 0 {
		n = max(n, math.MinInt32) + countElements(json) + base
	}
	for element := range jsonpath.Elements(json) {
		if n == base {
			return element
		}
		base++
	}
	return ""
}
