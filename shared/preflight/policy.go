package preflight

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/sluice-data/sluice/shared/store"
)

const (
	getObject    = "s3:GetObject"
	putObject    = "s3:PutObject"
	deleteObject = "s3:DeleteObject"
	abortUpload  = "s3:AbortMultipartUpload"
)

// statement is one statement of an IAM policy.
type statement struct {
	Effect    string
	Principal map[string]string `json:",omitempty"`
	Action    []string
	Resource  []string                       `json:",omitempty"`
	Condition map[string]map[string][]string `json:",omitempty"`
}

func allow(resources []string, actions ...string) statement {
	return statement{Effect: "Allow", Action: actions, Resource: resources}
}

// when returns a copy with a condition, whose operator the statement does not use yet.
func (s statement) when(operator, key string, values ...string) statement {
	conditions := map[string]map[string][]string{operator: {key: values}}
	maps.Copy(conditions, s.Condition)
	s.Condition = conditions
	return s
}

// to returns the statement as a resource's own policy has it. It goes by the ARN, as the stacks do,
// so it holds for a role that is made later or made again.
func (s statement) to(who principal) statement {
	s.Principal = map[string]string{"AWS": who.account}
	return s.when("ArnLike", "aws:PrincipalArn", who.patterns...)
}

// spell gives a heading and the statements, one a line, ready to paste into a policy's list.
func spell(heading string, statements ...statement) string {
	lines := make([]string, len(statements))
	for i, s := range statements {
		text, _ := json.Marshal(s) // it holds only strings
		lines[i] = "  " + string(text)
	}
	return heading + ":\n" + strings.Join(lines, ",\n") + "\n"
}

func (p part) onObjects(at store.Location, action string) statement {
	var resources []string
	for _, pattern := range at.PolicyPatterns() {
		resources = append(resources, p.bucketARN(at)+"/"+pattern)
	}
	return allow(resources, action)
}

func (p part) listing(at store.Location) statement {
	s := allow([]string{p.bucketARN(at)}, "s3:ListBucket")
	if at.Key == "" {
		return s
	}
	return s.when("StringLike", "s3:prefix", at.PolicyPatterns()...)
}

func (p part) bucketARN(at store.Location) string { return p.arn("s3", "", "", at.Bucket) }

func (p part) arn(service, region, account, resource string) string {
	return arn.ARN{Partition: p.partition, Service: service, Region: region, AccountID: account, Resource: resource}.String()
}
