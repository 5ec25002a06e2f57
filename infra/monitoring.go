package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	cloudwatch "github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice-data/sluice/internal/deployment"
)

// addTopic makes the topic for alarms and failed files. It has a key of its own because messages
// quote bad values, and alarms cannot use the key that AWS manages.
func (p *Pipeline) addTopic() {
	p.topicKey = awskms.NewKey(p.Construct, str("AlertsKey"), &awskms.KeyProps{
		EnableKeyRotation: jsii.Bool(true),
		RemovalPolicy:     awscdk.RemovalPolicy_DESTROY,
	})
	p.Topic = awssns.NewTopic(p.Construct, str("Alerts"), &awssns.TopicProps{MasterKey: p.topicKey, EnforceSSL: jsii.Bool(true)})

	// Requiring TLS replaces the topic's default policy, which is what lets alarms publish.
	fromAlarms := func(statement awsiam.PolicyStatement) awsiam.PolicyStatement {
		statement.AddServicePrincipal(str("cloudwatch.amazonaws.com"), nil)
		statement.AddCondition(str("StringEqualsIfExists"), map[string]string{"aws:SourceAccount": *p.stack().Account()})
		return statement
	}
	p.Topic.AddToResourcePolicy(fromAlarms(allow([]string{"sns:Publish"}, *p.Topic.TopicArn())))
	p.topicKey.AddToResourcePolicy(fromAlarms(allow([]string{"kms:Decrypt", "kms:GenerateDataKey*"}, "*")), nil)

	if email := p.settings.Deploy.AlarmEmail; email != "" {
		awssns.NewSubscription(p.Construct, str("AlarmEmail"), &awssns.SubscriptionProps{
			Topic: p.Topic, Protocol: awssns.SubscriptionProtocol_EMAIL, Endpoint: str(email),
		})
	}
}

func (p *Pipeline) addAlarms() {
	// A load that could not even report its failure shows only as a failed execution.
	failed := cloudwatch.NewMathExpression(&cloudwatch.MathExpressionProps{
		Expression: str("FILL(files, 0) + FILL(executions, 0)"),
		UsingMetrics: &map[string]cloudwatch.IMetric{
			"files":      p.metric(deployment.MetricFilesFailed, "Sum"),
			"executions": p.LoadMachine.MetricFailed(nil),
		},
	})
	p.alarm("FileFailed", failed, 1, "A file failed to load. See: sluice status SPEC --failed")
	p.alarm("DeadLetters", p.DeadLetterQueue.MetricApproximateNumberOfMessagesVisible(nil), 1,
		"Upload events are in the dead-letter queue. Find the cause in the dispatch log, then redrive them.")
	p.alarm("QueueBehind", p.Queue.MetricApproximateAgeOfOldestMessage(nil), 3600,
		"An upload event has waited for an hour. Look for errors in the dispatch log, or raise max_concurrency.")
	p.alarm("ReprocessFailed", p.ReprocessMachine.MetricFailed(nil), 1,
		"A sweep or a reprocessing run failed. The execution's cause says why.")
}

func (p *Pipeline) alarm(id string, metric cloudwatch.IMetric, threshold float64, description string) {
	alarm := cloudwatch.NewAlarm(p.Construct, str(id), &cloudwatch.AlarmProps{
		AlarmDescription:  str(description),
		Metric:            metric,
		Threshold:         &threshold,
		EvaluationPeriods: jsii.Number(1),
		TreatMissingData:  cloudwatch.TreatMissingData_NOT_BREACHING,
	})
	alarm.AddAlarmAction(awscloudwatchactions.NewSnsAction(p.Topic))
	p.Alarms = append(p.Alarms, alarm)
}

func (p *Pipeline) addDashboard() {
	var errors, throttles []cloudwatch.IMetric
	for _, f := range deployment.Functions {
		label := &cloudwatch.MetricOptions{Label: str(string(f))}
		errors = append(errors, p.Functions[string(f)].MetricErrors(label))
		throttles = append(throttles, p.Functions[string(f)].MetricThrottles(label))
	}
	graph := func(title string, metrics ...cloudwatch.IMetric) cloudwatch.IWidget {
		return cloudwatch.NewGraphWidget(&cloudwatch.GraphWidgetProps{Title: str(title), Left: &metrics})
	}
	sum := func(name string) cloudwatch.IMetric { return p.metric(name, "Sum") }

	p.Dashboard = cloudwatch.NewDashboard(p.Construct, str("Dashboard"), &cloudwatch.DashboardProps{
		DashboardName: str(p.names.Stack + "-" + *p.stack().Region()),
	})
	p.Dashboard.AddWidgets(
		graph("Files", sum(deployment.MetricFilesPublished), sum(deployment.MetricFilesFailed)),
		graph("Rows", sum(deployment.MetricRowsWritten), sum(deployment.MetricRowsRejected)),
		graph("Bytes loaded", sum(deployment.MetricSourceBytes)),
		graph("Seconds from upload to table", p.metric(deployment.MetricLag, "p50"), p.metric(deployment.MetricLag, "Maximum")),
		graph("Waiting events", p.Queue.MetricApproximateNumberOfMessagesVisible(&cloudwatch.MetricOptions{Label: str("queue")}),
			p.DeadLetterQueue.MetricApproximateNumberOfMessagesVisible(&cloudwatch.MetricOptions{Label: str("dead letters")})),
		graph("Large files", p.LoadMachine.MetricStarted(nil), p.LoadMachine.MetricSucceeded(nil), p.LoadMachine.MetricFailed(nil)),
		graph("Function errors", errors...),
		graph("Function throttles", throttles...),
	)
}

func (p *Pipeline) metric(name, statistic string) cloudwatch.IMetric {
	return cloudwatch.NewMetric(&cloudwatch.MetricProps{
		Namespace:     str(deployment.MetricNamespace),
		MetricName:    str(name),
		DimensionsMap: &map[string]*string{deployment.MetricDimension: str(p.settings.Name)},
		Statistic:     str(statistic),
	})
}
