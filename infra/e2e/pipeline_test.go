// Package e2e deploys a three-account pipeline into moto with the cdk command, runs the real
// functions under the Lambda Runtime Interface Emulator, and lets moto run the state machines.
package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/s3"
)

const (
	readerRole = "arn:aws:iam::" + sourceAccount + ":role/reader"
	writerRole = "arn:aws:iam::" + outputAccount + ":role/writer"

	landingKey = "11111111-1111-4111-8111-111111111111"
	lakeKey    = "22222222-2222-4222-8222-222222222222"

	firstQuery  = "SELECT * FROM source"
	secondQuery = "SELECT *, id * 2 AS twice FROM source WHERE id <= 1000"

	small = "sensors/d=1/a b+c%20.csv"
	large = "sensors/large.csv"
)

type topology bool

const (
	oneAccount    topology = false
	threeAccounts topology = true
)

func pipelineFile(across topology, query string) string {
	access := func(account, key, role, externalID string) string {
		if !across {
			return "kms_key_arn: " + keyIn(ownAccount, key)
		}
		return fmt.Sprintf("kms_key_arn: %s\n  role_arn: %s\n  external_id: %s", keyIn(account, key), role, externalID)
	}
	return `source:
  url: s3://landing/sensors/
  ` + access(sourceAccount, landingKey, readerRole, "for-reading") + `
columns: {tag: string, id: int, day: date, note: string}
query: ` + query + `
output:
  url: s3://lake/sensors/
  partition_by: [day]
  ` + access(outputAccount, lakeKey, writerRole, "for-writing") + `
catalog: {database: lake, table: sensors}
deploy: {create_buckets: [source, output], account: "` + ownAccount + `", region: ` + region + `, max_concurrency: 2}
`
}

// csvFile has the ids 1 to rows over three days. 6,000 rows are five ranges, and the line breaks in
// the notes make workers guess where their ranges start.
func csvFile(tag string, rows int) string {
	var text strings.Builder
	text.WriteString("tag,id,day,note\n")
	for id := 1; id <= rows; id++ {
		fmt.Fprintf(&text, "%s,%d,2026-09-0%d,\"first line\nx,0,2026-01-01,y\"\n", tag, id, id%3+1)
	}
	return text.String()
}

func bucket(t *testing.T, account, name string) store.Store {
	s, err := s3.New(t.Context(), name, admin(account))
	must(t, err)
	return s
}

func upload(t *testing.T, key, text string) {
	must(t, bucket(t, sourceAccount, "landing").Put(t.Context(), key, []byte(text)))
}

func tableKeys(t *testing.T) (keys []string) {
	for object, err := range bucket(t, outputAccount, "lake").List(t.Context(), "sensors/", "") {
		must(t, err)
		keys = append(keys, object.Key)
	}
	return keys
}

// wantRows has DuckDB check that the table holds, for each tag, the ids from 1 to its count, once.
func wantRows(t *testing.T, counts map[string]int) {
	t.Helper()
	dir := t.TempDir()
	for _, key := range tableKeys(t) {
		data, _, err := bucket(t, outputAccount, "lake").Get(t.Context(), key)
		must(t, err)
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, key)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, key), data, 0o644))
	}
	got := string(testenv.Python(t, `
import duckdb, sys
for row in duckdb.execute("""
    SELECT tag, count(*), count(DISTINCT id), max(id), bool_and(dayofmonth(day) = id % 3 + 1 AND note LIKE 'first line_x,0%')
    FROM read_parquet(?, hive_partitioning = true, union_by_name = true) GROUP BY tag ORDER BY tag""", [sys.argv[1] + "/**"]).fetchall():
    print(*row)`, dir))
	want := ""
	for _, tag := range slices.Sorted(maps.Keys(counts)) {
		want += fmt.Sprintf("%s %[2]d %[2]d %[2]d True\n", tag, counts[tag])
	}
	if got != want {
		t.Fatalf("the table holds\n%swant\n%s", got, want)
	}
}

func wantCatalog(t *testing.T, columns ...string) {
	t.Helper()
	out, err := glue.NewFromConfig(config(t, outputAccount)).GetPartitions(t.Context(), &glue.GetPartitionsInput{DatabaseName: new("lake"), TableName: new("sensors")})
	must(t, err)
	var got, want []string
	for _, partition := range out.Partitions {
		line := append(partition.Values, *partition.StorageDescriptor.Location)
		for _, column := range partition.StorageDescriptor.Columns {
			line = append(line, *column.Name)
		}
		got = append(got, strings.Join(line, " "))
	}
	for day := 1; day <= 3; day++ {
		want = append(want, fmt.Sprintf("2026-09-0%d s3://lake/sensors/day=2026-09-0%[1]d/ %s", day, strings.Join(columns, " ")))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("Glue has %q, want %q", got, want)
	}
}

func (c *cloud) wantLoads(t *testing.T, succeeded, failed int) {
	t.Helper()
	if got := c.loads(t); got[sfntypes.ExecutionStatusSucceeded] != succeeded || got[sfntypes.ExecutionStatusFailed] != failed {
		t.Fatalf("the load machine's executions are %v, want %d succeeded and %d failed", got, succeeded, failed)
	}
}

// wantAlerts expects one message for each list of phrases, in order.
func (c *cloud) wantAlerts(t *testing.T, want ...[]string) {
	t.Helper()
	got := drain(t, c.alerts)
	if len(got) != len(want) {
		t.Fatalf("got %d alerts, want %d: %+v", len(got), len(want), got)
	}
	for i, phrases := range want {
		for _, phrase := range phrases {
			if !strings.Contains(got[i].Body, phrase) {
				t.Errorf("%q is not in the alert:\n%s", phrase, got[i].Body)
			}
		}
	}
}

func parse(t *testing.T, query string) *spec.Pipeline {
	p, err := spec.Parse([]byte(pipelineFile(threeAccounts, query)), "sensors.yaml")
	must(t, err)
	return p
}

// sweep starts the run that the schedule would, and follows it to its end.
func sweep(t *testing.T, query string) deployment.Result {
	t.Helper()
	stack, err := deployment.Find(t.Context(), config(t, ownAccount), parse(t, query))
	must(t, err)
	execution, err := stack.Reprocess(t.Context(), deployment.Request{Sweep: true})
	must(t, err)
	result, err := stack.Wait(t.Context(), execution)
	must(t, err)
	return result
}

// reprocess runs sluice reprocess with the second query. It must exit with the given status.
func (c *cloud) reprocess(t *testing.T, status int, flags ...string) (result deployment.Result, messages string) {
	t.Helper()
	args := append([]string{"reprocess", savePipeline(t, pipelineFile(threeAccounts, secondQuery)), "--json"}, flags...)
	cmd := exec.CommandContext(t.Context(), c.sluice, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status || len(out) > 0 && json.Unmarshal(out, &result) != nil {
		t.Fatalf("%s: %v, want status %d\n%s%s", cmd, err, status, out, &stderr)
	}
	return result, stderr.String()
}

func wantFiles(t *testing.T, got deployment.Result, published, unchanged, failed int64) {
	t.Helper()
	if got.Published != published || got.Unchanged != unchanged || got.Failed != failed {
		t.Fatalf("got %+v, want %d published, %d unchanged and %d failed", got, published, unchanged, failed)
	}
}

func TestDeployedPipeline(t *testing.T) {
	if testing.Short() {
		t.Skip("takes minutes")
	}
	c := newCloud(t)
	c.deploy(t, pipelineFile(threeAccounts, firstQuery))
	c.subscribe(t)
	step := func(name string, test func(t *testing.T)) {
		if !t.Run(name, test) {
			t.FailNow() // each step builds on the last
		}
	}
	workInvocations := func() (n int) {
		c.front.with(func() { n = c.front.invoked[deployment.Work] })
		return n
	}

	var first []events.SQSMessage
	step("a small and a large file load, with events doubled in mid-load", func(t *testing.T) {
		upload(t, small, csvFile("small", 30))
		upload(t, large, csvFile("large", 6000))
		upload(t, "elsewhere/a.csv", csvFile("elsewhere", 5))
		if first = c.uploadEvents(t); len(first) != 2 {
			t.Fatalf("%d events reached the queue, want 2", len(first))
		}
		c.deliver(t, first)
		c.deliver(t, first)
		c.wantLoads(t, 1, 0)
		wantRows(t, map[string]int{"small": 30, "large": 6000})
		wantCatalog(t, "tag", "id", "note")
		if files, tasks := len(tableKeys(t)), workInvocations(); files != 6 || tasks < 6 {
			t.Errorf("%d files from %d tasks, want one a day for each source, from five ranges and a merge", files, tasks)
		}
		if log := strings.Join(c.logLines(t), "\n"); strings.Count(log, `"FilesPublished":1`) != 2 || !strings.Contains(log, `"RowsWritten":6000`) {
			t.Error("the metrics are wrong")
		}
	})

	step("a late duplicate changes nothing", func(t *testing.T) {
		before := tableKeys(t)
		c.deliver(t, first)
		c.wantLoads(t, 1, 0)
		if after := tableKeys(t); !slices.Equal(before, after) {
			t.Errorf("the files were %q and are %q", before, after)
		}
	})

	step("an overwrite replaces the rows, though workers crash", func(t *testing.T) {
		// The first of four ranges crashes and runs again. Then so does the merge, having staged its files.
		c.front.with(func() { c.front.crashes = []string{"Sandbox.Timedout", "", "", "", "", "Runtime.OutOfMemory"} })
		upload(t, small, csvFile("small", 20))
		upload(t, large, csvFile("large", 4000))
		c.deliver(t, c.uploadEvents(t))
		c.wantLoads(t, 2, 0)
		wantRows(t, map[string]int{"small": 20, "large": 4000})
		c.wantAlerts(t)
		for staged, err := range bucket(t, outputAccount, "lake").Pending(t.Context(), "") {
			t.Errorf("the upload %+v was left behind (%v)", staged, err)
		}
	})

	step("a worker that keeps failing fails the file, and the old rows stay", func(t *testing.T) {
		c.front.with(func() { c.front.workersDenied = true })
		upload(t, large, csvFile("large", 2000))
		c.deliver(t, c.uploadEvents(t))
		c.wantLoads(t, 2, 1)
		c.front.with(func() { c.front.workersDenied = false })
		wantRows(t, map[string]int{"small": 20, "large": 4000})
		c.wantAlerts(t, []string{"s3://landing/" + large, "a worker kept failing", "s3:GetObject", "sluice reprocess sensors.yaml --match large.csv"})

		j, err := job.Open(t.Context(), parse(t, firstQuery), job.Options{})
		must(t, err)
		entries, err := j.Ledger().Entries(t.Context(), nil)
		must(t, err)
		if len(entries) != 2 || entries[1].State != ledger.Failed || entries[1].BadData {
			t.Errorf("the ledger has %+v", entries)
		}
	})

	step("bad files fail without a retry", func(t *testing.T) {
		before := workInvocations()
		upload(t, "sensors/bad.csv", csvFile("bad", 3)+"bad,four,2026-09-01,x\n")
		upload(t, "sensors/bad-large.csv", csvFile("bad", 2000)+"bad,many,2026-09-01,x\n")
		c.deliver(t, c.uploadEvents(t))
		c.wantLoads(t, 2, 2)
		wantRows(t, map[string]int{"small": 20, "large": 4000})
		c.wantAlerts(t, []string{"s3://landing/sensors/bad.csv", "line 8, column id"}, []string{"bad-large.csv", "line 4002, column id"})
		if tasks := workInvocations() - before; tasks > 3 {
			t.Errorf("%d invocations for two ranges and at most one repair", tasks)
		}
	})

	step("the sweep loads what was missed or is owed, and leaves bad data alone", func(t *testing.T) {
		upload(t, "sensors/missed.csv", csvFile("missed", 10))
		c.uploadEvents(t) // and loses them
		wantFiles(t, sweep(t, firstQuery), 2, 3, 0)
		wantRows(t, map[string]int{"small": 20, "large": 2000, "missed": 10})
		c.wantAlerts(t)
	})

	step("reprocessing applies a new query", func(t *testing.T) {
		if _, said := c.reprocess(t, 2); !strings.Contains(said, "run cdk deploy first") {
			t.Errorf("before the deployment, the command said %q", said)
		}
		c.deploy(t, pipelineFile(threeAccounts, secondQuery))
		result, said := c.reprocess(t, 1)
		wantFiles(t, result, 3, 0, 2)
		if len(result.Failures) != 2 || result.Written != 1030 || !strings.Contains(said, "failed: s3://landing/sensors/bad.csv") {
			t.Errorf("got %+v and %q", result, said)
		}
		wantRows(t, map[string]int{"small": 20, "large": 1000, "missed": 10})
		wantCatalog(t, "tag", "id", "note", "twice")
		result, _ = c.reprocess(t, 0, "--match", "missed.*", "--force")
		wantFiles(t, result, 1, 0, 0)
		result, _ = c.reprocess(t, 0, "--match", "nothing/**")
		wantFiles(t, result, 0, 0, 0)
	})

	t.Run("three accounts' policies allow every request, and no more", func(t *testing.T) { checkThreeAccounts(t, c) })
	t.Run("so do one account's", func(t *testing.T) { checkOneAccount(t, c) })
}
