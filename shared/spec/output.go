package spec

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/store"
)

func (p *Pipeline) checkOutput() error {
	o, out := &p.origin, &p.Output
	if !o.has("output.url") {
		return o.errorf("output.url", "is missing; set it in the pipeline file, or pass --to")
	}
	if err := o.formatName("output", &out.Format, &out.Delimiter); err != nil {
		return err
	}
	if out.Delimiter = cmp.Or(out.Delimiter, ","); strings.Contains(out.Delimiter, `"`) {
		return o.errorf("output.delimiter", "cannot hold a double quote")
	}
	if out.Compression = compress.Codec(strings.ToLower(string(out.Compression))); out.Compression != "" {
		if err := o.oneOf("output.compression", string(out.Compression), "gzip", "zstd", "snappy", "none"); err != nil {
			return err
		}
	}
	seen := map[string]bool{}
	for _, name := range out.PartitionBy {
		if name == "" || isHidden(name) {
			return o.errorf("output.partition_by", "readers skip a folder named %q; give the column a name that starts with a letter", name+"=…")
		}
		if seen[strings.ToLower(name)] {
			return o.errorf("output.partition_by", "names %q twice", name)
		}
		seen[strings.ToLower(name)] = true
	}
	if p.Catalog != nil {
		out.Format = cmp.Or(out.Format, format.Parquet)
	}
	var err error
	if *out, err = p.outputFor(p.Source.Format); err != nil {
		return err
	}
	return o.checkAccess("output", out.Access)
}

// outputFor fills the defaults that follow the input's format, if that is known.
func (p *Pipeline) outputFor(input format.Name) (Output, error) {
	o, out := &p.origin, p.Output
	out.Format = cmp.Or(out.Format, input)
	switch out.Format {
	case "":
	case format.Parquet:
		out.Compression = cmp.Or(out.Compression, compress.Snappy)
	default:
		out.Compression = cmp.Or(out.Compression, compress.Gzip)
	}
	if out.Format != "" && out.Format != format.CSV && out.Delimiter != "," {
		return out, o.errorf("output.delimiter", "is only for csv, and the output is %s; set output.format", out.Format)
	}
	least, most := out.Compression.Levels()
	switch {
	case out.Compression == "" || out.Level == 0 && !o.has("output.level"):
	case most == 0:
		return out, o.errorf("output.level", "compression %s has no levels; remove the level, or use gzip or zstd", out.Compression)
	case out.Level < least || out.Level > most:
		return out, o.errorf("output.level", "%s has levels %d to %d", out.Compression, least, most)
	}
	return out, nil
}

// checkPlaces keeps the source, the table and the state out of each other.
func (p *Pipeline) checkPlaces() error {
	o, out := &p.origin, &p.Output
	out.URL = out.URL.Folder()
	parent, name := out.URL.Split()
	p.Name = cmp.Or(p.Name, name, out.URL.Bucket)
	if !o.has("output.state_url") {
		if name == "" {
			return o.errorf("output.url", "%s is a root, which leaves no place beside the table for its state; add a folder to the URL, or set output.state_url", out.URL)
		}
		out.StateURL = parent.Join("_sluice", name)
	}
	out.StateURL = out.StateURL.Folder()

	source, table, state := followLinks(p.Source.URL), followLinks(out.URL), followLinks(out.StateURL)
	switch {
	case source.Contains(table):
		return o.errorf("output.url", "the output %s is inside the source %s, so it would be loaded again; put it beside the source", out.URL, p.Source.URL)
	case table.Contains(source):
		return o.errorf("output.url", "the source %s is inside the output %s, which must hold only the table; give the table a folder of its own", p.Source.URL, out.URL)
	case table.Contains(state):
		return o.errorf("output.state_url", "%s is inside the table, where readers would take it for data; put it beside the table", out.StateURL)
	case state.Contains(table), state.Contains(source):
		return o.errorf("output.state_url", "%s holds the table or the source; give the state a folder of its own", out.StateURL)
	case source.Contains(state) && !isHidden(strings.TrimPrefix(state.Key, source.Folder().Key)):
		return o.errorf("output.state_url", "%s is inside the source, so it would be loaded; put it beside the table", out.StateURL)
	case state.IsS3() != table.IsS3():
		return o.errorf("output.state_url", "the table and its state must both be on S3, or both in folders")
	}
	return nil
}

// followLinks resolves the symbolic links in as much of a local path as exists.
func followLinks(location store.Location) store.Location {
	parent, name := location.Split()
	if location.IsS3() || name == "" {
		return location
	}
	if path, err := filepath.EvalSymlinks(location.String()); err == nil {
		if resolved, err := store.ParseURL(path, ""); err == nil {
			return resolved
		}
	}
	return followLinks(parent).Join(name)
}
