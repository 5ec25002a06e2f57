package spec

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/suggest"
)

// decode fills target from node. It stands in for yaml's own decoder in order to remember each
// key's line and to suggest the nearest key.
func (o *origin) decode(key string, node *yaml.Node, target reflect.Value) (err error) {
	switch to := target.Addr().Interface().(type) {
	case *[]format.Column:
		*to, err = o.columns(node)
		return err
	case *[]string:
		*to, err = o.list(key, node)
		return err
	case *store.Location, *Tolerance: // structs that are written as one value
	default:
		switch target.Kind() {
		case reflect.Pointer:
			target.Set(reflect.New(target.Type().Elem()))
			return o.decode(key, node, target.Elem())
		case reflect.Struct:
			return o.section(key, node, target)
		}
	}
	text, err := o.scalar(key, node)
	if err != nil {
		return err
	}
	if err := o.parse(text, target); err != nil {
		return o.errorf(key, "%v", err)
	}
	return nil
}

func (o *origin) parse(text string, target reflect.Value) (err error) {
	switch to := target.Addr().Interface().(type) {
	case *store.Location:
		*to, err = store.ParseURL(text, filepath.Dir(o.path))
	case *Tolerance:
		*to, err = parseTolerance(text)
	case *Size:
		*to, err = ParseSize(text)
	case *Megabytes:
		*to, err = parseMegabytes(text)
	case *bool:
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(to) != nil {
			err = fmt.Errorf("%q is neither true nor false", text)
		}
	case *int:
		if *to, err = strconv.Atoi(text); err != nil || *to < 0 {
			err = fmt.Errorf("%q is not a whole number of 0 or more", text)
		}
	default:
		target.SetString(text)
	}
	return err
}

func (o *origin) section(key string, node *yaml.Node, target reflect.Value) error {
	pairs, err := o.pairs(key, node)
	if err != nil {
		return err
	}
	names, fields := keysOf(target.Type())
	for _, pair := range pairs {
		inner := strings.TrimPrefix(key+"."+pair.name, ".")
		i := slices.Index(names, pair.name)
		if i < 0 {
			return o.errorAt(pair.line, "unknown key %q%s", inner, keyHint(key, pair.name, names))
		}
		o.lines[inner] = pair.line
		if err := o.decode(inner, pair.value, target.FieldByIndex(fields[i].Index)); err != nil {
			return err
		}
	}
	return nil
}

func keysOf(section reflect.Type) (names []string, fields []reflect.StructField) {
	for _, field := range reflect.VisibleFields(section) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names, fields = append(names, name), append(fields, field)
		}
	}
	return names, fields
}

// keyHint tells a key that is in the wrong section from one that is misspelt.
func keyHint(section, name string, valid []string) string {
	if strings.HasPrefix(section, "columns.") {
		return suggest.Hint(name, valid)
	}
	var homes []string
	top, fields := keysOf(reflect.TypeFor[Pipeline]())
	if slices.Contains(top, name) {
		homes = append(homes, "at the top level, not indented")
	}
	for i, field := range fields {
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && inner != reflect.TypeFor[Tolerance]() {
			if names, _ := keysOf(inner); slices.Contains(names, name) {
				homes = append(homes, "under "+top[i])
			}
		}
	}
	if len(homes) == 0 {
		return suggest.Hint(name, valid)
	}
	return "; it belongs " + strings.Join(homes, " or ")
}
