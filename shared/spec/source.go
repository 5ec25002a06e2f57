package spec

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/jsonpath"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

// Matches reports whether a key of the source's store is one of the source's files: the file that
// URL names, or one below it that fits Match and is neither hidden nor a folder marker.
func (s *Source) Matches(key string) bool {
	if key == "" || strings.HasSuffix(key, "/") {
		return false
	}
	if key == s.URL.Key {
		return true
	}
	below, ok := strings.CutPrefix(key, s.URL.Folder().Key)
	return ok && !isHidden(below) && !strings.HasSuffix(below, "_$folder$") &&
		(s.Match == "" || doublestar.MatchUnvalidated(s.Match, below))
}

func isHidden(path string) bool {
	path = "/" + path
	return strings.Contains(path, "/.") || strings.Contains(path, "/_")
}

func (p *Pipeline) checkSource() error {
	if !p.origin.has("source.url") {
		return p.origin.errorf("source.url", "is missing; set it in the pipeline file, or pass --from")
	}
	s := &p.Source
	return firstError(p.checkPatterns, p.checkDialect, p.checkValues, p.checkEncoding, p.checkSourceAccess,
		func() error { return p.origin.checkAccess("source", s.Access) })
}

func (p *Pipeline) checkPatterns() error {
	o, s := &p.origin, &p.Source
	if star := strings.IndexByte(s.URL.Key, '*'); star >= 0 && (s.URL.IsS3() || !exists(s.URL.String())) {
		if s.Match != "" {
			return o.errorf("source.url", "has a * although source.match is set; keep the pattern in one of them")
		}
		folder := strings.LastIndexByte(s.URL.Key[:star], '/') + 1
		s.URL.Key, s.Match = s.URL.Key[:folder], s.URL.Key[folder:]
		if strings.HasSuffix(s.Match, "/") {
			s.Match += "**"
		}
	}
	s.Match = strings.TrimPrefix(s.Match, "./")
	if !doublestar.ValidatePattern(s.Match) || strings.HasPrefix(s.Match, "/") {
		return o.errorf("source.match", `%q is not a pattern for paths below source.url, such as "**/*.csv"`, s.Match)
	}
	if !doublestar.ValidatePattern(s.Member) {
		return o.errorf("source.member", `%q is not a pattern such as "**/*.csv"`, s.Member)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// formatName reads the spellings of a format. tsv also gives a delimiter, unless there is one.
func (o *origin) formatName(section string, name *format.Name, delimiter *string) error {
	switch *delimiter {
	case `\t`, "tab", "TAB":
		*delimiter = "\t"
	case "":
		if o.has(section + ".delimiter") {
			return o.errorf(section+".delimiter", "is empty; for whole lines use format: text")
		}
	}
	if strings.ContainsAny(*delimiter, "\r\n") {
		return o.errorf(section+".delimiter", "cannot hold a line break")
	}
	switch *name = format.Name(strings.ToLower(string(*name))); *name {
	case "":
		return nil
	case "jsonl", "ndjson":
		*name = format.JSON
	case "tsv":
		*name, *delimiter = format.CSV, cmp.Or(*delimiter, "\t")
	}
	return o.oneOf(section+".format", string(*name), "csv", "tsv", "json", "jsonl", "parquet", "text")
}

func (p *Pipeline) checkDialect() error {
	o, s := &p.origin, &p.Source
	if err := o.formatName("source", &s.Format, &s.Delimiter); err != nil {
		return err
	}
	for _, only := range []struct {
		key    string
		format format.Name
	}{{"source.delimiter", format.CSV}, {"source.quote", format.CSV}, {"source.escape", format.CSV}, {"source.records", format.JSON}} {
		// A format given by a flag may set aside what the file says about its own.
		setAside := o.flags["source.format"] != "" && o.flags[only.key] == ""
		if o.has(only.key) && s.Format != "" && s.Format != only.format && !setAside {
			return o.errorf(only.key, "is only for %s, and the format is %s", only.format, s.Format)
		}
	}
	if s.Quote != nil && (len(*s.Quote) > 1 || *s.Quote != "" && strings.Contains(s.Delimiter+"\r\n", *s.Quote)) {
		return o.errorf("source.quote", `must be one ASCII character that is not the delimiter, or "" for no quoting`)
	}
	if len(s.Escape) > 1 || s.Escape != "" && strings.Contains(s.Delimiter+"\r\n", s.Escape) {
		return o.errorf("source.escape", `must be one ASCII character that is not the delimiter, such as '\'`)
	}
	if _, err := regexp.Compile(s.Footer); err != nil {
		return o.errorf("source.footer", "%v", err)
	}
	if s.Records != "" {
		if _, err := jsonpath.Parse(s.Records); err != nil {
			return o.errorf("source.records", "%v", err)
		}
	}
	return nil
}

func (p *Pipeline) checkValues() error {
	o, s := &p.origin, &p.Source
	if s.Timezone != "" {
		if _, err := value.LoadZone(s.Timezone); err != nil {
			return o.errorf("source.timezone", "%v", err)
		}
	}
	if s.Decimal != "" && s.Decimal != "." && s.Decimal != "," {
		return o.errorf("source.decimal", `must be "." or ","`)
	}
	if s.Thousands != "" && s.Thousands == s.Decimal {
		return o.errorf("source.thousands", "is the same as source.decimal")
	}
	if _, err := value.NewParser(record.Of(record.Double), value.Options{Decimal: s.Decimal, Thousands: s.Thousands}); err != nil {
		return o.errorf("source.thousands", "%v", err)
	}
	return nil
}

// checkEncoding also takes Python's spellings, such as latin-1, utf_16_le and utf-8-sig.
func (p *Pipeline) checkEncoding() error {
	s := &p.Source
	if s.Encoding == "" {
		return nil
	}
	given := strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(s.Encoding), "_", "-"), "-sig")
	for _, label := range []string{s.Encoding, given, strings.ReplaceAll(given, "-", ""), strings.Replace(given, "16-", "16", 1)} {
		encoding, err := htmlindex.Get(label)
		if err != nil {
			continue
		}
		if name, err := htmlindex.Name(encoding); err == nil && name != "replacement" {
			// The web reads ASCII as windows-1252, which would turn stray UTF-8 into garbage.
			if s.Encoding = name; name == "utf-8" || strings.HasSuffix(given, "ascii") {
				s.Encoding = ""
			}
			return nil
		}
	}
	return p.origin.oneOf("source.encoding", s.Encoding,
		"utf-8", "utf-16le", "utf-16be", "latin1", "windows-1250", "windows-1251", "windows-1252", "iso-8859-15", "shift_jis", "gbk", "big5", "euc-kr")
}

func (p *Pipeline) checkSourceAccess() error {
	if s := &p.Source; s.Anonymous && (s.RoleARN != "" || s.RequesterPays) {
		return p.origin.errorf("source.anonymous", "sends no credentials, so it cannot go with a role or requester_pays")
	}
	return nil
}
