package infra_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/cxapi"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/sluice-data/sluice/infra"
	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
)

// pipelines are deployed side by side, each in a stack Sluice-NAME. Only "fresh" does not know its
// account.
var pipelines = map[string]string{
	"fresh": `
source: {url: s3://landing/sensors/}
output: {url: s3://lake/sensors/}
catalog: {database: lake}
deploy: {create_buckets: [source, output], alarm_email: ops@example.com}
# ` + strings.Repeat("longer than Lambda's environment ", 200),
	"existing": `
source: {url: "s3://landing/d=1", region: eu-west-1}
output: {url: s3://lake/t/}`,
	"across": `
source: {url: s3://landing/in/, role_arn: "arn:aws:iam::111111111111:role/data/reader", external_id: for-reading, kms_key_arn: "arn:aws:kms:us-east-1:111111111111:key/landing"}
output: {url: s3://lake/out/, role_arn: "arn:aws:iam::222222222222:role/writer"}
catalog: {database: lake}
deploy: {create_buckets: [output]}`,
	"shared": `
source: {url: s3://both/in/, role_arn: "arn:aws:iam::111111111111:role/both", external_id: one}
output: {url: s3://both/out/, role_arn: "arn:aws:iam::111111111111:role/both", external_id: two}
deploy: {create_buckets: [source, output]}`,
	"public": `
source: {url: s3://open-data/, anonymous: true}
output: {url: s3://lake/open/}`,
}

type template struct {
	Resources map[string]struct {
		Type, DeletionPolicy string
		Properties           json.RawMessage
	}
	Outputs json.RawMessage
}

// of returns the properties of the resources of one type, as compact JSON.
func (tp template) of(kind string) (found []string) {
	for _, r := range tp.Resources {
		if r.Type == kind {
			var compact bytes.Buffer
			_ = json.Compact(&compact, r.Properties) // it has been parsed
			found = append(found, compact.String())
		}
	}
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setUp returns an app, and props whose executables are empty files: building them takes a minute.
func setUp(t *testing.T) (awscdk.App, func(name, text string) infra.Props) {
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the CDK needs node on PATH") // jsii looks for it before any test runs
	}
	for _, pair := range testenv.CDKEnv(t) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	var config struct{ Context map[string]any }
	data, err := os.ReadFile("../cdk.json")
	must(t, err)
	must(t, json.Unmarshal(data, &config))
	dir := t.TempDir()
	for _, f := range deployment.Functions {
		must(t, os.WriteFile(filepath.Join(dir, string(f)), nil, 0o600))
	}
	return awscdk.NewApp(&awscdk.AppProps{Outdir: new(t.TempDir()), Context: &config.Context}), func(name, text string) infra.Props {
		file := filepath.Join(dir, name+".yaml")
		must(t, os.WriteFile(file, []byte(text), 0o600))
		return infra.Props{File: file, Binaries: dir}
	}
}

func TestMain(m *testing.M) {
	defer jsii.Close()
	m.Run()
}

func TestStacks(t *testing.T) {
	app, props := setUp(t)
	for name, text := range pipelines {
		env := &awscdk.Environment{Account: new("123456789012"), Region: new("us-east-1")}
		if name == "fresh" {
			env = nil
		}
		_, err := infra.NewPipeline(awscdk.NewStack(app, new("Sluice-"+name), &awscdk.StackProps{Env: env}), "Pipeline", props(name, text))
		must(t, err)
	}
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	assembly := app.Synth(nil)

	stacks := map[string]template{}
	var files, placed []string
	for _, stack := range *assembly.Stacks() {
		var tp template
		data, err := os.ReadFile(*stack.TemplateFullPath())
		must(t, err)
		must(t, json.Unmarshal(data, &tp))
		if bytes.Contains(data, []byte("$jsii")) {
			t.Errorf("a Go map reached %s unconverted", *stack.StackName())
		}
		name := strings.TrimPrefix(*stack.StackName(), "Sluice-")
		stacks[name], files = tp, append(files, *stack.TemplateFullPath())
		if strings.Contains(name, "-") {
			placed = append(placed, name+" "+*stack.Environment().Name)
		}
	}

	t.Run("other accounts and Regions get stacks of their own", func(t *testing.T) {
		slices.Sort(placed)
		if want := []string{
			"across-Output aws://222222222222/us-east-1", "across-Source aws://111111111111/us-east-1",
			"existing-Source aws://123456789012/eu-west-1", "shared-Source aws://111111111111/us-east-1",
		}; !slices.Equal(placed, want) {
			t.Errorf("got %q, want %q", placed, want)
		}
	})
	t.Run("cdk-nag", func(t *testing.T) {
		for _, stack := range *assembly.Stacks() {
			for _, message := range *stack.Messages() {
				//nolint:staticcheck // deprecated, but it is the type that Messages returns
				if message.Level != cxapi.SynthesisMessageLevel_INFO {
					t.Errorf("%s: %v", *message.Id, message.Entry.Data)
				}
			}
		}
	})
	t.Run("cfn-lint", func(t *testing.T) {
		// W3005: the CDK writes DependsOn where a reference already implies it.
		check(t, testenv.Tool(t, "cfn-lint/bin/python"), append([]string{"-W", "ignore", "-c",
			"from cfnlint.runner import main; main()", "--ignore-checks", "W3005", "-t"}, files...)...)
	})
	t.Run("asl-validator", func(t *testing.T) {
		machines := stacks["fresh"].of("AWS::StepFunctions::StateMachine")
		if len(machines) != 2 {
			t.Fatalf("%d state machines", len(machines))
		}
		for _, machine := range machines {
			check(t, testenv.Tool(t, "npm/node_modules/.bin/asl-validator"), "--json-definition", definition(t, machine))
		}
	})
	t.Run("the load machine has the states that the cost model counts", func(t *testing.T) {
		machines := stacks["fresh"].of("AWS::StepFunctions::StateMachine")
		load := slices.IndexFunc(machines, func(machine string) bool { return strings.Contains(machine, "EachTask") })
		checkStates(t, definition(t, machines[load]))
	})
	t.Run("resources", func(t *testing.T) { checkResources(t, stacks) })
	t.Run("data outlives the stack", func(t *testing.T) {
		for name, stack := range stacks {
			for id, r := range stack.Resources {
				if r.Type == "AWS::S3::Bucket" && r.DeletionPolicy != "RetainExceptOnCreate" {
					t.Errorf("%s: %s is deleted with the stack", name, id)
				}
			}
		}
	})
	t.Run("the key's owner is told what to grant", func(t *testing.T) {
		if outputs := string(stacks["across-Source"].Outputs); !strings.Contains(outputs, "kms:Decrypt") || !strings.Contains(outputs, "role/data/reader") {
			t.Error(outputs)
		}
	})
}

func check(t *testing.T, tool string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), tool, args...)
	cmd.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// definition joins a state machine's definition, with stand-ins for its references.
func definition(t *testing.T, properties string) string {
	var machine struct {
		DefinitionString struct {
			Join []json.RawMessage `json:"Fn::Join"`
		}
	}
	var parts []json.RawMessage
	must(t, json.Unmarshal([]byte(properties), &machine))
	must(t, json.Unmarshal(machine.DefinitionString.Join[1], &parts))
	var joined strings.Builder
	for _, part := range parts {
		text := "aws"
		if bytes.Contains(part, []byte("Fn::GetAtt")) {
			text = "arn:aws:lambda:us-east-1:123456789012:function:f"
		}
		_ = json.Unmarshal(part, &text) // a reference keeps its stand-in
		joined.WriteString(text)
	}
	return joined.String()
}

func checkResources(t *testing.T, stacks map[string]template) {
	for _, want := range []struct {
		stack, kind string
		count       int
		holding     string // a regular expression
	}{
		// The defaults fit a new account, and no pipeline is too long.
		{"fresh", "Lambda::Function", 5, `"arm64".*"MemorySize":1769.*"provided.al2023"`},
		{"fresh", "Lambda::Function", 0, `ReservedConcurrentExecutions|longer than`},
		{"fresh", "Lambda::EventSourceMapping", 1, `ReportBatchItemFailures.*"MaximumConcurrency":4`},
		{"fresh", "StepFunctions::StateMachine", 1, `"MaxConcurrency\\":8`},
		{"fresh", "SQS::Queue", 1, `"maxReceiveCount":5.*"SqsManagedSseEnabled":true.*"VisibilityTimeout":720`},
		{"fresh", "S3::Bucket", 3, `AES256.*AbortIncompleteMultipartUpload.*"RestrictPublicBuckets":true`},
		{"fresh", "S3::Bucket", 1, `"landing".*"EventBridgeEnabled":true`},
		{"fresh", "S3::BucketPolicy", 3, `"aws:SecureTransport":"false"`},
		{"fresh", "Logs::LogGroup", 6, `"RetentionInDays":30`},
		{"fresh", "CloudWatch::Alarm", 4, `AlarmActions`},
		{"fresh", "SNS::TopicPolicy", 1, `cloudwatch.amazonaws.com`},
		{"fresh", "SNS::Subscription", 1, `ops@example.com`},
		{"fresh", "Events::Rule", 1, `rate\(1 hour\).*sweep`},

		// An existing bucket keeps its notifications.
		{"existing", "S3::Bucket", 1, ``},
		{"existing-Source", "Custom::S3BucketNotifications", 1, `"EventBridgeConfiguration":\{\}.*"Managed":false`},
		{"existing", "IAM::Policy", 5, `landing/d=1".*landing/d=1/\*"`},
		{"existing", "Events::Rule", 1, `"prefix":"d=1".*"prefix":"d%3D1"`},

		{"across", "Events::EventBusPolicy", 1, `111111111111:role/Sluice-across-us-east-1-events`},
		{"across", "IAM::Policy", 0, `:::landing|:::lake|glue:`},
		{"across-Source", "IAM::Role", 1, `"sts:ExternalId":"for-reading".*"Path":"/data/","RoleName":"reader"`},
		{"across-Source", "Events::Rule", 1, `123456789012:event-bus/Sluice-across`},
		{"across-Output", "S3::Bucket", 1, `"lake"`},

		{"shared-Source", "IAM::Role", 1, `"sts:ExternalId":"one".*"sts:ExternalId":"two"`},
		{"shared-Source", "S3::Bucket", 1, ``},

		{"public", "Custom::S3BucketNotifications", 0, ``},
		{"public", "IAM::Policy", 0, `open-data`},
	} {
		kind := want.kind
		if !strings.HasPrefix(kind, "Custom") {
			kind = "AWS::" + kind
		}
		all := stacks[want.stack].of(kind)
		pattern := regexp.MustCompile(want.holding)
		if got := slices.DeleteFunc(slices.Clone(all), func(r string) bool { return !pattern.MatchString(r) }); len(got) != want.count {
			t.Errorf("%s has %d of %s with %s, want %d:\n%.3000s", want.stack, len(got), kind, want.holding, want.count, strings.Join(all, "\n"))
		}
	}
}

func TestRefusals(t *testing.T) {
	app, props := setUp(t)
	const output = "output: {url: s3://lake/t/}\n"
	for i, c := range []struct{ text, operator, want string }{
		{output + "source: {url: data/}", "", "cannot reach local folders"},
		{output + "source: {url: s3://lake/}", "", "inside the source"},
		{output + "source: {url: s3://in/}\nname: " + strings.Repeat("n", 33), "", "set name to at most 32"},
		{output + "source: {url: s3://in/, role_arn: 'arn:aws:iam::111111111111:role/r'}", "", "set deploy.account"},
		{output + "source: {url: s3://in/}", "arn:aws:iam::123456789012:role/*", "not the ARN of a role or user"},
	} {
		given := props("p", c.text)
		given.Operators = strings.Fields(c.operator)
		_, err := infra.NewPipeline(awscdk.NewStack(app, new(fmt.Sprint("S", i)), nil), "Pipeline", given)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}
