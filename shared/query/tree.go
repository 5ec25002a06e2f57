package query

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/table"
	"github.com/sluice-data/sluice/shared/value"
)

// tree is a source's files, and the columns that its folders' names hold.
type tree struct {
	files      []store.Object
	partitions record.Schema
	folders    map[string]int32 // the row of each in values
	values     []record.Vector
}

func listTree(ctx context.Context, from store.Store, source *spec.Source, types record.Schema) (*tree, error) {
	if err := job.CheckSourceExists(source.URL); err != nil {
		return nil, err
	}
	t := &tree{folders: map[string]int32{}}
	var named []map[string]string
	for file, err := range job.ListSource(ctx, from, source, job.Selection{}, "") {
		if err != nil {
			return nil, err
		}
		folder := path.Dir(file.Key)
		if _, known := t.folders[folder]; !known {
			t.folders[folder], named = int32(len(named)), append(named, t.readPath(source.URL, file.Key))
		}
		t.files = append(t.files, file)
	}
	if len(t.files) == 0 {
		return nil, fmt.Errorf("source %s%s: %w", source.URL, source.Match, job.ErrNoSource)
	}
	for i := range t.partitions {
		if err := t.parse(&t.partitions[i], named, types); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// readPath gives the values in a file's folders: those below the root, and those that end it.
func (t *tree) readPath(root store.Location, key string) map[string]string {
	below, inside := strings.CutPrefix(key, root.Folder().Key)
	if !inside {
		return nil
	}
	folders := strings.Split(strings.TrimSuffix(root.Folder().Key, "/"), "/")
	first := len(folders)
	for first > 0 && strings.Contains(folders[first-1], "=") {
		first--
	}
	values := map[string]string{}
	for _, folder := range append(folders[first:], strings.Split(path.Dir(below), "/")...) {
		name, text, ok := strings.Cut(folder, "=")
		if name = table.Unescape(name); !ok || name == "" {
			continue
		}
		if t.partitions.Index(name) < 0 {
			t.partitions = append(t.partitions, record.Field{Name: name})
		}
		if text != table.NullPartition {
			values[t.partitions[t.partitions.Index(name)].Name] = strings.ToValidUTF8(table.Unescape(text), "\uFFFD")
		}
	}
	return values
}

// parse gives a partition column the first type that prints each value as its folder spells it.
func (t *tree) parse(field *record.Field, named []map[string]string, given record.Schema) error {
	texts := make([]string, len(named))
	for i := range named {
		texts[i] = named[i][field.Name]
	}
	candidates := []record.Type{record.Of(record.Int), record.Of(record.Date), record.Of(record.Timestamp),
		record.Of(record.Bool), record.Of(record.Double), record.Of(record.String)}
	chosen := given.Index(field.Name)
	if chosen >= 0 {
		candidates = []record.Type{given[chosen].Type}
	}
	var refusal error
	for _, field.Type = range candidates {
		parser, err := value.NewParser(field.Type, value.Options{})
		if err != nil {
			return err
		}
		var v record.Vector
		v.Reset(field.Type, len(texts))
		for row, text := range texts {
			if text == "" {
				v.SetNull(row)
			}
		}
		refusal = nil
		parser.Parse(texts, &v, func(_ int, reason string) { refusal = fmt.Errorf("partition column %s: %s", field.Name, reason) })
		if v.Texts = nil; refusal == nil && (chosen >= 0 || printsAs(&v, texts)) {
			t.values = append(t.values, v)
			break
		}
	}
	return refusal
}

func printsAs(v *record.Vector, texts []string) bool {
	for row, text := range texts {
		if string(value.AppendText(nil, v, row)) != text {
			return false
		}
	}
	return true
}

// partitionOf gives one row of each partition column.
func (t *tree) partitionOf(folder string) []record.Vector {
	values := make([]record.Vector, len(t.values))
	for i := range values {
		values[i].Gather(&t.values[i], []int32{t.folders[folder]})
	}
	return values
}

// prune drops the files whose folders the query rules out. It returns files that show the columns:
// those that are left, or else one that was dropped.
func (t *tree) prune(q *sql.Query) []store.Object {
	first, admitted := t.files[0], map[string]bool{}
	for folder := range t.folders {
		admitted[folder] = len(t.partitions) == 0 || q.Admits(t.partitions, t.partitionOf(folder))
	}
	t.files = slices.DeleteFunc(t.files, func(file store.Object) bool { return file.Size == 0 || !admitted[path.Dir(file.Key)] })
	if len(t.files) == 0 {
		return []store.Object{first}
	}
	return t.files
}
