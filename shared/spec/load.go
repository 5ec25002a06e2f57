package spec

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/store"
)

// Overrides are the command's flags. A zero field changes nothing, and a relative path starts at
// the working directory. All but To are about the source.
type Overrides struct {
	From        string
	To          string
	InputFormat string
	Delimiter   string
	NoHeader    bool
	Encoding    string
	RoleARN     string
	Anonymous   bool
}

// Load reads and checks a pipeline file. Every error of this package's loaders is an *Error.
func Load(path string) (*Pipeline, error) { return Overrides{}.Load(path) }

// Parse checks the text of a pipeline file. path gives the default name, and is where relative
// URLs start.
func Parse(data []byte, path string) (*Pipeline, error) { return Overrides{}.parse(data, path) }

// Load reads a pipeline file and applies the flags. With an empty path the flags stand alone.
func (flags Overrides) Load(path string) (*Pipeline, error) {
	if path == "" {
		p := defaults()
		p.origin = newOrigin("")
		return p.finish(flags)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		// The path may be a URL with keys in it, which must not be printed.
		if _, urlErr := store.ParseURL(path, ""); urlErr != nil {
			err = urlErr
		}
		return nil, &Error{Message: "cannot read the pipeline file: " + err.Error()}
	}
	return flags.parse(data, path)
}

// Source returns the source that the flags describe, for a command that only reads.
func (flags Overrides) Source() (Source, error) { return flags.SourceWith(Source{}) }

// SourceWith is Source for a command with more flags, each named for the setting that it has set.
func (flags Overrides) SourceWith(set Source) (Source, error) {
	p := defaults()
	p.origin, p.Source = newOrigin(""), set
	for setting, given := range map[string]bool{
		"match": set.Match != "", "member": set.Member != "", "quote": set.Quote != nil, "escape": set.Escape != "",
		"footer": set.Footer != "", "decimal": set.Decimal != "", "thousands": set.Thousands != "",
		"timezone": set.Timezone != "", "records": set.Records != "", "external_id": set.ExternalID != "",
	} {
		if given {
			p.origin.flags["source."+setting] = "--" + strings.ReplaceAll(setting, "_", "-")
		}
	}
	err := firstError(func() error { return p.override(flags) }, p.checkSource)
	return p.Source, err
}

func (flags Overrides) parse(data []byte, path string) (*Pipeline, error) {
	p := defaults()
	p.origin = newOrigin(path)
	p.origin.text = strings.Split(string(data), "\n")
	root, err := p.origin.document(data)
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, p.origin.errorAt(root.Line, "this is not a pipeline file, which has `source:` and `output:` sections; name a data file with --from")
	}
	if err := p.origin.section("", root, reflect.ValueOf(p).Elem()); err != nil {
		return nil, err
	}
	if path != "" {
		p.Name = cmp.Or(p.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	}
	return p.finish(flags)
}

func (p *Pipeline) finish(flags Overrides) (*Pipeline, error) {
	err := firstError(func() error { return p.override(flags) },
		p.checkSource, p.checkColumns, p.checkOutput, p.checkPlaces, p.checkCatalog, p.checkQuery, p.checkDeploy)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Pipeline) override(flags Overrides) (err error) {
	o, source := &p.origin, &p.Source
	given := func(isGiven bool, key, flag string) bool {
		if isGiven {
			o.flags[key] = flag
		}
		return isGiven
	}
	if given(flags.InputFormat != "", "source.format", "--input-format") {
		source.Format = format.Name(flags.InputFormat)
	}
	if given(flags.Delimiter != "", "source.delimiter", "--delimiter") {
		source.Delimiter = flags.Delimiter
	}
	if given(flags.NoHeader, "source.header", "--no-header") {
		source.Header = new(false)
	}
	if given(flags.Encoding != "", "source.encoding", "--encoding") {
		source.Encoding = flags.Encoding
	}
	if given(flags.Anonymous, "source.anonymous", "--anonymous") {
		source.RoleARN, source.ExternalID = "", ""
	}
	if given(flags.RoleARN != "", "source.role_arn", "--role-arn") {
		source.RoleARN, source.Anonymous = flags.RoleARN, false
	}
	source.Anonymous = source.Anonymous || flags.Anonymous
	if given(flags.From != "", "source.url", "source URL") {
		if source.URL, err = store.ParseURL(flags.From, ""); err != nil {
			return o.errorf("source.url", "%v", err)
		}
	}
	if given(flags.To != "", "output.url", "--to") {
		before := p.Output.URL
		if p.Output.URL, err = store.ParseURL(flags.To, ""); err != nil {
			return o.errorf("output.url", "%v", err)
		}
		// The file's state is that of the file's table. Sharing it would retire that table's files.
		if o.lines["output.url"] > 0 && before.Folder() != p.Output.URL.Folder() {
			delete(o.lines, "output.state_url")
		}
	}
	return nil
}
