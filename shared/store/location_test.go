//go:build unix

package store_test

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/store"
)

func TestParseURL(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for url, want := range map[string]string{
		"s3://lake":                  "s3://lake/",
		"S3A://lake/a//b/":           "s3://lake/a//b/",
		"s3n://lake/a%20b+c?d#e@f:g": "s3://lake/a%20b+c?d#e@f:g",
		"s3://lake/../x":             "s3://lake/../x",
		"file:///data/a%20b.csv":     "/data/a%20b.csv",
		"file:/data/":                "/data/",
		"file://localhost/data":      "/data",
		"/data//in/../out/":          "/data/out/",
		"in/12:30.csv":               "/base/in/12:30.csv",
		"../up":                      "/up",
		".":                          "/base",
		"~/data":                     "/home/me/data",
		"/":                          "/",
	} {
		if got, err := store.ParseURL(url, "/base"); err != nil || got.String() != want {
			t.Errorf("%s: got %s, %v; want %s", url, got, err, want)
		}
	}
}

func TestParseURLRefusals(t *testing.T) {
	for url, want := range map[string]string{
		"":                                      "empty",
		"s3n://AKIA:hunter2@lake/key":           "password",
		"s3a://AKIA:hun/hunter2@lake/key":       "password",
		"s3://lake/key?X-Amz-Signature=hunter2": "password",
		"https://me:hunter2@example.com/a":      "https:// URLs are not supported",
		"s3://AKIA:hunter2":                     "bucket name",
		"s3:/lake/key":                          "bucket name",
		"s3:///key":                             "bucket name",
		"file://data/in.csv":                    "three slashes",
	} {
		_, err := store.ParseURL(url, "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

func TestLocationFamily(t *testing.T) {
	root := store.Location{Bucket: "lake"}
	table := root.Join("a", "table")
	if parent, name := table.Folder().Split(); parent.Key != "a/" || name != "table" {
		t.Errorf("split into %v and %q", parent, name)
	}
	if !root.Contains(table) || !table.Folder().Contains(table) || !table.Contains(table.Join("x")) {
		t.Error("a location must contain itself and what is below it")
	}
	if table.Contains(root.Join("a/table2")) || table.Contains(root) || table.Contains(store.Location{Key: table.Key}) {
		t.Error("a location must not contain its neighbours")
	}
}
