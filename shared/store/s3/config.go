package s3

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// Options says how to reach a bucket. All else follows the AWS SDK's own settings.
type Options struct {
	RoleARN    string
	ExternalID string
	// Region is where to try first. A bucket that is elsewhere is followed there.
	Region string
	// KMSKeyARN encrypts what is written. Without it, the bucket's default applies.
	KMSKeyARN     string
	Anonymous     bool
	RequesterPays bool
	// StallTimeout is how long a connection may stay silent before its request is sent again. The
	// default is 20 seconds.
	StallTimeout time.Duration
}

const (
	defaultRegion       = "us-east-1"
	defaultStallTimeout = 20 * time.Second
	// An hour is the most that a role may ask of another role.
	sessionLength = time.Hour
	renewEarly    = 5 * time.Minute
)

type configKey struct {
	options     Options
	environment string
}

var configs = struct {
	sync.Mutex
	loaded map[configKey]aws.Config
}{loaded: map[configKey]aws.Config{}}

// LoadConfig returns the SDK configuration for the role and region in o, for any AWS service. It
// makes no request. Calls with the same options share credentials and connections, so a process
// assumes a role once, and again shortly before its session ends.
func LoadConfig(ctx context.Context, o Options) (aws.Config, error) {
	o.KMSKeyARN, o.RequesterPays = "", false
	variables := slices.DeleteFunc(os.Environ(), func(pair string) bool { return !strings.HasPrefix(pair, "AWS_") })
	key := configKey{o, strings.Join(variables, "\x00")}

	configs.Lock()
	defer configs.Unlock()
	cfg, found := configs.loaded[key]
	if !found {
		var err error
		if cfg, err = newConfig(ctx, o); err != nil {
			return aws.Config{}, err
		}
		configs.loaded[key] = cfg
	}
	return cfg.Copy(), nil
}

func newConfig(ctx context.Context, o Options) (aws.Config, error) {
	if o.Anonymous && o.RoleARN != "" {
		return aws.Config{}, fmt.Errorf("anonymous access cannot assume %s: remove anonymous or role_arn", o.RoleARN)
	}
	early := func(cache *aws.CredentialsCacheOptions) { cache.ExpiryWindow = renewEarly }
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(o.Region), config.WithCredentialsCacheOptions(early))
	if err != nil {
		return aws.Config{}, fmt.Errorf("read the AWS settings: %w", err)
	}
	cfg.Region = cmp.Or(cfg.Region, defaultRegion)
	cfg.HTTPClient = newHTTPClient(cfg.HTTPClient, cmp.Or(o.StallTimeout, defaultStallTimeout))
	if o.Anonymous {
		cfg.Credentials, cfg.Retryer = aws.AnonymousCredentials{}, newRetryer(cfg.Credentials)
		return cfg, nil
	}
	useCredentials(&cfg, cfg.Credentials,
		"no usable AWS credentials: sign in and set AWS_PROFILE, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; for a public bucket, use anonymous")
	if o.RoleARN != "" {
		role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), o.RoleARN, func(role *stscreds.AssumeRoleOptions) {
			role.RoleSessionName, role.Duration, role.ExternalID = "sluice", sessionLength, optional(o.ExternalID)
		})
		useCredentials(&cfg, aws.NewCredentialsCache(role, early), "cannot assume "+o.RoleARN+
			": the caller needs sts:AssumeRole on it, and its trust policy must name the caller and agree with external_id")
	}
	return cfg, nil
}

// useCredentials makes cfg sign with provider, and give the advice when provider fails.
func useCredentials(cfg *aws.Config, provider aws.CredentialsProvider, advice string) {
	cfg.Retryer = newRetryer(provider)
	cfg.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		credentials, err := provider.Retrieve(ctx)
		if err != nil && ctx.Err() == nil {
			err = newCredentialsError(advice, err)
		}
		return credentials, err
	})
}

// newHTTPClient tunes the SDK's client, which by now has any custom CA bundle.
func newHTTPClient(base aws.HTTPClient, stallTimeout time.Duration) aws.HTTPClient {
	client, ok := base.(*awshttp.BuildableClient)
	if !ok {
		client = awshttp.NewBuildableClient()
	}
	return client.WithTransportOptions(func(transport *http.Transport) {
		transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 256, 128
		dialer := net.Dialer{Timeout: 5 * time.Second}
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, stallTimeout}, nil
		}
	}).Freeze()
}

// watchedConn fails once no byte has moved either way for a while. The SDK's own read timeout
// would also end an upload that is slow but moving.
type watchedConn struct {
	net.Conn
	timeout time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // if it fails, so does the read
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
