package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// TestExamples runs the `console` blocks of each example's README in a copy of its folder. A
// command follows "$ " and may go on after a backslash. Its output must be as shown, where …
// stands for any text.
func TestExamples(t *testing.T) {
	readmes, _ := filepath.Glob("../../examples/*/README.md")
	if len(readmes) == 0 {
		t.Fatal("no examples")
	}
	for _, readme := range readmes {
		t.Run(filepath.Base(filepath.Dir(readme)), func(t *testing.T) {
			t.Parallel()
			dir, env := copyExample(t, filepath.Dir(readme)), os.Environ()
			if setUp := exampleServers[filepath.Base(filepath.Dir(readme))]; setUp != nil {
				env = append(env, setUp(t, dir)...)
			}
			text, err := os.ReadFile(readme)
			check(t, err)
			blocks := consoleBlock.FindAllStringSubmatch(string(text), -1)
			if len(blocks) == 0 {
				t.Fatal("the README has no console block")
			}
			for _, block := range blocks {
				for _, step := range strings.Split("\n"+strings.ReplaceAll(block[1], "\\\n", ""), "\n$ ")[1:] {
					command, shown, _ := strings.Cut(step, "\n")
					runAsShown(t, dir, env, command, strings.TrimSpace(shown))
				}
			}
		})
	}
}

func copyExample(t *testing.T, example string) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(example)))
	check(t, os.RemoveAll(filepath.Join(dir, "lake")))
	return dir
}

func runAsShown(t *testing.T, dir string, env []string, command, shown string) {
	t.Helper()
	cmd := exec.Command("bash", "-o", "pipefail", "-c", command)
	cmd.Dir, cmd.Env = dir, env
	output, err := cmd.CombinedOutput()
	pattern := regexp.MustCompile("^(?s)" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + "$")
	if !pattern.MatchString(strings.TrimSpace(string(output))) || err != nil && shown == "" {
		t.Fatalf("$ %s\n%s(%v)\nThe README shows:\n%s", command, output, err, shown)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
