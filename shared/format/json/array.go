package json

import (
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/suggest"
)

// walker finds records that are the elements of arrays. A boundary is an element's first byte:
// there the containers that are open are exactly those of steps, so no state passes between blocks.
// A flaw inside an element is a bad record; one between elements fails the file.
type walker struct {
	jsonpath.Scanner
	steps   jsonpath.Path
	sparse  bool
	problem string   // set if the JSON is valid, but has no array at steps
	passed  []string // the keys skipped in the latest object, for a suggestion
}

func (l *Layout) newWalker(text string) walker {
	return walker{Scanner: jsonpath.Scanner{Text: text}, steps: l.Steps, sparse: l.Sparse}
}

func (w *walker) cut(limit int, atEOF bool) int {
	at := 0
	for at < limit {
		next, _ := w.advance(w.skipElement(at), len(w.steps))
		if !atEOF && w.needsMore(next) {
			break
		}
		if next == jsonpath.Invalid || next == len(w.Text) {
			return len(w.Text) // the decoder meets any flaw again, and reports it
		}
		at = next
	}
	return at
}

// needsMore reports whether more text could change what advance returned.
func (w *walker) needsMore(next int) bool {
	return next == len(w.Text) || next == jsonpath.Invalid && w.Starved()
}

func (w *walker) skipElement(i int) int {
	if c := w.At(i); c == '{' || c == '[' {
		return w.Balance(i)
	}
	return w.Value(i, 0)
}

// advance goes from the end of a value inside depth containers to the next record. If the text
// ends first it returns its length, and reports whether every document was closed.
func (w *walker) advance(i, depth int) (next int, closed bool) {
	// Of the innermost container: whether an item is due, whether the one that its step names was
	// met, and how many were passed.
	due, found, index := false, true, 0
	for i = w.Space(i); i != jsonpath.Invalid; i = w.Space(i) {
		wanted := true
		if depth == 0 && i == len(w.Text) {
			return i, true
		}
		if depth > 0 {
			switch step := w.steps[depth-1]; {
			case w.At(i) == brackets(step)[1]:
				if !found && !step.Wildcard && !w.sparse {
					return w.refuse(i, w.missing(step)), false
				}
				i, depth, due, found = i+1, depth-1, false, true
				continue
			case !due && w.At(i) != ',':
				return w.Fail(i), false
			case !due:
				i, due = i+1, true
				continue
			case depth == len(w.steps):
				return i, false
			case step.IsIndex:
				wanted = step.Wildcard || !found && index == step.Index
				index++
			default:
				i, wanted = w.member(i, depth, found)
			}
		}
		switch opener := brackets(w.steps[depth])[0]; {
		case !wanted || depth > 0 && w.At(i) == 'n':
			i, due, found = w.Value(i, 0), false, found || wanted
		case w.At(i) == opener:
			i, depth, due, found, index = i+1, depth+1, true, false, 0
			w.passed = w.passed[:0]
		case len(w.steps) > 1 && strings.IndexByte(`{["-0123456789tf`, w.At(i)) >= 0:
			return w.refuse(i, fmt.Sprintf("%s is where `records` expects %s; set it to the path of the array of records", describe(w.At(i)), describe(opener))), false
		default:
			return w.Fail(i), false
		}
	}
	return jsonpath.Invalid, false
}

// member passes a key, and reports whether its value leads to records.
func (w *walker) member(i, depth int, found bool) (value int, wanted bool) {
	step := w.steps[depth-1]
	quoted, value := w.Key(i)
	key := jsonpath.Unquote(quoted)
	switch {
	case value == jsonpath.Invalid:
		return value, false
	case step.Wildcard:
		return value, true
	case !step.Matches(key) || key != step.Key && w.At(value) != 'n' && w.At(value) != brackets(w.steps[depth])[0]:
		w.passed = append(w.passed, key)
		return value, false
	case found && value < len(w.Text):
		return w.refuse(value, fmt.Sprintf("the key %q of `records` appears twice in one object", key)), false
	}
	return value, true
}

func (w *walker) missing(step jsonpath.Step) string {
	if step.IsIndex {
		return fmt.Sprintf("the array that ends here has no element %d, which `records` names", step.Index)
	}
	return fmt.Sprintf("the object that ends here has no key %q, which `records` names%s", step.Key, suggest.Hint(step.Key, w.passed))
}

func (w *walker) refuse(i int, problem string) int {
	w.problem = problem
	return w.Fail(i)
}

// failure explains why advance returned next, which is Invalid or the end of an unclosed text.
func (w *walker) failure(next int) error {
	if w.problem == "" && (next != jsonpath.Invalid || w.Flaw >= len(w.Text)) {
		return format.Failf(lineOf(w.Text, len(trimEnd(w.Text))), "the file ends inside an array or object; it was cut short, or a quote or bracket is missing")
	}
	if w.problem == "" {
		w.problem = "invalid JSON outside the records: " + flaw(&w.Scanner)
	}
	return format.Failf(lineOf(w.Text, w.Flaw), "%s", w.problem)
}

func lineOf(text string, offset int) int64 { return int64(strings.Count(text[:offset], "\n")) + 1 }

// brackets returns the pair around the container that a step leads into.
func brackets(step jsonpath.Step) string {
	if step.IsIndex {
		return "[]"
	}
	return "{}"
}
