package infra

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/spec"
)

const day = 24 * time.Hour

// sourceScope is where the source's resources go: the construct, or a stack of their own.
func (p *Pipeline) sourceScope() constructs.Construct {
	return p.scopeFor(p.settings.Source.Access, &p.SourceStack, p.names.SourceStack())
}

// outputScope is the same for the table's resources.
func (p *Pipeline) outputScope() constructs.Construct {
	return p.scopeFor(p.settings.Output.Access, &p.OutputStack, p.names.OutputStack())
}

func (p *Pipeline) scopeFor(access spec.Access, stack *awscdk.Stack, name string) constructs.Construct {
	if !p.isElsewhere(access) {
		return p.Construct
	}
	if *stack == nil {
		*stack = awscdk.NewStack(awscdk.Stage_Of(p.Construct), &name, &awscdk.StackProps{
			Env: &awscdk.Environment{Account: str(p.accountOf(access)), Region: str(p.regionOf(access))},
		})
	}
	return *stack
}

func (p *Pipeline) accountOf(a spec.Access) string { return cmp.Or(a.Account(), *p.stack().Account()) }
func (p *Pipeline) regionOf(a spec.Access) string  { return cmp.Or(a.Region, *p.stack().Region()) }
func (p *Pipeline) isForeign(a spec.Access) bool   { return p.accountOf(a) != *p.stack().Account() }

func (p *Pipeline) isElsewhere(a spec.Access) bool {
	return p.isForeign(a) || p.regionOf(a) != *p.stack().Region()
}

func (p *Pipeline) addBuckets() {
	source, output := p.settings.Source, p.settings.Output
	shared := source.URL.Bucket == output.URL.Bucket
	creates := func(bucket string) bool {
		listed := p.settings.Deploy.CreateBuckets
		return slices.Contains(listed, bucket) || shared && len(listed) > 0
	}

	switch {
	case creates(spec.SourceBucket):
		bucket := newBucket(p.sourceScope(), "Landing", str(source.URL.Bucket), source.KMSKeyARN)
		// Set directly, this needs no custom resource.
		bucket.Node().DefaultChild().(awss3.CfnBucket).SetNotificationConfiguration(&awss3.CfnBucket_NotificationConfigurationProperty{
			EventBridgeConfiguration: &awss3.CfnBucket_EventBridgeConfigurationProperty{EventBridgeEnabled: true},
		})
		p.SourceBucket = bucket
	case p.getsEvents():
		p.SourceBucket = awss3.Bucket_FromBucketName(p.sourceScope(), str("Landing"), str(source.URL.Bucket))
		p.SourceBucket.EnableEventBridgeNotification() // keeps the bucket's other notifications
	default:
		p.SourceBucket = awss3.Bucket_FromBucketName(p.Construct, str("Landing"), str(source.URL.Bucket))
	}

	switch {
	case shared:
		p.OutputBucket = p.SourceBucket
	case creates(spec.OutputBucket):
		p.OutputBucket = newBucket(p.outputScope(), "Lake", str(output.URL.Bucket), output.KMSKeyARN)
	default:
		p.OutputBucket = awss3.Bucket_FromBucketName(p.Construct, str("Lake"), str(output.URL.Bucket))
	}

	p.WorkBucket = newBucket(p.Construct, "Work", nil, "")
	p.WorkBucket.AddLifecycleRule(&awss3.LifecycleRule{Prefix: str(deployment.RunsPrefix), Expiration: duration(14 * day)})
}

// getsEvents reports whether the source bucket can be told to send events. One that is read
// anonymously, or at our expense without a role, is a stranger's; the sweep finds its files.
func (p *Pipeline) getsEvents() bool {
	source := p.settings.Source
	return !source.Anonymous && (!source.RequesterPays || source.RoleARN != "")
}

func newBucket(scope constructs.Construct, id string, name *string, keyARN string) awss3.Bucket {
	props := &awss3.BucketProps{
		BucketName:        name,
		Encryption:        awss3.BucketEncryption_S3_MANAGED,
		EnforceSSL:        jsii.Bool(true),
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		RemovalPolicy:     awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE,
		// A load's files wait as unfinished uploads until its commit, so this must outlast any load.
		LifecycleRules: &[]*awss3.LifecycleRule{{AbortIncompleteMultipartUploadAfter: duration(7 * day)}},
	}
	if keyARN != "" {
		props.Encryption, props.BucketKeyEnabled = awss3.BucketEncryption_KMS, jsii.Bool(true)
		props.EncryptionKey = awskms.Key_FromKeyArn(scope, str(id+"Key"), &keyARN)
	}
	bucket := awss3.NewBucket(scope, &id, props)
	suppress(bucket, "AwsSolutions-S1", "Access logs need a bucket and a retention that only the owner can choose.")
	return bucket
}
