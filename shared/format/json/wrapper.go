package json

import (
	"github.com/sluice-data/sluice/shared/jsonpath"
)

// findWrapper returns the path of the longest array of objects in the object at i, or in an object
// in that, and the array's length in bytes. The text may end anywhere.
func findWrapper(s *jsonpath.Scanner, i, depth int) (path string, length int) {
	for opener := byte('{'); s.At(i) == opener; opener = ',' {
		quoted, start := s.Key(s.Space(i + 1))
		end := s.Value(start, 1)
		found, size := jsonpath.KeyPath(jsonpath.Unquote(quoted)), 0
		switch {
		case s.At(start) == '[' && s.At(s.Space(start+1)) == '{':
			if size = end - start; end == jsonpath.Invalid {
				size = len(s.Text) - start
			}
		case s.At(start) == '{' && depth > 1:
			var inner string
			inner, size = findWrapper(s, start, depth-1)
			found = found + "." + inner
		}
		if size > length {
			path, length = found, size
		}
		i = s.Space(end)
	}
	return path, length
}
