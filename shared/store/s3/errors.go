package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// The permissions that requests need.
const (
	actionGet         = "s3:GetObject"
	actionPut         = "s3:PutObject"
	actionDelete      = "s3:DeleteObject"
	actionAbort       = "s3:AbortMultipartUpload"
	actionList        = "s3:ListBucket"
	actionListUploads = "s3:ListBucketMultipartUploads"
)

// credentialsError does not wrap its cause, so that an answer from STS is never taken for S3's.
type credentialsError struct{ message string }

func newCredentialsError(advice string, cause error) error {
	if earlier, ok := errors.AsType[*credentialsError](cause); ok {
		return earlier
	}
	return &credentialsError{fmt.Sprintf("%s (%s)", advice, summary(cause))}
}

func (e *credentialsError) Error() string { return e.message }

// RetryableError tells the SDK not to try again: the provider has done its own retries.
func (*credentialsError) RetryableError() bool { return false }

// requestError says briefly what failed and what to do, and keeps the SDK's error for errors.As.
type requestError struct {
	message string
	cause   error
}

func (e *requestError) Error() string { return e.message }
func (e *requestError) Unwrap() error { return e.cause }

func (s *Store) explain(action, key string, err error) error {
	message := summary(err)
	if credentials, ok := errors.AsType[*credentialsError](err); ok {
		message = credentials.message
	} else if advice := s.advise(action, key, err); advice != "" {
		message = fmt.Sprintf("%s (%s)", advice, message)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // the end of a connection must not pass for the end of a file
	}
	return &requestError{s.URL(key) + ": " + message, err}
}

func (s *Store) advise(action, key string, err error) string {
	switch code, status := codeOf(err), statusOf(err); {
	case errors.Is(err, context.Canceled):
		return ""
	case code == "NoSuchBucket":
		return "the bucket does not exist: check its name, or create it"
	case code == "InvalidObjectState":
		return "the object is archived: restore it, then run again"
	case code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" || code == "InvalidToken":
		return "the AWS credentials are not valid: check AWS_PROFILE, or the access key and its secret"
	case code == "RequestTimeTooSkewed":
		return "this machine's clock is wrong: set it"
	case isExpired(err):
		return "the AWS credentials have expired: sign in again"
	case strings.HasPrefix(code, "KMS."):
		return "the KMS key cannot be used: check that it is enabled and in the bucket's region, and give kms_key_arn as a full key ARN"
	case status == http.StatusForbidden:
		return s.adviseGrant(action, key, err)
	case status == http.StatusServiceUnavailable:
		return "S3 is still too busy after many retries: run again, with fewer workers if it recurs"
	case status == 0 && code == "" && !errors.Is(err, context.DeadlineExceeded):
		return "no complete answer from S3: check the network, and AWS_ENDPOINT_URL if it is set"
	}
	return ""
}

func (s *Store) adviseGrant(action, key string, err error) string {
	if s.options.Anonymous {
		return fmt.Sprintf("access denied: the bucket does not allow %s to everyone: remove anonymous and use credentials", action)
	}
	who := "the caller"
	if s.options.RoleARN != "" {
		who = s.options.RoleARN
	}
	if strings.Contains(summary(err), "kms:") {
		needed := "kms:Decrypt"
		if action == actionPut {
			needed = "kms:GenerateDataKey and kms:Decrypt"
		}
		return fmt.Sprintf("access denied: grant %s %s on the KMS key, in the key's policy as well as its own", who, needed)
	}
	bucket := "arn:" + PartitionOf(s.client.Load().Options().Region) + ":s3:::" + s.bucket
	grant := action + " on " + bucket + "/" + key
	switch action {
	case actionList, actionListUploads:
		grant = action + " on " + bucket
	case actionGet: // without it, a missing key is denied too
		grant += " and " + actionList + " on " + bucket
	}
	advice := fmt.Sprintf("access denied: grant %s %s", who, grant)
	if !s.options.RequesterPays && (action == actionGet || action == actionList) {
		advice += "; for a Requester Pays bucket, set requester_pays"
	}
	return advice
}

// PartitionOf names the part of AWS that a region is in, as ARNs spell it.
func PartitionOf(region string) string {
	switch {
	case strings.HasPrefix(region, "cn-"):
		return "aws-cn"
	case strings.HasPrefix(region, "us-gov-"):
		return "aws-us-gov"
	}
	return "aws"
}

// summary leaves out the layers that the SDK puts around an error.
func summary(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return strings.TrimSuffix(api.ErrorCode()+": "+api.ErrorMessage(), ": ")
	}
	if send, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return send.Err.Error()
	}
	return err.Error()
}

func codeOf(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// responseOf returns the answer behind an error, or an empty one.
func responseOf(err error) *http.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil && failed.Response.Response != nil {
		return failed.Response.Response
	}
	return &http.Response{}
}

func statusOf(err error) int { return responseOf(err).StatusCode }

// regionOf returns the bucket's region if the answer names it.
func regionOf(err error) string { return responseOf(err).Header.Get("X-Amz-Bucket-Region") }

func isMissingKey(err error) bool {
	return statusOf(err) == http.StatusNotFound && codeOf(err) != "NoSuchBucket"
}
