package infra

import (
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
)

// explainFindings tells cdk-nag why some of its rules do not apply, for apps that run it.
func (p *Pipeline) explainFindings() {
	const keysBelow = "A wildcard stands for the keys below one prefix, or the executions of one machine."
	for _, function := range p.Functions {
		suppressWildcards(function.Role(), keysBelow)
	}
	for _, role := range p.foreignRoles {
		suppressWildcards(role, keysBelow)
	}
	for _, machine := range []constructs.Construct{p.LoadMachine, p.ReprocessMachine} {
		suppressWildcards(machine, "Wildcards stand for a function's versions, a machine's executions and the work "+
			"bucket's keys. Log delivery takes no resource.")
		suppress(machine, "AwsSolutions-SF1", "Errors are logged. Logging every transition would repeat the run's history.")
		suppress(machine, "AwsSolutions-SF2", "X-Ray is billed by the trace, and the run's history already times every step.")
	}
	for _, child := range *awscdk.Stack_Of(p.SourceBucket).Node().Children() {
		if strings.HasPrefix(*child.Node().Id(), "BucketNotificationsHandler") {
			suppress(child, "AwsSolutions-IAM4", "The CDK's own function for bucket notifications logs through the managed policy.")
		}
	}
}

func suppress(scope constructs.IConstruct, rule, reason string) {
	cdknag.NagSuppressions_AddResourceSuppressions(scope, &[]*cdknag.NagPackSuppression{{Id: &rule, Reason: &reason}}, jsii.Bool(true))
}

// suppressWildcards covers resources only, so a wildcard action is still a finding.
func suppressWildcards(scope constructs.IConstruct, reason string) {
	cdknag.NagSuppressions_AddResourceSuppressions(scope, &[]*cdknag.NagPackSuppression{{
		Id: str("AwsSolutions-IAM5"), Reason: &reason, AppliesTo: &[]any{cdknag.RegexAppliesTo{Regex: str("/^Resource::/")}},
	}}, jsii.Bool(true))
}
