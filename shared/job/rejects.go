package job

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"

	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/scan"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/value"
)

const (
	rejectsMemory = 8 << 20
	// linePrefix starts every stored reject, so that its line can be changed without parsing it.
	linePrefix = `{"line":`
)

// Reject is a bad record.
type Reject struct {
	Line   int64  `json:"line"` // in Parquet, the row
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	// Raw is the record, unless that is not valid UTF-8. Then RawBytes is.
	Raw      string `json:"raw,omitempty"`
	RawBytes []byte `json:"raw_base64,omitempty"`
	Source   string `json:"source"`
	Member   string `json:"member,omitempty"` // of a zip
}

// storedReject is one line of a gzipped file of rejects.
type storedReject struct {
	Reject
	FormatVersion int `json:"format_version"`
}

func (r Reject) String() string {
	place := fmt.Sprintf("line %d", r.Line)
	if r.Member != "" {
		place = "member " + r.Member + ", " + place
	}
	if r.Column != "" {
		place += ", column " + r.Column
	}
	return place + ": " + r.Reason
}

// rejectEncoder spells the rejects of a block as one gzip member. It does not use encoding/json,
// because a file may have millions.
type rejectEncoder struct {
	suffix     []byte
	headLines  int64
	text       []byte
	compressor *gzip.Writer
	compressed bytes.Buffer
}

func newRejectEncoder(source, member string, headLines int64) *rejectEncoder {
	suffix := value.AppendJSONString([]byte(`,"source":`), source)
	if member != "" {
		suffix = value.AppendJSONString(append(suffix, `,"member":`...), member)
	}
	return &rejectEncoder{suffix: fmt.Appendf(suffix, ",\"format_version\":%d}\n", ledger.FormatVersion), headLines: headLines}
}

// encode numbers lines as if the block's range were the first. The result lasts until the next call.
func (e *rejectEncoder) encode(block *scan.Block, faults []record.Fault) ([]byte, error) {
	if len(faults) == 0 {
		return nil, nil
	}
	text := e.text[:0]
	for _, fault := range faults {
		line, raw := block.Locate(fault.Source)
		text = strconv.AppendInt(append(text, linePrefix...), e.headLines+line, 10)
		if fault.Column != "" {
			text = value.AppendJSONString(append(text, `,"column":`...), fault.Column)
		}
		text = value.AppendJSONString(append(text, `,"reason":`...), strings.ToValidUTF8(fault.Reason, "\ufffd"))
		if utf8.ValidString(raw) {
			text = value.AppendJSONString(append(text, `,"raw":`...), raw)
		} else {
			text = append(base64.StdEncoding.AppendEncode(append(text, `,"raw_base64":"`...), record.Bytes(raw)), '"')
		}
		text = append(text, e.suffix...)
	}
	e.text = text
	if e.compressor == nil {
		e.compressor = newFastGzip(nil)
	}
	e.compressed.Reset()
	e.compressor.Reset(&e.compressed)
	_, err := e.compressor.Write(text)
	err = errors.Join(err, e.compressor.Close())
	return e.compressed.Bytes(), err
}

func newFastGzip(w io.Writer) *gzip.Writer {
	compressor, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for an unknown level
	return compressor
}

// rejectsPart is the rejects of one range, and the lines of the ranges before it.
type rejectsPart struct {
	object store.Object
	shift  int64
}

// joinRejects stores the parts as one object, unless there are none.
func (j *Job) joinRejects(ctx context.Context, key string, parts []rejectsPart) error {
	if len(parts) == 0 {
		return nil
	}
	upload, err := j.stores.State.Create(ctx, key)
	if err != nil {
		return err
	}
	compressor := newFastGzip(nil)
	for _, part := range parts {
		body := store.ReadAhead(ctx, j.stores.State, part.object, 0, part.object.Size, rejectsMemory)
		if part.shift == 0 {
			_, err = io.Copy(upload, body)
		} else {
			compressor.Reset(upload)
			err = errors.Join(copyShifted(compressor, body, part.shift), compressor.Close())
		}
		if body.Close(); err != nil {
			upload.Abort()
			return err
		}
	}
	staged, err := upload.Stage()
	if err != nil {
		return err
	}
	return j.stores.State.Complete(ctx, staged)
}

func copyShifted(to io.Writer, from io.Reader, shift int64) error {
	var shifted []byte
	for reject, err := range gzipLines(from) {
		if err != nil {
			return err
		}
		number, rest, _ := bytes.Cut(bytes.TrimPrefix(reject, []byte(linePrefix)), []byte(","))
		line, err := strconv.ParseInt(record.View(number), 10, 64)
		if err != nil {
			return err
		}
		shifted = strconv.AppendInt(append(shifted[:0], linePrefix...), line+shift, 10)
		shifted = append(append(append(shifted, ','), rest...), '\n')
		if _, err := to.Write(shifted); err != nil {
			return err
		}
	}
	return nil
}

func gzipLines(from io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		text, err := gzip.NewReader(from)
		if err != nil {
			yield(nil, err)
			return
		}
		lines := bufio.NewScanner(text)
		lines.Buffer(nil, math.MaxInt)
		for lines.Scan() {
			if !yield(lines.Bytes(), nil) {
				return
			}
		}
		if lines.Err() != nil {
			yield(nil, lines.Err())
		}
	}
}

// Rejects yields the bad records of a report's file, in order.
func (j *Job) Rejects(ctx context.Context, r Report) iter.Seq2[Reject, error] {
	return j.readRejects(ctx, r.rejectsKey)
}

func (j *Job) readRejects(ctx context.Context, key string) iter.Seq2[Reject, error] {
	return func(yield func(Reject, error) bool) {
		if key == "" {
			return
		}
		object, err := j.stores.State.Stat(ctx, key)
		if err != nil {
			yield(Reject{}, err)
			return
		}
		body := store.ReadAhead(ctx, j.stores.State, object, 0, object.Size, rejectsMemory)
		defer body.Close()
		url := j.stores.State.URL(key)
		for line, err := range gzipLines(body) {
			var stored storedReject
			if err == nil {
				err = json.Unmarshal(line, &stored)
			}
			// A newer format may also have failed to decode.
			err = cmp.Or(ledger.CheckVersion(url, stored.FormatVersion), err)
			if !yield(stored.Reject, err) || err != nil {
				return
			}
		}
	}
}
