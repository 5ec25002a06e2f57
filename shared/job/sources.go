package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/value"
)

// Selection narrows a source's files further than the pipeline does.
type Selection struct {
	Match string `json:"match,omitempty"` // a glob over the path below the source's URL
	// Since and Until bound the upload time. Until itself is left out.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// ParseTime reads a bound of a Selection: a date or a time, in UTC unless it has an offset.
func ParseTime(text string) (time.Time, error) {
	timestamp := record.Of(record.Timestamp)
	parser, err := value.NewParser(timestamp, value.Options{})
	if err != nil {
		return time.Time{}, err
	}
	var parsed record.Vector
	parsed.Reset(timestamp, 1)
	parser.Parse([]string{text}, &parsed, func(int, string) {
		err = fmt.Errorf("%q is not a time such as 2024-05-01 or 2024-05-01T12:00:00Z", text)
	})
	return time.UnixMicro(parsed.Ints[0]).UTC(), err
}

func (s Selection) takes(root store.Location, object store.Object) bool {
	name, inside := strings.CutPrefix(object.Key, root.Folder().Key)
	if !inside {
		name = path.Base(object.Key)
	}
	return (s.Match == "" || doublestar.MatchUnvalidated(s.Match, name)) &&
		!object.Modified.Before(s.Since) && (s.Until.IsZero() || object.Modified.Before(s.Until))
}

// Sources yields, in key order, the selected source files whose keys sort after the given one.
func (j *Job) Sources(ctx context.Context, s Selection, after string) iter.Seq2[store.Object, error] {
	return listSource(ctx, j.stores.Source, &j.pipeline.Source, s, after, j.statSource)
}

// statSource is statFile for the source's URL. It notes the root, which spares sourceRoot a request.
func (j *Job) statSource(ctx context.Context, from store.Store, at store.Location) (store.Object, bool, error) {
	file, isFile, err := statFile(ctx, from, at)
	if isFile {
		at, _ = at.Split()
	}
	if err == nil {
		j.root.Store(new(at.Folder()))
	}
	return file, isFile, err
}

// sourceRoot is the source's folder: the URL itself, unless that names one file.
func (j *Job) sourceRoot(ctx context.Context) (string, error) {
	if j.root.Load() == nil {
		if _, _, err := j.statSource(ctx, j.stores.Source, j.pipeline.Source.URL); err != nil {
			return "", err
		}
	}
	return j.root.Load().String(), nil
}

// ListSource is Job.Sources for a source without a table.
func ListSource(ctx context.Context, from store.Store, source *spec.Source, s Selection, after string) iter.Seq2[store.Object, error] {
	return listSource(ctx, from, source, s, after, statFile)
}

type fileFinder func(context.Context, store.Store, store.Location) (file store.Object, isFile bool, err error)

func listSource(ctx context.Context, from store.Store, source *spec.Source, s Selection, after string, find fileFinder) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		wanted := func(o store.Object) bool { return o.Key > after && source.Matches(o.Key) && s.takes(source.URL, o) }
		if file, isFile, err := find(ctx, from, source.URL); err != nil || isFile {
			if err != nil || wanted(file) {
				yield(file, err)
			}
			return
		}
		for object, err := range from.List(ctx, source.URL.Folder().Key, after) {
			if (err != nil || wanted(object)) && !yield(object, err) {
				return
			}
		}
	}
}

// ErrNoSource means that a source is not there at all.
var ErrNoSource = errors.New("no such file or folder")

// CheckSourceExists tells a mistyped local path from an empty folder. S3 knows no such difference.
func CheckSourceExists(at store.Location) error {
	if at.IsS3() {
		return nil
	}
	if _, err := os.Stat(at.String()); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("source %s: %w", at, ErrNoSource)
	}
	return nil
}

// statFile reports whether a location names a file, and not a folder or nothing.
func statFile(ctx context.Context, from store.Store, at store.Location) (store.Object, bool, error) {
	if at == at.Folder() {
		return store.Object{}, false, nil
	}
	object, err := from.Stat(ctx, at.Key)
	if errors.Is(err, store.ErrNotFound) {
		return object, false, nil
	}
	return object, err == nil, err
}

// ScanOptions is what a source tells the scanner, apart from columns.
func ScanOptions(source *spec.Source) scan.Options {
	return scan.Options{Format: source.Format, Encoding: source.Encoding, Member: source.Member, Options: source.FormatOptions()}
}
