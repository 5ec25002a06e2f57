package simulation

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var mutants = flag.Bool("mutants", false, "rebuild the simulation without each rule of the commit in turn")

// edit replaces text in a file below shared/.
type edit struct{ file, old, new string }

// rules holds, for each rule of the commit, the edits that take it out.
var rules = []struct {
	name  string
	edits []edit
	// caughtBy is the package whose tests notice, if not this one.
	caughtBy string
}{
	{name: "every write is conditional", edits: []edit{{"ledger/entry.go",
		"next.header, next.Counter = currentFormat, old.Counter+1",
		"now, _ := l.read(ctx, old.id); old.etag = now.etag; next.header, next.Counter = currentFormat, max(old.Counter, now.Counter)+1"}}},
	{name: "every write raises the counter", edits: []edit{{"ledger/entry.go", "old.Counter+1", "old.Counter+1; if next.Counter--; next.Live != old.Live || next.Open != old.Open || next.Failure != old.Failure { next.Counter++ }"}}},
	{name: "an older pipeline gives way", edits: []edit{{"ledger/begin.go", "case l.outdated(e):", "case false:"}}},
	{name: "an open publish is finished first", edits: []edit{{"ledger/begin.go", "e, err = l.settle(ctx, e)", ""}}},
	{name: "the source is looked at after the entry", edits: []edit{{"ledger/begin.go",
		"err = untilSettled(func() error {",
		"early, err := stat(ctx); if err != nil { return nil, Status{}, err }\n" +
			"stat = func(context.Context) (store.Object, error) { return early, nil }; err = untilSettled(func() error {"}}},
	{name: "reads are pinned", edits: []edit{{"store/memory/memory.go", " || o.ETag != pinned.ETag", ""}}},
	{name: "an event fences although its version is held", edits: []edit{{"ledger/begin.go", "!want.Event && next == e", "next == e"}}},
	{name: "a failed decision is read back and not taken as lost", edits: []edit{{"ledger/commit.go",
		"if writeErr != nil {\n", "if writeErr != nil {\nold.Counter++; _ = l.clearAway(ctx, claim, old); return Status{}, ErrReplan\n}\nif false {\n"}}},
	{name: "a failed decision is read back and not taken as won", edits: []edit{{"ledger/commit.go",
		"if writeErr != nil {\n", "if writeErr != nil && !errors.Is(writeErr, store.ErrConflict) {\ne = next\n} else if writeErr != nil {\n"}}},
	{name: "a loser aborts and never deletes", edits: []edit{{"ledger/commit.go",
		"return Status{}, writeErr",
		"if next.Open != nil { for _, f := range next.Open.Next.Files { _ = l.table.Store.Delete(ctx, l.table.Prefix+f.Key) } }; return Status{}, writeErr"}}},
	{name: "a missing upload is not taken as completed", edits: []edit{{"store/memory/upload.go", "!found {", "!found && false {"}}},
	{name: "a load with a lost upload is rolled back", edits: []edit{{"ledger/publish.go", "if errors.Is(err, store.ErrUploadGone) {", "if false {"}}},
	{name: "the seal comes before the old files go", edits: []edit{{"ledger/publish.go",
		"next.Open = &publish{Token: token, Retire: e.Live}",
		"old, _ := l.files(ctx, e, e.Live); for _, f := range old { _ = l.table.Store.Delete(ctx, f.Key) }; next.Open = &publish{Token: token, Retire: e.Live}"}}},
	{name: "the old files are retired", edits: []edit{{"ledger/publish.go", "if e.Live != nil {\n", "if false {\n"}}},
	{name: "retired uploads are aborted before they are deleted", edits: []edit{{"ledger/publish.go", "e.Open.Retire.Token == e.Open.Token", "false"}}},
	{name: "partitions are registered before the publish is done", caughtBy: "../../shared/ledger", edits: []edit{{"ledger/publish.go",
		"return l.options.Register(ctx, table.Schema, files)", "_ = l.options.Register(ctx, table.Schema, files); return nil"}}},
	{name: "a failure keeps the live files", edits: []edit{{"ledger/commit.go", "next.Owed = \"\"\n", "next.Owed, next.Live = \"\", nil\n"}}},
	{name: "a failure of what is held does not count", edits: []edit{
		{"ledger/commit.go", "l.stateOf(e, claim.Object) == Unchanged", "false"},
		{"ledger/status.go", "case held && e.Live", "case e.Failure == nil && held && e.Live"}}},
	{name: "Tidy fences before it removes", edits: []edit{
		{"ledger/tidy.go", "err == nil && wanted(e.Counter)", "false"},
		{"ledger/tidy.go", "a.counter < e.Counter", "a.counter <= e.Counter"}}},
	{name: "Tidy keeps what the entry needs", edits: []edit{{"ledger/tidy.go", "return l.discard(ctx, e.unneeded(names),", "return l.discard(ctx, names,"}}},
	{name: "a forgotten version stays out", edits: []edit{{"ledger/publish.go", "Forgotten: &version", "Forgotten: &store.Object{Key: version.Key}"}}},
}

// TestEveryRuleIsNeeded shows that the simulation can fail. Without -mutants it checks only that
// the edits still fit the code.
func TestEveryRuleIsNeeded(t *testing.T) {
	finding := regexp.MustCompile(`seed \d+, at step .*|--- FAIL: TestPartitionsAreRegistered\w+`)
	for _, rule := range rules {
		t.Run(rule.name, func(t *testing.T) {
			overlay := writeOverlay(t, rule.edits)
			if !*mutants {
				return
			}
			args := []string{"test", "-vet=off", "-overlay", overlay, cmp.Or(rule.caughtBy, ".")}
			if rule.caughtBy == "" {
				args = append(args, "-run", "^TestSchedules$", "-schedules", "50000")
			}
			output, _ := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
			if !finding.Match(output) {
				t.Fatalf("nothing was found without this rule:\n%s", output)
			}
			t.Logf("%s", finding.Find(output))
		})
	}
}

func writeOverlay(t *testing.T, edits []edit) string {
	dir := t.TempDir()
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for _, e := range edits {
		original := must(filepath.Abs(filepath.Join("../../shared", e.file)))
		text := string(must(os.ReadFile(cmp.Or(overlay.Replace[original], original))))
		if n := strings.Count(text, e.old); n != 1 {
			t.Fatalf("%s has %q %d times, want once", e.file, e.old, n)
		}
		overlay.Replace[original] = filepath.Join(dir, filepath.Base(e.file))
		writeFile(t, overlay.Replace[original], []byte(strings.Replace(text, e.old, e.new, 1)))
	}
	path := filepath.Join(dir, "overlay.json")
	writeFile(t, path, must(json.Marshal(overlay)))
	return path
}

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}
