package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/format/compress"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sluice": main}) }

// TestScripts runs testdata/script/*.txtar. Besides testscript's own commands, a script has:
//
//	status N ARGS...  run sluice, which must exit with status N
//	rows DIR          print each line of a text table's files, after its partition, in order
//	files DIR         print how many files are below DIR
//	duckdb SQL        print a query's rows, with | between values
//	write FILE TEXT   write TEXT, a Go string without its quotes
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": statusCmd,
			"rows": func(ts *testscript.TestScript, _ bool, args []string) {
				lines, err := tableLines(ts.MkAbs(args[0]))
				ts.Check(err)
				fmt.Fprint(ts.Stdout(), strings.Join(lines, ""))
			},
			"files": func(ts *testscript.TestScript, _ bool, args []string) {
				fmt.Fprintln(ts.Stdout(), len(filesBelow(ts.MkAbs(args[0]))))
			},
			"duckdb": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec(testenv.Tool(ts.Value("t").(testing.TB), "readers/bin/python"), "-c", duckdbScript, args[0]))
			},
			"write": func(ts *testscript.TestScript, _ bool, args []string) {
				text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
				ts.Check(err)
				ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o777))
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o666))
			},
		},
		Setup: func(env *testscript.Env) error {
			env.Values["t"] = env.T()
			env.Vars = append(env.Vars, testenv.Server{Endpoint: "http://127.0.0.1:9"}.Env()...)
			return nil
		},
	})
}

const duckdbScript = `
import duckdb, sys
db = duckdb.connect(config={"autoinstall_known_extensions": False})
for row in db.sql(sys.argv[1]).project("COLUMNS(*)::VARCHAR").fetchall():
    print("|".join("NULL" if v is None else v for v in row))
`

func statusCmd(ts *testscript.TestScript, _ bool, args []string) {
	got := "0"
	if err := ts.Exec("sluice", args[1:]...); err != nil {
		got = strings.TrimPrefix(err.Error(), "exit status ")
	}
	if got != args[0] {
		ts.Fatalf("exit status %s, want %s", got, args[0])
	}
}

func filesBelow(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// tableLines gives the lines of a table's files, each after its partition's folder. Files are in
// the order of their content, since their names are random.
func tableLines(dir string) ([]string, error) {
	var files [][]string
	for _, path := range filesBelow(dir) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		text, err := compress.NewReader(compress.Detect(data, path), bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		if data, err = io.ReadAll(text); err != nil {
			return nil, err
		}
		folder, _ := filepath.Split(strings.TrimPrefix(path, dir+string(filepath.Separator)))
		var lines []string
		for line := range strings.Lines(string(data)) {
			lines = append(lines, strings.TrimPrefix(folder+" ", " ")+line)
		}
		files = append(files, lines)
	}
	slices.SortFunc(files, slices.Compare)
	return slices.Concat(files...), nil
}
