package store

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// Location names an object, a folder or a prefix. Without a Bucket it is on the file system, and
// Key is its absolute path in slash form without the leading slash.
type Location struct {
	Bucket string `json:"bucket,omitempty"`
	Key    string `json:"key"`
}

var (
	schemePattern = regexp.MustCompile(`^(?i)(?:([a-z][a-z0-9+.-]+)://|(file|s3[an]?):)`)
	bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	secretPattern = regexp.MustCompile(`(?i)[?&](x-amz-(signature|credential|security-token)|(aws_?)?(access_?key(_?id)?|secret_?(access_?)?key))=`)

	errSecretInURL = errors.New("the URL holds a key or a password: write s3://bucket/key, and give credentials through AWS_PROFILE, the AWS environment variables or role_arn")
)

// ParseURL reads s3://, s3a://, s3n:// and file:// URLs and plain paths. A relative path starts at
// the folder base, or at the working directory if base is empty. Keys are literal: %20 is three
// characters. A final slash is kept. Errors never repeat credentials found in the URL.
func ParseURL(url, base string) (Location, error) {
	if url == "" {
		return Location{}, errors.New("the URL is empty: give a path or s3://bucket/prefix/")
	}
	match := schemePattern.FindStringSubmatch(url)
	if match == nil {
		return parsePath(url, base)
	}
	scheme, rest := strings.ToLower(match[1]+match[2]), url[len(match[0]):]
	hasHost := match[1] != ""
	host, key, _ := strings.Cut(rest, "/")
	switch {
	case scheme != "file" && scheme != "s3" && scheme != "s3a" && scheme != "s3n":
		return Location{}, fmt.Errorf("%s:// URLs are not supported: give a path or s3://bucket/prefix/", scheme)
	case scheme == "file" && (!hasHost || host == "" || filepath.VolumeName(host) != ""):
		return parsePath(fileURLPath(rest), base)
	case scheme == "file" && host == "localhost":
		return parsePath(fileURLPath("/"+key), base)
	case strings.Contains(host, "@") || secretPattern.MatchString(rest) || strings.Contains(host, ":") && strings.Contains(key, "@"):
		return Location{}, errSecretInURL
	case scheme == "file":
		return Location{}, errors.New("a file URL takes three slashes, as in file:///data/in.csv; for a relative path, leave out file://")
	case !hasHost || !bucketPattern.MatchString(host):
		return Location{}, errors.New("the URL has no valid bucket name: write s3://bucket/prefix/, and name another server in AWS_ENDPOINT_URL")
	}
	return Location{Bucket: host, Key: key}, nil
}

// fileURLPath drops the slash that a file URL has before a Windows drive letter.
func fileURLPath(text string) string {
	if rest := strings.TrimPrefix(text, "/"); filepath.VolumeName(rest) != "" {
		return rest
	}
	return text
}

func parsePath(text, base string) (Location, error) {
	isFolder := strings.HasSuffix(filepath.ToSlash(text), "/")
	if text == "~" || strings.HasPrefix(text, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return Location{}, fmt.Errorf("expand ~ in %s: %w", text, err)
		}
		text = home + text[1:]
	}
	if !filepath.IsAbs(text) {
		text = filepath.Join(base, text)
	}
	absolute, err := filepath.Abs(text)
	if err != nil {
		return Location{}, fmt.Errorf("resolve %s: %w", text, err)
	}
	location := Location{Key: strings.TrimPrefix(filepath.ToSlash(absolute), "/")}
	if isFolder {
		return location.Folder(), nil
	}
	return location, nil
}

// IsS3 reports whether the location is in a bucket.
func (l Location) IsS3() bool { return l.Bucket != "" }

// String spells the location as s3://bucket/key, or as an absolute path that the os package opens.
func (l Location) String() string {
	if l.IsS3() {
		return "s3://" + l.Bucket + "/" + l.Key
	}
	return filepath.FromSlash(fileURLPath("/" + l.Key))
}

// Folder returns the location with a Key that ends in a slash, or is empty at the root: the
// prefix of everything inside it.
func (l Location) Folder() Location {
	if l.Key != "" && !strings.HasSuffix(l.Key, "/") {
		l.Key += "/"
	}
	return l
}

// Split returns the folder that holds the location, and the location's name in it. At the root the
// name is empty.
func (l Location) Split() (parent Location, name string) {
	l.Key, name = path.Split(strings.TrimSuffix(l.Key, "/"))
	return l, name
}

// Join appends path segments, taken literally.
func (l Location) Join(segments ...string) Location {
	for _, segment := range segments {
		l.Key = l.Folder().Key + segment
	}
	return l
}

// Contains reports whether other is this location or lies inside it. It goes by spelling, and does
// not follow symbolic links.
func (l Location) Contains(other Location) bool {
	return l.Bucket == other.Bucket && strings.HasPrefix(other.Folder().Key, l.Folder().Key)
}
