// Package scan reads one source file in parallel, with the result of one sequential read.
//
// Inspect settles how the file is read, and Split cuts it into ranges. Read streams one range
// into sinks, on any machine, after guessing where its first record starts. Verify proves the
// guesses, or asks for ranges again. Every value that passes between them survives encoding/json.
package scan

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/format/csv"
	"github.com/sluice-data/sluice/shared/format/json"
	"github.com/sluice-data/sluice/shared/format/parquet"
	"github.com/sluice-data/sluice/shared/format/text"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store"
)

const headBytes = 64 << 10

// Options is what the user said about the input.
type Options struct {
	Format   format.Name // default: from the file's name and first bytes
	Encoding string
	Member   string // a glob over the files in a zip
	format.Options
}

// Plan says how one version of one file is read.
type Plan struct {
	Object store.Object   `json:"object"`
	Codec  compress.Codec `json:"codec"`
	Format format.Name    `json:"format"`
	// Streams has one element, or one for each member of a zip. All offer the same schema.
	Streams []Stream `json:"streams"`

	head []byte // the file's first bytes, which spare this process a second request for them
}

// Stream is a run of records with one layout. Exactly one of its layouts is set.
type Stream struct {
	Member *compress.Member `json:"member,omitempty"`
	// Encoding is empty for UTF-8. Offsets count the text after it has become UTF-8.
	Encoding string `json:"encoding,omitempty"`
	// Body is the offset of the first record, and HeadLines the number of lines before it.
	Body      int64 `json:"body,omitempty"`
	HeadLines int64 `json:"head_lines,omitempty"`

	CSV     *csv.Layout     `json:"csv,omitempty"`
	JSON    *json.Layout    `json:"json,omitempty"`
	Text    *text.Layout    `json:"text,omitempty"`
	Parquet *parquet.Layout `json:"parquet,omitempty"`
}

// syntax returns the layout of a stream that is not Parquet.
func (s *Stream) syntax() format.Syntax {
	switch {
	case s.CSV != nil:
		return s.CSV
	case s.JSON != nil:
		return s.JSON
	default:
		return s.Text
	}
}

// Name is the zip member's name, or "".
func (s *Stream) Name() string {
	if s.Member == nil {
		return ""
	}
	return s.Member.Name
}

func (s *Stream) schema() record.Schema {
	if s.Parquet != nil {
		return s.Parquet.Schema()
	}
	return s.syntax().Schema()
}

// Schema lists the columns on offer. It is nil for JSON without declared columns.
func (p *Plan) Schema() record.Schema { return p.Streams[0].schema() }

// Empty reports whether the file has no records and no columns, not even declared ones.
func (p *Plan) Empty() bool { return p.Format != format.JSON && len(p.Schema()) == 0 }

// Inspect reads the head of a file and settles its compression, format, encoding and layout.
// A file that cannot be read as it is gives a *format.FileError.
func Inspect(ctx context.Context, from store.Store, object store.Object, o Options) (*Plan, error) {
	p := &Plan{Object: object, Format: o.Format}
	src := p.source(ctx, from, 0)
	body, err := src.Read(0, min(object.Size, headBytes))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	p.head = make([]byte, min(object.Size, headBytes))
	if _, err := io.ReadFull(body, p.head); err != nil {
		return nil, err
	}
	p.Codec = compress.Detect(p.head, object.Key)
	switch {
	case p.Codec == compress.Zip:
		err = p.inspectZip(src, o)
	case o.Format == format.Parquet && p.Codec != compress.None:
		err = errCompressedParquet
	case o.Format == format.Parquet || o.Format == "" && looksLikeParquet(p.head, object.Key):
		p.Format, p.Streams = format.Parquet, make([]Stream, 1)
		p.Streams[0].Parquet, err = parquet.Inspect(src, o.Options)
	default:
		p.Streams = make([]Stream, 1)
		err = p.inspectText(src, &p.Streams[0], o)
	}
	return p, err
}

var errCompressedParquet = format.Failf(0, "this Parquet file was compressed again as a whole, so it cannot be read in ranges; upload it as it was written")

func looksLikeParquet(head []byte, name string) bool {
	// A header such as PAR1,PAR2 has text after the signature, where Parquet has binary data.
	signed := len(head) > 4 && bytes.HasPrefix(head, []byte("PAR1")) && head[4] < ' ' && !bytes.ContainsAny(head[4:5], "\t\r\n")
	return signed || strings.EqualFold(path.Ext(name), ".parquet")
}

func (p *Plan) inspectZip(src source, o Options) error {
	members, err := compress.ZipMembers(src, o.Member)
	if err != nil {
		return err
	}
	p.Streams = make([]Stream, len(members))
	for i := range members {
		s := &p.Streams[i]
		s.Member = &members[i]
		if err := p.inspectText(src, s, o); err != nil {
			return s.Locate(err)
		}
		if s.schema().String() != p.Schema().String() {
			return format.Failf(0, "the zip's members %q and %q have different columns; choose members with source.member (--member)",
				p.Streams[0].Name(), s.Name())
		}
	}
	return nil
}

// Locate adds the zip member, if there is one, to an error about the stream's content.
func (s *Stream) Locate(err error) error {
	if bad, ok := errors.AsType[*format.FileError](err); ok && s.Member != nil {
		return format.Failf(0, "member %s: %v", s.Name(), bad)
	}
	return err
}

func (p *Plan) inspectText(src source, s *Stream, o Options) error {
	stored, err := src.decompress(s, Range{})
	if err != nil {
		return err
	}
	defer stored.Close()
	content, err := s.settleEncoding(stored, o.Encoding)
	if err != nil {
		return err
	}
	var head bytes.Buffer
	for size := int64(headBytes); size <= 4*format.MaxRecordBytes; size *= 4 {
		if _, err := head.ReadFrom(io.LimitReader(content, size-int64(head.Len()))); err != nil {
			return err
		}
		if err := p.settleLayout(s, head.Bytes(), int64(head.Len()) < size, o); !errors.Is(err, format.ErrShortHead) {
			return err
		}
	}
	return errLongRecord(1)
}

func (p *Plan) settleLayout(s *Stream, head []byte, atEOF bool, o Options) (err error) {
	content := bytes.TrimPrefix(head, []byte(byteOrderMark))
	if looksLikeParquet(content, s.Name()) {
		if p.Codec == compress.None {
			return format.Failf(0, "this is a Parquet file, not %s; set source.format to parquet, or leave it out with source.match", p.Format)
		}
		return errCompressedParquet
	}
	if p.Format == "" {
		p.Format = guessFormat(p.Object.Key+"/"+s.Name(), content)
	}
	switch p.Format {
	case format.JSON:
		s.JSON, err = json.Inspect(content, atEOF, o.Options)
	case format.Text:
		s.Text, err = text.Inspect(content, atEOF, o.Options)
	default:
		s.CSV, err = csv.Inspect(content, atEOF, o.Options)
	}
	if err == nil {
		body := s.syntax().Body()
		s.Body, s.HeadLines = int64(len(head)-len(content))+body, int64(s.syntax().Lines(content[:body]))
	}
	return err
}

// guessFormat goes by the extensions of the name, and then by the first character.
func guessFormat(name string, head []byte) format.Name {
	for _, extension := range strings.Split(strings.ToLower(path.Base(name)), ".")[1:] {
		switch extension {
		case "csv", "tsv", "psv":
			return format.CSV
		case "json", "jsonl", "ndjson":
			return format.JSON
		}
	}
	if start := bytes.TrimLeft(head, "[ \t\r\n"); bytes.HasPrefix(start, []byte("{")) {
		return format.JSON
	}
	return format.CSV
}

func errLongRecord(line int64) error {
	return format.Failf(line, "a record is longer than the limit of %d MiB; check source.format, and that the file has line breaks; for JSON around an array of records, set source.records", format.MaxRecordBytes>>20)
}
