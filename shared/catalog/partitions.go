package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/store"
)

const (
	batchSize       = 100 // the most partitions that Glue creates in one call
	parallelBatches = 4
	racePause       = 50 * time.Millisecond
)

// Register creates the table and its database, or appends the columns that the table lacks, and
// adds the partitions that hold the files, of which it needs only the keys. It refuses an existing
// table that describes other files, never removes or retypes a column, and is safe to repeat.
func (g *Glue) Register(ctx context.Context, t Table, files []store.Object) error {
	partitions, err := t.partitionsOf(files)
	if err != nil {
		return err
	}
	storage, err := g.ensure(ctx, t)
	if err != nil {
		return err
	}
	r := registration{g.client, t.database(), aws.String(strings.ToLower(t.Name)), *storage}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelBatches)
	for batch := range slices.Chunk(partitions, batchSize) {
		group.Go(func() error { return r.register(ctx, batch) })
	}
	return t.describe(group.Wait())
}

type registration struct {
	client          *glue.Client
	database, table *string
	storage         types.StorageDescriptor
}

// register starts over until a pass leaves nothing undone. Glue reports the failure of single
// partitions inside a successful answer, where the SDK does not retry it.
func (r registration) register(ctx context.Context, batch []partition) error {
	for attempt := 1; ; attempt++ {
		undone, err := r.pass(ctx, batch)
		if err != nil || undone == nil {
			return err
		}
		code := aws.ToString(undone.ErrorCode)
		if attempt == raceAttempts || code == "InvalidInputException" || code == "AccessDeniedException" {
			return fmt.Errorf("cannot register a partition: %s: %s", code, aws.ToString(undone.ErrorMessage))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(attempt) * racePause):
		}
	}
}

// pass creates the partitions that are missing, and updates those that point elsewhere or predate
// a column: Athena reads a partition by its own definition. It returns one failure, if there is any.
func (r registration) pass(ctx context.Context, batch []partition) (undone *types.ErrorDetail, err error) {
	wanted := make([]types.PartitionValueList, len(batch))
	for i, p := range batch {
		wanted[i].Values = p.values
	}
	found, err := r.client.BatchGetPartition(ctx, &glue.BatchGetPartitionInput{DatabaseName: r.database, TableName: r.table, PartitionsToGet: wanted})
	if err != nil {
		return nil, err
	}
	var creates []types.PartitionInput
	var updates []types.BatchUpdatePartitionRequestEntry
	for _, p := range batch {
		storage := r.storage
		storage.Location = &p.location
		input := types.PartitionInput{Values: p.values, StorageDescriptor: &storage}
		i := slices.IndexFunc(found.Partitions, func(have types.Partition) bool { return slices.Equal(have.Values, p.values) })
		if i < 0 {
			creates = append(creates, input)
		} else if !covers(found.Partitions[i].StorageDescriptor, storage) {
			updates = append(updates, types.BatchUpdatePartitionRequestEntry{PartitionValueList: p.values, PartitionInput: &input})
		}
	}
	if len(creates) > 0 {
		out, err := r.client.BatchCreatePartition(ctx, &glue.BatchCreatePartitionInput{DatabaseName: r.database, TableName: r.table, PartitionInputList: creates})
		if err != nil {
			return nil, err
		}
		if len(out.Errors) > 0 { // even for one that exists: whoever made it may have had fewer columns
			undone = out.Errors[0].ErrorDetail
		}
	}
	if len(updates) > 0 {
		out, err := r.client.BatchUpdatePartition(ctx, &glue.BatchUpdatePartitionInput{DatabaseName: r.database, TableName: r.table, Entries: updates})
		if err != nil {
			return nil, err
		}
		if len(out.Errors) > 0 {
			undone = out.Errors[0].ErrorDetail
		}
	}
	return undone, nil
}

func covers(have *types.StorageDescriptor, want types.StorageDescriptor) bool {
	return have != nil && len(have.Columns) >= len(want.Columns) &&
		strings.TrimSuffix(aws.ToString(have.Location), "/")+"/" == *want.Location
}
