// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the valid name closest to the given one, or "" if there are no valid names.
func Nearest(name string, valid []string) string {
	best, least := "", 0
	for i, candidate := range valid {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if i == 0 || distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

// Hint returns the end of a message about an unknown name: `; did you mean "x"?`, or "".
func Hint(name string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", Nearest(name, valid))
}

// IsSlip reports whether a name is so near a valid one that it was probably mistyped.
func IsSlip(name string, valid []string) bool {
	distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(Nearest(name, valid)))
	return len(valid) > 0 && distance <= min(2, len(name)/2)
}
