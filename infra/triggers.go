package infra

import (
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	targets "github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambdaeventsources"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice-data/sluice/infra/blueprint"
	"github.com/sluice-data/sluice/internal/deployment"
)

func (p *Pipeline) addQueue() {
	props := awssqs.QueueProps{
		Encryption:      awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:      jsii.Bool(true),
		RetentionPeriod: duration(14 * day),
	}
	p.DeadLetterQueue = awssqs.NewQueue(p.Construct, str("DeadLetterQueue"), &props)
	props.VisibilityTimeout = duration(6 * blueprint.Timeout(deployment.Dispatch))
	props.DeadLetterQueue = &awssqs.DeadLetterQueue{Queue: p.DeadLetterQueue, MaxReceiveCount: jsii.Number(5)}
	p.Queue = awssqs.NewQueue(p.Construct, str("Queue"), &props)

	p.Functions[string(deployment.Dispatch)].AddEventSource(awslambdaeventsources.NewSqsEventSource(p.Queue, &awslambdaeventsources.SqsEventSourceProps{
		ReportBatchItemFailures: jsii.Bool(true),
		MaxConcurrency:          jsii.Number(p.settings.fileConcurrency()),
	}))
}

func (p *Pipeline) addUploadEvents() {
	if !p.getsEvents() {
		return
	}
	props := &awsevents.RuleProps{
		EventPattern: p.uploads(),
		Targets:      &[]awsevents.IRuleTarget{targets.NewSqsQueue(p.Queue, nil)},
	}
	if !p.isElsewhere(p.settings.Source.Access) {
		awsevents.NewRule(p.Construct, str("Uploads"), props)
		return
	}
	// The rule names the bus in plain text, because moto cannot resolve a reference to one.
	props.EventBus = awsevents.EventBus_FromEventBusArn(p.Construct, str("NamedBus"), str(p.busARN()))
	awsevents.NewRule(p.Construct, str("Uploads"), props).Node().AddDependency(p.forwardUploads())
}

func (p *Pipeline) busARN() string {
	return p.arn("events", *p.stack().Region(), *p.stack().Account(), "event-bus/"+p.names.Stack)
}

func (p *Pipeline) uploads() *awsevents.EventPattern {
	source := p.settings.Source.URL
	detail := map[string]any{"bucket": map[string][]string{"name": {source.Bucket}}}
	if source.Key != "" {
		// AWS does not document whether EventBridge encodes keys, so both spellings match.
		var keys []any
		for _, key := range slices.Compact([]string{source.Key, strings.ReplaceAll(url.QueryEscape(source.Key), "%2F", "/")}) {
			keys = append(keys, map[string]string{"prefix": key})
		}
		detail["object"] = map[string]any{"key": keys}
	}
	return &awsevents.EventPattern{
		Source:     jsii.Strings("aws.s3"),
		DetailType: jsii.Strings("Object Created", "Object Restore Completed"),
		Detail:     &detail,
	}
}

// forwardUploads carries events from the default bus of the bucket's account and Region to a bus
// of the pipeline's own, which takes them from the forwarding role alone.
func (p *Pipeline) forwardUploads() awsevents.EventBus {
	access, there := p.settings.Source.Access, p.sourceScope()
	bus := awsevents.NewEventBus(p.Construct, str("Bus"), &awsevents.EventBusProps{EventBusName: str(p.names.Stack)})
	busARN, roleName := p.busARN(), p.names.Role("events", *p.stack().Region())

	accept := allow([]string{"events:PutEvents"}, busARN)
	accept.SetSid(str(roleName))
	accept.AddAwsAccountPrincipal(str(p.accountOf(access)))
	accept.AddCondition(str("ArnEquals"), map[string]string{"aws:PrincipalArn": p.arn("iam", "", p.accountOf(access), "role/"+roleName)})
	bus.AddToResourcePolicy(accept)

	role := awsiam.NewRole(there, str("Forwarder"), &awsiam.RoleProps{
		RoleName:  &roleName,
		AssumedBy: awsiam.NewServicePrincipal(str("events.amazonaws.com"), nil),
	})
	awsevents.NewRule(there, str("Forward"), &awsevents.RuleProps{
		EventPattern: p.uploads(),
		Targets: &[]awsevents.IRuleTarget{
			targets.NewEventBus(awsevents.EventBus_FromEventBusArn(there, str("PipelineBus"), &busARN), &targets.EventBusProps{Role: role}),
		},
	})
	p.SourceStack.AddStackDependency(p.stack(), str("it forwards events to that stack's bus"))
	return bus
}

func (p *Pipeline) addSweep() {
	awsevents.NewRule(p.Construct, str("Sweep"), &awsevents.RuleProps{
		Schedule: awsevents.Schedule_Rate(duration(p.settings.SweepEvery)),
		Targets: &[]awsevents.IRuleTarget{targets.NewSfnStateMachine(p.ReprocessMachine, &targets.SfnStateMachineProps{
			Input: awsevents.RuleTargetInput_FromObject(map[string]bool{"sweep": true}),
		})},
	})
}
