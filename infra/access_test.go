package infra

import (
	"slices"
	"testing"

	"github.com/sluice-data/sluice/shared/store"
)

func TestAKeyIsNeverAPattern(t *testing.T) {
	for key, want := range map[string][]string{
		"":                    {"*"},
		"in/":                 {"in/*"},
		"in":                  {"in", "in/*"},
		"a*b?/${aws:userid}/": {"a${*}b${?}/${$}{aws:userid}/*"},
	} {
		if got := (store.Location{Bucket: "b", Key: key}).PolicyPatterns(); !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", key, got, want)
		}
	}
}
