// Package infra is the CDK construct that deploys a pipeline file:
//
//	pipeline, err := infra.NewPipeline(stack, "Sensors", infra.Props{File: "sensors.yaml"})
//
// It builds the functions with the go command while synthesizing, and needs no Docker.
package infra

import (
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cloudwatch "github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	sfn "github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice-data/sluice/infra/blueprint"
	"github.com/sluice-data/sluice/internal/deployment"
)

// Pipeline is a deployed pipeline. Its fields are what it made, for an app to build on.
type Pipeline struct {
	constructs.Construct

	SourceBucket, OutputBucket awss3.IBucket
	// WorkBucket holds the state machines' tasks and results.
	WorkBucket awss3.Bucket
	// Queue takes upload events. Others may send S3 events to it too, bare or through SNS.
	Queue, DeadLetterQueue awssqs.Queue
	// Functions are keyed by name: dispatch, advance, work, list and batch.
	Functions                     map[string]awslambda.Function
	LoadMachine, ReprocessMachine sfn.StateMachine
	// Topic gets the alarms and a message for each failed file.
	Topic     awssns.Topic
	Alarms    []cloudwatch.Alarm
	Dashboard cloudwatch.Dashboard
	// SourceStack and OutputStack hold what belongs in another account or Region. They stand beside
	// the construct's own stack, and are nil when not needed.
	SourceStack, OutputStack awscdk.Stack

	settings     settings
	names        deployment.Names
	topicKey     awskms.Key
	machineLogs  awslogs.LogGroup
	foreignRoles map[string]awsiam.Role // by ARN
}

// NewPipeline deploys props.File. A pipeline that names a role or a Region needs a stack whose
// account and Region are known.
func NewPipeline(scope constructs.Construct, id string, props Props) (*Pipeline, error) {
	settings, err := readSettings(props, awscdk.Stack_Of(scope))
	if err != nil {
		return nil, err
	}
	code, err := os.MkdirTemp("", "sluice-functions-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(code) // the CDK copies an asset as soon as it is declared
	if err := bundle(code, props.Binaries, settings.text); err != nil {
		return nil, err
	}

	p := &Pipeline{
		Construct:    constructs.NewConstruct(scope, &id),
		Functions:    map[string]awslambda.Function{},
		settings:     settings,
		names:        deployment.NamesOf(settings.Name),
		foreignRoles: map[string]awsiam.Role{},
	}
	p.addBuckets()
	p.addTopic()
	for _, f := range deployment.Functions {
		p.addFunction(f, code)
	}
	p.machineLogs = p.logGroup(p.Construct, "MachineLogs")
	p.addLoadMachine()
	p.addReprocessMachine()
	p.addQueue()
	p.addUploadEvents()
	p.addSweep()
	p.grantAccess()
	p.addAlarms()
	p.addDashboard()
	p.explainFindings()

	awscdk.Tags_Of(p.ReprocessMachine).Add(str(deployment.DigestTag), str(deployment.Digest(settings.Pipeline)), nil)
	output(p.Construct, "ReprocessArn", p.ReprocessMachine.StateMachineArn(), "Start it with {} to load the files that are already there")
	output(p.Construct, "AlertsArn", p.Topic.TopicArn(), "Subscribe for alarms and failed files")
	output(p.Construct, "QueueUrl", p.Queue.QueueUrl(), "Takes upload events")
	output(p.Construct, "DeadLettersArn", p.DeadLetterQueue.QueueArn(), "Holds the events that failed five times")
	output(p.Construct, "WorkBucketName", p.WorkBucket.BucketName(), "Holds tasks and results for two weeks")
	return p, nil
}

func (p *Pipeline) addFunction(f deployment.Function, code string) {
	scope := constructs.NewConstruct(p.Construct, str(string(f)))
	environment := map[string]*string{}
	for name, value := range (blueprint.Environment{
		FileName: filepath.Base(p.settings.File), Epoch: p.settings.epoch, SplitSize: p.settings.SplitSize,
		WorkBucket: *p.WorkBucket.BucketName(), Topic: *p.Topic.TopicArn(),
	}).Variables() {
		environment[name] = &value
	}
	logs := p.logGroup(scope, "Logs")
	role := awsiam.NewRole(scope, str("Role"), &awsiam.RoleProps{
		RoleName:  str(p.names.Role(f, *p.stack().Region())), // known in advance, so that other accounts can trust it
		AssumedBy: awsiam.NewServicePrincipal(str("lambda.amazonaws.com"), nil),
	})
	logs.GrantWrite(role)
	p.Functions[string(f)] = awslambda.NewFunction(scope, str("Function"), &awslambda.FunctionProps{
		FunctionName: str(p.names.Function(f)),
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Architecture: awslambda.Architecture_ARM_64(),
		Handler:      str("bootstrap"),
		Code:         awslambda.Code_FromAsset(str(filepath.Join(code, string(f))), nil),
		MemorySize:   jsii.Number(int(p.settings.Deploy.Memory)),
		Timeout:      duration(blueprint.Timeout(f)),
		Environment:  &environment,
		Role:         role,
		LogGroup:     logs,
	})
}

func (p *Pipeline) logGroup(scope constructs.Construct, id string) awslogs.LogGroup {
	return awslogs.NewLogGroup(scope, &id, &awslogs.LogGroupProps{
		Retention:     p.settings.LogRetention,
		RemovalPolicy: awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE,
	})
}

func (p *Pipeline) stack() awscdk.Stack { return awscdk.Stack_Of(p.Construct) }

func output(scope constructs.Construct, id string, value *string, description string) {
	awscdk.NewCfnOutput(scope, &id, &awscdk.CfnOutputProps{Value: value, Description: &description})
}

func duration(d time.Duration) awscdk.Duration {
	return awscdk.Duration_Seconds(jsii.Number(d.Seconds()))
}

func str(s string) *string { return &s }
