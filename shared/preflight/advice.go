package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/sluice-data/sluice/shared/store/s3"
)

// denial gives the service's own words, if err is for want of a permission.
func denial(err error) (cause string, denied bool) {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok || !strings.Contains(api.ErrorCode(), "AccessDenied") && api.ErrorCode() != "Forbidden" {
		return "", false
	}
	return api.ErrorCode() + ": " + api.ErrorMessage(), true
}

var keyARN = regexp.MustCompile(`arn:[\w-]+:kms:[\w-]+:\d{12}:key/[\w-]+`)

// explain gives the cause of a failure and its remedy. Other errors than denials bring their own.
func (p part) explain(ctx context.Context, err error, needs []statement) string {
	var left string
	if l, ok := errors.AsType[leftBehind](err); ok {
		left = l.note
	}
	cause, denied := denial(err)
	if !denied || len(needs) == 0 || p.name == "source" && p.pipeline.Source.Anonymous {
		return err.Error() + "\n" + left
	}
	if strings.Contains(cause, "kms:") || strings.HasPrefix(cause, "KMS.") {
		return cause + "\n" + p.adviseKey(ctx, cmp.Or(keyARN.FindString(cause), p.access.KMSKeyARN, "KEY_ARN")) + left
	}
	return cause + "\n" + p.adviseGrant(ctx, needs) + left
}

func (p part) adviseGrant(ctx context.Context, needs []statement) string {
	who := p.grantee(ctx)
	advice := spell("Grant "+who.name, needs...)
	if p.name == "catalog" {
		return advice + "If Lake Formation governs the database, grant the same there.\n"
	}
	inBucket := make([]statement, len(needs))
	for i, s := range needs {
		inBucket[i] = s.to(who)
	}
	advice += spell("If the bucket is not in account "+who.account+", its owner also adds to the bucket's policy", inBucket...)
	switch writes := slices.Contains(needs[0].Action, putObject); {
	case writes && p.access.KMSKeyARN != "":
		advice += "The key may be what is denied. " + p.adviseKey(ctx, p.access.KMSKeyARN)
	case writes:
		advice += "If the bucket has or demands a KMS key, set output.kms_key_arn and check again.\n"
	case p.name == "source" && !p.pipeline.Source.RequesterPays:
		advice += "For a Requester Pays bucket, set source.requester_pays.\n"
	}
	return advice
}

func (p part) adviseKey(ctx context.Context, key string) string {
	who, actions := p.grantee(ctx), []string{"kms:Decrypt"}
	if p.name != "source" {
		actions = append(actions, "kms:GenerateDataKey")
	}
	use := func(resource string) statement {
		return allow([]string{resource}, actions...).when("StringLike", "kms:ViaService", "s3.*.amazonaws.com")
	}
	advice := spell("Grant "+who.name, use(key))
	parsed, err := arn.Parse(key)
	switch inKey := use("*").to(who); {
	case err != nil:
		return advice + spell("The key's owner adds to the key's policy", inKey)
	case parsed.AccountID == who.account:
		return advice + spell("Unless the key's policy defers to IAM, add to it", inKey)
	default:
		return advice + spell("The key's owner, account "+parsed.AccountID+", adds to the key's policy", inKey) +
			"The AWS managed key aws/s3 cannot be shared: for that, set role_arn to a role in the owner's account.\n"
	}
}

func (p part) adviseTrust(ctx context.Context) string {
	caller, trust := p.identifyCaller(ctx), allow(nil, "sts:AssumeRole")
	if p.access.ExternalID != "" {
		trust = trust.when("StringEquals", "sts:ExternalId", p.access.ExternalID)
	}
	return spell("Grant "+caller.name, allow([]string{p.access.RoleARN}, "sts:AssumeRole")) +
		spell("The role's owner, account "+p.access.Account()+", adds to its trust policy", trust.to(caller)) +
		"If the stack made the role, deploy with -c operators=ROLE_ARN instead.\n"
}

// principal is whom a permission is for.
type principal struct {
	name, account string
	patterns      []string // for aws:PrincipalArn
}

func (p part) grantee(ctx context.Context) principal {
	if role := p.access.RoleARN; role != "" {
		return principal{role, p.access.Account(), []string{role}}
	}
	return p.identifyCaller(ctx)
}

// identifyTime is short because an S3-compatible server has no STS.
const identifyTime = 5 * time.Second

// identifyCaller asks STS once, and only after a denial. Without an answer it gives placeholders.
func (p part) identifyCaller(ctx context.Context) principal {
	if p.caller != nil {
		return *p.caller
	}
	p.caller = &principal{"the caller", "CALLER_ACCOUNT", []string{"CALLER_ARN"}}
	ctx, cancel := context.WithTimeout(ctx, identifyTime)
	defer cancel()
	config, err := s3.LoadConfig(ctx, s3.Options{Region: p.access.Region})
	if err != nil {
		return *p.caller
	}
	if identity, err := sts.NewFromConfig(config).GetCallerIdentity(ctx, nil); err == nil {
		if caller, err := arn.Parse(aws.ToString(identity.Arn)); err == nil {
			*p.caller = principalOf(caller)
		}
	}
	return *p.caller
}

// principalOf turns a session into its role. A session's ARN leaves out the role's path.
func principalOf(caller arn.ARN) principal {
	session, assumed := strings.CutPrefix(caller.Resource, "assumed-role/")
	if !assumed {
		return principal{caller.String(), caller.AccountID, []string{caller.String()}}
	}
	role, _, _ := strings.Cut(session, "/")
	roles := fmt.Sprintf("arn:%s:iam::%s:role/", caller.Partition, caller.AccountID)
	return principal{"the role " + role + " of account " + caller.AccountID, caller.AccountID, []string{roles + role, roles + "*/" + role}}
}
