package jsonpath

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Step leads from a value to one inside it.
type Step struct {
	Key      string
	Index    int  // from 0
	IsIndex  bool // the step is in brackets: [0] or [*]
	Wildcard bool // [*] or .*
	Exact    bool // Key was quoted, so letter case counts
}

// Path leads from a value to one nested in it. The empty path is the value itself.
type Path []Step

// Parse reads a path such as a.b[0], $.a."odd.key", a['odd.key'] or a[*]. A quote inside a quoted
// key is doubled.
func Parse(text string) (Path, error) {
	rest := text
	if rest == "$" || strings.HasPrefix(rest, "$.") || strings.HasPrefix(rest, "$[") {
		rest = rest[1:]
	} else if !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "[") {
		rest = "." + rest
	}
	var path Path
	for rest != "" {
		step, after, err := parseStep(rest)
		if err != nil {
			return nil, fmt.Errorf(`%q is not a JSON path such as a.b[0] or a."odd.key": %w`, text, err)
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

// KeyPath spells the path that leads to one key.
func KeyPath(key string) string {
	if strings.TrimSpace(key) != "" && !strings.ContainsAny(key, `.["*$`) {
		return key
	}
	return `"` + strings.ReplaceAll(key, `"`, `""`) + `"`
}

func parseStep(text string) (step Step, rest string, err error) {
	opener, rest := text[0], text[1:]
	switch {
	case opener != '.' && opener != '[':
		return step, "", fmt.Errorf("a dot is missing before %q", text)
	case strings.HasPrefix(rest, `"`) || opener == '[' && strings.HasPrefix(rest, "'"):
		step.Exact = true
		step.Key, rest, err = parseQuoted(rest)
	case opener == '[':
		end := len(rest) - len(strings.TrimLeft(rest, "0123456789*"))
		step.IsIndex, step.Wildcard = true, rest[:end] == "*"
		if step.Index, err = strconv.Atoi(rest[:end]); err != nil && !step.Wildcard {
			return step, "", errors.New("brackets must hold a number from 0, a quoted key or *")
		}
		rest, err = rest[end:], nil
	default:
		end := strings.IndexAny(rest+".", ".[")
		if end == 0 {
			return step, "", errors.New("a key is empty")
		}
		if step.Wildcard = rest[:end] == "*"; !step.Wildcard {
			step.Key = rest[:end]
		}
		rest = rest[end:]
	}
	if err != nil || opener == '.' {
		return step, rest, err
	}
	if !strings.HasPrefix(rest, "]") {
		return step, "", errors.New("a bracket is not closed")
	}
	return step, rest[1:], nil
}

func parseQuoted(text string) (key, rest string, err error) {
	quote := text[:1]
	for rest = text; strings.HasPrefix(rest, quote); {
		part, after, closed := strings.Cut(rest[1:], quote)
		if !closed {
			return "", "", errors.New("a quote is not closed")
		}
		key, rest = key+quote+part, after
	}
	return key[1:], rest, nil
}

// Find returns the text of the value at p. A key matches the first member with its exact
// spelling, or else the first that differs only in letter case and surrounding space. A wildcard
// names no single value, and finds nothing.
func (p Path) Find(json string) (value string, found bool) {
	for _, step := range p {
		if json, found = step.find(json); !found {
			return "", false
		}
	}
	return json, true
}

func (s Step) find(json string) (value string, found bool) {
	if s.Wildcard {
		return "", false
	}
	if s.IsIndex {
		i := 0
		for element := range Elements(json) {
			if i == s.Index {
				return element, true
			}
			i++
		}
		return "", false
	}
	for quoted, member := range Members(json) {
		key := Unquote(quoted)
		if key == s.Key {
			return member, true
		}
		if !found && s.Matches(key) {
			value, found = member, true
		}
	}
	return value, found
}

// Matches reports whether the step accepts an object's key, exactly or loosely.
func (s Step) Matches(key string) bool {
	if s.IsIndex || s.Wildcard {
		return false
	}
	return key == s.Key || !s.Exact && strings.EqualFold(strings.TrimSpace(key), strings.TrimSpace(s.Key))
}
