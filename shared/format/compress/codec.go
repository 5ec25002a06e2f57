// Package compress recognises and reads compressed input, and compresses text output in pieces
// that join into one file without being compressed again.
package compress

import (
	"bytes"
	"regexp"
	"strings"
)

// Codec is a way of compressing a file, as a pipeline file spells it.
type Codec string

// The codecs. Bzip2 and Zip are only read.
const (
	None   Codec = "none"
	Gzip   Codec = "gzip"
	Zstd   Codec = "zstd"
	Snappy Codec = "snappy"
	Bzip2  Codec = "bzip2"
	Zip    Codec = "zip"
)

const framedSnappyMagic = "\xff\x06\x00\x00sNaPpY"

// signatures are long enough that no text begins with one. Those of codecs that are not read are
// here so that the refusal can name them.
var signatures = []struct {
	codec  Codec
	offset int
	magic  string
}{
	{Gzip, 0, "\x1f\x8b"},
	{Zstd, 0, "\x28\xb5\x2f\xfd"},
	{Zstd, 0, "\x50\x2a\x4d\x18"}, // the skippable frame that pzstd writes first
	{Snappy, 0, framedSnappyMagic},
	{Zip, 0, "PK\x03\x04"},
	{Zip, 0, "PK\x05\x06"},
	{Zip, 0, "PK\x07\x08"},
	{"xz", 0, "\xfd7zXZ\x00"},
	{"lz4", 0, "\x04\x22\x4d\x18"},
	{"lzop", 0, "\x89LZO\x00"},
	{"lzip", 0, "LZIP\x01"},
	{"7z", 0, "7z\xbc\xaf\x27\x1c"},
	{"rar", 0, "Rar!\x1a\x07"},
	{"Unix compress (.Z)", 0, "\x1f\x9d"},
	{"tar", 257, "ustar\x00"},
	{"tar", 257, "ustar  \x00"},
}

var bzip2Head = regexp.MustCompile("^BZh[1-9](1AY&SY|\x17rE8P)")

// Detect tells the codec from a file's first bytes. The name counts only for Hadoop's Snappy, which
// has no signature. A codec that is recognised but not read, such as "xz", fails in NewReader.
func Detect(head []byte, name string) Codec {
	for _, s := range signatures {
		if len(head) > s.offset && bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return s.codec
		}
	}
	switch {
	case bzip2Head.Match(head[:min(len(head), 10)]):
		return Bzip2
	case len(head) > 0 && head[0] < '\t' && strings.HasSuffix(strings.ToLower(name), ".snappy"):
		return Snappy
	}
	return None
}

// Levels gives the range of levels that the codec writes at: 0, 0 if it has none.
func (c Codec) Levels() (least, most int) {
	switch c {
	case Gzip:
		return 1, 9
	case Zstd:
		return 1, 22
	default:
		return 0, 0
	}
}
