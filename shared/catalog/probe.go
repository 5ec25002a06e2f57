package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
)

// Compare looks the table up, and refuses what Register would, as far as t's columns are known.
func (g *Glue) Compare(ctx context.Context, t Table) (exists bool, err error) {
	out, err := g.client.GetTable(ctx, &glue.GetTableInput{DatabaseName: t.database(), Name: aws.String(strings.ToLower(t.Name))})
	if isNotFound(err) {
		return false, nil
	} else if err != nil || len(t.Schema) == 0 {
		return err == nil, t.describe(err)
	}
	want, err := t.GlueInput()
	if err == nil {
		err = t.describe(refuseOther(out.Table, want))
	}
	return true, err
}

// TryPartitions makes Register's calls so that they change nothing: it creates no partitions, and
// asks for and updates one whose values are all unused.
func (g *Glue) TryPartitions(ctx context.Context, t Table, unused string) error {
	database, name := t.database(), aws.String(strings.ToLower(t.Name))
	values := slices.Repeat([]string{unused}, len(t.PartitionBy))
	_, err := g.client.BatchGetPartition(ctx, &glue.BatchGetPartitionInput{
		DatabaseName: database, TableName: name, PartitionsToGet: []types.PartitionValueList{{Values: values}},
	})
	if err == nil || isNotFound(err) {
		_, err = g.client.BatchCreatePartition(ctx, &glue.BatchCreatePartitionInput{
			DatabaseName: database, TableName: name, PartitionInputList: []types.PartitionInput{},
		})
	}
	if err == nil || isNotFound(err) {
		_, err = g.client.BatchUpdatePartition(ctx, &glue.BatchUpdatePartitionInput{
			DatabaseName: database, TableName: name,
			Entries: []types.BatchUpdatePartitionRequestEntry{{PartitionValueList: values, PartitionInput: &types.PartitionInput{Values: values}}},
		})
	}
	if isNotFound(err) {
		return nil
	}
	return t.describe(err)
}
