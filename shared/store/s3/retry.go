package s3

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

const (
	// S3 answers 503 until it has scaled a busy prefix, so these attempts span about a minute.
	busyAttempts = 20
	// A server that does not answer at all is more likely a wrong setting.
	silentAttempts = 8
	// Credentials that are still expired after renewal cannot be renewed from here.
	expiredAttempts = 4

	firstDelay   = 50 * time.Millisecond
	longestDelay = 10 * time.Second
)

// newRetryer retries what the SDK does but for longer, and also racing conditional writes and
// expired credentials, which it has provider renew.
func newRetryer(provider aws.CredentialsProvider) func() aws.Retryer {
	retryable := retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
		if isExpired(err) {
			if cache, ok := provider.(*aws.CredentialsCache); ok {
				cache.Invalidate()
			}
			return aws.TrueTernary
		}
		if code := codeOf(err); code == "ConditionalRequestConflict" || code == "OperationAborted" {
			return aws.TrueTernary
		}
		return aws.UnknownTernary
	})
	backoff := retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
		if attempt >= silentAttempts && statusOf(err) == 0 || attempt >= expiredAttempts && isExpired(err) {
			return 0, err
		}
		return delay(attempt), nil
	})
	return func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.Backoff, o.RateLimiter = busyAttempts, backoff, ratelimit.None
			o.Retryables = append(o.Retryables, retryable)
		})
	}
}

func isExpired(err error) bool {
	switch codeOf(err) {
	case "ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired":
		return true
	case "BadRequest": // all that the answer to a HEAD can say
		return statusOf(err) == http.StatusBadRequest && regionOf(err) == ""
	}
	return false
}

// delay is the random wait after a failed attempt. Attempts count from 1.
func delay(attempt int) time.Duration {
	return rand.N(min(firstDelay<<min(attempt-1, 16), longestDelay))
}

func pause(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay(attempt)):
		return nil
	}
}
