package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"
)

// raceAttempts bounds how often a step starts over because another load got there first.
const raceAttempts = 10

// Glue keeps tables in the Glue Data Catalog of one account and region. It is safe for concurrent
// use, also by many processes.
type Glue struct{ client *glue.Client }

// NewGlue returns the catalog that cfg reaches.
func NewGlue(cfg aws.Config) *Glue { return &Glue{glue.NewFromConfig(cfg)} }

// ensure returns the storage of the table as it then stands in the catalog.
func (g *Glue) ensure(ctx context.Context, t Table) (*types.StorageDescriptor, error) {
	want, err := t.GlueInput()
	if err != nil {
		return nil, err
	}
	if !t.Location.IsS3() {
		return nil, fmt.Errorf("a Glue table must be on S3, and the output is the folder %s: remove `catalog`, or load to an s3:// URL", t.Location)
	}
	for attempt := 1; ; attempt++ {
		storage, err := g.reconcile(ctx, t.database(), want)
		if code := codeOf(err); attempt < raceAttempts && (code == "AlreadyExistsException" || code == "ConcurrentModificationException") {
			continue
		}
		return storage, t.describe(err)
	}
}

func (g *Glue) reconcile(ctx context.Context, database *string, want *types.TableInput) (*types.StorageDescriptor, error) {
	out, err := g.client.GetTable(ctx, &glue.GetTableInput{DatabaseName: database, Name: want.Name})
	if isNotFound(err) {
		return want.StorageDescriptor, g.create(ctx, database, want)
	} else if err != nil {
		return nil, err
	}
	have := out.Table
	if err := refuseOther(have, want); err != nil {
		return nil, err
	}
	storage, columns := have.StorageDescriptor, want.StorageDescriptor.Columns
	if len(storage.Columns) >= len(columns) {
		return storage, nil
	}
	// An update replaces the whole definition, so it starts from what is there.
	storage.Columns = append(storage.Columns, columns[len(storage.Columns):]...)
	_, err = g.client.UpdateTable(ctx, &glue.UpdateTableInput{DatabaseName: database, VersionId: have.VersionId, TableInput: &types.TableInput{
		Name: have.Name, Description: have.Description, Owner: have.Owner, Retention: have.Retention, TableType: have.TableType,
		Parameters: have.Parameters, PartitionKeys: have.PartitionKeys, StorageDescriptor: storage,
	}})
	return storage, err
}

func (g *Glue) create(ctx context.Context, database *string, table *types.TableInput) error {
	input := &glue.CreateTableInput{DatabaseName: database, TableInput: table}
	if _, err := g.client.CreateTable(ctx, input); !isNotFound(err) {
		return err
	}
	if _, err := g.client.CreateDatabase(ctx, &glue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: database}}); err != nil {
		return err
	}
	_, err := g.client.CreateTable(ctx, input)
	return err
}

func refuseOther(have *types.Table, want *types.TableInput) error {
	if difference := differ(have, want); difference != "" {
		return fmt.Errorf("it exists with %s: drop it, or set another catalog.table", difference)
	}
	return nil
}

// differ says how an existing table would misread the files, or returns "".
func differ(have *types.Table, want *types.TableInput) string {
	got, wanted := have.StorageDescriptor, want.StorageDescriptor
	if got == nil || got.SerdeInfo == nil {
		return "no file format"
	}
	if location := aws.ToString(got.Location); strings.TrimSuffix(location, "/")+"/" != *wanted.Location {
		return fmt.Sprintf("the location %s, not %s", location, *wanted.Location)
	}
	if library := aws.ToString(got.SerdeInfo.SerializationLibrary); library != *wanted.SerdeInfo.SerializationLibrary {
		return fmt.Sprintf("the SerDe %s, not %s", library, *wanted.SerdeInfo.SerializationLibrary)
	}
	for name, value := range wanted.SerdeInfo.Parameters {
		if current := got.SerdeInfo.Parameters[name]; current != value && name != skipHeader {
			return fmt.Sprintf("the SerDe property %s set to %q, not %q", name, current, value)
		}
	}
	if skips := have.Parameters[skipHeader] == "1"; skips != (want.Parameters[skipHeader] == "1") {
		return "another " + skipHeader
	}
	// A key's type may be the owner's choice: the paths are the same.
	if !slices.Equal(namesOf(have.PartitionKeys), namesOf(want.PartitionKeys)) {
		return fmt.Sprintf("the partition keys %v, not %v", namesOf(have.PartitionKeys), namesOf(want.PartitionKeys))
	}
	for i := range min(len(got.Columns), len(wanted.Columns)) {
		if a, b := spell(got.Columns[i]), spell(wanted.Columns[i]); a != b {
			return fmt.Sprintf("column %d as %q, not %q", i+1, a, b)
		}
	}
	return ""
}

func namesOf(columns []types.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = strings.ToLower(aws.ToString(c.Name))
	}
	return names
}

func spell(c types.Column) string {
	return strings.ToLower(aws.ToString(c.Name) + " " + strings.ReplaceAll(aws.ToString(c.Type), " ", ""))
}

func (t Table) database() *string { return aws.String(strings.ToLower(t.Database)) }

// describe names the table in an error, and the permission if one is missing.
func (t Table) describe(err error) error {
	if err == nil {
		return nil
	}
	if call, ok := errors.AsType[*smithy.OperationError](err); ok && codeOf(err) == "AccessDeniedException" {
		err = fmt.Errorf("access denied: grant glue:%s on the catalog, the database and the table, in Lake Formation too if it governs them (%w)", call.Operation(), err)
	}
	return fmt.Errorf("the Glue table %s.%s: %w", t.Database, t.Name, err)
}

func codeOf(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

func isNotFound(err error) bool { return codeOf(err) == "EntityNotFoundException" }
