package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sluice-data/sluice/infra/blueprint"
	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/store/s3"
)

const (
	repository    = "../.."
	region        = "us-east-1"
	ownAccount    = "123456789012" // moto's default, which its interpreter uses
	sourceAccount = "111111111111"
	outputAccount = "222222222222"
)

var names = deployment.NamesOf("sensors")

// cloud is moto with the stacks deployed in it, and the functions running under the emulator.
type cloud struct {
	root     *testing.T // servers live as long as it does
	front    *front
	endpoint string
	binaries string
	sluice   string                       // the command
	outputs  map[string]map[string]string // by stack
	stacks   []*template                  // own, source, output
	logs     *os.File
	alerts   string // the URL of a queue that subscribes to the topic
}

func newCloud(t *testing.T) *cloud {
	c := &cloud{root: t, binaries: t.TempDir(), sluice: filepath.Join(t.TempDir(), "sluice")}
	c.front = &front{sessions: map[string]string{}, invoked: map[deployment.Function]int{}}
	c.endpoint = c.front.listen(t, "")
	testenv.Server{Endpoint: c.endpoint}.Setenv(t)
	python, frontPort := testenv.Tool(t, "moto/bin/python"), c.endpoint[strings.LastIndex(c.endpoint, ":")+1:]
	moto, err := url.Parse(testenv.Serve(t, func(port string) *exec.Cmd {
		return exec.Command(python, "testdata/run_moto.py", port, frontPort)
	}).Endpoint)
	must(t, err)
	c.front.with(func() { c.front.moto = moto })

	c.logs, err = os.Create(filepath.Join(t.TempDir(), "functions.log"))
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the functions' log:\n%s", strings.Join(c.logLines(t), "\n"))
		}
		_ = c.logs.Close()
	})

	run(t, nil, "go", blueprint.BuildArgs(c.binaries)...)
	run(t, nil, "go", "build", "-ldflags=-s -w", "-o", c.sluice, "./cmd/sluice")
	for _, account := range []string{ownAccount, sourceAccount, outputAccount} {
		c.cdk(t, account, "bootstrap", "--app", "", "aws://"+account+"/"+region)
	}
	return c
}

func run(t *testing.T, env []string, name string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = repository, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

// admin is how the test acts in an account. Moto lets anyone assume any role.
func admin(account string) s3.Options {
	if account == ownAccount {
		return s3.Options{}
	}
	return s3.Options{RoleARN: "arn:aws:iam::" + account + ":role/admin"}
}

func config(t *testing.T, account string) aws.Config {
	cfg, err := s3.LoadConfig(t.Context(), admin(account))
	must(t, err)
	return cfg
}

func (c *cloud) cdk(t *testing.T, account string, args ...string) {
	t.Helper()
	keys, err := config(t, account).Credentials.Retrieve(t.Context())
	must(t, err)
	run(t, append(testenv.CDKEnv(t),
		"AWS_ACCESS_KEY_ID="+keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+keys.SecretAccessKey, "AWS_SESSION_TOKEN="+keys.SessionToken,
		// With an address in place of the name, moto misreads the template's URL.
		"AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION="+strings.Replace(c.endpoint, "127.0.0.1", "localhost", 1),
	), testenv.Tool(t, "npm/node_modules/.bin/cdk"), append([]string{"--no-notices", "--no-version-reporting"}, args...)...)
}

func savePipeline(t *testing.T, text string) (path string) {
	path = filepath.Join(t.TempDir(), "sensors.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// synth runs the app of cdk.json, and returns the folder of the cloud assembly.
func (c *cloud) synth(t *testing.T, pipeline string) string {
	file, assembly := savePipeline(t, pipeline), c.root.TempDir()
	c.cdk(t, ownAccount, "synth", "--quiet", "--output", assembly, "-c", "spec="+file, "-c", "binaries="+c.binaries, "-c", "split_size=64KiB")
	return assembly
}

// deploy deploys a pipeline, does what moto's CloudFormation leaves out, and starts the functions.
func (c *cloud) deploy(t *testing.T, pipeline string) {
	assembly := c.synth(t, pipeline)

	// Moto's event source mapping would swallow the messages. deliver takes its place.
	var own map[string]map[string]any
	readJSON(t, templatePath(assembly, names.Stack), &own)
	maps.DeleteFunc(own["Resources"], func(_ string, r any) bool {
		return r.(map[string]any)["Type"] == "AWS::Lambda::EventSourceMapping"
	})
	must(t, os.WriteFile(templatePath(assembly, names.Stack), []byte(asJSON(own)), 0o644))

	outputs := filepath.Join(t.TempDir(), "outputs.json")
	c.cdk(t, ownAccount, "deploy", "--all", "--app", assembly, "--require-approval", "never", "--outputs-file", outputs,
		"--method", "direct", "--no-previous-parameters") // moto's change sets lose outputs, and its stacks their parameters
	readJSON(t, outputs, &c.outputs)
	c.stacks = []*template{
		readTemplate(t, assembly, names.Stack, ownAccount, c.outputs[names.Stack]),
		readTemplate(t, assembly, names.SourceStack(), sourceAccount, nil),
		readTemplate(t, assembly, names.OutputStack(), outputAccount, nil),
	}

	client := awss3.NewFromConfig(config(t, sourceAccount), func(o *awss3.Options) { o.UsePathStyle = true })
	for _, bucket := range c.stacks[1].all(t, "AWS::S3::Bucket") {
		if bucket.NotificationConfiguration.EventBridgeConfiguration.EventBridgeEnabled {
			_, err := client.PutBucketNotificationConfiguration(t.Context(), &awss3.PutBucketNotificationConfigurationInput{
				Bucket:                    &bucket.BucketName,
				NotificationConfiguration: &s3types.NotificationConfiguration{EventBridgeConfiguration: &s3types.EventBridgeConfiguration{}},
			})
			must(t, err)
		}
	}
	c.startFunctions(t, assembly)
}

// startFunctions runs the very assets of the assembly, with the template's environment.
func (c *cloud) startFunctions(t *testing.T, assembly string) {
	emulator := testenv.Tool(t, testenv.EmulatorTool)
	slots := map[deployment.Function]chan string{}
	for _, lambda := range c.stacks[0].all(t, "AWS::Lambda::Function") {
		function := deployment.Function(strings.TrimPrefix(lambda.FunctionName, names.Stack+"-"))
		env := append(testenv.Server{Endpoint: c.front.listen(c.root, function)}.Env(),
			fmt.Sprint("AWS_LAMBDA_FUNCTION_TIMEOUT=", lambda.Timeout))
		for name, value := range lambda.Environment.Variables {
			env = append(env, name+"="+value)
		}
		bootstrap := filepath.Join(assembly, "asset."+strings.TrimSuffix(lambda.Code.S3Key, ".zip"), "bootstrap")
		slots[function] = make(chan string, 2)
		for range cap(slots[function]) {
			slots[function] <- testenv.Serve(c.root, func(port string) *exec.Cmd {
				cmd, err := testenv.Emulator(emulator, "127.0.0.1:"+port, bootstrap)
				must(t, err)
				cmd.Env, cmd.Stdout = env, c.logs
				return cmd
			}).Endpoint
		}
	}
	c.front.with(func() { c.front.slots = slots })
}

// logLines returns what the functions have logged, without the emulator's own lines.
func (c *cloud) logLines(t *testing.T) (lines []string) {
	text, err := os.ReadFile(c.logs.Name())
	must(t, err)
	for line := range strings.SplitSeq(string(text), "\n") {
		if strings.HasPrefix(line, "{") {
			lines = append(lines, line)
		}
	}
	return lines
}

func (c *cloud) subscribe(t *testing.T) {
	queue, err := sqs.NewFromConfig(config(t, ownAccount)).CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("alerts")})
	must(t, err)
	_, err = sns.NewFromConfig(config(t, ownAccount)).Subscribe(t.Context(), &sns.SubscribeInput{
		TopicArn: new(c.stacks[0].output(t, "AlertsArn")), Protocol: new("sqs"),
		Endpoint:   new("arn:aws:sqs:" + region + ":" + ownAccount + ":alerts"),
		Attributes: map[string]string{"RawMessageDelivery": "true"},
	})
	must(t, err)
	c.alerts = *queue.QueueUrl
}

// drain empties a queue.
func drain(t *testing.T, queue string) (messages []events.SQSMessage) {
	client := sqs.NewFromConfig(config(t, ownAccount))
	for {
		out, err := client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &queue})
		must(t, err)
		if len(out.Messages) == 0 {
			return messages
		}
		m := out.Messages[0]
		messages = append(messages, events.SQSMessage{EventSource: "aws:sqs", MessageId: *m.MessageId, Body: *m.Body})
		_, err = client.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: &queue, ReceiptHandle: m.ReceiptHandle})
		must(t, err)
	}
}

// uploadEvents takes the events that have reached the pipeline's queue.
func (c *cloud) uploadEvents(t *testing.T) []events.SQSMessage {
	messages := drain(t, c.stacks[0].output(t, "QueueUrl"))
	if len(messages) == 0 {
		t.Fatal("no event reached the queue")
	}
	return messages
}

// deliver gives messages to dispatch as one batch, and fails if it wants any retried.
func (c *cloud) deliver(t *testing.T, messages []events.SQSMessage) {
	t.Helper()
	c.dispatch(t, []byte(asJSON(events.SQSEvent{Records: messages})))
}

func (c *cloud) dispatch(t *testing.T, payload []byte) {
	t.Helper()
	answer, err := c.front.invoke(deployment.Dispatch, bytes.NewReader(payload))
	must(t, err)
	var response map[string][]any
	if json.Unmarshal(answer, &response) != nil || len(response["batchItemFailures"]) > 0 {
		t.Fatalf("dispatch answered %s", answer)
	}
}

// loads waits for the load machine's executions to end, and counts them by status.
func (c *cloud) loads(t *testing.T) map[sfntypes.ExecutionStatus]int {
	client := sfn.NewFromConfig(config(t, ownAccount))
	machine := "arn:aws:states:" + region + ":" + ownAccount + ":stateMachine:" + names.LoadMachine()
	for ; ; time.Sleep(200 * time.Millisecond) {
		out, err := client.ListExecutions(t.Context(), &sfn.ListExecutionsInput{StateMachineArn: &machine})
		must(t, err)
		count := map[sfntypes.ExecutionStatus]int{}
		for _, execution := range out.Executions {
			count[execution.Status]++
		}
		if count[sfntypes.ExecutionStatusRunning] == 0 {
			return count
		}
	}
}
