package main

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/job"
)

// resaving is one way to save a file again. Its rows must stay the same, or else the file must
// fail with the given words.
type resaving struct {
	save    func(string) string
	refusal string
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func encoded(e encoding.Encoding) resaving {
	return resaving{save: func(text string) string { return must(e.NewEncoder().String(text)) }}
}

func packed(open func(io.Writer) (io.Writer, io.Closer)) resaving {
	return resaving{save: func(text string) string {
		var file bytes.Buffer
		w, closer := open(&file)
		must(io.WriteString(w, text))
		must(0, closer.Close())
		return file.String()
	}}
}

func anyTextResavings() map[string]resaving {
	gzipped := packed(func(file io.Writer) (io.Writer, io.Closer) { w := gzip.NewWriter(file); return w, w })
	return map[string]resaving{
		"byte-order mark":   encoded(unicode.UTF8BOM),
		"utf-16le":          encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"utf-16be":          encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"utf-16 unmarked":   {encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)).save, "--encoding"},
		"no final line end": {save: func(text string) string { return strings.TrimRight(text, "\r\n") }},
		"empty lines":       {save: func(text string) string { return "\n" + text + "\n\n" }},
		"gzip":              gzipped,
		"gzip cut short":    {func(text string) string { file := gzipped.save(text); return file[:len(file)-9] }, "truncated|cut short"},
		"zstd":              packed(func(file io.Writer) (io.Writer, io.Closer) { w := must(zstd.NewWriter(file)); return w, w }),
		"zip": packed(func(file io.Writer) (io.Writer, io.Closer) {
			w := zip.NewWriter(file)
			return must(w.Create("data")), w
		}),
	}
}

// delimitedResavings is for a table whose header is in the given row, not counting empty ones.
func delimitedResavings(delimiter rune, header int) map[string]resaving {
	rewrite := func(separator, lineEnd string, edit func(row int, cells []string) []string) resaving {
		return resaving{save: func(text string) string {
			reader := csv.NewReader(strings.NewReader(text))
			reader.Comma, reader.FieldsPerRecord = delimiter, -1
			rows, file := must(reader.ReadAll()), ""
			for i, cells := range rows {
				if edit != nil && len(cells) == len(rows[header]) {
					cells = edit(i-header, cells)
				}
				for j, cell := range cells {
					if strings.ContainsAny(cell, separator[:1]+"\"\n") {
						cells[j] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
					}
				}
				file += strings.Join(cells, separator) + lineEnd
			}
			return file
		}}
	}
	own := string(delimiter)
	inHeader := func(edit func(string) string) resaving {
		return rewrite(own, "\n", func(row int, cells []string) []string {
			for i := 0; row == 0 && i < len(cells); i++ {
				cells[i] = edit(cells[i])
			}
			return cells
		})
	}
	return map[string]resaving{
		"commas":              rewrite(",", "\n", nil),
		"semicolons and CRLF": rewrite(";", "\r\n", nil),
		"tabs and CR":         rewrite("\t", "\r", nil),
		"pipes":               rewrite("|", "\n", nil),
		"spaced out":          rewrite(own+" ", "\n", nil),
		"empty rows":          rewrite(own, "\n"+own+own+"\n", nil),
		"trailing separators": rewrite(own, own+"\n", nil),
		"upper-case header":   inHeader(strings.ToUpper),
		"padded header":       inHeader(func(name string) string { return " " + name + " " }),
		"reversed":            rewrite(own, "\n", func(_ int, cells []string) []string { slices.Reverse(cells); return cells }),
		"extra column":        {rewrite(own, "\n", func(_ int, cells []string) []string { return append(cells, "x") }).save, "extra_columns"},
		"repeated column":     {rewrite(own, "\n", func(_ int, cells []string) []string { return append(cells, cells[0]) }).save, "twice"},
		"missing column":      {rewrite(own, "\n", func(_ int, cells []string) []string { return cells[1:] }).save, "optional"},
		"sep= line":           {save: func(text string) string { return "sep=" + own + "\r\n" + text }},
		"title":               {save: func(text string) string { return "Report, March\n\n" + text }},
		"trailer":             {func(text string) string { return text + "12 rows\n" }, "`footer`"},
		"totals": {func(text string) string {
			width := strings.Count(strings.Split(strings.ReplaceAll(text, "\n\r\n", "\n"), "\n")[header], own)
			return text + "Total" + strings.Repeat(own, width) + "12\n"
		}, "`footer`"},
	}
}

func jsonResavings(areRecords bool) map[string]resaving {
	join := func(open, between, end, indent string) resaving {
		return resaving{save: func(text string) string {
			var documents []string
			for line := range strings.Lines(text) {
				document := bytes.NewBufferString(strings.TrimSpace(line))
				if indent != "" {
					document.Reset()
					must(0, json.Indent(document, []byte(line), "", indent))
				}
				documents = append(documents, document.String())
			}
			return open + strings.Join(documents, between) + end
		}}
	}
	ways := map[string]resaving{
		"CRLF":         join("", "\r\n", "\r\n", ""),
		"run together": join("", "", "", ""),
		"indented":     join("", "", "", "\t"),
		"cut short":    {func(text string) string { return text[:len(text)-5] }, "cut short"},
	}
	if areRecords {
		ways["array"], ways["indented array"] = join("[", ",", "]", ""), join("[\n", ",\n", "\n]\n", "  ")
	}
	return ways
}

// TestExamplesSavedAgain loads each example's input as other programs would have saved it.
func TestExamplesSavedAgain(t *testing.T) {
	vendor := delimitedResavings(';', 1)
	vendor["windows-1252"] = resaving{encoded(charmap.Windows1252).save, "--encoding"}
	for example, c := range map[string]struct {
		input string
		ways  map[string]resaving
	}{
		"sensors":    {"landing/*.csv", delimitedResavings(',', 0)},
		"people":     {"landing/*.csv", delimitedResavings(',', 0)},
		"vendor":     {"landing/*.csv", vendor},
		"reviews":    {"landing/*.jsonl", jsonResavings(true)},
		"cloudtrail": {"landing/*.json.gz", jsonResavings(false)},
	} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join("../../examples", example)
			input := must(filepath.Glob(filepath.Join(dir, c.input)))[0]
			stored := must(os.ReadFile(input))
			text := string(must(io.ReadAll(must(compress.NewReader(compress.Detect(stored, input), bytes.NewReader(stored))))))
			for name, way := range anyTextResavings() {
				c.ways[name] = way
			}
			files := map[string]string{"clean": text}
			for name, way := range c.ways {
				files[name] = way.save(text)
			}
			results := loadEach(t, filepath.Join(dir, "pipeline.yaml"), strings.TrimSuffix(filepath.Base(input), ".gz"), files)
			clean := results["clean"]
			if clean.rows == "" {
				t.Fatalf("the clean file gave no rows: %s", clean.failure)
			}
			for name, way := range c.ways {
				got := results[name]
				if way.refusal == "" && got != clean || way.refusal != "" && (got.rows != "" || !regexp.MustCompile(way.refusal).MatchString(got.failure)) {
					t.Errorf("%s: %s\n%s\nwant %q, or the rows\n%s", name, got.failure, got.rows, way.refusal, clean.rows)
				}
			}
		})
	}
}

type loaded struct{ rows, failure string }

var outputSection = regexp.MustCompile(`(?ms)^output:.*`)

// loadEach runs a pipeline once over contents, each in a folder of its own name, into JSON Lines.
func loadEach(t *testing.T, pipeline, fileName string, contents map[string]string) map[string]loaded {
	source := t.TempDir()
	for name, content := range contents {
		check(t, os.Mkdir(filepath.Join(source, name), 0o777))
		check(t, os.WriteFile(filepath.Join(source, name, fileName), []byte(content), 0o666))
	}
	spec := writeSpec(t, "%s", outputSection.ReplaceAllString(string(must(os.ReadFile(pipeline))), "output: {url: lake/t, format: jsonl, compression: none}"))
	output, err := exec.Command("sluice", "run", spec, "--from", source, "--json").Output()
	var result struct{ Files []job.Report }
	if json.Unmarshal(output, &result) != nil || len(result.Files) != len(contents) {
		t.Fatalf("sluice run: %v\n%s", err, output)
	}
	results := map[string]loaded{}
	for _, report := range result.Files {
		got := loaded{failure: report.Error}
		for _, file := range report.Outputs {
			got.rows += string(must(os.ReadFile(file)))
		}
		results[filepath.Base(filepath.Dir(report.Source))] = got
	}
	return results
}
