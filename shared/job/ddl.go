package job

import (
	"context"
	"fmt"

	"github.com/sluice-data/sluice/shared/catalog"
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
)

// manifestName is in the state folder: in the table, readers would take it for data.
const manifestName = "redshift.manifest"

// AthenaDDL returns the statements that create the table and its partitions. A table that Athena
// would misread is a *ledger.Refusal.
func (j *Job) AthenaDDL(ctx context.Context) (string, error) {
	t, files, err := j.contents(ctx)
	if err != nil {
		return "", err
	}
	sql, err := t.AthenaDDL(files)
	if err != nil {
		return "", &ledger.Refusal{Reason: err.Error()}
	}
	if t.Format == format.CSV && j.pipeline.Catalog == nil {
		sql = "-- Athena splits a CSV value that has a line break into two rows. Load with `catalog` to refuse those, or write parquet.\n" + sql
	}
	return sql, nil
}

// RedshiftDDL writes a manifest of whole loads, and returns the statements that create the table
// and load it. A table that COPY would misread is a *ledger.Refusal.
func (j *Job) RedshiftDDL(ctx context.Context) (string, error) {
	t, files, err := j.contents(ctx)
	if err != nil {
		return "", err
	}
	at := j.pipeline.Output.StateURL.Join(manifestName)
	sql, manifest, err := t.Redshift(files, at)
	if err != nil {
		return "", &ledger.Refusal{Reason: err.Error()}
	}
	if err := j.stores.State.Put(ctx, at.Key, manifest); err != nil {
		return "", fmt.Errorf("write the manifest: %w", err)
	}
	return sql, nil
}

func (j *Job) contents(ctx context.Context) (t catalog.Table, files []store.Object, err error) {
	if t, err = j.describe(ctx); err != nil {
		return t, nil, err
	}
	statuses, err := j.ledger.Entries(ctx, nil)
	for _, status := range statuses {
		files = append(files, Objects(status.Files)...)
	}
	return t, files, err
}

// describe goes by the pipeline where that settles the table, and otherwise by what was loaded.
func (j *Job) describe(ctx context.Context) (catalog.Table, error) {
	p := j.pipeline
	layout, schema, err := j.ledger.Table(ctx)
	if err != nil {
		return catalog.Table{}, err
	}
	if len(schema) > 0 && (p.Declared() == nil || p.Output.Format == "") {
		return Describe(p, writtenAs(p.Output, layout), schema), nil
	}
	bound, err := p.Resolve()
	if err != nil {
		return catalog.Table{}, fmt.Errorf("%w; or load a file first", err)
	}
	// An edited pipeline must not describe files that were written otherwise.
	return Describe(p, bound.Output, bound.Program.Schema()), j.ledger.Prepare(ctx, true)
}

// writtenAs undoes layoutOf.
func writtenAs(out spec.Output, layout ledger.Layout) spec.Output {
	out.Format, out.Compression, out.Delimiter, out.Header = layout.Format, layout.Compression, layout.Delimiter, layout.Header
	out.PartitionBy, out.KeepPartitionColumns = layout.PartitionBy, layout.KeepPartitionColumns
	return out
}
