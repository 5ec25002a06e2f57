package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sluice-data/sluice/shared/format"
)

var (
	accents   = regexp.MustCompile(`\pM`)
	wordStart = regexp.MustCompile(`([a-z\d])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
	notPlain  = regexp.MustCompile(`[^a-z\d_]+`)
	respell   = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ı", "i", "%", " pct ", "'", "")
)

// longestName leaves room for a number within Athena's 255.
const longestName = 240

// plainName spells a name as Athena takes it without quotes: "Größe (cm)" as grosse_cm and
// eventID as event_id. If nothing of it is left, it is called otherwise.
func plainName(name, otherwise string) string {
	name = wordStart.ReplaceAllString(accents.ReplaceAllString(norm.NFKD.String(name), ""), "$1${3}_$2$4")
	name = strings.Trim(notPlain.ReplaceAllString(respell.Replace(strings.ToLower(name)), "_"), "_")
	if name != "" && name[0] <= '9' {
		name = strings.TrimRight(otherwise, "_0123456789") + "_" + name
	}
	return cmp.Or(name[:min(len(name), longestName)], otherwise)
}

// plainNames gives each column a plain name of its own. One that has such a name keeps it.
func plainNames(columns []format.Column, reserved ...string) []string {
	names, taken := make([]string, len(columns)), map[string]bool{}
	for _, name := range reserved {
		taken[name] = true
	}
	for i, column := range columns {
		if names[i] = plainName(column.Name, "column_"+strconv.Itoa(i+1)); names[i] == column.Name {
			taken[names[i]] = true
		}
	}
	last := map[string]int{}
	for i, base := range names {
		if base == columns[i].Name && !slices.Contains(reserved, base) {
			continue
		}
		for taken[names[i]] {
			last[base] = max(last[base], 1) + 1
			names[i] = base + "_" + strconv.Itoa(last[base])
		}
		taken[names[i]] = true
	}
	return names
}
