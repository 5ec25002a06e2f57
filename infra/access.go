package infra

import (
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
)

// side is the source or the output: how it is reached, and what each function needs there.
type side struct {
	name string
	spec.Access
	scope      func() constructs.Construct
	keyActions []string
	needs      func(deployment.Function) []awsiam.PolicyStatement
}

func (p *Pipeline) grantAccess() {
	if !p.settings.Source.Anonymous {
		p.grantSide(side{"Source", p.settings.Source.Access, p.sourceScope, []string{"kms:Decrypt"}, p.sourceNeeds})
	}
	p.grantSide(side{"Output", p.settings.Output.Access, p.outputScope, []string{"kms:Decrypt", "kms:GenerateDataKey"}, p.outputNeeds})
	for _, f := range deployment.Functions {
		p.grant(f, p.ownNeeds(f)...)
	}
}

func (p *Pipeline) grant(f deployment.Function, statements ...awsiam.PolicyStatement) {
	for _, statement := range statements {
		p.Functions[string(f)].AddToRolePolicy(statement)
	}
}

func (p *Pipeline) grantSide(s side) {
	var users []string // the principals that use the side's key
	for _, f := range deployment.Functions {
		if s.RoleARN == "" {
			p.grant(f, append(s.needs(f), s.keyUse()...)...)
			users = append(users, p.roleARN(f))
		} else {
			p.grant(f, allow([]string{"sts:AssumeRole"}, s.RoleARN))
			users = []string{s.RoleARN}
		}
	}
	scope := p.Construct
	if p.isForeign(s.Access) { // a role in our own account is the user's to make
		scope = awscdk.Stack_Of(p.addForeignRole(s))
	}
	if s.KMSKeyARN != "" {
		output(scope, s.name+"KeyPolicy", p.keyPolicy(s, users),
			"Add this to the key's policy, unless the key is in this account and its policy defers to IAM")
	}
}

// keyPolicy is the statement that the key's owner must add, as JSON text.
func (p *Pipeline) keyPolicy(s side, users []string) *string {
	return p.stack().ToJsonString(map[string]any{
		"Effect":    "Allow",
		"Principal": map[string]string{"AWS": p.arn("iam", "", p.accountOf(s.Access), "root")},
		"Action":    s.keyActions,
		"Resource":  "*", // in a key's policy, the key itself
		"Condition": map[string]any{
			"ArnEquals":  map[string][]string{"aws:PrincipalArn": users},
			"StringLike": viaService("s3"),
		},
	}, nil)
}

// addForeignRole makes the role that role_arn names. Its trust goes by the functions' ARNs, not by
// their roles' identities, so the stacks deploy in any order.
func (p *Pipeline) addForeignRole(s side) awsiam.Role {
	trusted := slices.Clone(p.settings.Operators)
	for _, f := range deployment.Functions {
		trusted = append(trusted, p.roleARN(f))
	}
	conditions := map[string]any{"ArnEquals": map[string][]string{"aws:PrincipalArn": trusted}}
	if s.ExternalID != "" {
		conditions["StringEquals"] = map[string]string{"sts:ExternalId": s.ExternalID}
	}
	functions := awsiam.NewAccountPrincipal(p.stack().Account()).WithConditions(&conditions)

	role, exists := p.foreignRoles[s.RoleARN]
	if exists { // one role serves both sides
		trust := awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{Actions: jsii.Strings("sts:AssumeRole")})
		trust.AddPrincipals(functions)
		role.AssumeRolePolicy().AddStatements(trust)
	} else {
		_, fullName, _ := strings.Cut(s.RoleARN, ":role")
		folder, name := path.Split(fullName)
		role = awsiam.NewRole(s.scope(), str("Role"), &awsiam.RoleProps{RoleName: &name, Path: &folder, AssumedBy: functions})
		p.foreignRoles[s.RoleARN] = role
	}
	// What dispatch needs includes what every other function does.
	for _, statement := range append(s.needs(deployment.Dispatch), s.keyUse()...) {
		role.AddToPolicy(statement)
	}
	return role
}

func (s side) keyUse() []awsiam.PolicyStatement {
	if s.KMSKeyARN == "" {
		return nil
	}
	return []awsiam.PolicyStatement{throughService(allow(s.keyActions, s.KMSKeyARN), "s3")}
}

func throughService(statement awsiam.PolicyStatement, service string) awsiam.PolicyStatement {
	statement.AddCondition(str("StringLike"), viaService(service))
	return statement
}

func viaService(service string) map[string]string {
	return map[string]string{"kms:ViaService": service + ".*.amazonaws.com"}
}

const (
	getObject    = "s3:GetObject"
	putObject    = "s3:PutObject"
	deleteObject = "s3:DeleteObject"
	abortUpload  = "s3:AbortMultipartUpload"
)

func (p *Pipeline) sourceNeeds(f deployment.Function) []awsiam.PolicyStatement {
	source := p.settings.Source.URL
	if f == deployment.Work && source == source.Folder() { // or else it looks whether that is a file
		return []awsiam.PolicyStatement{p.onObjects(source, getObject)}
	}
	return []awsiam.PolicyStatement{p.onObjects(source, getObject), p.listing(source)}
}

func (p *Pipeline) outputNeeds(f deployment.Function) []awsiam.PolicyStatement {
	table, state := p.settings.Output.URL, p.settings.Output.StateURL
	if f == deployment.Work { // it stages files, and can neither change the ledger nor delete
		scratch := state.Join(scratchFolder)
		return []awsiam.PolicyStatement{
			p.onObjects(table, putObject, abortUpload),
			p.onObjects(scratch, getObject, putObject, abortUpload),
		}
	}
	// Any of the others may have to finish a publish that it finds open.
	needs := p.catalogNeeds()
	for _, place := range []store.Location{table, state} {
		needs = append(needs, p.onObjects(place, getObject, putObject, deleteObject, abortUpload), p.listing(place),
			allow([]string{"s3:ListBucketMultipartUploads"}, p.arn("s3", "", "", place.Bucket))) // IAM cannot limit it to a prefix
	}
	return needs
}

// catalogNeeds let a commit create the table. As a stack's resource it would be lost with the stack,
// and its columns could not come from the files.
func (p *Pipeline) catalogNeeds() []awsiam.PolicyStatement {
	catalog, access := p.settings.Catalog, p.settings.Output.Access
	if catalog == nil {
		return nil
	}
	arn := func(resource string) string { return p.arn("glue", p.regionOf(access), p.accountOf(access), resource) }
	return []awsiam.PolicyStatement{allow([]string{
		"glue:CreateDatabase", "glue:GetTable", "glue:CreateTable", "glue:UpdateTable",
		"glue:BatchGetPartition", "glue:BatchCreatePartition", "glue:BatchUpdatePartition", "glue:UpdatePartition",
	}, arn("catalog"), arn("database/"+catalog.Database), arn("table/"+catalog.Database+"/"+catalog.Table))}
}

// scratchFolder is where the ledger lets an attempt write, in the state folder.
const scratchFolder = "scratch/"

// ownNeeds are a function's needs within the stack.
func (p *Pipeline) ownNeeds(f deployment.Function) []awsiam.PolicyStatement {
	folder := func(prefix string) store.Location {
		return store.Location{Bucket: *p.WorkBucket.BucketName(), Key: prefix}
	}
	loads, reprocess := folder(deployment.LoadsPrefix), folder(deployment.ReprocessPrefix)
	announce := []awsiam.PolicyStatement{
		allow([]string{"sns:Publish"}, *p.Topic.TopicArn()),
		throughService(allow([]string{"kms:Decrypt", "kms:GenerateDataKey"}, *p.topicKey.KeyArn()), "sns"),
	}
	startLoad := allow([]string{"states:StartExecution"}, *p.LoadMachine.StateMachineArn())
	switch f {
	case deployment.Dispatch:
		return append(announce, startLoad)
	case deployment.Advance:
		return append(announce, p.onObjects(loads, getObject, putObject), p.listing(loads))
	case deployment.Batch:
		executions := p.arn("states", *p.stack().Region(), *p.stack().Account(), "execution:"+p.names.LoadMachine()+":*")
		return append(announce, startLoad, allow([]string{"states:DescribeExecution"}, executions),
			p.onObjects(reprocess, getObject, putObject), p.onObjects(loads, getObject), p.listing(loads))
	case deployment.List:
		deployed := folder(deployment.DeployedKey)
		return []awsiam.PolicyStatement{
			p.onObjects(reprocess, getObject, putObject), p.listing(reprocess),
			p.onObjects(deployed, getObject, putObject), p.listing(deployed),
		}
	default:
		return []awsiam.PolicyStatement{p.onObjects(loads, getObject, putObject)}
	}
}

func (p *Pipeline) onObjects(place store.Location, actions ...string) awsiam.PolicyStatement {
	var resources []string
	for _, pattern := range place.PolicyPatterns() {
		resources = append(resources, p.arn("s3", "", "", place.Bucket+"/"+pattern))
	}
	return allow(actions, resources...)
}

// listing also makes S3 answer 404 for a missing key in the place, rather than 403.
func (p *Pipeline) listing(place store.Location) awsiam.PolicyStatement {
	statement := allow([]string{"s3:ListBucket"}, p.arn("s3", "", "", place.Bucket))
	if place.Key != "" {
		statement.AddCondition(str("StringLike"), map[string][]string{"s3:prefix": place.PolicyPatterns()})
	}
	return statement
}

func allow(actions []string, resources ...string) awsiam.PolicyStatement {
	return awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions: jsii.Strings(actions...), Resources: jsii.Strings(resources...),
	})
}

// roleARN is spelled out, because a reference could not cross into another account's stack.
func (p *Pipeline) roleARN(f deployment.Function) string {
	return p.arn("iam", "", *p.stack().Account(), "role/"+p.names.Role(f, *p.stack().Region()))
}

func (p *Pipeline) arn(service, region, account, resource string) string {
	return strings.Join([]string{"arn", *p.stack().Partition(), service, region, account, resource}, ":")
}
