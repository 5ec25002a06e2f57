package job

import (
	"context"
	"fmt"

	"github.com/sluice-data/sluice/shared/catalog"
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/sql"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/s3"
	"github.com/sluice-data/sluice/shared/table"
)

// recipe is the pipeline fitted to source files of one format and schema.
type recipe struct {
	program *sql.Program
	shape   *table.Shape
	layout  ledger.Layout
}

// maxRecipes bounds the cache for a source whose every file has another header.
const maxRecipes = 64

// recipe fails with a *format.FileError, since another file may fit the pipeline.
func (j *Job) recipe(input format.Name, source record.Schema) (*recipe, error) {
	key := fmt.Sprintf("%s %q %s", input, source.Names(), source)
	j.mu.Lock()
	defer j.mu.Unlock()
	if r, ok := j.recipes[key]; ok {
		return r, nil
	}
	r, err := newRecipe(j.pipeline, input, source)
	if err != nil {
		return nil, format.Failf(0, "%v", err)
	}
	if len(j.recipes) == maxRecipes {
		clear(j.recipes)
	}
	j.recipes[key] = r
	return r, nil
}

func newRecipe(p *spec.Pipeline, input format.Name, source record.Schema) (*recipe, error) {
	t, err := p.Bind(input, source)
	if err != nil {
		return nil, err
	}
	out := t.Output
	shape, err := table.NewShape(t.Program.Schema(), table.Options{
		Format: out.Format, Codec: out.Compression, Level: out.Level, FileSize: min(int64(out.FileSize), s3.MaxUpload),
		CSV:        csv.OutputOptions{Delimiter: out.Delimiter, Header: out.Header},
		SingleLine: p.Catalog != nil && out.Format == format.CSV,
		Partition:  t.Partition, PartitionNames: out.PartitionBy, Stored: t.Stored,
	})
	if err == nil && p.Catalog != nil {
		err = Describe(p, out, t.Program.Schema()).Check()
	}
	return &recipe{program: t.Program, shape: shape, layout: layoutOf(out)}, err
}

func layoutOf(out spec.Output) ledger.Layout {
	layout := ledger.Layout{Format: out.Format, Compression: out.Compression, PartitionBy: out.PartitionBy, KeepPartitionColumns: out.KeepPartitionColumns}
	if out.Format == format.CSV {
		layout.Delimiter, layout.Header = out.Delimiter, out.Header
	}
	return layout
}

// Describe gives what a catalog or DDL must know of a pipeline's table. out has its format and
// compression settled, as spec.Table's has.
func Describe(p *spec.Pipeline, out spec.Output, schema record.Schema) catalog.Table {
	t := catalog.Table{
		Name: p.Name, Location: out.URL, Schema: schema, PartitionBy: out.PartitionBy, KeepPartitionColumns: out.KeepPartitionColumns,
		Format: out.Format, Codec: out.Compression, Delimiter: out.Delimiter, Header: out.Header,
	}
	if p.Catalog != nil {
		t.Database, t.Name = p.Catalog.Database, p.Catalog.Table
	}
	return t
}

// register returns the ledger's callback that tells Glue of published files.
func register(ctx context.Context, p *spec.Pipeline) (func(context.Context, record.Schema, []ledger.File) error, error) {
	config, err := s3.LoadConfig(ctx, AWSOptions(p.Output.Access))
	if err != nil {
		return nil, err
	}
	glue := catalog.NewGlue(config)
	return func(ctx context.Context, schema record.Schema, files []ledger.File) error {
		return glue.Register(ctx, Describe(p, p.Output, schema), Objects(files))
	}, nil
}

// Objects gives the keys and sizes of a table's files.
func Objects(files []ledger.File) []store.Object {
	objects := make([]store.Object, len(files))
	for i, file := range files {
		objects[i] = store.Object{Key: file.Key, Size: file.Size}
	}
	return objects
}
