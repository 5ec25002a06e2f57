package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
)

const (
	redshiftMaxColumns   = 1600
	redshiftMaxNameBytes = 127
)

type manifestEntry struct {
	URL       string `json:"url"`
	Mandatory bool   `json:"mandatory"`
	Meta      struct {
		ContentLength int64 `json:"content_length"`
	} `json:"meta"`
}

// Redshift returns a manifest of the files, which need a Key and a Size, and SQL that creates the
// table and replaces its rows with theirs in one transaction. The caller writes the manifest to
// manifestAt.
func (t Table) Redshift(files []store.Object, manifestAt store.Location) (sql string, manifest []byte, err error) {
	if err := t.checkRedshift(); err != nil {
		return "", nil, err
	}
	if manifest, err = t.manifest(files); err != nil {
		return "", nil, err
	}
	name := quoteIdentifier(strings.ToLower(t.Name))
	columns := make([]string, len(t.Schema))
	for i, field := range t.Schema {
		columns[i] = quoteIdentifier(strings.ToLower(field.Name)) + " " + t.redshiftType(field.Type)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%sCREATE TABLE IF NOT EXISTS %s %s;\n\n", t.localNote(), name, indentedList(columns))
	// TRUNCATE would commit, and leave the table empty if the COPY failed.
	fmt.Fprintf(&b, "-- Replaces every row of the table, so it is safe to repeat.\nBEGIN;\nLOCK %[1]s;\nDELETE FROM %[1]s;\n", name)
	if len(files) == 0 {
		b.WriteString("-- There are no files to copy. Run sluice ddl again after a load.\n")
	} else {
		if t.Location.IsS3() && !manifestAt.IsS3() {
			b.WriteString("-- The manifest is in a local folder. Upload it, and give its s3:// URL after FROM.\n")
		}
		fmt.Fprintf(&b, "COPY %s\nFROM %s\nIAM_ROLE default\n%s\nMANIFEST;\n", name, redshiftText(manifestAt.String()), t.copyOptions())
	}
	b.WriteString("COMMIT;\n")
	return b.String(), manifest, nil
}

func (t Table) checkRedshift() error {
	if err := t.checkColumnsKnown(); err != nil {
		return err
	}
	switch {
	case len(t.PartitionBy) > 0 && !t.KeepPartitionColumns:
		return fmt.Errorf("a Redshift COPY reads no values from paths, so it would lose the partition columns (%s): set output.keep_partition_columns: true, and load to a new output URL", strings.Join(t.PartitionBy, ", "))
	case t.Format == format.Text:
		return errors.New("a Redshift COPY would split plain lines: set output.format to csv, jsonl or parquet")
	case t.Format != format.Parquet && t.Codec == compress.Snappy:
		return errors.New("a Redshift COPY reads Snappy only inside Parquet: set output.compression to gzip or zstd")
	case t.Format == format.CSV && len(t.delimiter()) != 1:
		return fmt.Errorf("the delimiter %q is not one that Redshift can split on: set output.delimiter to one ASCII character", t.delimiter())
	case len(t.Schema) > redshiftMaxColumns:
		return fmt.Errorf("the table has %d columns, and Redshift takes %d: select fewer", len(t.Schema), redshiftMaxColumns)
	case t.Name == "" || len(t.Name) > redshiftMaxNameBytes:
		return fmt.Errorf("a table's name in Redshift has 1 to %d bytes: set `name`", redshiftMaxNameBytes)
	}
	seen := map[string]bool{}
	for _, field := range t.Schema {
		name := strings.ToLower(field.Name)
		if name == "" || len(name) > redshiftMaxNameBytes || seen[name] {
			return fmt.Errorf("column %q: names in Redshift have 1 to %d bytes and differ in more than letter case: rename it in the query", field.Name, redshiftMaxNameBytes)
		}
		seen[name] = true
	}
	return nil
}

// manifest lists each file once, since COPY would load it twice, and as mandatory, since COPY
// would skip one that has since been replaced.
func (t Table) manifest(files []store.Object) ([]byte, error) {
	entries := make([]manifestEntry, len(files))
	for i, file := range files {
		entries[i] = manifestEntry{URL: store.Location{Bucket: t.Location.Bucket, Key: file.Key}.String(), Mandatory: true}
		entries[i].Meta.ContentLength = file.Size
	}
	slices.SortFunc(entries, func(a, b manifestEntry) int { return strings.Compare(a.URL, b.URL) })
	return json.Marshal(map[string][]manifestEntry{"entries": slices.Compact(entries)})
}

func (t Table) redshiftType(of record.Type) string {
	switch {
	case of.Kind == record.Bool:
		return "BOOLEAN"
	case of.Kind == record.Int:
		return "BIGINT"
	case of.Kind == record.Double:
		return "DOUBLE PRECISION"
	case of.Kind == record.Decimal || of.Kind == record.Date || of.Kind == record.Timestamp:
		return strings.ToUpper(of.String())
	case of.Kind == record.Binary && t.Format == format.Parquet:
		return "VARBYTE(1024000)"
	case of.IsJSON() && t.Format == format.JSON, isNested(of) && t.Format == format.Parquet:
		return "SUPER"
	}
	return "VARCHAR(65535)"
}

func isNested(t record.Type) bool { return t.IsJSON() && t.Kind != record.JSON }

// copyOptions has FILLRECORD for the files written before a column was added.
func (t Table) copyOptions() string {
	var options string
	switch t.Format {
	case format.Parquet:
		if slices.ContainsFunc(t.Schema, func(f record.Field) bool { return isNested(f.Type) }) {
			return "FORMAT AS PARQUET SERIALIZETOJSON FILLRECORD"
		}
		return "FORMAT AS PARQUET FILLRECORD"
	case format.JSON:
		options = "FORMAT AS JSON 'auto ignorecase'"
	default:
		options = "FORMAT AS CSV DELIMITER " + redshiftText(t.delimiter()) + " EMPTYASNULL FILLRECORD"
		if t.Header {
			options += " IGNOREHEADER 1"
		}
	}
	if t.Codec == compress.Gzip || t.Codec == compress.Zstd {
		options += " " + strings.ToUpper(string(t.Codec))
	}
	return options + "\nDATEFORMAT 'auto' TIMEFORMAT 'auto'"
}

func redshiftText(text string) string { return quoteText(text, `''`) }
