package s3

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// KMSKeyOf returns the ARN of the key that an object is under, or "". It needs no right to the key.
func (s *Store) KMSKeyOf(ctx context.Context, key string) (string, error) {
	out, err := call(s, actionGet, key, func(c *s3.Client) (*s3.HeadObjectOutput, error) {
		return c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: &key, RequestPayer: s.payer})
	})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.SSEKMSKeyId), nil
}
