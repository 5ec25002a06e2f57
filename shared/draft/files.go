package draft

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/store"
)

// dataExtensions has the likelier ones first, to settle ties.
var dataExtensions = []string{".csv", ".tsv", ".psv", ".parquet", ".jsonl", ".ndjson", ".json", ".zip", ".dat", ".log", ".txt"}

// compression returns the extension that a compressor added to a name, or "".
func compression(name string) string {
	if extension := path.Ext(name); slices.Contains([]string{".gz", ".gzip", ".zst", ".bz2", ".zip"}, strings.ToLower(extension)) {
		return extension
	}
	return ""
}

// dataFiles picks the commonest kind of data file from a folder that also holds others, such as a
// README or the pipeline file itself. It returns a pattern for them, or "" if it leaves none out.
func dataFiles(files []store.Object) (chosen []store.Object, match string) {
	kinds, endings := map[string][]store.Object{}, map[string]map[string]bool{}
	for _, file := range files {
		ending := compression(file.Key)
		kind := strings.ToLower(ending)
		if inner := path.Ext(strings.TrimSuffix(file.Key, ending)); slices.Contains(dataExtensions, strings.ToLower(inner)) || ending == "" {
			kind, ending = strings.ToLower(inner), inner+ending
		}
		if kinds[kind] = append(kinds[kind], file); endings[kind] == nil {
			endings[kind] = map[string]bool{}
		}
		endings[kind][strings.TrimPrefix(ending, ".")] = true
	}
	best := slices.MaxFunc(dataExtensions, func(a, b string) int { return len(kinds[a]) - len(kinds[b]) })
	// Data often has no extension, as Firehose and Redshift write it, and no pattern can say that.
	if chosen = kinds[best]; len(chosen) == len(files) || len(chosen) <= len(kinds[""])/2+len(kinds[".gz"]) {
		return files, ""
	}
	spellings := slices.Sorted(maps.Keys(endings[best]))
	if len(spellings) == 1 {
		return chosen, "**/*." + spellings[0]
	}
	return chosen, "**/*.{" + strings.Join(spellings, ",") + "}"
}
