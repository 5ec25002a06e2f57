package compress

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-data/sluice/shared/format"
)

// MaxZipDirectory limits a zip's list of members. It holds some 300,000 of them.
const MaxZipDirectory = 32 << 20

// Source is a file that is read in ranges, each of which may cost a request.
type Source interface {
	Size() int64
	Read(start, end int64) (io.ReadCloser, error)
}

// Member is one file in a zip. It survives encoding/json, and opens without the zip's directory.
type Member struct {
	Name       string `json:"name"`
	Size       int64  `json:"size"`
	Compressed int64  `json:"compressed"`
	// Start and End enclose the member's header and data in the zip.
	Start  int64  `json:"start"`
	End    int64  `json:"end"`
	Method uint16 `json:"method"`
	CRC    uint32 `json:"crc"`
}

// ZipMembers lists, in the order of their data, the members that match a glob. A glob that matches
// no whole path is tried on base names. An empty one takes all members, provided that their names
// end alike. Folders and hidden files never match. Most zips take one read. Errors are as for NewReader.
func ZipMembers(src Source, pattern string) ([]Member, error) {
	directory := &zipTail{src: src, start: src.Size()}
	archive, err := zip.NewReader(directory, src.Size())
	if directory.err != nil {
		return nil, directory.err
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is extracted, so any name is safe
		return nil, format.Failf(0, "the zip is truncated or damaged (%v); upload the whole file again", err)
	}
	files, err := chooseFiles(archive.File, pattern)
	if err != nil {
		return nil, err
	}
	members := make([]Member, len(files))
	var expanded int64
	for i, file := range files {
		if members[i], err = newMember(file, directory); err != nil {
			return nil, err
		}
		expanded += members[i].Size
		if err := checkExpansion(src.Size(), expanded); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Start, b.Start) })
	for i := range members {
		m := &members[i]
		m.End = min(src.Size(), m.Start+maxLocalHeader+m.Compressed)
		if i+1 < len(members) {
			m.End = min(m.End, members[i+1].Start)
		}
		if m.Start < 0 || m.Start > m.End || m.Compressed > m.End-m.Start-localHeader {
			return nil, format.Failf(0, "the zip is damaged: member %q overlaps another or lies outside it; upload a sound copy", m.Name)
		}
	}
	return members, nil
}

func chooseFiles(all []*zip.File, pattern string) ([]*zip.File, error) {
	var files []*zip.File
	for _, file := range all {
		file.Name = strings.TrimPrefix(strings.ReplaceAll(file.Name, `\`, "/"), "./")
		if file.Name == "[Content_Types].xml" || file.Name == "META-INF/manifest.xml" {
			return nil, format.Failf(0, "this is an Excel workbook or another office document, which Sluice does not read; save it as CSV")
		}
		name, base := "/"+file.Name, path.Base(file.Name)
		isClutter := strings.Contains(strings.ReplaceAll(name, "/../", "/"), "/.") || strings.Contains(name, "/__MACOSX/") || base == "Thumbs.db" || base == "desktop.ini"
		if !isClutter && !strings.HasSuffix(name, "/") {
			files = append(files, file)
		}
	}
	if pattern == "" {
		if slices.ContainsFunc(files, func(f *zip.File) bool { return !strings.EqualFold(path.Ext(f.Name), path.Ext(files[0].Name)) }) {
			return nil, format.Failf(0, "the zip holds files of several kinds (%s); choose with source.member (--member)", listNames(files))
		}
		return files, nil
	}
	for _, part := range []func(string) string{path.Clean, path.Base} {
		chosen := slices.DeleteFunc(slices.Clone(files), func(f *zip.File) bool {
			return part(f.Name) != pattern && !doublestar.MatchUnvalidated(pattern, part(f.Name))
		})
		if len(chosen) > 0 {
			return chosen, nil
		}
	}
	return nil, format.Failf(0, "source.member %q matches nothing in the zip, which holds %s", pattern, cmp.Or(listNames(files), "no files"))
}

func listNames(files []*zip.File) string {
	const most = 25
	var names []string
	for _, file := range files[:min(len(files), most)] {
		names = append(names, fmt.Sprintf("%q", file.Name))
	}
	if len(files) > most {
		names = append(names, fmt.Sprintf("and %d more", len(files)-most))
	}
	return strings.Join(names, ", ")
}

var unreadMethods = map[uint16]string{9: "Deflate64", 14: "LZMA", 95: "xz", 98: "PPMd"}

func newMember(file *zip.File, directory *zipTail) (Member, error) {
	const encrypted, largest = 1, 1 << 50
	switch {
	case file.Flags&encrypted != 0:
		return Member{}, format.Failf(0, "zip member %q is encrypted; zip it again without a password", file.Name)
	case zipMethods[file.Method] == "":
		method := cmp.Or(unreadMethods[file.Method], fmt.Sprintf("method %d", file.Method))
		return Member{}, format.Failf(0, "zip member %q is compressed with %s, which Sluice does not read; unzip it, or zip it again with Deflate", file.Name, method)
	case file.UncompressedSize64 > largest || file.CompressedSize64 > largest:
		return Member{}, format.Failf(0, "the zip is damaged: member %q has an impossible size; upload a sound copy", file.Name)
	}
	return Member{
		Name: file.Name, Size: int64(file.UncompressedSize64), Compressed: int64(file.CompressedSize64),
		Start: directory.headerOffset(file), Method: file.Method, CRC: file.CRC32,
	}, nil
}

// zipTail serves archive/zip's many small reads of the directory from one or two large ones.
type zipTail struct {
	src     Source
	start   int64
	data    []byte // from start to the end of the file
	err     error
	probing bool
	probed  int64
}

func (t *zipTail) ReadAt(p []byte, offset int64) (int, error) {
	const firstRead = 128 << 10
	size := t.src.Size()
	if t.probing || offset < 0 || offset >= size {
		t.probed = offset
		return 0, io.EOF
	}
	if t.err == nil && offset < t.start {
		t.err = t.extend(max(min(offset, size-firstRead), 0))
	}
	if t.err != nil {
		return 0, t.err
	}
	n := copy(p, t.data[offset-t.start:])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (t *zipTail) extend(start int64) error {
	if t.src.Size()-start > MaxZipDirectory {
		return format.Failf(0, "the zip's directory is damaged, or above the limit of %d MiB; split it into several zips", MaxZipDirectory>>20)
	}
	body, err := t.src.Read(start, t.start)
	if err != nil {
		return err
	}
	defer body.Close()
	data := make([]byte, t.start-start, t.src.Size()-start)
	if _, err := io.ReadFull(body, data); err != nil {
		return err
	}
	t.start, t.data = start, append(data, t.data...)
	return nil
}

// headerOffset is where a member begins. archive/zip tells this only by reading there, which would
// cost a request for each member, so the read is noted and not made.
func (t *zipTail) headerOffset(file *zip.File) int64 {
	t.probing = true
	_, _ = file.DataOffset()
	return t.probed
}
