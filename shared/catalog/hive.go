package catalog

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
)

// unusedEscape is the control character DLE. OpenCSVSerde always has an escape character and drops
// it from values. That is a backslash by default, and also when it is set to a quote.
const unusedEscape = "\x10"

// GlueInput returns the Glue definition of the table, or the error of Check.
func (t Table) GlueInput() (*types.TableInput, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	input := &types.TableInput{
		Name:              aws.String(strings.ToLower(t.Name)),
		TableType:         aws.String("EXTERNAL_TABLE"),
		Parameters:        map[string]string{"EXTERNAL": "TRUE"},
		StorageDescriptor: t.storage(),
	}
	if t.Format != format.Text {
		input.Parameters["classification"] = classifications[t.Format]
	}
	if t.Format == format.CSV && t.Header {
		input.Parameters[skipHeader] = "1"
	}
	for _, name := range t.PartitionBy {
		// Athena prunes best on strings, and a string holds any value as the path spells it.
		input.PartitionKeys = append(input.PartitionKeys, column(name, "string"))
	}
	return input, nil
}

const skipHeader = "skip.header.line.count"

var classifications = map[format.Name]string{format.CSV: "csv", format.JSON: "json", format.Parquet: "parquet"}

func (t Table) storage() *types.StorageDescriptor {
	reader, writer := "org.apache.hadoop.mapred.TextInputFormat", "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat"
	var library string
	var settings map[string]string
	switch t.Format {
	case format.Parquet:
		const hive = "org.apache.hadoop.hive.ql.io.parquet."
		reader, writer, library = hive+"MapredParquetInputFormat", hive+"MapredParquetOutputFormat", hive+"serde.ParquetHiveSerDe"
	case format.JSON:
		library = "org.openx.data.jsonserde.JsonSerDe"
	case format.Text:
		library = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
		settings = map[string]string{"serialization.last.column.takes.rest": "true", "serialization.null.format": unusedEscape}
	default:
		library = "org.apache.hadoop.hive.serde2.OpenCSVSerde"
		settings = map[string]string{"separatorChar": t.delimiter(), "quoteChar": `"`, "escapeChar": unusedEscape}
		if t.Header {
			settings[skipHeader] = "1" // partitions inherit it from here
		}
	}
	return &types.StorageDescriptor{
		Location:     aws.String(t.Location.Folder().String()),
		Columns:      t.columns(),
		InputFormat:  &reader,
		OutputFormat: &writer,
		SerdeInfo:    &types.SerDeInfo{SerializationLibrary: &library, Parameters: settings},
	}
}

// columns lists the columns inside the files.
func (t Table) columns() []types.Column {
	byPosition := t.Format == format.CSV || t.Format == format.Text
	var columns []types.Column
	for i, field := range t.Schema {
		name := field.Name
		if t.isPartitionColumn(i) {
			if !t.KeepPartitionColumns || !byPosition {
				continue
			}
			// It holds a position, yet may not share the name of the partition key.
			for t.Schema.Index(name) >= 0 {
				name += "_in_file"
			}
		}
		// OpenCSVSerde fails on an empty number, and wants dates and times as counts since 1970.
		hiveType := "string"
		if !byPosition {
			hiveType = t.hiveType(field.Type)
		}
		columns = append(columns, column(name, hiveType))
	}
	return columns
}

func column(name, hiveType string) types.Column {
	return types.Column{Name: aws.String(strings.ToLower(name)), Type: &hiveType}
}

func (t Table) hiveType(of record.Type) string {
	switch of.Kind {
	case record.Bool:
		return "boolean"
	case record.Int:
		return "bigint"
	case record.Double, record.Decimal, record.Date, record.Timestamp:
		return of.String()
	case record.Binary:
		if t.Format == format.Parquet {
			return "binary"
		}
	case record.List:
		return "array<" + t.hiveType(*of.Elem) + ">"
	case record.Map:
		return fmt.Sprintf("map<%s,%s>", t.hiveType(of.Fields[0].Type), t.hiveType(of.Fields[1].Type))
	case record.Struct:
		members := make([]string, len(of.Fields))
		for i, field := range of.Fields {
			members[i] = strings.ToLower(field.Name) + ":" + t.hiveType(field.Type)
		}
		return "struct<" + strings.Join(members, ",") + ">"
	}
	return "string"
}
