package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/spec"
)

const reprocessedPipeline = "name: %s\nsource: {url: s3://landing/in/}\noutput: {url: s3://lake/t/}\n"

// deployMachine gives moto a pipeline's reprocessing machine, whose states start at First.
func deployMachine(t *testing.T, client *sfn.Client, name, states string) (pipelineFile string, machine *string) {
	pipelineFile = writeSpec(t, reprocessedPipeline, name)
	pipeline, err := spec.Load(pipelineFile)
	check(t, err)
	created, err := client.CreateStateMachine(t.Context(), &sfn.CreateStateMachineInput{
		Name: new(deployment.NamesOf(name).ReprocessMachine()), RoleArn: new("arn:aws:iam::123456789012:role/machine"),
		Definition: new(`{"StartAt": "First", "States": {` + states + `}}`),
		Tags:       []types.Tag{{Key: new(deployment.DigestTag), Value: new(deployment.Digest(pipeline))}},
	})
	check(t, err)
	return pipelineFile, created.StateMachineArn
}

func TestReprocess(t *testing.T) {
	python := testenv.Tool(t, "moto/bin/python")
	server := testenv.Serve(t, func(port string) *exec.Cmd { // a moto that runs its state machines
		return exec.Command(python, "../../infra/e2e/testdata/run_moto.py", port, port)
	})
	for _, name := range []string{"lake", "landing"} {
		putToMoto(t, server, name, nil)
	}
	putToMoto(t, server, "landing/in/a.csv", []byte("n,k\n1,x\n"))
	client, env := sfn.NewFromConfig(configFor(server)), server.Env()
	const succeed = `"First": {"Type": "Pass", "Result": {"published": 2, "unchanged": 1, "written": 1500}, "End": true}`

	t.Run("passes on the selection", func(t *testing.T) {
		pipeline, _ := deployMachine(t, client, "selects", succeed)
		output, _ := callSluice(t, env, 0, "reprocess", pipeline, "--json", "--match", "a/**", "--since", "2024-05-01",
			"--until", "2024-05-02T02:00:00+02:00", "--failed", "--force")
		var got reprocessed
		check(t, json.Unmarshal([]byte(output), &got))
		run, err := client.DescribeExecution(t.Context(), &sfn.DescribeExecutionInput{ExecutionArn: &got.Execution})
		check(t, err)
		const want = `{"match":"a/**","since":"2024-05-01T00:00:00Z","until":"2024-05-02T00:00:00Z","failed":true,"force":true}`
		if input := strings.ReplaceAll(*run.Input, " ", ""); input != want || got.Published != 2 {
			t.Errorf("the input %s gave %s", input, output)
		}
	})

	t.Run("sums up", func(t *testing.T) {
		pipeline, _ := deployMachine(t, client, "sums", succeed)
		output, _ := callSluice(t, env, 0, "reprocess", pipeline)
		wantAll(t, output, "3 files: 2 published, 1 unchanged, 0 failed", "Wrote 1,500 rows to s3://lake/t/")
	})

	t.Run("a failed file", func(t *testing.T) {
		pipeline, _ := deployMachine(t, client, "fails", fmt.Sprintf(`"First": {"Type": "Fail", "Error": %q, "Cause": %q}`,
			deployment.ErrorFileFailed, `{"published": 1, "failed": 3, "failures": [{"source": "s3://landing/in/b.csv", "error": "line 2"}]}`))
		output, messages := callSluice(t, env, 1, "reprocess", pipeline)
		wantAll(t, output, "4 files: 1 published, 0 unchanged, 3 failed")
		wantAll(t, messages, "failed: s3://landing/in/b.csv: line 2", "and 2 more")
	})

	t.Run("a broken machine", func(t *testing.T) {
		pipeline, _ := deployMachine(t, client, "breaks", `"First": {"Type": "Fail", "Error": "Lambda.Unknown", "Cause": "out of memory"}`)
		_, messages := callSluice(t, env, 1, "reprocess", pipeline)
		wantAll(t, messages, "ended as FAILED: Lambda.Unknown out of memory")
	})

	t.Run("starts nothing when refused or dry", func(t *testing.T) {
		pipeline, machine := deployMachine(t, client, "idle", succeed)
		output, _ := callSluice(t, env, 0, "reprocess", pipeline, "--dry-run")
		wantAll(t, output, "would load s3://landing/in/a.csv")
		for want, args := range map[string][]string{
			"differs from this file":       {writeSpec(t, reprocessedPipeline+"max_rejects: 1", "idle")},
			"Sluice-other is not deployed": {writeSpec(t, reprocessedPipeline, "other"), "--dry-run"},
			"sluice run --stale":           {"../../examples/sensors/pipeline.yaml"},
			"before --until":               {pipeline, "--since", "2024-05-02", "--until", "2024-05-01"},
		} {
			_, messages := callSluice(t, env, 2, append([]string{"reprocess"}, args...)...)
			wantAll(t, messages, want)
		}
		runs, err := client.ListExecutions(t.Context(), &sfn.ListExecutionsInput{StateMachineArn: machine})
		if check(t, err); len(runs.Executions) > 0 {
			t.Errorf("%d executions were started", len(runs.Executions))
		}
	})

	t.Run("shows progress, and leaves the stack going on Ctrl-C", func(t *testing.T) {
		pipeline, _ := deployMachine(t, client, "slow", `"First": {"Type": "Pass", "Result": [1, 2, 3], "Next": "Each"},
			"Each": {"Type": "Map", "Label": "Each", "MaxConcurrency": 1, "Next": "Linger", "ItemProcessor": {"StartAt": "Batch",
				"ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"}, "States": {"Batch": {"Type": "Pass", "End": true}}}},
			"Linger": {"Type": "Wait", "Seconds": 40, "End": true}`)
		cmd := exec.CommandContext(t.Context(), "sluice", "reprocess", pipeline)
		cmd.Env = append(os.Environ(), env...)
		stderr, err := cmd.StderrPipe()
		check(t, err)
		check(t, cmd.Start())
		var messages string
		for lines := bufio.NewScanner(stderr); lines.Scan(); messages += lines.Text() + "\n" {
			if strings.Contains(lines.Text(), "batches done") {
				check(t, cmd.Process.Signal(os.Interrupt))
			}
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitInterrupted {
			t.Errorf("ended with %v", err)
		}
		wantAll(t, messages, " of 3 batches done", "The stack goes on")
	})
}
