package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/suggest"
)

// Error is a mistake in a pipeline file or in the flags that override it.
type Error struct {
	Path    string // empty if no file is at fault
	Line    int    // from 1; 0 if no one line is at fault
	Message string
}

func (e *Error) Error() string {
	message := e.Message
	if e.Line > 0 {
		message = fmt.Sprintf("line %d: %s", e.Line, message)
	}
	if e.Path != "" {
		message = e.Path + ": " + message
	}
	return message
}

// origin remembers where each setting came from, by its dotted key such as "source.url".
type origin struct {
	path  string
	text  []string // the file, by line
	lines map[string]int
	flags map[string]string
}

func newOrigin(path string) origin {
	return origin{path: path, lines: map[string]int{}, flags: map[string]string{}}
}

func (o *origin) has(key string) bool { return o.lines[key] > 0 || o.flags[key] != "" }

// errorf blames a setting, at its own line or else that of the section it belongs in.
func (o *origin) errorf(key, message string, args ...any) error {
	if flag := o.flags[key]; flag != "" {
		return &Error{Message: flag + ": " + fmt.Sprintf(message, args...)}
	}
	section := key
	for o.lines[section] == 0 && strings.Contains(section, ".") {
		section = section[:strings.LastIndexByte(section, '.')]
	}
	return o.errorAt(o.lines[section], "%s: %s", key, fmt.Sprintf(message, args...))
}

func (o *origin) errorAt(line int, message string, args ...any) error {
	return &Error{Path: o.path, Line: line, Message: fmt.Sprintf(message, args...)}
}

func (o *origin) oneOf(key, given string, valid ...string) error {
	if slices.Contains(valid, given) {
		return nil
	}
	return o.errorf(key, "%q is not one of %s%s", given, strings.Join(valid, ", "), suggest.Hint(given, valid))
}

// firstError runs checks in order, so that each may rely on those before it.
func firstError(checks ...func() error) error {
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}
