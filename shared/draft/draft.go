// Package draft writes the first version of a pipeline file from samples of its source.
package draft

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/infer"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
)

// Draft is a pipeline file, and what its reader must know before running it.
type Draft struct {
	Text     string
	Warnings []string
}

// mostListed is one page of an S3 listing.
const mostListed = 1000

// Write samples a source. The table goes below the folder base, unless the source is in the way.
func Write(ctx context.Context, source spec.Source, base store.Location) (Draft, error) {
	if err := job.CheckSourceExists(source.URL); err != nil {
		return Draft{}, err
	}
	from, err := job.ConnectSource(ctx, &source)
	if err != nil {
		return Draft{}, err
	}
	var files []store.Object
	for file, err := range job.ListSource(ctx, from, &source, job.Selection{}, "") {
		if err != nil {
			return Draft{}, err
		}
		if files = append(files, file); len(files) == mostListed {
			break
		}
	}
	p := page{source: source, listed: len(files)}
	isFile := len(files) == 1 && files[0].Key == source.URL.Key
	if !isFile {
		if p.source.URL = source.URL.Folder(); source.Match == "" {
			files, p.source.Match = dataFiles(files)
		}
	}
	p.leftOut = p.listed - len(files)
	if p.Findings, err = infer.Columns(ctx, from, files, job.ScanOptions(&source), infer.Thorough); err != nil {
		return Draft{}, err
	}
	if len(p.Columns) == 0 && p.Bad > 0 {
		return Draft{}, errors.New(p.FirstBad)
	} else if len(p.Columns) == 0 {
		return Draft{}, fmt.Errorf("source %s: no records to take columns from", source.URL)
	}
	p.name = tableName(source.URL, isFile)
	p.table = tableURL(source.URL, base, p.name)
	p.warnOfPartitions(files[0].Key)
	return p.write(), nil
}

var partitionFolder = regexp.MustCompile(`(?:^|/)(\w+)=[^/]*/`)

// warnOfPartitions points out a column that only the folders of a Hive table hold.
func (p *page) warnOfPartitions(key string) {
	below, inside := strings.CutPrefix(key, p.source.URL.Folder().Key)
	match := partitionFolder.FindStringSubmatch(below)
	if inside && match != nil && !slices.ContainsFunc(p.Columns, func(c format.Column) bool { return strings.EqualFold(c.Name, match[1]) }) {
		p.warn(`%s is only in the folders' names; to keep it, add query: SELECT *, REGEXP_EXTRACT(_file, '/%[1]s=([^/]*)/', 1) AS "%[1]s" FROM source`, match[1])
	}
}

func tableName(source store.Location, isFile bool) string {
	_, name := source.Split()
	if isFile {
		name = strings.TrimSuffix(name, compression(name))
		name = strings.TrimSuffix(name, path.Ext(name))
	} else if name == "" {
		name = source.Bucket
	}
	return plainName(name, "table")
}

// tableURL finds a folder that neither holds the source nor lies in it.
func tableURL(source, base store.Location, name string) store.Location {
	parent, _ := source.Split()
	for _, table := range []store.Location{base.Join("lake", name), parent.Join("lake", name)} {
		if !source.Contains(table) && !table.Contains(source) {
			return table.Folder()
		}
	}
	return parent.Join(name+"_lake", name).Folder()
}
