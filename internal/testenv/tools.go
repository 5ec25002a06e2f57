// Package testenv gives tests the third-party tools, servers and public data that they run
// against. A test whose tool is missing is skipped, or fails when CI is set.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Data returns the path of a public test file under $SLUICE_TEST_DATA.
func Data(t testing.TB, name string) string {
	t.Helper()
	const advice = "set SLUICE_TEST_DATA to the folder of public test files"
	dir := os.Getenv("SLUICE_TEST_DATA")
	if dir == "" {
		missing(t, name, advice)
	}
	return existing(t, filepath.Join(dir, name), advice)
}

// Tool returns the path of something that scripts/tools installs, such as "bin/versitygw".
func Tool(t testing.TB, relativePath string) string {
	t.Helper()
	return existing(t, filepath.Join(toolsDir, relativePath), "run scripts/tools")
}

// toolsDir is found at start-up, because tests move $HOME.
var toolsDir = func() string {
	if dir := os.Getenv("SLUICE_TOOLS"); dir != "" {
		return dir
	}
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	return filepath.Join(cache, "sluice", "tools")
}()

// Python runs a script that can import duckdb, polars and pyarrow, and returns its standard
// output. The arguments are sys.argv[1:].
func Python(t testing.TB, script string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Tool(t, "readers/bin/python"), append([]string{"-c", script}, args...)...)
	cmd.Env = append(os.Environ(), "PYTHONUTF8=1", "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python: %v\n%s%s", err, out, &stderr)
	}
	return out
}

func existing(t testing.TB, path, advice string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		missing(t, path, advice)
	}
	return path
}

func missing(t testing.TB, what, advice string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing: %s", what, advice)
	}
	t.Skipf("%s is missing: %s", what, advice)
}
