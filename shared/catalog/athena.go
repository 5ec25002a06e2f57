package catalog

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/sluice-data/sluice/shared/store"
)

var structMember = regexp.MustCompile(`(\w+):`)

// AthenaDDL returns statements that create the table and add the partitions that hold the files.
// They are safe to repeat. MSCK REPAIR is no substitute: it silently misses some paths.
func (t Table) AthenaDDL(files []store.Object) (string, error) {
	input, err := t.GlueInput()
	if err != nil {
		return "", err
	}
	partitions, err := t.partitionsOf(files)
	if err != nil {
		return "", err
	}
	// Check has left no backtick in any name.
	name, storage := "`"+*input.Name+"`", input.StorageDescriptor
	if t.Database != "" {
		name = "`" + strings.ToLower(t.Database) + "`." + name
	}
	delete(input.Parameters, "EXTERNAL") // the statement says so itself

	var b strings.Builder
	fmt.Fprintf(&b, "%sCREATE EXTERNAL TABLE IF NOT EXISTS %s %s\n", t.localNote(), name, columnList(storage.Columns))
	if len(input.PartitionKeys) > 0 {
		fmt.Fprintf(&b, "PARTITIONED BY %s\n", columnList(input.PartitionKeys))
	}
	fmt.Fprintf(&b, "ROW FORMAT SERDE %s%s\n", hiveText(*storage.SerdeInfo.SerializationLibrary),
		propertyList("WITH SERDEPROPERTIES", storage.SerdeInfo.Parameters))
	fmt.Fprintf(&b, "STORED AS INPUTFORMAT %s\nOUTPUTFORMAT %s\n", hiveText(*storage.InputFormat), hiveText(*storage.OutputFormat))
	fmt.Fprintf(&b, "LOCATION %s%s;\n", hiveText(*storage.Location), propertyList("TBLPROPERTIES", input.Parameters))

	for batch := range slices.Chunk(partitions, batchSize) {
		fmt.Fprintf(&b, "\nALTER TABLE %s ADD IF NOT EXISTS", name)
		for _, p := range batch {
			pairs := make([]string, len(p.values))
			for i, value := range p.values {
				pairs[i] = fmt.Sprintf("`%s` = %s", *input.PartitionKeys[i].Name, hiveText(value))
			}
			fmt.Fprintf(&b, "\n  PARTITION (%s) LOCATION %s", strings.Join(pairs, ", "), hiveText(p.location))
		}
		b.WriteString(";\n")
	}
	return b.String(), nil
}

func hiveText(text string) string { return quoteText(text, `\'`) }

func columnList(columns []types.Column) string {
	lines := make([]string, len(columns))
	for i, c := range columns {
		// A member may have the name of a keyword.
		lines[i] = fmt.Sprintf("`%s` %s", *c.Name, structMember.ReplaceAllString(*c.Type, "`$1`:"))
	}
	return indentedList(lines)
}

func propertyList(keyword string, properties map[string]string) string {
	if len(properties) == 0 {
		return ""
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		lines = append(lines, hiveText(name)+" = "+hiveText(properties[name]))
	}
	return "\n" + keyword + " " + indentedList(lines)
}

func indentedList(lines []string) string { return "(\n  " + strings.Join(lines, ",\n  ") + "\n)" }
