// Package spec reads and checks the pipeline file, which drives both a local run and a deployment.
package spec

import (
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/store"
)

// Undecided stands for a value that the user has yet to choose. A file that holds it does not load.
const Undecided = "CHOOSE"

// Pipeline is a checked pipeline file, with its URLs resolved and its defaults filled. It survives
// encoding/json, apart from the line numbers in later errors. The JSON names are the file's keys.
type Pipeline struct {
	Name    string          `json:"name"`
	Source  Source          `json:"source"`
	Columns []format.Column `json:"columns,omitempty"`
	Query   string          `json:"query"`
	// ExtraColumns is never ExtraFail when the query has no *, since nothing can then be lost.
	ExtraColumns format.Extra `json:"extra_columns"`
	MaxRejects   Tolerance    `json:"max_rejects,omitzero"`
	Output       Output       `json:"output"`
	Catalog      *Catalog     `json:"catalog,omitempty"`
	Deploy       Deploy       `json:"deploy"`

	origin origin
}

// Access says how to reach a bucket. It means nothing for a folder.
type Access struct {
	RoleARN    string `json:"role_arn,omitempty"`
	ExternalID string `json:"external_id,omitempty"`
	Region     string `json:"region,omitempty"`
	KMSKeyARN  string `json:"kms_key_arn,omitempty"`
}

// Source says where the input is and how to read it. What is not set is taken from each file.
type Source struct {
	URL    store.Location `json:"url"` // a file or a folder
	Match  string         `json:"match,omitempty"`
	Member string         `json:"member,omitempty"`
	Format format.Name    `json:"format,omitempty"`
	// Encoding is a name that golang.org/x/text/encoding/htmlindex knows, or "" for UTF-8.
	Encoding   string   `json:"encoding,omitempty"`
	Delimiter  string   `json:"delimiter,omitempty"`
	Quote      *string  `json:"quote,omitempty"`
	Escape     string   `json:"escape,omitempty"`
	Header     *bool    `json:"header,omitempty"`
	SkipRows   *int     `json:"skip_rows,omitempty"`
	Footer     string   `json:"footer,omitempty"`
	Decimal    string   `json:"decimal,omitempty"`
	Thousands  string   `json:"thousands,omitempty"`
	Nulls      []string `json:"nulls,omitempty"`
	Timezone   string   `json:"timezone,omitempty"`
	Records    string   `json:"records,omitempty"`
	AllowEmpty bool     `json:"allow_empty,omitempty"`
	Access
	Anonymous     bool `json:"anonymous,omitempty"`
	RequesterPays bool `json:"requester_pays,omitempty"`
}

// Output says where the table is and how to write it.
type Output struct {
	URL      store.Location `json:"url"`       // a folder
	StateURL store.Location `json:"state_url"` // a folder
	// Format is empty if it follows the format of each source file, and Compression may then be
	// too. Pipeline.Bind settles both. JSON Lines is format.JSON.
	Format               format.Name    `json:"format,omitempty"`
	Compression          compress.Codec `json:"compression,omitempty"`
	Level                int            `json:"level,omitempty"`
	PartitionBy          []string       `json:"partition_by,omitempty"`
	KeepPartitionColumns bool           `json:"keep_partition_columns,omitempty"`
	FileSize             Size           `json:"file_size"`
	Delimiter            string         `json:"delimiter"`
	Header               bool           `json:"header"`
	Access
}

// Catalog names a Glue table in the output's account.
type Catalog struct {
	Database string `json:"database"`
	Table    string `json:"table"`
}

// The values of Deploy.CreateBuckets.
const (
	SourceBucket = "source"
	OutputBucket = "output"
)

// Deploy holds the settings of the deployed stack.
type Deploy struct {
	CreateBuckets  []string  `json:"create_buckets,omitempty"`
	Account        string    `json:"account,omitempty"`
	Region         string    `json:"region,omitempty"`
	MaxConcurrency int       `json:"max_concurrency"`
	Memory         Megabytes `json:"memory"`
	AlarmEmail     string    `json:"alarm_email,omitempty"`
}

func defaults() *Pipeline {
	return &Pipeline{
		Query:        "SELECT * FROM source",
		ExtraColumns: format.ExtraFail,
		Output:       Output{FileSize: 128 << 20, Header: true},
		// A new account runs 10 functions at once, and 1,769 MB buys exactly one core.
		Deploy: Deploy{MaxConcurrency: 8, Memory: 1769},
	}
}

// FormatOptions is what the pipeline tells the reader of a source file.
func (p *Pipeline) FormatOptions() format.Options {
	options := p.Source.FormatOptions()
	options.Columns, options.Extra = p.Columns, p.ExtraColumns
	return options
}

// FormatOptions is what the source alone tells a reader: everything but the columns.
func (s *Source) FormatOptions() format.Options {
	return format.Options{
		Delimiter: s.Delimiter, Quote: s.Quote, Escape: s.Escape, Header: s.Header, SkipRows: s.SkipRows, Footer: s.Footer,
		Decimal: s.Decimal, Thousands: s.Thousands, Nulls: s.Nulls, Timezone: s.Timezone, Records: s.Records,
	}
}
